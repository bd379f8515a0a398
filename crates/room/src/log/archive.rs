//! Verifies and imports a whole log.

use std::{fs, path::Path};

use amr_base::{Error, MeetingId, Result, SeatName, files, text};
use amr_secretary::{Event, MeetingEvent, Record, review::ReviewEvent};
use amr_store::{Commit, Line, Writer, chain::Verifier};
use serde::Serialize;

use crate::{
    Project, Room,
    api::LogApi,
    log::{
        idempotency, index,
        ledger::{Ledger, each_line},
        reindex,
    },
};

/// The name of a file that marks this machine as the one that imported the room into a database.
pub(crate) const IMPORTED: &str = "imported";

#[derive(Debug, Clone, Serialize)]
pub struct Imported {
    #[serde(flatten)]
    pub verified: Verified,
    /// Where the replaced room is kept: a folder, or a name in the database.
    pub replaced: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Verified {
    pub events: u64,
    /// The last event's hash. A copy kept elsewhere shows whether the log is later cut or
    /// rewritten.
    pub chain: String,
    /// The first line of the transcript that had to be rewritten from the log.
    pub repaired_line: Option<u64>,
}

impl LogApi<'_> {
    /// Checks the chain, and that replaying the log gives the stored state byte for byte.
    pub fn verify(&mut self) -> Result<Verified> {
        let transcript = self.transcript_path();
        let remedy = format!(
            "If `amr verify \"{0}\"` passes, restore from it: `amr import --replace \"{0}\"`.",
            transcript.display()
        );
        let mut replay = Replay::new();
        {
            let log = self.room.store.read()?;
            each_line(&*log, 0, |line| replay.accept(&line.json).map(drop)).map_err(|error| {
                if error.is_outage() { error } else { Error::new(error.cause, &remedy) }
            })?;
            let mut stored = Ledger::empty();
            stored.catch_up(&*log)?;
            if stored.to_json() != replay.ledger.to_json() {
                let cause = "The stored state is not what the log gives, so events were removed or the state was edited.";
                return Err(Error::new(cause, remedy));
            }
        }
        let verified = replay.finish()?;
        let repaired_line = self.mirror_checking_every_line()?;
        self.check_for_losses().map(|()| Verified { repaired_line, ..verified })
    }
}

/// Checks an exported log, without touching any room.
pub fn verify_file(path: &Path) -> Result<Verified> {
    let mut replay = Replay::new();
    for line in text::lines(path)? {
        replay.accept(&line?)?;
    }
    replay.finish_file()
}

/// Restores an exported log as the project's room. Either all of it is imported, or nothing.
///
/// With `replace` it starts a new log, and the old one is kept.
pub fn import(project: &Project, path: &Path, replace: bool) -> Result<Imported> {
    let lines = text::lines(path)?;
    if project.is_in_database() {
        return import_into_database(&mut Room::create(project)?, lines, replace);
    }
    let _closed = if replace { project.require_closed()? } else { None };
    let old = if replace { project.existing().ok().flatten() } else { None };
    let existing = if replace { None } else { Room::open(project)? };
    let is_new = existing.is_none();
    let mut room = match existing {
        Some(room) => room,
        None => Room::unattached(project, project.unused_folder())?,
    };
    let folder = room.folder().to_owned();
    let imported = room.store.write().and_then(|log| append_all(log, lines));
    let imported = imported.and_then(|appended| appended.finish(&mut room));
    drop(room);
    match imported {
        Ok(_) if is_new => project.adopt(&folder)?,
        Err(_) if is_new => drop(fs::remove_dir_all(&folder)),
        _ => {}
    }
    Ok(Imported { verified: imported?, replaced: old.map(|old| old.display().to_string()) })
}

fn import_into_database(
    room: &mut Room,
    lines: impl Iterator<Item = Result<String>>,
    replace: bool,
) -> Result<Imported> {
    let (log, replaced) = match room.membership() {
        Some(fleet) if replace => fleet.store.replace_log().map(|(log, name)| (log, Some(name)))?,
        _ => (room.store.write()?, None),
    };
    let appended = append_all(log, lines)?;
    files::replace(&room.folder().join(IMPORTED), b"")?;
    appended.finish(room).map(|verified| Imported { verified, replaced })
}

