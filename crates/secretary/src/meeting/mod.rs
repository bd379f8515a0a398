//! One meeting, as folded from its events.

mod amendments;
mod apply;
pub mod contest;
mod duty;
mod phase_status;
pub mod review;
mod tally;
mod ties;
mod visibility;

use std::{collections::BTreeMap, fmt};

use amr_base::{ApprovalId, MeetingId, SeatName, words};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

pub use amendments::Amendment;
pub use apply::{item_text, question_text};
pub use duty::Duty;
pub(crate) use phase_status::PhaseStatus;
pub use tally::Tally;
pub use ties::TieBreak;

use crate::{
    Action, Actor, Usage,
    rules::{Collect, Permission, Phase, Rules, WINNER},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meeting {
    pub id: MeetingId,
    pub topic: String,
    pub convener: Actor,
    pub convened_at: Timestamp,
    pub rules: Rules,
    pub cast: Vec<Participant>,
    /// Seats that the Director dropped.
    pub dropped: Vec<Participant>,
    /// The topic with its context.
    pub question: Item,
    /// Present if the meeting is a code review.
    pub review: Option<review::Review>,
    /// Present if its seats write code. It then ends as a code review.
    pub contest: Option<Box<contest::Contest>>,
    /// Every phase held so far, in order. The last is the current one.
    pub runs: Vec<Run>,
    pub paused_at: Option<Timestamp>,
    pub ending: Option<Ending>,
    /// Present once its decision no longer stands.
    pub retirement: Option<Retirement>,
    pub last_activity: Timestamp,
    /// What each seat has spent on it. A seat whose vendor has reported nothing is absent.
    pub usage: BTreeMap<SeatName, Usage>,
    /// The tokens that had been spent when the Director last let it go on past its budget.
    pub(crate) budget_counts_from: u64,
    /// The decisions that it was convened to supersede.
    pub(crate) replaces: Vec<MeetingId>,
    /// A random text, which decides the order of the labels.
    pub(crate) shuffle: String,
    /// The seat that the Director gave the winner's duties to.
    pub(crate) writer: Option<SeatName>,
    /// How many bytes each seat has read of each text, by the text's hash.
    pub(crate) reading: BTreeMap<SeatName, BTreeMap<String, usize>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Participant {
    pub seat: SeatName,
    pub ide: String,
    pub role: String,
}

/// How a decision ceased to stand.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Retirement {
    /// The decision that took its place, if one did.
    pub superseded_by: Option<MeetingId>,
}

impl fmt::Display for Retirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.superseded_by {
            Some(later) => write!(f, "superseded by {later}"),
            None => f.write_str("retired"),
        }
    }
}

/// One pass through one phase. A revision holds a phase again, as a new run.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub phase: usize,
    /// Present if it is a step in breaking the tie of that phase's vote.
    pub tie_break: Option<TieBreak>,
    /// What such a step follows in place of the phase itself.
    tie_break_phase: Option<Box<Phase>>,
    /// The event that began it.
    pub started: u64,
    pub deadline: Option<Timestamp>,
    /// Since when its deadline has stood still, because it waits for a seat that is at its limit.
    pub stopped_at: Option<Timestamp>,
    /// The proposals that stood when it began.
    pub table: Vec<Entry>,
    pub items: Vec<Item>,
    pub ballots: Vec<Ballot>,
    /// The ballots that do not count: the Director took their seats out of the vote, or a draft was withdrawn.
    pub struck: Vec<Ballot>,
    /// The seats that withdrew their drafts while it collected new ones, and so owe none.
    withdrawers: Vec<SeatName>,
    pub outcome: Option<Outcome>,
    /// The proposals that stand once it has finished.
    pub result: Vec<Entry>,
    /// The seats that had not delivered when it finished.
    pub missing: Vec<SeatName>,
    /// Whether the Director chose the outcome in place of the vote.
    pub decided: bool,
    pub approval: Option<Approval>,
    /// The events in which the Director steered it or answered its gate, with a note.
    pub notes: Vec<u64>,
}

/// A proposal on the table, under its label.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    pub label: String,
    pub item: String,
}

/// A text that belongs to the meeting. The text itself stays in the log, at `seq`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub kind: ItemKind,
    pub run: usize,
    pub author: Actor,
    pub ide: String,
    pub seq: u64,
    pub hash: String,
    pub bytes: usize,
    /// Its follow-ups, which become tasks if it is adopted.
    pub actions: Vec<Action>,
    /// The numbers of the amendments that it takes in, if its writer said.
    pub took: Option<Vec<usize>>,
    /// The decisions that end if it is adopted.
    pub supersedes: Vec<MeetingId>,
    /// The event in which its author withdrew it.
    pub withdrawn: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ItemKind {
    Question,
    Draft,
    Review,
    Final,
    Revision,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ballot {
    pub seat: SeatName,
    pub ide: String,
    pub choice: Choice,
    pub has_amendment: bool,
    /// The event that holds the reason and the amendment.
    pub seq: u64,
}

/// What a ballot or the Director chooses. Only the Director can have the drafts combined.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Choice {
    Approve,
    Reject,
    Abstain,
    Combine,
    #[serde(untagged)]
    #[strum(transparent)]
    Label(String),
}

