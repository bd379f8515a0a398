//! Whom a meeting waited for, and for how long.

use amr_secretary::{Actor, Event, Meeting, MeetingEvent, Record};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::narration;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Timeline {
    /// In the order in which they began.
    pub waits: Vec<Wait>,
    /// Every event of the meeting, those after `as_of` too.
    pub events: Vec<Happening>,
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
    /// From then on nobody else was awaited, so they alone held the meeting up.
    #[schemars(with = "Option<String>")]
    pub alone_from: Option<Timestamp>,
    pub end: WaitEnd,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WaitEnd {
    /// It goes on.
    Waiting,
    Delivered,
    /// The meeting went on, or ended, without them.
    Missed,
    Paused,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Happening {
    pub seq: u64,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub by: Actor,
    pub what: String,
}

impl Timeline {
    pub(crate) fn of(records: &[Record], later: &[Record], now: Timestamp) -> Self {
        let events = records.iter().chain(later).map(|record| Happening {
            seq: record.seq,
            at: record.at,
            by: record.by.clone(),
            what: narration::deed(record),
        });
        Self { waits: waits(records, now), events: events.collect() }
    }
}

fn waits(records: &[Record], now: Timestamp) -> Vec<Wait> {
    let mut waits: Vec<Wait> = Vec::new();
    let Some(mut meeting) = records.first().and_then(Meeting::convened) else { return waits };
    for record in &records[1..] {
        meeting.apply(record);
        let (awaited, run, at) = (awaited(&meeting), meeting.run_index(), record.at);
        let mut new = awaited.clone();
        for wait in waits.iter_mut().filter(|wait| wait.end == WaitEnd::Waiting) {
            if wait.run == run && awaited.contains(&wait.who) {
                new.retain(|who| *who != wait.who);
                wait.alone_from = wait.alone_from.or(Some(at)).filter(|_| awaited.len() == 1);
            } else {
                (wait.until, wait.end) = (at, end_by(record, &wait.who));
            }
        }
        let alone_from = (awaited.len() == 1).then_some(at);
        waits.extend(new.into_iter().map(|who| Wait {
            who,
            run,
            from: at,
            until: now.max(at),
            alone_from,
            end: WaitEnd::Waiting,
        }));
    }
    // Within one transaction the meeting seems, for no time at all, to wait for the Director.
    waits.retain(|wait| {
        wait.who != Actor::Director || wait.end == WaitEnd::Waiting || wait.until > wait.from
    });
    waits
}

fn awaited(meeting: &Meeting) -> Vec<Actor> {
    let seats = meeting.waiting_for();
    if meeting.ending.is_some() {
        Vec::new()
    } else if seats.is_empty() || meeting.paused_at.is_some() {
        vec![Actor::Director]
    } else {
        seats.into_iter().map(Actor::Seat).collect()
    }
}

fn end_by(record: &Record, who: &Actor) -> WaitEnd {
    match &record.event {
        _ if record.by == *who || *who == Actor::Director => WaitEnd::Delivered,
        Event::Meeting { event: MeetingEvent::Paused { .. }, .. } => WaitEnd::Paused,
        _ => WaitEnd::Missed,
    }
}
