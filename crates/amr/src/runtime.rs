//! The asynchronous runtime that the servers run on.

use amr_room::Result;
use amr_secretary::Refusal;

pub fn start() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| {
        Refusal::new(format!("Cannot start: {error}."), "Close some programs and try again.")
    })
}
