//! Remembers what each request with a key has written, so that a caller which got no answer can
//! send it again. The entry is saved before the commit, and counts only if the log has its line.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use amr_base::{Result, files, words};
use amr_secretary::Receipt;
use amr_store::Reader;
use serde::{Deserialize, Serialize};

use crate::log::ledger::Ledger;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Serialize, Deserialize)]
struct Entry {
    seq: u64,
    chain: String,
    id: String,
}

pub struct RequestKey(PathBuf);

impl RequestKey {
    pub fn new(room: &Path, key: &str) -> Self {
        Self(room.join("requests").join(words::hash(key)))
    }

    /// The receipt of an earlier try that was committed.
    pub fn earlier_receipt(&self, log: &dyn Reader) -> Result<Option<Receipt>> {
        let Some(Entry { seq, chain, id }) = files::read_json(&self.0) else { return Ok(None) };
        let receipt = Receipt::new(id)
            .remark("Your earlier try had gone through, so nothing was done twice.");
        Ok(log.has_line(seq, &chain)?.then_some(receipt))
    }

    pub fn save(&self, after: &Ledger, receipt: &Receipt) -> Result<()> {
        for other in files::entries(&self.0.with_file_name("")) {
            let age =
                other.metadata().and_then(|it| it.modified()).ok().and_then(|at| at.elapsed().ok());
            if age > Some(KEPT_FOR) {
                let _ = fs::remove_file(other);
            }
        }
        let entry =
            Entry { seq: after.state.seq, chain: after.link.chain.clone(), id: receipt.id.clone() };
        files::replace(&self.0, &serde_json::to_vec(&entry).unwrap_or_default())
    }
}