/// How a run finished: `Collected` for text, and one of the others for a vote. After `Tied`, the
/// leading drafts go on to a runoff or are combined.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Collected,
    Carried,
    Rejected,
    Tied,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Adopted,
    Rejected,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    pub id: ApprovalId,
    pub hash: String,
    pub deadline: Timestamp,
    pub verdict: Option<Verdict>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub approved: bool,
    /// The event that holds the Director's note.
    pub seq: u64,
}

impl Run {
    pub fn item_by(&self, seat: &SeatName) -> Option<&Item> {
        self.items.iter().find(|item| item.author.seat() == Some(seat))
    }

    pub fn ballot_by(&self, seat: &SeatName) -> Option<&Ballot> {
        self.ballots.iter().find(|ballot| ballot.seat == *seat)
    }

    pub fn has_delivered(&self, seat: &SeatName) -> bool {
        self.item_by(seat).is_some()
            || self.ballot_by(seat).is_some()
            || self.withdrawers.contains(seat)
    }
}

impl Meeting {
    /// The current run. Convening starts the first in the same transaction.
    pub fn run(&self) -> &Run {
        &self.runs[self.run_index()]
    }

    /// Whether the meeting goes on if the current vote rejects what is on the table.
    pub fn has_revision_left(&self) -> bool {
        let earlier = self.runs[..self.run_index()].iter();
        let rejected = earlier
            .filter(|run| run.phase == self.run().phase && run.outcome == Some(Outcome::Rejected));
        self.review.is_some() || rejected.count() < self.phase().revise.times as usize
    }

    pub fn run_index(&self) -> usize {
        self.runs.len().saturating_sub(1)
    }

    pub fn phase(&self) -> &Phase {
        self.phase_of(self.run())
    }

    pub fn phase_of<'a>(&'a self, run: &'a Run) -> &'a Phase {
        run.tie_break_phase.as_deref().unwrap_or(&self.rules.phases[run.phase])
    }

    /// How many times the phase of this run had been held by then, itself included.
    pub fn round(&self, run: usize) -> usize {
        let Run { phase, tie_break, .. } = self.runs[run];
        let runs = self.runs[..=run].iter();
        runs.filter(|other| other.phase == phase && other.tie_break == tie_break).count()
    }

    /// The approval that the meeting is waiting for.
    pub fn gate(&self) -> Option<&Approval> {
        if self.ending.is_some() {
            return None;
        }
        self.run().approval.as_ref().filter(|approval| approval.verdict.is_none())
    }

    /// When the gate times out, or else when the current phase is due.
    pub fn deadline(&self) -> Option<Timestamp> {
        if self.ending.is_some() {
            return None;
        }
        let running = self.run().deadline.filter(|_| self.run().stopped_at.is_none());
        self.gate().map(|gate| gate.deadline).or(running)
    }

    /// When the meeting counts as quiet, if it is waiting for seats.
    pub(crate) fn quiet_at(&self) -> Option<Timestamp> {
        if self.waiting_for().is_empty() || self.run().stopped_at.is_some() {
            return None;
        }
        Some(self.rules.quiet_after.after(self.last_activity))
    }

    pub fn tokens_spent(&self) -> u64 {
        self.usage.values().map(Usage::tokens).fold(0, u64::saturating_add)
    }

    pub(crate) fn is_over_budget(&self) -> bool {
        let counted = self.tokens_spent().saturating_sub(self.budget_counts_from);
        self.rules.budget.is_some_and(|budget| counted >= budget.0)
    }

    pub fn is_paused_at_budget(&self) -> bool {
        self.paused_at.is_some() && self.is_over_budget()
    }

    /// Why it is paused, as the start of a sentence.
    pub(crate) fn pause_in_words(&self) -> String {
        if self.is_over_budget() { "Paused at its budget" } else { "Paused by the Director" }
            .to_owned()
    }

    pub fn participant(&self, seat: &SeatName) -> Option<&Participant> {
        self.cast.iter().find(|participant| participant.seat == *seat)
    }

    /// Everyone in the cast, as the recipients of a message.
    pub(crate) fn members(&self) -> Vec<Actor> {
        self.cast.iter().map(|participant| Actor::Seat(participant.seat.clone())).collect()
    }

    pub(crate) fn can(&self, participant: &Participant, permission: Permission) -> bool {
        self.rules.acting_role(&participant.role).can.contains(&permission)
    }

