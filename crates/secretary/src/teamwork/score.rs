//! How well each seat and each IDE has worked with the others, from the log alone.

use std::collections::{BTreeMap, BTreeSet};

use amr_base::{MeetingId, SeatName};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Flag, TaskEvent};
use crate::{
    Actor, Cause, Choice, Event, Meeting, MeetingEvent, Message, Outcome, Record, State, Usage,
    WakeResult, review::FindingState,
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
    /// The duties that it delivered, or that passed their deadline, or that the Director went on without.
    pub duties: u64,
    pub duties_on_time: u64,
    /// How long meetings waited for the duties that it missed or delivered late.
    pub seconds_lost: f64,
    /// The median time from a question until its reply, or from a duty until it was handed in.
    pub seconds_to_respond: Option<f64>,
    pub messages: u64,
    pub acknowledgements: u64,
    /// Refused claims, restated tasks, and edits to another's paths.
    pub collisions: u64,
    pub policing: u64,
    pub tasks_done: u64,
    /// Its drafts that stood in a vote among several.
    pub drafts: u64,
    pub drafts_won: u64,
    /// Its ballots in those votes.
    pub votes: u64,
    pub votes_for_own: u64,
    /// The findings that it reported in code reviews.
    pub findings: u64,
    pub findings_fixed: u64,
    pub findings_disputed: u64,
    /// Those that no other reviewer reported.
    pub findings_alone: u64,
    pub wakes_spent: u64,
    /// Messages to it that were held, and so cost it no turn.
    pub wakes_saved: u64,
    /// What it has spent on meetings and on questions on call. Null if its vendor has reported nothing.
    pub usage: Option<Usage>,
}

/// Computes the scorecard from the log, one record after another.
#[derive(Debug, Default)]
pub struct Scorekeeper {
    state: State,
    seats: BTreeMap<String, Sheet>,
    /// A seat may change its IDE, so each event counts for the IDE that its seat had at the time.
    ides: BTreeMap<String, Sheet>,
    /// Since when each seat has owed a response to each asker or meeting.
    owed: BTreeMap<(SeatName, String), Timestamp>,
    /// Duties that have been counted as missed: by meeting, run and seat.
    missed: BTreeSet<(MeetingId, usize, SeatName)>,
    /// What each open review has added to the scores so far, which its later events may change.
    reviews: BTreeMap<MeetingId, Vec<(SeatName, FindingScore)>>,
}

#[derive(Debug, Default)]
struct Sheet {
    score: Score,
    response_times: Vec<f64>,
}

/// How one finding counts for one of its reviewers.
#[derive(Debug, Clone, Copy)]
struct FindingScore {
    is_fixed: bool,
    was_disputed: bool,
    is_alone: bool,
}

impl Scorekeeper {
    pub fn seq(&self) -> u64 {
        self.state.seq
    }

    pub fn apply(&mut self, record: &Record) {
        let meeting_before = match &record.event {
            Event::Meeting { meeting, .. } => self.state.meeting(meeting).cloned(),
            _ => None,
        };
        self.state.apply(record);
        match &record.event {
            // This gives the new seat an empty sheet.
            Event::SeatAdded { seat, .. } => self.count(seat, |_| ()),
            Event::SeatRenamed { seat, name, .. } => {
                let sheet = self.seats.remove(seat.as_str()).unwrap_or_default();
                self.seats.insert(name.to_string(), sheet);
            }
            Event::UsageReported { seat, usage, .. } => {
                self.count(seat, |score| *score.usage.get_or_insert_default() += *usage)
            }
            Event::MessageSent(message) => self.count_message(record, message),
            Event::AlertRaised { alert } => {
                let Cause::Deadline { meeting, run } = &alert.cause else { return };
                for seat in &alert.seats {
                    self.count_as_missed(meeting, *run, seat);
                }
            }
            Event::WakeAttempted { seat, result: WakeResult::Sent, .. } => {
                self.count(seat, |score| score.wakes_spent += 1)
            }
            Event::Flagged { seat, flag, .. } => self.count(seat, |score| match flag {
                Flag::ClaimRefused | Flag::TaskRestated | Flag::EditCollided => {
                    score.collisions += 1
                }
                Flag::Meddled | Flag::LaidDownRules => score.policing += 1,
            }),
            Event::Task { event: TaskEvent::TaskDone { .. }, .. } => {
                if let Some(seat) = record.by.seat() {
                    self.count(seat, |score| score.tasks_done += 1);
                }
            }
            Event::Meeting { event, .. } => {
                if let Some(meeting) = meeting_before
                    && !meeting.runs.is_empty()
                {
                    self.count_meeting_event(record, event, meeting);
                }
            }
            _ => {}
        }
    }

    fn count_as_missed(&mut self, meeting: &MeetingId, run: usize, seat: &SeatName) {
        if self.missed.insert((meeting.clone(), run, seat.clone())) {
            self.count(seat, |score| score.duties += 1);
        }
    }

    fn count_message(&mut self, record: &Record, message: &Message) {
        if let Some(sender) = record.by.seat() {
            self.count(sender, |score| {
                score.messages += 1;
                score.acknowledgements += u64::from(message.traits.acknowledges);
            });
        }
        let owed_to = match &message.meeting {
            Some(meeting) if message.run.is_some() => Some(meeting.as_str()),
            _ if message.traits.asks => Some(record.by.name()),
            _ => None,
        };
        for seat in message.recipients.iter().filter_map(Actor::seat) {
            self.count(seat, |score| score.wakes_saved += u64::from(message.held.is_some()));
            if let Some(owed_to) = owed_to {
                self.owed.insert((seat.clone(), owed_to.to_owned()), record.at);
            }
        }
        for recipient in &message.recipients {
            self.count_response(record, recipient.name());
        }
    }

