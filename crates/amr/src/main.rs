//! The `amr` binary: the front doors of a room. They parse, call the room and render.

mod checkup;
mod cli;
mod dashboard;
mod demo;
mod drill;
mod hook;
mod http;
mod listener;
mod mcp;
mod measures;
mod render;
mod reports;
mod runtime;
mod server;
mod signals;
mod time;
mod window;

fn main() -> std::process::ExitCode {
    cli::main()
}
