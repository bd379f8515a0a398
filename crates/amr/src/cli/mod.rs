//! The command line. `args` defines the commands, `dispatch` routes them, and each of the
//! other folders implements one group.

mod agents;
mod args;
mod confirmation;
mod invocation;
pub mod meetings;
mod on_call;
mod outside;
mod records;
pub mod reviews;
pub mod setup;
mod teamwork;

use std::{env, path::Path, process::ExitCode};

use amr_base::{Result, SeatName};
use amr_room::Room;
use clap::Parser;

use self::{
    agents::{handoff, run, seat, wake},
    args::{Cli, Command, Global},
    invocation::Invocation,
    meetings::{approve, meet, rules},
    outside::{access, bridges, exec},
    records::{all_rooms, decisions, log, lookup, redact, status},
    reviews::{build, findings, land, start},
    setup::{device, doctor, fleet, init, manual, serve},
    teamwork::{ask, conduct, drill, mail, task},
};
use crate::{demo, hook, logging, mcp, terminal};

pub fn main() -> ExitCode {
    let Cli { command, global } = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage_error(&error),
    };
    logging::record_panics();
    // A hook starts the log itself, within its time limit.
    if !matches!(command, Command::Hook(_)) {
        logging::start(&global.project);
    }
    let json = global.json;
    let is_unattended = command.is_unattended();
    let mut invocation = Invocation::new(global, command.is_open_to_visitors());
    let result = dispatch(&mut invocation, command);
    let result = invocation.finish(result);
    amr_courier::finish();
    result.unwrap_or_else(|error| {
        if is_unattended {
            tracing::error!(%error, "a background process failed");
        }
        terminal::print_error(&error, json);
        ExitCode::FAILURE
    })
}

/// Prints clap's error or help. A hook still succeeds, because IDEs take the exit code of a usage
/// error to mean "deny the tool".
fn usage_error(error: &clap::Error) -> ExitCode {
    let is_hook = env::args_os().nth(1).is_some_and(|subcommand| subcommand == "hook");
    if !is_hook || !error.use_stderr() {
        error.exit();
    }
    logging::start(Path::new("."));
    tracing::warn!(error = %error.kind(), "a hook was run with wrong arguments");
    let _ = error.print();
    ExitCode::SUCCESS
}

