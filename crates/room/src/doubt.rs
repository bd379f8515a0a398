//! A write that was answered with an error may yet have landed: the database went away at its
//! commit, or just after. Whoever asked will ask again, and must not have it done twice.

use std::{
    fs,
    path::{Path, PathBuf},
};

use amr_secretary::{Actor, Command, Receipt, Refusal, words};
use amr_store::{Reader, files, postgres::is_outage};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Result, Room, ledger::Ledger};

/// After this long, the same words are a new request.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);

/// A write, and how to tell whether it landed. It is kept in a file, since the next try may be
/// another process's.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Doubt {
    request: String,
    at: Timestamp,
    seq: u64,
    chain: String,
    id: String,
    remarks: Vec<String>,
}

/// The same for the same request, whatever the room looked up for it. None if a repeat does no harm.
pub fn fingerprint(by: &Actor, command: &Command) -> Option<String> {
    let mut command = command.clone();
    match &mut command {
        Command::Send(letter, _) => {
            letter.said_lately.clear();
            letter.reply_to.iter_mut().for_each(|original| original.unread = false);
        }
        Command::Convene(convening) => {
            convening.shuffle.clear();
            convening.seats.clear();
        }
        Command::Chore(..)
        | Command::Ask { .. }
        | Command::Note { .. }
        | Command::Submit(_)
        | Command::Vote { .. }
        | Command::Approve { .. }
        | Command::Reject { .. }
        | Command::Steer { .. } => {}
        _ => return None,
    }
    Some(words::hash(&format!("{by} {command:?}")))
}

fn file(folder: &Path, request: &str) -> PathBuf {
    folder.join("doubts").join(request)
}

impl Doubt {
    pub fn new(request: String, after: &Ledger, receipt: &Receipt) -> Self {
        let (seq, chain) = (after.state.seq, after.chain.clone());
        let Receipt { id, remarks } = receipt.clone();
        Self { request, at: Timestamp::now(), seq, chain, id, remarks }
    }

    /// The earlier try of this request, if it landed. The caller holds the writer's lock.
    pub fn resolve(folder: &Path, request: &str, log: &dyn Reader) -> Result<Option<Self>> {
        let path = file(folder, request);
        let Some(json) = files::read_if_present(&path)? else { return Ok(None) };
        let mut doubt = serde_json::from_slice::<Self>(&json).ok();
        if let Some(Self { at, seq, chain, .. }) = &doubt
            && (Timestamp::now().duration_since(*at) > KEPT_FOR || !log.holds(*seq, chain)?)
        {
            doubt = None;
        }
        let _ = fs::remove_file(path);
        Ok(doubt)
    }

    pub fn receipt(&self) -> Receipt {
        Receipt { id: self.id.clone(), remarks: self.remarks.clone() }
            .remark("Your earlier try had gone through, so nothing was done twice.")
    }

    /// Keeps it for the next try, and says what to tell whoever asked.
    pub fn keep(&self, folder: &Path, outage: Refusal) -> Refusal {
        let json = serde_json::to_vec(self).unwrap_or_default();
        let remedy = match files::replace_durably(&file(folder, &self.request), &json) {
            Ok(()) => "Repeat exactly the same shortly: it will not be done twice.",
            Err(_) => "Look before you repeat it.",
        };
        Refusal::new(format!("{} This may have gone through.", outage.cause), remedy)
    }
}

impl Room {
    /// A front door passes each request's result through this, since a step that follows the write can fail too.
    pub fn answer_with<T>(&mut self, result: Result<T>) -> Result<T> {
        match (result, self.unanswered.take()) {
            (Err(outage), Some(write)) if is_outage(&outage) => {
                Err(write.keep(&self.folder, outage))
            }
            (result, _) => result,
        }
    }
}
