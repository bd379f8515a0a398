//! What the suites share: a scripted model, and real vendor CLIs wired to it.

mod member;
mod model;
mod vendor;

use std::{env, fs, path::PathBuf};

use amr_testkit::Scratch;

pub use member::Member;
pub use model::{Model, Request, Step, Wire};
pub use vendor::{Agent, Vendor};

/// A scratch project, once it is certain that nothing in it can reach a real service.
pub fn scratch() -> Scratch {
    let routes = fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        routes.lines().count() <= 1,
        "the network is not isolated; run this with `cargo xtask e2e`"
    );
    Scratch::new(installed("AMR_E2E_AMR"))
}

fn installed(variable: &str) -> PathBuf {
    env::var_os(variable)
        .unwrap_or_else(|| panic!("{variable} is not set; run this with `cargo xtask e2e`"))
        .into()
}
