//! Keeps a repeated request from being carried out twice.
//!
//! A write that was answered with an error may still have been committed, if the database became
//! unreachable during the commit or just after. The caller will try again, and must then get the
//! first try's result.

use std::{
    fs,
    path::{Path, PathBuf},
};

use amr_base::{Error, Result, files, words};
use amr_secretary::{
    Actor, Command, Duty, Receipt, State, TaskCommand, review::ReviewCommand, rules::Collect,
};
use amr_store::Reader;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::log::ledger::Ledger;

/// After this long, an identical request counts as a new one.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(24);

/// A write that may or may not have been committed, with the last line that it appended. It is kept
/// in a file, because the next try may come from another process.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct UnconfirmedWrite {
    request: Request,
    at: Timestamp,
    seq: u64,
    chain: String,
    id: String,
    remarks: Vec<String>,
}

/// Identifies a request, so that a retry is recognised. Values that the room fills in are left out,
/// because they can differ on a retry.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    hash: String,
    /// The name of its file. Commands that build on each other share a file, so that only the last
    /// of them counts as unconfirmed.
    file_name: String,
    /// Whether the seat has a duty to do just this. If so, it is a new request, even with the same
    /// text.
    #[serde(skip)]
    is_owed: bool,
}

impl Request {
    /// Returns `None` for a command that is harmless to repeat.
    pub fn of(state: &State, by: &Actor, command: &Command) -> Option<Self> {
        let owes = |kind, meeting: &Option<String>| {
            let meeting = meeting.as_ref().and_then(|given| state.meeting_id(given).ok());
            let matches =
                |duty: &Duty| duty.kind == kind && meeting.iter().all(|id| *id == duty.meeting);
            by.seat().is_some_and(|seat| state.duties(seat).iter().any(matches))
        };
        let mut command = command.clone();
        let mut family = None;
        let mut is_owed = false;
        match &mut command {
            Command::Send(message, _) => {
                message.analysis = Default::default();
                message.reply_to.iter_mut().for_each(|original| original.unread = false);
            }
            Command::Convene(meeting) => {
                meeting.shuffle.clear();
                meeting.seats.clear();
                meeting.review.iter_mut().for_each(|it| it.source.started = Timestamp::UNIX_EPOCH);
            }
            Command::Submit(submission) => is_owed = owes(submission.kind, &submission.meeting),
            Command::Vote(vote) => is_owed = owes(Collect::Vote, &vote.meeting),
            Command::Task(TaskCommand::Add(_), ..)
            | Command::Ask { .. }
            | Command::AskSeats { .. }
            | Command::Withdraw { .. }
            | Command::RetireDecision { .. }
            | Command::Note { .. }
            | Command::Approve { .. }
            | Command::Reject { .. } => {}
            Command::Review { command, .. }
                if matches!(**command, ReviewCommand::Comment { .. }) => {}
            Command::Task(_, _, stored) => {
                *stored = None;
                family = Some("task");
            }
            Command::Steer { .. } => family = Some("steer"),
            _ => return None,
        }
        let hash = words::hash(&format!("{by} {command:?}"));
        let file_name =
            family.map_or_else(|| hash.clone(), |family| words::hash(&format!("{by} {family}")));
        Some(Self { hash, file_name, is_owed })
    }

    fn file(&self, folder: &Path) -> PathBuf {
        folder.join("unconfirmed").join(&self.file_name)
    }
}

/// The error for an unconfirmed write that will not be recognised if it is repeated.
pub fn may_have_landed(outage: Error) -> Error {
    let cause = format!("{} This may have gone through.", outage.cause);
    Error::storage(cause, "Look before you repeat it.")
}

impl UnconfirmedWrite {
    pub fn new(request: Request, after: &Ledger, receipt: &Receipt) -> Self {
        let Receipt { id, remarks, .. } = receipt.clone();
        let chain = after.link.chain.clone();
        Self { request, at: Timestamp::now(), seq: after.state.seq, chain, id, remarks }
    }

    /// Returns the earlier try of this request if it was committed, and removes its file in any
    /// case. The caller must be in a writing transaction.
    pub fn resolve(folder: &Path, request: &Request, log: &dyn Reader) -> Result<Option<Self>> {
        let path = request.file(folder);
        let Some(json) = files::read_if_present(&path)? else { return Ok(None) };
        let Ok(earlier) = serde_json::from_slice::<Self>(&json) else {
            let _ = fs::remove_file(path);
            return Ok(None);
        };
        let is_repeat = earlier.request.hash == request.hash
            && !request.is_owed
            && Timestamp::now().duration_since(earlier.at) <= MAX_AGE
            && log.has_line(earlier.seq, &earlier.chain)?;
        let _ = fs::remove_file(path);
        Ok(is_repeat.then_some(earlier))
    }

    pub fn receipt(&self) -> Receipt {
        Receipt { id: self.id.clone(), remarks: self.remarks.clone(), message: None }
            .remark("Your earlier try had gone through, so nothing was done twice.")
    }

    /// Saves this for the next try, and returns the error to answer the caller with.
    pub fn keep(&self, folder: &Path, outage: Error) -> Error {
        let json = serde_json::to_vec(self).unwrap_or_default();
        let error = may_have_landed(outage);
        if files::replace_durably(&self.request.file(folder), &json).is_err() {
            return error;
        }
        Error::storage(error.cause, "Repeat exactly the same shortly: it will not be done twice.")
    }
}
