//! Removes a text from the room for good, with the copies that AMR has made of it.

mod copies;
mod targets;

use amr_base::{Error, Result, words::plain_name};
use amr_secretary::Actor;
use amr_store::Line;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{api::LogApi, log::View, summarise_event};

/// What a redaction cannot undo. Every front door says this.
pub const BEYOND_RECALL: &str = "AMR cannot recall what a model has already read, what a bridge has posted, or what is in your files, \
    commits, earlier exports and backups. Names and paths stay too. If it was a secret, revoke it.";

/// What a redaction removes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Redaction {
    pub id: String,
    /// The events whose texts are removed: those that the id names, and AMR's own copies. It is empty
    /// if they have been removed already.
    pub events: Vec<AffectedEvent>,
    /// The events in which somebody has repeated some of it. They stay, unless they are redacted too.
    pub repeated_in: Vec<AffectedEvent>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AffectedEvent {
    pub seq: u64,
    pub by: Actor,
    /// What the event is. Before the redaction, it has the start of the text.
    pub what: String,
}

impl LogApi<'_> {
    /// What `redact` would remove.
    pub fn plan_redaction(&mut self, by: &Actor, id: &str) -> Result<Redaction> {
        by.require_director("redact a text")?;
        self.room.tick_then_read(|view| {
            let (lines, repeats) = view.lines_to_redact(id)?;
            Ok(Redaction {
                id: plain_name(id),
                events: describe(&lines)?,
                repeated_in: describe(&repeats)?,
            })
        })
    }

    /// Repeating this is safe, and finishes a redaction that was interrupted.
    pub fn redact(&mut self, by: &Actor, id: &str) -> Result<Redaction> {
        by.require_director("redact a text")?;
        let mut done =
            Redaction { id: plain_name(id), events: Vec::new(), repeated_in: Vec::new() };
        self.room.redact_lines(by, &plain_name(id), |view| {
            let (lines, repeats) = view.lines_to_redact(id)?;
            let without_texts =
                |lines: &[Line]| describe(&Vec::from_iter(lines.iter().map(Line::redacted)));
            done.events = without_texts(&lines)?;
            done.repeated_in = without_texts(&repeats)?;
            Ok(lines)
        })?;
        self.mirror().and_then(|()| self.room.store.purge()).map_err(|error| {
            let cause = format!(
                "The text is out of the log, but may still be in the room's files. {}",
                error.cause
            );
            Error::of_kind(error.kind, cause, format!("{} Then redact it again.", error.remedy))
        })?;
        Ok(done)
    }
}

impl View<'_> {
    /// The lines to redact, and those that only repeat some of their words.
    fn lines_to_redact(&self, id: &str) -> Result<(Vec<Line>, Vec<Line>)> {
        let mut lines = Vec::new();
        for seq in self.events_named(id)? {
            lines.extend(self.log.after(seq - 1, 1)?);
        }
        if lines.iter().all(|line| line.texts().is_empty() && !line.is_redacted()) {
            return Err(Error::new(
                format!("{} holds no text.", plain_name(id)),
                targets::WHAT_CAN_BE_NAMED,
            ));
        }
        lines.retain(|line| !line.texts().is_empty());
        let found = copies::find(&lines, self.log)?;
        lines.extend(found.copies);
        lines.sort_by_key(|line| line.seq);
        Ok((lines, found.repeats))
    }
}

fn describe(lines: &[Line]) -> Result<Vec<AffectedEvent>> {
    let describe = |line: &Line| {
        let record = line.record()?;
        Ok(AffectedEvent { seq: line.seq, what: summarise_event(&record), by: record.by })
    };
    lines.iter().map(describe).collect()
}
