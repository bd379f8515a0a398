//! A room's event log, its indexes and its change signal.
//!
//! The rest of AMR sees only the [`Store`] trait. An engine keeps lines in order, tags them, finds
//! them by their words, holds one snapshot, and tells listeners when something has changed.

pub mod chain;
pub mod postgres;
pub mod redaction;
mod signal;
mod sqlite;
mod words;

use std::{fmt::Display, time::Duration};

use amr_base::{Error, ErrorKind, Result};

pub use chain::Line;
pub use sqlite::SqliteStore;

/// The version of the stored format, which covers both the tables and the events in them. Raising
/// it takes one more step in each engine's `migrations.rs`.
pub const FORMAT: u32 = 3;

/// A migration puts this tag on the last line whose words and tags are outdated. Only the room knows
/// what they should be, so it is the room that renews them, and removes the tag.
pub const UNINDEXED: &str = "unindexed";

/// One room's storage. An engine migrates an older room before it is first used. Each transaction
/// checks the format, and fails with [`ErrorKind::Outdated`] if a newer AMR has migrated the room.
pub trait Store: Send {
    /// Starts a transaction that sees the log as of one moment. It blocks no writer.
    fn read(&mut self) -> Result<Box<dyn Reader + '_>>;

    /// Starts a writing transaction, after waiting for any other to end. Dropping it rolls it back.
    fn write(&mut self) -> Result<Box<dyn Writer + '_>>;

    /// Returns a listener for every change from this moment on.
    fn listen(&self) -> Result<Box<dyn Listener>>;

    /// Wakes this machine's listeners, for a change outside the log. A commit wakes them by itself.
    fn notify_listeners(&self);

    /// Rewrites the engine's files without what replaced lines and snapshots have left in them.
    fn purge(&mut self) -> Result<()>;
}

pub trait Reader {
    /// The last line's `seq` and hash, or 0 and an empty string if the log is empty.
    fn head(&self) -> Result<(u64, String)>;

    /// Up to `limit` lines after `seq`, in order.
    fn after(&self, seq: u64, limit: usize) -> Result<Vec<Line>>;

    /// Whether the line at `seq` has this hash. If it does, all earlier lines are unchanged too.
    fn has_line(&self, seq: u64, chain: &str) -> Result<bool> {
        let lines = self.after(seq.saturating_sub(1), 1)?;
        Ok(seq == 0 || lines.first().is_some_and(|line| line.chain == chain))
    }

    /// Up to `limit` lines that have this tag.
    fn tagged(&self, tag: &str, order: Order, limit: usize) -> Result<Vec<Line>>;

    /// The `seq`s with this tag that come before `before`, newest first.
    fn tagged_before(&self, tag: &str, before: u64, limit: usize) -> Result<Vec<u64>>;

    fn has_tag(&self, tag: &str, seq: u64) -> Result<bool> {
        Ok(self.tagged_before(tag, seq.saturating_add(1), 1)? == [seq])
    }

    /// Lines before `seq` whose text holds every word of the query, newest first. With `tag`, only
    /// those that have it.
    fn search(
        &self,
        query: &str,
        tag: Option<&str>,
        before: u64,
        limit: usize,
    ) -> Result<Vec<Line>>;

    /// The room's state as it was last saved, in JSON.
    fn snapshot(&self) -> Result<Option<String>>;

    /// The status that each machine has published, if several share the store.
    fn machine_statuses(&self) -> Result<Vec<MachineStatus>> {
        Ok(Vec::new())
    }
}

pub trait Writer: Reader {
    fn append(&self, line: &Line, index: &Index) -> Result<()>;

    /// Puts each line and its words in the place of the one with its `seq`, and changes the tags as
    /// an append does.
    fn replace(&self, lines: &[(Line, Index)]) -> Result<()>;

    fn put_snapshot(&self, snapshot: &str) -> Result<()>;

    /// Returns once the transaction is on disk.
    fn commit(self: Box<Self>) -> Result<Commit>;
}

/// The outcome of a commit that did not plainly fail.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Commit {
    Done,
    /// The connection broke, and the database could not be asked whether the commit took effect.
    Unknown(Error),
}

/// The current status of one machine. It is not history, so it is kept outside the log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MachineStatus {
    pub machine: String,
    pub json: String,
    /// Whether the machine is still connected.
    pub is_live: bool,
}

pub trait Listener: Send {
    /// Sleeps until a change or the time-out. It may also return when nothing has changed.
    fn wait(&self, timeout: Option<Duration>);

    /// Returns a function that ends a wait from another thread.
    fn waker(&self) -> Box<dyn Fn() + Send + Sync>;
}

/// It is displayed as its keyword in SQL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Order {
    #[strum(to_string = "ASC")]
    OldestFirst,
    #[strum(to_string = "DESC")]
    NewestFirst,
}

/// How appending one line changes the indexes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Index {
    pub tags: Vec<String>,
    /// Tags to add to earlier lines, each with that line's `seq`.
    pub tag_earlier: Vec<(String, u64)>,
    /// Tags to remove, each with the `seq` of the earlier line that has it.
    pub untag: Vec<(String, u64)>,
    /// The text that a search finds the line by.
    pub text: String,
}

/// Converts to SQL's signed integer. It saturates, because callers pass `MAX` for no limit.
fn to_i64(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Refuses a room that a newer AMR has migrated. `location` is its file or its database.
fn require_known_format(format: u32, location: impl Display) -> Result<()> {
    if format <= FORMAT {
        return Ok(());
    }
    Err(Error::of_kind(
        ErrorKind::Outdated,
        format!("The room at {location} has {}.", newer_format(format.into())),
        "Restart this amr process, or the agent that runs it. Upgrade amr first if this machine has no newer one. Nothing was changed.",
    ))
}

/// Describes a format that this AMR cannot read.
fn newer_format(format: u64) -> String {
    format!("format {format}, from a newer AMR; this one reads up to format {FORMAT}")
}
