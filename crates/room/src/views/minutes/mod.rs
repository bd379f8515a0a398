//! The minutes: the full record of a meeting. These types are what `amr minutes --json` prints.

mod adr;
mod build;
mod markdown;

use amr_base::{ApprovalId, MeetingId, SeatName};
use amr_secretary::{
    Action, Actor, Attachment, Choice, Entry, ItemKind, Outcome, Participant, item_text,
    rules::{Collect, VoteRule},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{ContestRecord, MeetingState, MeetingView, ReviewRecord};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Minutes {
    #[serde(flatten)]
    pub meeting: MeetingView,
    /// The seats that the Director dropped during the meeting.
    pub dropped: Vec<Participant>,
    pub convener: Actor,
    #[schemars(with = "String")]
    pub convened_at: Timestamp,
    pub context: Vec<Attachment>,
    /// The adopted text. While the meeting waits for its last approval, this is the proposed text.
    pub decision: Vec<Text>,
    /// The proposals that were under consideration when the latest phase began.
    pub table: Vec<Text>,
    pub phases: Vec<PhaseRecord>,
    pub amendments: Vec<AmendmentRecord>,
    /// What the Director did, private mail during sealed phases, and how the meeting ended.
    pub steps: Vec<Step>,
    /// The drafts of a contest, and how each did in the tests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contest: Option<ContestRecord>,
    /// The versions, checks and findings of a code review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<ReviewRecord>,
}

/// One run of a phase. A phase that is repeated has one record for each round.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct PhaseRecord {
    pub name: String,
    pub round: usize,
    pub collect: Collect,
    /// Whether it is a round of a code review, which `review` records.
    #[serde(skip)]
    pub is_of_code_review: bool,
    /// True if it is a step in breaking the tie of the vote before it.
    pub breaks_tie: bool,
    pub sealed: bool,
    /// False if the rules hide the authors but the seats could tell them anyway.
    pub anonymous: bool,
    /// How the seats could tell, if so.
    pub anonymity_lost: Option<String>,
    pub outcome: Option<Outcome>,
    pub delivered: Vec<SeatName>,
    pub missing: Vec<SeatName>,
    /// How many seats have yet to deliver, or had when the meeting was cancelled.
    #[serde(skip)]
    pub outstanding: usize,
    /// The proposals that were under consideration when it began.
    pub table: Vec<Entry>,
    pub texts: Vec<Text>,
    pub vote: Option<VoteRecord>,
    pub approval: Option<ApprovalRecord>,
}

/// A draft, review or final text that a seat handed in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Text {
    pub id: String,
    pub kind: ItemKind,
    pub title: String,
    pub label: Option<String>,
    /// Absent while authors are hidden from the viewer.
    pub author: Option<String>,
    pub ide: Option<String>,
    pub body: String,
    pub actions: Vec<Action>,
    /// The decisions that end if it is adopted.
    pub supersedes: Vec<MeetingId>,
    pub hash: String,
    /// Its author's reason, if the draft was withdrawn.
    pub withdrawn: Option<String>,
}

impl Text {
    /// The text as it is hashed, with its actions and what it supersedes.
    pub fn in_full(&self) -> String {
        item_text(&self.body, &self.actions, &self.supersedes)
    }
}

/// A change that a voter asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AmendmentRecord {
    pub number: usize,
    pub seat: Option<SeatName>,
    pub text: String,
    /// Whether the latest final text takes it in, by its writer's word. Null if the writer has not said.
    pub taken: Option<bool>,
}

impl AmendmentRecord {
    /// Such as `Amendment 1 by codex`.
    pub fn byline(&self) -> String {
        let by = self.seat.as_ref().map(|seat| format!(" by {seat}")).unwrap_or_default();
        format!("Amendment {}{by}", self.number)
    }

