//! The outbox. Each entry is an event in the log, which is tagged as queued until a receipt settles
//! it. Entries are worked in order within their lane.

use amr_base::{Error, Result, words::quoted};
use amr_secretary::{
    Actor, Event, Record,
    bridging::{
        ActionRecord, AttemptResult, BridgeCommand, Job, Origin, OutboxEntry, Settles, lanes_of,
    },
};
use amr_store::Order;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::to_command;
use crate::{
    DeliveryState,
    api::OutboxApi,
    log::{View, index},
    views::messages::seq_in,
};

const DEAD_LETTERS_LISTED: usize = 200;

/// An entry that is waiting in the outbox.
#[derive(Debug, Clone)]
pub struct Queued {
    pub seq: u64,
    pub at: Timestamp,
    pub entry: OutboxEntry,
    pub failures: usize,
    /// Whether the Director queued it again after it failed. If so, part of it may already have
    /// been sent.
    pub is_revived: bool,
}

/// An outbox entry that failed for good, and waits for the Director to retry or drop it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct DeadLetter {
    /// The id of its last receipt.
    pub id: String,
    #[schemars(with = "String")]
    pub at: Timestamp,
    #[serde(flatten)]
    pub action: ActionRecord,
    /// What was to be posted.
    pub text: Option<String>,
}

impl OutboxApi<'_> {
    /// Returns the lane's oldest entry, skipping those that wait for a meeting.
    pub fn next_entry(&mut self, lane: &str) -> Result<Option<Queued>> {
        self.room.read(|view| {
            // Each open meeting can hold back its minutes, and one post of its findings.
            let enough = 2 * view.state.meetings.len() + 1;
            for record in view.tagged(&index::outbox(lane), Order::OldestFirst, enough)? {
                let Event::OutboxQueued { entry } = record.event else { continue };
                if view.waits_for_meeting(&entry.job) {
                    continue;
                }
                let failures = view.all_seqs(&index::attempts(record.seq))?.len();
                let is_revived = record.by == Actor::Director;
                let Record { seq, at, .. } = record;
                return Ok(Some(Queued { seq, at, entry, failures, is_revived }));
            }
            Ok(None)
        })
    }

    /// How many entries are waiting for the bridge.
    pub fn count(&mut self, bridge: &str) -> Result<usize> {
        self.room.read(|view| {
            lanes_of(bridge).iter().map(|lane| Ok(view.all_seqs(&index::outbox(lane))?.len())).sum()
        })
    }

    /// The lanes that have entries waiting.
    pub fn lanes(&mut self) -> Result<Vec<String>> {
        self.room.read(|view| {
            let mut lanes = std::collections::BTreeSet::new();
            for seq in view.all_seqs(index::QUEUED)? {
                lanes.extend(view.outbox_entry(seq)?.map(|entry| entry.lane));
            }
            Ok(lanes.into_iter().collect())
        })
    }

    /// Records the receipt for an attempt at the entry.
    pub fn settle(
        &mut self,
        queued: &Queued,
        action: ActionRecord,
        result: AttemptResult,
    ) -> Result<()> {
        let settles =
            Some(Settles::OutboxEntry { seq: queued.seq, lane: queued.entry.lane.clone(), result });
        self.room.write(&Actor::Secretary, |view| {
            view.require_queued(queued)?;
            Ok(to_command(BridgeCommand::Record { action, settles }))
        })?;
        Ok(())
    }

    /// Returns the origin and the body of a message that a bridge brought in.
    pub fn arrival(&mut self, seq: u64) -> Result<(Origin, String)> {
        self.room.read(|view| {
            let (_, message) = view.message(&Actor::Director, &seq.to_string())?;
            let origin = message.origin.ok_or_else(|| {
                Error::new(format!("No bridge brought msg{seq}."), "Run `amr verify`.")
            })?;
            Ok((origin, message.body))
        })
    }

    /// Lists the dead letters, oldest first.
    pub fn dead_letters(&mut self, by: &Actor) -> Result<Vec<DeadLetter>> {
        by.require_director("see the outbox")?;
        self.room.read(|view| {
            let mut dead_letters = Vec::new();
            let records =
                view.tagged(index::DEAD_LETTER, Order::OldestFirst, DEAD_LETTERS_LISTED)?;
            for record in records {
                let Some(entry) = view.entry_settled_by(&record)? else { continue };
                let Event::ActionTaken { action, .. } = record.event else { continue };
                let text = match entry.job {
                    Job::Reply { text, .. }
                    | Job::Relay { text, .. }
                    | Job::Announce { text, .. } => Some(text),
                    _ => None,
                };
                let id = format!("r{}", record.seq);
                dead_letters.push(DeadLetter { id, at: record.at, action, text });
            }
            Ok(dead_letters)
        })
    }

    /// Queues a dead letter again if `retry` is set, and otherwise drops it. `id` may be `all`.
    /// Returns the ids of the letters affected.
    pub fn revive(&mut self, by: &Actor, id: &str, retry: bool) -> Result<Vec<String>> {
        by.require_director("retry or drop a dead letter")?;
        let mut seqs = self.room.read(|view| view.all_seqs(index::DEAD_LETTER))?;
        seqs.retain(|seq| id.eq_ignore_ascii_case("all") || seq_in(id, &["r"]) == Some(*seq));
        seqs.reverse();
        let cause = format!("There is no dead letter {}.", quoted(id));
        let unknown = || {
            Error::not_found(&cause, "Choose one that is listed.")
                .with_steps([amr_base::NextStep::SeeBridges])
        };
        for &seq in &seqs {
            self.room.write(by, |view| {
                if !view.log.has_tag(index::DEAD_LETTER, seq)? {
                    return Err(unknown());
                }
                let receipt = view.record(seq)?.ok_or_else(unknown)?;
                let entry = view.entry_settled_by(&receipt)?.ok_or_else(unknown)?;
                let is_last = view.log.tagged_before(index::DEAD_LETTER, u64::MAX, 2)?.len() == 1;
                Ok(to_command(BridgeCommand::ResolveDeadLetter { seq, entry, retry, is_last }))
            })?;
        }
        if seqs.is_empty() {
            return Err(unknown());
        }
        Ok(seqs.iter().map(|seq| format!("r{seq}")).collect())
    }
}

