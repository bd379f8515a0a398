//! How well each seat and each IDE has worked with the others, from the log alone.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Flag, TaskEvent};
use crate::{
    Actor, Cause, Choice, Event, Meeting, MeetingEvent, Outcome, Record, State, WakeResult,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Scorecard {
    /// How many events it takes in.
    pub events: u64,
    pub seats: Vec<Score>,
    pub ides: Vec<Score>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct Score {
    pub name: String,
    /// Those that were delivered, or outlived their deadline.
    pub duties: u64,
    pub duties_on_time: u64,
    /// The median time from a question until its reply, or from a duty until it was handed in.
    pub seconds_to_respond: Option<f64>,
    pub messages: u64,
    pub acknowledgements: u64,
    /// Refused claims, restated tasks, and edits to another's paths.
    pub collisions: u64,
    pub policing: u64,
    pub tasks_done: u64,
    /// Those that stood in a vote among several.
    pub drafts: u64,
    pub drafts_won: u64,
    /// Its ballots in those votes.
    pub votes: u64,
    pub votes_for_own: u64,
    pub wakes_spent: u64,
    /// Messages to it that were held, and so cost it no turn.
    pub wakes_saved: u64,
}

/// Folds the log, one record after another.
#[derive(Debug, Default)]
pub struct Scorekeeper {
    state: State,
    /// By seat and IDE, since a seat may change its IDE.
    sheets: BTreeMap<(String, String), Sheet>,
    /// Since when a seat has owed something: by the seat, and by its asker or meeting.
    owed: BTreeMap<(String, String), Timestamp>,
    /// Duties that have been counted as overdue: by meeting, run and seat.
    missed: BTreeSet<(String, usize, String)>,
}

#[derive(Debug, Default)]
struct Sheet {
    score: Score,
    response_times: Vec<f64>,
}

impl Scorekeeper {
    pub fn seq(&self) -> u64 {
        self.state.seq
    }

    pub fn apply(&mut self, record: &Record) {
        let meeting = match &record.event {
            Event::Meeting { meeting, .. } => self.state.meeting(meeting).cloned(),
            _ => None,
        };
        self.state.apply(record);
        let by = record.by.name();
        match &record.event {
            Event::SeatAdded { seat, .. } => self.count(seat, |_| ()),
            Event::MessageSent(message) => {
                self.count(by, |score| {
                    score.messages += 1;
                    score.acknowledgements += u64::from(message.traits.acknowledges);
                });
                for seat in message.recipients.iter().filter_map(Actor::seat) {
                    self.count(seat, |score| {
                        score.wakes_saved += u64::from(message.held.is_some())
                    });
                    let duty = message.meeting.as_deref().filter(|_| message.run.is_some());
                    if let Some(to) = duty.or(message.traits.asks.then_some(by)) {
                        self.owed.insert((seat.to_owned(), to.to_owned()), record.at);
                    }
                }
                message.recipients.iter().for_each(|to| self.responded(record, to.name()));
            }
            Event::AlertRaised { alert } => {
                let Cause::Deadline { meeting, run } = &alert.cause else { return };
                for seat in &alert.seats {
                    if self.missed.insert((meeting.clone(), *run, seat.clone())) {
                        self.count(seat, |score| score.duties += 1);
                    }
                }
            }
            Event::WakeAttempted { seat, result: WakeResult::Sent, .. } => {
                self.count(seat, |score| score.wakes_spent += 1)
            }
            Event::Flagged {
                seat,
                flag: Flag::ClaimRefused | Flag::TaskRestated | Flag::EditCollided,
                ..
            } => self.count(seat, |score| score.collisions += 1),
            Event::Flagged { seat, flag: Flag::Meddled | Flag::LaidDownRules, .. } => {
                self.count(seat, |score| score.policing += 1)
            }
            Event::Task { event: TaskEvent::TaskDone { .. }, .. } => {
                self.count(by, |score| score.tasks_done += 1)
            }
            Event::Meeting { event, .. } => meeting
                .into_iter()
                .filter(|before| !before.runs.is_empty())
                .for_each(|before| self.in_meeting(record, event, before)),
            _ => {}
        }
    }

    fn in_meeting(&mut self, record: &Record, event: &MeetingEvent, mut meeting: Meeting) {
        let clock = meeting.paused_at.unwrap_or(record.at);
        let (owed, is_late) = (
            meeting.waiting_for(),
            meeting.run().deadline.is_some_and(|deadline| deadline <= clock),
        );
        let phase = meeting.run_index();
        if matches!(event, MeetingEvent::Submitted { .. } | MeetingEvent::Voted { .. }) {
            self.responded(record, &meeting.id);
        }
        meeting.apply(record);
        let (still_owed, run) = (meeting.waiting_for(), meeting.run());
        // A seat that the Director moved on from before its time was up has missed nothing.
        for seat in owed
            .iter()
            .filter(|seat| !still_owed.contains(seat) && (is_late || run.has_delivered(seat)))
        {
            if self.missed.contains(&(meeting.id.clone(), phase, seat.clone())) {
                continue;
            }
            self.count(seat, |score| {
                score.duties += 1;
                score.duties_on_time += u64::from(!is_late);
            });
        }
        let is_contest = matches!(event, MeetingEvent::PhaseFinished { outcome, .. } if *outcome != Outcome::Collected)
            && !run.is_motion();
        for (entry, draft) in
            run.table.iter().zip(meeting.items_on(&run.table)).filter(|_| is_contest)
        {
            let (author, label) = (draft.author.name(), Choice::Label(entry.label.clone()));
            self.count(author, |score| {
                score.drafts += 1;
                score.drafts_won += u64::from(run.prevailing().as_ref() == Some(&label));
                score.votes += u64::from(run.ballot_by(author).is_some());
                score.votes_for_own +=
                    u64::from(run.ballot_by(author).is_some_and(|ballot| ballot.choice == label));
            });
        }
    }

    fn responded(&mut self, record: &Record, to: &str) {
        let seat = record.by.name();
        let since = self.owed.remove(&(seat.to_owned(), to.to_owned()));
        if let Some((since, sheet)) = since.zip(self.sheet(seat)) {
            sheet.response_times.push(record.at.duration_since(since).as_secs_f64().max(0.0));
        }
    }

    fn sheet(&mut self, seat: &str) -> Option<&mut Sheet> {
        let ide = self.state.seat(seat)?.ide.clone();
        Some(self.sheets.entry((seat.to_owned(), ide)).or_default())
    }

    fn count(&mut self, seat: &str, change: impl FnOnce(&mut Score)) {
        if let Some(sheet) = self.sheet(seat) {
            change(&mut sheet.score);
        }
    }

    pub fn scorecard(&self) -> Scorecard {
        let totals = |name_of: fn(&(String, String)) -> &String| {
            let mut groups: BTreeMap<&String, Vec<&Sheet>> = BTreeMap::new();
            self.sheets
                .iter()
                .for_each(|(key, sheet)| groups.entry(name_of(key)).or_default().push(sheet));
            groups.into_iter().map(|(name, sheets)| total(name, &sheets)).collect()
        };
        Scorecard {
            events: self.state.seq,
            seats: totals(|key| &key.0),
            ides: totals(|key| &key.1),
        }
    }
}

fn total(name: &str, sheets: &[&Sheet]) -> Score {
    let sum = |part: fn(&Score) -> u64| sheets.iter().map(|sheet| part(&sheet.score)).sum();
    let mut times: Vec<f64> =
        sheets.iter().flat_map(|sheet| &sheet.response_times).copied().collect();
    times.sort_by(f64::total_cmp);
    Score {
        name: name.to_owned(),
        duties: sum(|score| score.duties),
        duties_on_time: sum(|score| score.duties_on_time),
        seconds_to_respond: times
            .get(times.len() / 2)
            .map(|upper| upper.midpoint(times[(times.len() - 1) / 2])),
        messages: sum(|score| score.messages),
        acknowledgements: sum(|score| score.acknowledgements),
        collisions: sum(|score| score.collisions),
        policing: sum(|score| score.policing),
        tasks_done: sum(|score| score.tasks_done),
        drafts: sum(|score| score.drafts),
        drafts_won: sum(|score| score.drafts_won),
        votes: sum(|score| score.votes),
        votes_for_own: sum(|score| score.votes_for_own),
        wakes_spent: sum(|score| score.wakes_spent),
        wakes_saved: sum(|score| score.wakes_saved),
    }
}