    pub fn fate(&self) -> &'static str {
        match self.taken {
            Some(true) => "taken in, says the writer",
            Some(false) => "not taken in",
            None => "not answered",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct VoteRecord {
    pub rule: VoteRule,
    pub result: Option<String>,
    pub prevailing: Option<Choice>,
    pub tally: Vec<Count>,
    pub ballots: Vec<BallotRecord>,
    /// A later round changed the text or held the vote again, so this one no longer counts.
    pub void: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Count {
    pub choice: Choice,
    pub votes: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct BallotRecord {
    pub seat: Option<SeatName>,
    pub ide: Option<String>,
    pub choice: Choice,
    pub reason: String,
    /// It is empty if the ballot carries none.
    pub amendment: String,
    /// The hash of the text that the seat had read when it voted.
    pub hash: String,
    pub dissent: bool,
    /// False if the Director has since removed the seat from the vote, or the vote started again.
    pub counted: bool,
    /// True if the vote started again after it, because a draft was withdrawn.
    pub restarted: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ApprovalRecord {
    pub id: ApprovalId,
    pub hash: String,
    /// Null until the Director has approved or rejected.
    pub approved: Option<bool>,
    #[schemars(with = "Option<String>")]
    pub at: Option<Timestamp>,
    pub note: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Step {
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub by: Actor,
    pub what: String,
    pub note: String,
}

impl Minutes {
    /// Whether the Director can end the phase now. The next phase needs something to work with.
    pub fn can_advance(&self) -> bool {
        let has_something = |phase: &PhaseRecord| {
            let can_keep_table =
                phase.vote.is_none() && !phase.breaks_tie && !phase.table.is_empty();
            !phase.delivered.is_empty() || can_keep_table
        };
        self.meeting.state == MeetingState::Open
            && !self.has_reached_a_gate()
            && self.review.is_none()
            && self.phases.last().is_some_and(has_something)
    }

    pub fn has_reached_a_gate(&self) -> bool {
        self.phases.last().is_some_and(|phase| phase.approval.is_some())
    }

    /// Finds a text by its id, and returns it with the index of the run in which it was handed in.
    pub fn text(&self, id: &str) -> Option<(usize, &Text)> {
        let mut runs = self.phases.iter().enumerate();
        runs.find_map(|(run, phase)| Some((run, phase.texts.iter().find(|text| text.id == id)?)))
    }

    /// The texts that the Director can choose among. After an objection to a combined draft, those
    /// are the drafts that it combined too.
    pub fn options(&self) -> Vec<&Text> {
        let is_a_choice = |text: &&Text| {
            let label = text.label.clone().map(Choice::Label);
            label.is_some_and(|it| self.meeting.choices.contains(&it)) && !self.table.contains(text)
        };
        let first_vote = self.phases.iter().rfind(|phase| !phase.breaks_tie);
        let entries = first_vote.iter().flat_map(|phase| &phase.table);
        let earlier = entries.filter_map(|entry| Some(self.text(&entry.item)?.1));
        earlier.filter(is_a_choice).chain(&self.table).collect()
    }

    /// The draft that won the last vote, and the final text that the latest phase has put in its
    /// place. It is `None` if there is no such text, or it has had a vote of its own.
    pub fn voted_and_final_texts(&self) -> Option<(&Text, &Text)> {
        let last = self.phases.last().filter(|phase| phase.collect == Collect::Final)?;
        let vote = self.phases.iter().rposition(|phase| phase.outcome == Some(Outcome::Carried))?;
        let [winner] = &self.phases.get(vote + 1)?.table[..] else { return None };
        Some((self.text(&winner.item)?.1, last.texts.first()?))
    }

    /// The votes that no later round has replaced.
    pub fn standing_votes(&self) -> impl Iterator<Item = (&PhaseRecord, &VoteRecord)> {
        let votes = self.phases.iter().filter_map(|phase| Some((phase, phase.vote.as_ref()?)));
        votes.filter(|(_, vote)| !vote.void)
    }
}