impl View<'_> {
    fn waits_for_meeting(&self, job: &Job) -> bool {
        match job {
            Job::Minutes { meeting, .. } | Job::Findings { meeting, version: None, .. } => {
                self.state.meeting(meeting).is_some()
            }
            Job::Findings { meeting, version: Some(version), .. } => {
                self.state.meeting(meeting).is_some_and(|meeting| !meeting.has_reviewed(*version))
            }
            _ => false,
        }
    }

    /// Fails if the entry is already settled. Two machines can briefly both believe that they hold
    /// a lane.
    pub(super) fn require_queued(&self, queued: &Queued) -> Result<()> {
        if self.log.has_tag(index::QUEUED, queued.seq)? {
            return Ok(());
        }
        Err(Error::new("Another machine has settled that entry.", "Go on to the next."))
    }

    fn outbox_entry(&self, seq: u64) -> Result<Option<OutboxEntry>> {
        let Some(Event::OutboxQueued { entry }) = self.event(seq)? else { return Ok(None) };
        Ok(Some(entry))
    }

    fn entry_settled_by(&self, receipt: &Record) -> Result<Option<OutboxEntry>> {
        match &receipt.event {
            Event::ActionTaken { settles: Some(Settles::OutboxEntry { seq, .. }), .. } => {
                self.outbox_entry(*seq)
            }
            _ => Ok(None),
        }
    }

    /// The delivery state of a reply that goes out over a bridge. Its outbox entry is the event
    /// right after the message.
    pub fn outward_state(&self, message: u64) -> Result<DeliveryState> {
        let Some(entry) = self.outbox_entry(message + 1)? else { return Ok(DeliveryState::Queued) };
        for record in self.tagged(&index::trace(&entry.trace), Order::NewestFirst, usize::MAX)? {
            if let Event::ActionTaken { settles: Some(Settles::OutboxEntry { result, .. }), .. } =
                &record.event
                && self.entry_settled_by(&record)?.is_some_and(|settled| settled.mark == entry.mark)
            {
                return Ok(match result {
                    AttemptResult::Done => DeliveryState::Posted,
                    AttemptResult::Again => DeliveryState::Queued,
                    AttemptResult::Dead => DeliveryState::Failed,
                });
            }
        }
        Ok(DeliveryState::Queued)
    }
}
