//! A meeting's timeline: whom it waited for, and for how long.

use std::collections::BTreeMap;

use amr_secretary::{Actor, Event, Meeting, MeetingEvent, Record};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::Serialize;

use crate::views::event_summary;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Timeline {
    /// The waits, in the order in which they began.
    pub waits: Vec<Wait>,
    /// Everyone who held the meeting up for a second or more, longest first.
    pub held_up_by: Vec<Delay>,
    /// Every event that changed the meeting, including those after `as_of`.
    pub events: Vec<TimelineEvent>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Delay {
    pub who: Actor,
    pub seconds: i64,
}

/// A stretch of time in which the meeting was waiting for someone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Wait {
    pub who: Actor,
    /// An index into the minutes' `phases`.
    pub run: usize,
    #[schemars(with = "String")]
    pub from: Timestamp,
    #[schemars(with = "String")]
    pub until: Timestamp,
    /// When they began to hold the meeting up, by being the only one awaited or by passing the
    /// deadline.
    #[schemars(with = "Option<String>")]
    pub held_from: Option<Timestamp>,
    pub end: WaitEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitEnd {
    /// The wait has not ended.
    Waiting,
    Delivered,
    /// The meeting went on, or ended, without them.
    Missed,
    Paused,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Happening")]
pub struct TimelineEvent {
    pub seq: u64,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub by: Actor,
    pub what: String,
}

impl TimelineEvent {
    pub(crate) fn of(record: &Record) -> Self {
        Self {
            seq: record.seq,
            at: record.at,
            by: record.by.clone(),
            what: event_summary::describe(record),
        }
    }
}

impl Timeline {
    pub(crate) fn of(records: &[Record], later: &[Record], now: Timestamp) -> Self {
        let is_change = |record: &&Record| {
            !matches!(
                record.event,
                Event::Meeting { event: MeetingEvent::TextRead { .. }, .. }
                    | Event::UsageReported { .. }
            )
        };
        let events = records.iter().chain(later).filter(is_change).map(TimelineEvent::of);
        let waits = waits(records, now);
        Self { held_up_by: delays(&waits), waits, events: events.collect() }
    }
}

fn waits(records: &[Record], now: Timestamp) -> Vec<Wait> {
    let mut waits: Vec<Wait> = Vec::new();
    let Some(mut meeting) = records.first().and_then(Meeting::convened) else { return waits };
    for record in &records[1..] {
        mark_overdue(&mut waits, &meeting, record.at);
        meeting.apply(record);
        let awaited = awaited(&meeting);
        let run = meeting.run_index();
        let at = record.at;
        let held_from = (awaited.len() == 1).then_some(at);
        let mut new = awaited.clone();
        for wait in waits.iter_mut().filter(|wait| wait.end == WaitEnd::Waiting) {
            if wait.run == run && awaited.contains(&wait.who) {
                new.retain(|who| *who != wait.who);
                wait.held_from = wait.held_from.or(held_from);
            } else {
                wait.until = at;
                wait.end = wait_end(record, &wait.who);
            }
        }
        let until = now.max(at);
        for who in new {
            waits.push(Wait { who, run, from: at, until, held_from, end: WaitEnd::Waiting });
        }
    }
    mark_overdue(&mut waits, &meeting, now);
    // Between two events of one transaction, the meeting can seem to wait for the Director for no
    // time at all. Those waits are not real.
    waits.retain(|wait| {
        wait.who != Actor::Director || wait.end == WaitEnd::Waiting || wait.until > wait.from
    });
    waits
}

fn mark_overdue(waits: &mut [Wait], meeting: &Meeting, now: Timestamp) {
    let deadline =
        meeting.runs.last().and_then(|run| run.deadline.filter(|_| run.stopped_at.is_none()));
    let Some(deadline) = deadline.filter(|deadline| *deadline < now) else { return };
    for wait in waits.iter_mut().filter(|wait| wait.end == WaitEnd::Waiting) {
        wait.held_from = wait.held_from.or(Some(deadline.max(wait.from)));
    }
}

fn delays(waits: &[Wait]) -> Vec<Delay> {
    let mut totals: BTreeMap<&str, SignedDuration> = BTreeMap::new();
    for wait in waits {
        *totals.entry(wait.who.name()).or_default() +=
            wait.until.duration_since(wait.held_from.unwrap_or(wait.until));
    }
    let delays = totals
        .into_iter()
        .map(|(who, total)| Delay { who: who.to_owned().into(), seconds: total.as_secs() });
    let mut delays: Vec<Delay> = delays.filter(|delay| delay.seconds > 0).collect();
    delays.sort_by_key(|delay| -delay.seconds);
    delays
}

fn awaited(meeting: &Meeting) -> Vec<Actor> {
    let seats = meeting.waiting_for();
    // A review can also wait for its checks, or for an author outside the room.
    let could_be_director =
        meeting.review.is_none() || meeting.gate().is_some() || meeting.review_needs_director();
    let is_amrs_turn = meeting.is_being_prepared()
        && meeting.running_contest().is_some_and(|it| it.hold.is_none());
    if meeting.ending.is_some() || is_amrs_turn {
        Vec::new()
    } else if seats.is_empty() && could_be_director || meeting.paused_at.is_some() {
        vec![Actor::Director]
    } else {
        seats.into_iter().map(Actor::Seat).collect()
    }
}

fn wait_end(record: &Record, who: &Actor) -> WaitEnd {
    match &record.event {
        _ if record.by == *who || *who == Actor::Director => WaitEnd::Delivered,
        Event::Meeting { event: MeetingEvent::Paused { .. }, .. } => WaitEnd::Paused,
        _ => WaitEnd::Missed,
    }
}
