//! `amr export`, `amr import` and `amr verify`.

use std::path::Path;

use amr_room::{Result, Verified};
use amr_secretary::words::count;

use super::{
    invocation::{Invocation, confirm},
    output::{self, GOOD, Line, say},
};

pub fn export(cli: &mut Invocation) -> Result<()> {
    let (room, me) = cli.open()?;
    room.export(&me, 0, |_, json| {
        output::json_line(json);
        Ok(())
    })
}

pub fn import(cli: &mut Invocation, file: &Path, replace: bool) -> Result<()> {
    match cli.open_if_present().map(|opened| opened.map(|(_, me)| me)) {
        Ok(Some(me)) => me.require_director("import a log")?,
        Ok(None) => {}
        // Replacing is the way back from a room that no longer opens.
        Err(_) if replace && !cli.has_room() => {}
        Err(refusal) => return Err(refusal),
    }
    let place = cli.place()?;
    let old = place.existing().ok().flatten().filter(|_| replace);
    if old.is_some() {
        confirm(cli.global.yes, "Replace this project's room with the one in the file?")?;
    }
    cli.report(&amr_room::import(&place, file, replace)?, |imported| {
        say(format!("Imported {}.", count(imported.events as usize, "event")));
        if let Some(old) = old {
            say(format!(
                "The old room's files stay in {}. Restart any agents that are open.",
                old.display()
            ));
        }
    })
}

pub fn verify(cli: &mut Invocation, file: Option<&Path>) -> Result<()> {
    let verified = match file {
        Some(file) => amr_room::verify_file(file)?,
        None => cli.open()?.0.verify()?,
    };
    cli.report(&verified, |Verified { events, chain, repaired_line }| {
        Line::new()
            .styled(GOOD, "The log is sound: ")
            .plain(count(*events as usize, "event"))
            .plain(format!(", ending in {chain}."))
            .print();
        if let Some(line) = repaired_line {
            say(format!(
                "The transcript differed from the log at line {line}, and was rewritten from there."
            ));
        }
    })
}
