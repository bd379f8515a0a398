//! `amr exec`.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use amr_bridges::exec::{self, Order};
use amr_room::Result;
use amr_secretary::{bridging::Status, words};

use super::{
    args::Exec,
    invocation::Invocation,
    output::{self, say},
};
use crate::{mcp, signals};

pub fn run(cli: &mut Invocation, Exec { window, timeout, command }: Exec) -> Result<bool> {
    let (room, me) = cli.create()?;
    if room.settings_file()?.is_some_and(|file| !file.is_trusted) {
        output::warn("amr.yaml is not trusted as it is now, so it allows nothing.");
    }
    let powers = room.settings().powers;
    let outcome = exec::run(
        room,
        &me,
        &powers,
        Order { command, window, timeout, trace: None, event: None },
    )?;
    cli.report(&outcome, |outcome| {
        outcome.output.lines().for_each(say);
        let window = outcome.window.as_ref().map(|window| format!(" Its tmux window is {window}."));
        let (how, window) = (words::capital(&outcome.detail), window.unwrap_or_default());
        output::warn(&format!("{how}.{window} Its trace is {}.", outcome.trace));
    })?;
    Ok(outcome.status == Status::Ok)
}

pub fn supervise(folder: &Path) -> Result<()> {
    let (is_called_off, runtime) = (Arc::new(AtomicBool::new(false)), mcp::runtime()?);
    let flag = is_called_off.clone();
    thread::spawn(move || {
        runtime.block_on(async {
            tokio::select! {
                Ok(()) = signals::interrupted() => {}
                () = signals::terminal_closed() => {}
            }
        });
        flag.store(true, Ordering::Relaxed);
    });
    exec::supervise(folder, &|| is_called_off.load(Ordering::Relaxed))
}
