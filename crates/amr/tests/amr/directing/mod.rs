//! What the Director runs: the commands, the dashboard's server and its API.

mod api;
mod bridges;
mod commands;
mod desk;
mod devices;
mod director;
mod drill;
mod everyday;
mod init;
mod log_file;
pub mod server;
#[cfg(unix)]
mod upkeep;