    /// `meeting` is as it was before the event.
    fn count_meeting_event(&mut self, record: &Record, event: &MeetingEvent, mut meeting: Meeting) {
        let now = meeting.paused_at.unwrap_or(record.at);
        let is_late =
            meeting.run().deadline.is_some_and(|it| it <= meeting.run().stopped_at.unwrap_or(now));
        let awaited = meeting.waiting_for();
        let run_index = meeting.run_index();
        meeting.apply(record);
        self.count_findings(&meeting);
        let still_awaited = meeting.waiting_for();
        let is_passed_over = |seat: &&SeatName| match event {
            MeetingEvent::Advanced { .. } => true,
            MeetingEvent::Recast { .. } => {
                record.by == Actor::Director && meeting.participant(seat).is_none()
            }
            _ => false,
        };
        for seat in awaited.iter().filter(is_passed_over) {
            self.count_as_missed(&meeting.id, run_index, seat);
        }
        for seat in awaited.iter().filter(|seat| !still_awaited.contains(seat)) {
            let is_counted = self.missed.contains(&(meeting.id.clone(), run_index, seat.clone()));
            if let Some(since) = self.owed.get(&(seat.clone(), meeting.id.to_string()))
                && (is_counted || is_late)
            {
                let seconds = now.duration_since(*since).as_secs_f64().max(0.0);
                self.count(seat, |score| score.seconds_lost += seconds);
            }
            // A seat that was no longer needed before its time was up has missed nothing.
            let is_excused = !is_late && !meeting.run().has_delivered(seat);
            if !is_counted && !is_excused {
                self.count(seat, |score| {
                    score.duties += 1;
                    score.duties_on_time += u64::from(!is_late);
                });
            }
        }
        match event {
            MeetingEvent::Submitted { .. } | MeetingEvent::Voted { .. } => {
                self.count_response(record, &meeting.id);
            }
            MeetingEvent::PhaseFinished {
                outcome: Outcome::Carried | Outcome::Rejected, ..
            } if !meeting.run().is_motion() => {
                self.count_contest(&meeting);
            }
            _ => {}
        }
    }

    /// Replaces what the review's findings have added to the scores with what they add now.
    fn count_findings(&mut self, meeting: &Meeting) {
        let Some(review) = &meeting.review else { return };
        let mut now = Vec::new();
        for finding in &review.findings {
            let counts = FindingScore {
                is_fixed: finding.state == FindingState::Fixed,
                was_disputed: finding.was_disputed,
                is_alone: finding.reports.len() == 1,
            };
            let finders = finding.reports.iter().filter_map(|report| report.by.seat());
            now.extend(finders.map(|seat| (seat.clone(), counts)));
        }
        let before = self.reviews.remove(&meeting.id).unwrap_or_default();
        for (findings, sign) in [(&before, -1), (&now, 1)] {
            for (seat, counts) in findings {
                let add = |total: &mut u64, applies: bool| {
                    *total = total.saturating_add_signed(sign * i64::from(applies));
                };
                self.count(seat, |score| {
                    add(&mut score.findings, true);
                    add(&mut score.findings_fixed, counts.is_fixed);
                    add(&mut score.findings_disputed, counts.was_disputed);
                    add(&mut score.findings_alone, counts.is_alone);
                });
            }
        }
        if meeting.ending.is_none() {
            self.reviews.insert(meeting.id.clone(), now);
        }
    }

    /// Counts a vote among several drafts, which has just finished.
    fn count_contest(&mut self, meeting: &Meeting) {
        let run = meeting.run();
        for (entry, draft) in run.table.iter().zip(meeting.items_on(&run.table)) {
            let Some(author) = draft.author.seat() else { continue };
            let label = Choice::Label(entry.label.clone());
            let ballot = run.ballot_by(author);
            self.count(author, |score| {
                score.drafts += 1;
                score.drafts_won += u64::from(run.prevailing().as_ref() == Some(&label));
                score.votes += u64::from(ballot.is_some());
                score.votes_for_own +=
                    u64::from(ballot.is_some_and(|ballot| ballot.choice == label));
            });
        }
    }

    /// Times the event as a response, if its seat owed one to that asker or meeting.
    fn count_response(&mut self, record: &Record, to: &str) {
        if let Some(seat) = record.by.seat()
            && let Some(since) = self.owed.remove(&(seat.clone(), to.to_owned()))
        {
            let seconds = record.at.duration_since(since).as_secs_f64().max(0.0);
            for sheet in self.sheets_mut(seat) {
                sheet.response_times.push(seconds);
            }
        }
    }

    /// The seat's own sheet, and its IDE's.
    fn sheets_mut(&mut self, name: &SeatName) -> Vec<&mut Sheet> {
        let Some(seat) = self.state.seat(name) else { return Vec::new() };
        let own = self.seats.entry(name.to_string()).or_default();
        vec![own, self.ides.entry(seat.ide.clone()).or_default()]
    }

    fn count(&mut self, seat: &SeatName, change: impl Fn(&mut Score)) {
        for sheet in self.sheets_mut(seat) {
            change(&mut sheet.score);
        }
    }

    pub fn scorecard(&self) -> Scorecard {
        Scorecard { events: self.state.seq, seats: scores(&self.seats), ides: scores(&self.ides) }
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

fn scores(sheets: &BTreeMap<String, Sheet>) -> Vec<Score> {
    let score = |(name, sheet): (&String, &Sheet)| {
        let seconds_to_respond = median(sheet.response_times.clone());
        Score { name: name.clone(), seconds_to_respond, ..sheet.score }
    };
    sheets.iter().map(score).collect()
}
