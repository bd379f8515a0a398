//! The room's state in memory. It is rebuilt from the stored snapshot and the events after it.

use amr_base::Result;
use amr_secretary::{Event, Record, State};
use amr_store::{Line, Reader, Writer, chain::Link};
use serde::{Deserialize, Serialize};

use crate::log::index;

/// Raise this when [`State`] changes shape or meaning. Snapshots of other versions are ignored.
const SNAPSHOT_VERSION: u32 = 11;
/// How many events lie between snapshots, which bounds what a new process must replay.
const SNAPSHOT_INTERVAL: u64 = 32;
/// How many lines are read from the store at a time.
pub const BATCH: usize = 256;

/// The state as of one event. A snapshot is this, in JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    version: u32,
    pub state: State,
    pub link: Link,
    /// Whether the stored snapshot is missing or unusable, so that the next write must store one.
    #[serde(skip)]
    needs_snapshot: bool,
}

impl Ledger {
    pub fn empty() -> Self {
        Self { version: SNAPSHOT_VERSION, ..Self::default() }
    }

    /// Applies the events that the log has gained, starting from the snapshot if that is quicker.
    pub fn catch_up(&mut self, log: &dyn Reader) -> Result<()> {
        let (seq, chain) = log.head()?;
        if seq == self.state.seq && chain == self.link.chain {
            return Ok(());
        }
        // The log was replaced, or restored from a backup.
        if !log.has_line(self.state.seq, &self.link.chain)? {
            *self = Self::empty();
        }
        let was_empty = self.state.seq == 0;
        if was_empty || seq > self.state.seq + SNAPSHOT_INTERVAL {
            let stored = log.snapshot()?.and_then(|json| serde_json::from_str::<Self>(&json).ok());
            match stored.filter(|stored| stored.version == SNAPSHOT_VERSION) {
                Some(stored) if stored.state.seq > self.state.seq => *self = stored,
                Some(_) => {}
                None => self.needs_snapshot = true,
            }
        }
        let has_met_redaction = self.apply_later_lines(log)?;
        // The state may hold some of what was removed. The stored snapshot does not.
        if has_met_redaction && !was_empty {
            *self = Self::empty();
            return self.catch_up(log);
        }
        Ok(())
    }

    /// The state from the log alone. The next write stores it as the snapshot.
    pub fn replay(log: &dyn Reader) -> Result<Self> {
        let mut ledger = Self { needs_snapshot: true, ..Self::empty() };
        ledger.apply_later_lines(log).map(|_| ledger)
    }

    /// Returns whether one of them was a redaction.
    fn apply_later_lines(&mut self, log: &dyn Reader) -> Result<bool> {
        let mut has_met_redaction = false;
        each_line(log, self.state.seq, |line| {
            let record = line.record()?;
            has_met_redaction |= matches!(record.event, Event::Redacted { .. });
            self.apply(&record, &line);
            Ok(())
        })?;
        Ok(has_met_redaction)
    }

    pub fn apply(&mut self, record: &Record, line: &Line) {
        self.state.apply(record);
        self.link.follow(line);
    }

    /// Appends the records. It returns the ledger to use once they are committed.
    pub fn append(&self, log: &dyn Writer, records: &[Record], state: State) -> Result<Self> {
        let mut link = self.link.clone();
        for (position, record) in records.iter().enumerate() {
            let line = link.seal(record, position + 1 < records.len());
            log.append(&line, &index::of(record, log)?)?;
        }
        let next = Self { state, link, ..Self::empty() };
        if self.needs_snapshot
            || next.state.seq / SNAPSHOT_INTERVAL > self.state.seq / SNAPSHOT_INTERVAL
        {
            log.put_snapshot(&next.to_json())?;
        }
        Ok(next)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("the state is plain data")
    }
}

/// Visits every line after `seq`, reading them in batches to bound memory.
pub fn each_line(
    log: &dyn Reader,
    mut seq: u64,
    mut visit: impl FnMut(Line) -> Result<()>,
) -> Result<()> {
    loop {
        let lines = log.after(seq, BATCH)?;
        let is_last_batch = lines.len() < BATCH;
        for line in lines {
            seq = line.seq;
            visit(line)?;
        }
        if is_last_batch {
            return Ok(());
        }
    }
}
