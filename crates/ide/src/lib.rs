//! What differs by IDE: one profile each, the processes behind a seat, and set-up.

pub mod process;
mod profile;
pub mod setup;

pub use profile::{Profile, ide_of_client};
