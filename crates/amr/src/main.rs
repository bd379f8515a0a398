//! The `amr` binary: the front doors of a room. They parse, call the room and render.

mod cli;
mod demo;
mod mcp;
mod time;

fn main() -> std::process::ExitCode {
    cli::main()
}
