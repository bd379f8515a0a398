//! The `amr` binary: the front doors of a room. They parse, call the room and render.

mod checkup;
mod cli;
mod dashboard;
mod demo;
mod hook;
mod http;
mod listener;
mod mcp;
mod render;
mod reports;
mod server;
mod time;
mod window;

fn main() -> std::process::ExitCode {
    cli::main()
}
