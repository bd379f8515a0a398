//! The command line.

mod archive;
mod args;
pub mod gate;
mod init;
mod invocation;
pub mod keyboard;
mod log;
mod lookup;
mod mail;
mod meeting;
pub mod output;
mod progress;
mod rules;
mod status;
mod wait;

use std::process::ExitCode;

use amr_room::Result;
use clap::Parser;

use self::{
    args::{Cli, Command},
    invocation::Invocation,
};
use crate::{demo, mcp};

pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    let json = global.json;
    let mut invocation = Invocation::new(global);
    let done = run(&mut invocation, command);
    invocation.finish();
    match done {
        Ok(()) => ExitCode::SUCCESS,
        Err(refusal) => {
            output::refusal(&refusal, json);
            ExitCode::FAILURE
        }
    }
}

fn run(cli: &mut Invocation, command: Command) -> Result<()> {
    match command {
        Command::Demo { headless } => {
            demo::play(headless || cli.global.yes || cli.global.json, cli.global.json)
        }
        Command::Init(args) => init::run(cli, &args),
        Command::Meet(args) => meeting::convene(cli, args),
        Command::Meeting(steering) => meeting::steer(cli, steering),
        Command::Approve { gate, note } => gate::approve(cli, &gate, note),
        Command::Reject { gate, note } => gate::reject(cli, &gate, note),
        Command::Answer { id, text } => mail::answer(cli, &id, text),
        Command::Send(args) => mail::send(cli, args),
        Command::Inbox => mail::inbox(cli),
        Command::Note { text } => mail::note(cli, text),
        Command::Status => status::run(cli),
        Command::Log { follow, last } => log::run(cli, follow, last),
        Command::Search { text, limit } => lookup::search(cli, &text.join(" "), limit as usize),
        Command::Show { id } => lookup::show(cli, id),
        Command::Minutes { id } => lookup::minutes(cli, &id),
        Command::Rules(command) => rules::run(cli, command),
        Command::Export => archive::export(cli),
        Command::Import { file, replace } => archive::import(cli, &file, replace),
        Command::Verify { file } => archive::verify(cli, file.as_deref()),
        Command::Mcp { seat, if_connected } => {
            mcp::serve(mcp::Options { folder: cli.global.project.clone(), seat, if_connected })
        }
    }
}
