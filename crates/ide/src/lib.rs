//! Everything that differs by IDE: a profile for each, set-up, hook dialects, the processes behind
//! a seat, and the protocols that vendors' programs speak.

pub mod agent;
pub mod codex;
mod command;
pub mod gui;
pub mod hooks;
pub mod inbox;
pub mod process;
mod profile;
mod qwen;
pub mod roo;
mod rpc;
pub mod screen;
pub mod setup;
pub mod shell;
mod socket;
mod status;
pub mod transcript;
pub mod vscode;

pub use command::{PipedChild, clean_command};
pub use process::application::Application;
pub use profile::{Profile, ide_of_client, ide_of_window};
use socket::Stream;
pub use status::Activity;
