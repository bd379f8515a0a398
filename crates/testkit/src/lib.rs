//! What tests share: scratch projects, a bare MCP client, a database, a fuzzer.

mod client;
mod dashboard;
mod fuzz;
mod http;
mod listener;
mod postgres;
mod references;
mod scratch;

use std::time::{Duration, Instant};

pub use client::{Client, Generation, ToolResult};
pub use dashboard::Dashboard;
pub use fuzz::{Mutator, fuzz};
pub use http::Response;
pub use listener::Listener;
pub use postgres::{Certificate, Postgres};
pub use references::{assert_generated, assert_keeps, in_workspace};
pub use scratch::{Outcome, Running, Scratch, files_holding};

/// How long a test waits for anything before it fails. It is long enough for a loaded machine.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(90);

/// Calls `check` until it returns a value. `what` completes "gave up waiting until".
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(start.elapsed() < WAIT_TIMEOUT, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn assert_has(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "expected {wanted:?} in:\n{text}");
}

#[track_caller]
pub fn assert_lacks(text: &str, unwanted: &str) {
    assert!(!text.contains(unwanted), "did not expect {unwanted:?} in:\n{text}");
}