struct Appended {
    verified: Verified,
    /// Whether the file has redacted lines that the room had whole.
    has_redacted: bool,
}

impl Appended {
    fn finish(self, room: &mut Room) -> Result<Verified> {
        room.log().mirror()?;
        if self.has_redacted {
            room.store.purge()?;
        }
        Ok(self.verified)
    }
}

/// Appends the lines that the log does not have yet. The lines must start with all that it has.
fn append_all(
    log: Box<dyn Writer + '_>,
    lines: impl Iterator<Item = Result<String>>,
) -> Result<Appended> {
    let (head, chain) = log.head()?;
    let mut replay = Replay::new();
    let mut continues_log = head == 0;
    let mut redacted = Vec::new();
    for json in lines {
        let (line, record) = replay.accept(&json?)?;
        if line.seq <= head {
            continues_log = line.chain == chain;
            if line.is_redacted() {
                let stored = log.after(line.seq - 1, 1)?.pop().filter(|it| !it.is_redacted());
                redacted.extend(stored.map(|it| it.redacted()));
            }
        } else if continues_log {
            log.append(&line, &index::of(&record, &*log)?)?;
        } else {
            break;
        }
    }
    if !continues_log {
        return Err(Error::new(
            "This project's room has a history of its own, which the file does not continue.",
            "Import into another project, or add `--replace`; the old room is kept.",
        ));
    }
    let has_redacted = !redacted.is_empty();
    reindex::store_redacted(redacted, &*log)?;
    log.put_snapshot(&replay.ledger.to_json())?;
    let verified = replay.finish_file()?;
    match log.commit()? {
        Commit::Done => Ok(Appended { verified, has_redacted }),
        Commit::Unknown(outage) => Err(idempotency::may_have_landed(outage)),
    }
}

/// Replays a log that is not trusted. Each event is checked before it is applied to the state.
struct Replay {
    verifier: Verifier,
    ledger: Ledger,
}

impl Replay {
    fn new() -> Self {
        Self { verifier: Verifier::default(), ledger: Ledger::empty() }
    }

    fn accept(&mut self, json: &str) -> Result<(Line, Record)> {
        let line = self.verifier.accept(json)?;
        let record = line.record()?;
        let state = &self.ledger.state;
        let is_valid = match &record.event {
            Event::Meeting {
                meeting,
                event: MeetingEvent::Convened { rules, review, contest, .. },
            } => {
                rules.are_sound()
                    && rules.are_for_code() == review.is_some()
                    && rules.ask_for_changes() == contest.is_some()
                    && contest
                        .iter()
                        .all(|it| it.review_rules.are_sound() && it.review_rules.are_for_code())
                    && *meeting == MeetingId::numbered(state.meetings_convened + 1)
            }
            Event::Meeting { meeting, event: MeetingEvent::Review(ReviewEvent::Landed { .. }) } => {
                state.meeting_id(meeting).is_ok() && state.meeting(meeting).is_none()
            }
            Event::Meeting { meeting, event } => state.meeting(meeting).is_some_and(|open| {
                !open.runs.is_empty() || matches!(event, MeetingEvent::PhaseStarted { .. })
            }),
            Event::SeatAdded { seat, .. } => SeatName::parse(seat).as_ref() == Ok(seat),
            _ => true,
        };
        if is_valid {
            self.ledger.apply(&record, &line);
        }
        let has_meeting_without_phase = self.verifier.is_at_commit()
            && self.ledger.state.meetings.iter().any(|meeting| meeting.runs.is_empty());
        if !is_valid || has_meeting_without_phase {
            let cause = format!("Event {} is not one that AMR could have written.", line.seq);
            return Err(Error::new(cause, "Use a log that `amr export` printed."));
        }
        Ok((line, record))
    }

    /// Like `finish`, but it refuses an empty file, which is what a failed export leaves.
    fn finish_file(self) -> Result<Verified> {
        if self.ledger.state.seq == 0 {
            return Err(Error::new("The file holds no events.", "Export the log again."));
        }
        self.finish()
    }

    fn finish(self) -> Result<Verified> {
        let (events, chain) = self.verifier.finish()?;
        Ok(Verified { events, chain, repaired_line: None })
    }
}
