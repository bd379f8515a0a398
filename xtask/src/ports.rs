//! Lints the GUI backends for the systems that this is not.

use std::process::Command;

use anyhow::{Context, Result};

use crate::{cargo, install, run, target, workspace};

const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];

pub fn lint() -> Result<()> {
    for triple in TARGETS {
        let mut clippy = Command::new(cargo());
        aim(clippy.args(["clippy", "--locked", "--package", "amr-gui", "--all-targets"]), triple)?;
        clippy.env("CARGO_TARGET_DIR", target().join("ports")).current_dir(workspace());
        run(clippy.args(["--", "-D", "warnings"]))?;
    }
    Ok(())
}

/// Points cargo at another system. Without that one's standard library, it is built from its source.
pub fn aim(cargo: &mut Command, triple: &str) -> Result<()> {
    cargo.args(["--target", triple]);
    if !std::path::Path::new(&rustc(&["--print", "target-libdir", "--target", triple])?).is_dir() {
        let version = rustc(&["--version"])?;
        let version = version.split(' ').nth(1).context("rustc gives no version")?;
        let source = install::conda("rust-src", version)
            .with_context(|| format!("or run `rustup target add {triple}`"))?;
        cargo
            .arg("-Zbuild-std=std,panic_unwind")
            .env("RUSTC_BOOTSTRAP", "1")
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", source.join("lib/rustlib/src/rust/library"));
    }
    Ok(())
}

fn rustc(arguments: &[&str]) -> Result<String> {
    let output = Command::new("rustc").args(arguments).output().context("cannot start rustc")?;
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