    pub fn item(&self, id: &str) -> Option<&Item> {
        self.items().find(|item| item.id == id)
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        std::iter::once(&self.question).chain(self.runs.iter().flat_map(|run| &run.items))
    }

    pub fn items_on<'a>(&'a self, table: &'a [Entry]) -> impl Iterator<Item = &'a Item> {
        table.iter().filter_map(|entry| self.item(&entry.item))
    }

    /// The decision's own text, once the meeting has closed with one.
    pub fn adopted_items(&self) -> Vec<&Item> {
        if self.ending != Some(Ending::Adopted) {
            return Vec::new();
        }
        self.items_on(&self.run().result).collect()
    }

    /// Whether it settled a question. A code review does not: its result is in the code.
    pub fn is_decision(&self) -> bool {
        self.ending == Some(Ending::Adopted) && self.review.is_none()
    }

    /// The decisions that it supersedes, or would if the result of the current run were adopted.
    pub fn supersedes(&self) -> Vec<MeetingId> {
        let mut ids = self.replaces.clone();
        for id in self.items_on(&self.run().result).flat_map(|item| &item.supersedes) {
            if !ids.contains(id) {
                ids.push(id.clone());
            }
        }
        ids
    }

    /// Everyone who has a part in the current phase, whether or not they have delivered.
    pub fn owing(&self) -> Vec<&Participant> {
        match self.run().tie_break {
            Some(step) => self.owing_in_tie_break(step),
            None => self.owing_in(self.phase()),
        }
    }

    pub(crate) fn owing_in(&self, phase: &Phase) -> Vec<&Participant> {
        let from_winner = phase.from.iter().any(|name| name == WINNER);
        let winner = if from_winner { self.winner(phase.collect) } else { None };
        let owes = |participant: &&Participant| {
            phase.from.contains(&self.rules.acting_role(&participant.role).name)
                || winner == Some(*participant)
        };
        self.cast.iter().filter(owes).collect()
    }

    /// The winning author, or a stand-in when the author has left or may not do this.
    fn winner(&self, collect: Collect) -> Option<&Participant> {
        // The winner comes from the latest vote that chose a proposal.
        let chose = |run: &&Run| run.outcome == Some(Outcome::Carried) && !run.result.is_empty();
        let won = self.runs.iter().rfind(chose).and_then(|run| self.items_on(&run.result).next());
        let author = won.and_then(|item| item.author.seat());
        let preferred = [self.writer.as_ref(), author].into_iter().flatten();
        preferred
            .filter_map(|seat| self.participant(seat))
            .chain(&self.cast)
            .find(|participant| self.can(participant, collect.permission()))
    }

    /// The seats that must act next.
    pub fn waiting_for(&self) -> Vec<SeatName> {
        let run = self.run();
        let is_held_up = self.impasse().is_some() || self.is_being_prepared();
        if run.outcome.is_some() || self.ending.is_some() || is_held_up {
            return Vec::new();
        }
        let seats = self.owing().into_iter().map(|participant| participant.seat.clone());
        seats.filter(|seat| !run.has_delivered(seat)).collect()
    }

    /// Whether the seat, which owes nothing now, can expect a duty without the Director's doing anything.
    pub fn may_soon_need(&self, seat: &SeatName) -> bool {
        let Some(participant) = self.participant(seat) else { return false };
        if self.paused_at.is_some() || self.gate().is_some() {
            return false;
        }
        if self.review.is_some() {
            let awaits_outsider = self.awaits_revision() && self.waiting_for().is_empty();
            return !self.review_needs_director() && !awaits_outsider;
        }
        if let Some(contest) = self.running_contest() {
            let is_moving = self.is_being_prepared() || !self.waiting_for().is_empty();
            return is_moving && contest.hold.is_none();
        }
        let mut later = self.rules.phases[self.run().phase + 1..].iter();
        let has_later_part = later.any(|it| self.can(participant, it.collect.permission()));
        !self.waiting_for().is_empty() && (has_later_part || self.is_deciding())
    }

    /// What the Director is shown at the gate of the current run.
    pub fn gated_items(&self) -> Vec<&Item> {
        let run = self.run();
        let reviews = run.items.iter().filter(|item| item.kind == ItemKind::Review);
        let items: Vec<&Item> = self.items_on(&run.result).chain(reviews).collect();
        if items.is_empty() { vec![&self.question] } else { items }
    }
}

/// The hash of one text. For several texts, it is the hash of their hashes, each on its own line.
pub(crate) fn hash_of(items: &[&Item]) -> String {
    match items {
        [item] => item.hash.clone(),
        _ => words::hash(&items.iter().map(|item| format!("{}\n", item.hash)).collect::<String>()),
    }
}
