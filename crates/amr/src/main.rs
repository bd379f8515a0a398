//! The `amr` binary: the front doors of a room. They parse, call the room and render.

mod cli;
mod demo;
mod hook;
mod listener;
mod mcp;
mod render;
mod time;
mod window;

fn main() -> std::process::ExitCode {
    cli::main()
}