fn dispatch(cli: &mut Invocation, command: Command) -> Result<ExitCode> {
    let Global { json, yes, project: folder } = cli.global.clone();
    let done = match command {
        Command::Hook(options) => return Ok(hook::run(&hook::Options { folder, ..options })),
        Command::Doctor => return doctor::run(cli).map(exit_code),
        Command::Serve { port } => return serve::serve(cli, port).map(exit_code),
        Command::Drill(args) => return drill::run(cli, &args).map(exit_code),
        Command::Exec(args) => return exec::run(cli, args).map(exit_code),
        Command::ExecSupervisor { folder } => exec::supervise(&folder),
        Command::Bridges { command } => bridges::run(cli, command),
        Command::Receipts { trace, last } => bridges::receipts(cli, trace.as_deref(), last),
        Command::Up { ides, page } => serve::up(cli, &ides, &page),
        Command::Down { all: false } => serve::down(cli),
        Command::Down { all: true } => serve::down_everywhere(cli),
        Command::ServeGuest => serve::serve_as_guest(cli),
        Command::Device { command } => device::run(cli, command),
        Command::Uninstall { ides, dry_run } => init::uninstall(cli, &ides, dry_run),
        Command::Run(args) => run::run(cli, &args),
        Command::StartAgent { socket } => handoff::take_and_run(&socket),
        Command::OnCall { command } => on_call::run(cli, command),
        Command::Attend { seat } => {
            let attend = |room| amr_courier::attend(room, &SeatName::new(seat));
            Room::open(&cli.project()?)?.map_or(Ok(()), attend)
        }
        Command::EndAgent { mark } => {
            amr_ide::agent::end_when_input_closes(&mark);
            Ok(())
        }
        Command::Seat(command) => seat::run(cli, command),
        Command::Wake { seat, dry_run } => wake::run(cli, &seat, dry_run),
        Command::Gui { command } => wake::gui(cli, command),
        Command::GuiWorker => {
            amr_courier::run_gui_worker();
            Ok(())
        }
        Command::Trust => access::trust(cli),
        Command::Fleet { command } => fleet::run(cli, command),
        Command::Token(command) => access::token(cli, command),
        Command::Courier => {
            Room::open(&cli.project()?)?.map_or(Ok(()), amr_courier::run_until_idle)
        }
        Command::Demo { meeting, headless, page } => {
            let story = if meeting { demo::Story::Meeting } else { demo::Story::Review };
            if headless || yes || json {
                demo::play_headless(story, json)
            } else {
                demo::play_on_page(story, page.port, !page.no_open)
            }
        }
        Command::Init(args) => init::run(cli, &args),
        Command::Checker => Room::open(&cli.project()?)?.map_or(Ok(()), run_checker),
        Command::Review(args) => return start::review(cli, args).map(exit_code),
        Command::Build(args) => return build::run(cli, args).map(exit_code),
        Command::Revise(args) => return start::revise(cli, args).map(exit_code),
        Command::Diff(args) => start::diff(cli, args),
        Command::Finding(command) => findings::run(cli, command),
        Command::Land { id, destination } => land::run(cli, &id, destination),
        Command::Meet(args) => return meet::run(cli, args).map(exit_code),
        Command::Meeting(steering) => return meet::steer(cli, steering).map(exit_code),
        Command::Approve { approval, note, land, destination } => {
            approve::approve(cli, &approval, note, land, destination)
        }
        Command::Reject { approval, note } => approve::reject(cli, &approval, note),
        Command::Answer { id, text } => mail::answer(cli, &id, text),
        Command::Ask(args) => return ask::run(cli, args).map(exit_code),
        Command::Decisions { command } => decisions::run(cli, command),
        Command::Send(args) => mail::send(cli, args),
        Command::Task { command } => task::run(cli, command),
        Command::Scorecard => conduct::scorecard(cli),
        Command::Mute { seat, period, off } => conduct::mute(cli, &seat, (!off).then_some(period)),
        Command::Dismiss { alert } => conduct::dismiss(cli, &alert),
        Command::Inbox => mail::inbox(cli),
        Command::Note { text } => mail::note(cli, text),
        Command::Status { all: false } => status::run(cli),
        Command::Status { all: true } => all_rooms::run(cli),
        Command::Log { follow, last } => log::show(cli, follow, last),
        Command::Search(args) => lookup::search(cli, args),
        Command::Show { id, thread: false } => lookup::show(cli, id),
        Command::Show { id, thread: true } => lookup::thread(cli, &id),
        Command::Redact { id } => redact::run(cli, &id),
        Command::Minutes { id, sarif: true, .. } => lookup::sarif(cli, &id),
        Command::Minutes { id, adr: true, .. } => lookup::adr(cli, &id),
        Command::Minutes { id, .. } => lookup::minutes(cli, &id),
        Command::Rules(command) => rules::run(cli, command),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { out } => manual::pages(out.as_deref()),
        Command::Export => log::export(cli),
        Command::Import { file, replace } => log::import(cli, &file, replace),
        Command::Verify { file } => log::verify(cli, file.as_deref()),
        Command::Mcp(options) => mcp::serve(mcp::Options { folder, ..options }),
    };
    done.map(|()| ExitCode::SUCCESS)
}

/// A check's result can give a seat a duty, so the checker stands in as the courier meanwhile.
fn run_checker(mut room: Room) -> Result<()> {
    amr_courier::start(&room);
    room.reviews().run_checker(amr_courier::call_agents)?;
    amr_courier::hand_over(&mut room);
    room.log().mirror_changes()
}

fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
