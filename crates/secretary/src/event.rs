//! What the log holds. These shapes are the stored format: add to them, never change them.

use std::fmt;

use amr_base::{AlertId, ApprovalId, MeetingId, MessageId, NoteId, SeatName, TaskId};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{
    Alert, Choice, Ending, Entry, Machine, Outcome, Participant, Route, Scope, TieBreak, Usage,
    WakeResult,
    bridging::{ActionRecord, Origin, OutboxEntry, Settles},
    contest::{ContestEvent, ContestStart},
    review::{ReviewEvent, ReviewStart},
    rules::{Collect, Rules},
    teamwork::{Flag, HoldReason, MessageTraits, TaskEvent},
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub seq: u64,
    pub at: Timestamp,
    pub by: Actor,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
pub enum Actor {
    Director,
    Secretary,
    Seat(SeatName),
    /// A program outside the room, named as `outside:NAME` or `outside:BRIDGE/AUTHOR`. No seat's name holds a colon.
    Outside(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// The room has a new seat.
    SeatAdded { seat: SeatName, ide: String },
    /// The Director removed the seat, which had this mail unread.
    SeatRemoved { seat: SeatName, mail: UnreadMail },
    /// The Director gave the seat a new name. Its unread mail follows it, and so does its old name.
    SeatRenamed { seat: SeatName, name: SeatName, mail: UnreadMail },
    /// The seat has reached its vendor's usage limit. `until` is the time of the reset, if that is known.
    LimitReached { seat: SeatName, until: Option<Timestamp> },
    /// The seat's limit is over, or is to be tried again.
    LimitLifted { seat: SeatName },
    /// The seat has spent this much more, for that meeting or else for a question.
    UsageReported { seat: SeatName, meeting: Option<MeetingId>, usage: Usage },
    /// The agent of a seat on call asked for permission to do something. The actor answered.
    PermissionAnswered { seat: SeatName, request: String, is_allowed: bool },
    /// Another IDE now uses the seat.
    SeatIdeChanged { seat: SeatName, ide: String },
    /// From now on this machine's courier wakes the seat, and its windows get it.
    SeatMoved { seat: SeatName, machine: Machine },
    /// The IDE's conversation with this id now belongs to the seat, and to no other.
    ConversationSeated { seat: SeatName, conversation: String },
    /// The actor sent mail, a question or a notice.
    MessageSent(Message),
    /// The actor read these messages, each for the first time.
    MailRead { messages: Vec<u64> },
    /// These messages were put before the actor, which does not make them read.
    MailShown { messages: Vec<u64> },
    /// The phase that sealed these messages is over, so their recipients get them.
    MailReleased { messages: Vec<SealedMail> },
    /// The courier tried a route to the seat, or learned what came of that.
    WakeAttempted { seat: SeatName, route: Route, result: WakeResult, reason: String },
    /// The Director made a token. Only its hash is stored.
    TokenAdded { name: String, scope: Scope, hash: String },
    /// The token is no longer valid.
    TokenRevoked { name: String },
    /// The Director trusted the `amr.yaml` with this hash. This is only the record. The trust itself
    /// is kept on the machine that gave it, so that no imported or shared log can start a command.
    /// `machine` is that machine's name, in a room that several share.
    SettingsTrusted { hash: String, machine: Option<String> },
    /// The actor wrote a note for the whole room.
    NoteAdded { id: NoteId, body: String },
    /// The secretary noticed something that the Director should know.
    AlertRaised { alert: Alert },
    /// The alert's cause has passed, or the Director dismissed it.
    AlertCleared { id: AlertId },
    /// A hook saw the actor edit these.
    PathsEdited { paths: Vec<String> },
    /// The seat did something that counts against it. `about` is a task or a path.
    Flagged { seat: SeatName, flag: Flag, about: String },
    /// The seat is muted until then. With no time, its mute ends.
    Muted { seat: SeatName, until: Option<Timestamp> },
    /// A bridge has something to do.
    #[serde(rename = "errand_queued")]
    OutboxQueued {
        #[serde(rename = "errand")]
        entry: OutboxEntry,
    },
    /// The receipt for something that a bridge or a rule did.
    ActionTaken {
        #[serde(rename = "receipt")]
        action: ActionRecord,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        settles: Option<Settles>,
    },
    /// A patch of a change under review, in base64. The version that it belongs to follows.
    PatchStored { patch: String },
    /// How far a bridge has read.
    BridgeMarked { bridge: String, name: String, value: String },
    /// The Director removed the texts of these events. `id` is what they named.
    Redacted { id: String, events: Vec<u64> },
    #[serde(untagged)]
    Task {
        task: TaskId,
        #[serde(flatten)]
        event: TaskEvent,
    },
    #[serde(untagged)]
    Meeting {
        meeting: MeetingId,
        #[serde(flatten)]
        event: MeetingEvent,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum MeetingEvent {
    /// The actor opened the meeting, which keeps this copy of the rules.
    Convened {
        topic: String,
        context: Vec<Attachment>,
        rules: Rules,
        cast: Vec<Participant>,
        /// A random text, which decides the order of the labels. No seat ever sees it.
        shuffle: String,
        /// The decisions that end if this one is adopted.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        supersedes: Vec<MeetingId>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        review: Option<Box<ReviewStart>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        contest: Option<Box<ContestStart>>,
    },
    /// A run began, with these proposals on the table.
    PhaseStarted {
        phase: String,
        table: Vec<Entry>,
        deadline: Option<Timestamp>,
        /// Present if the run is a step in breaking the tie of this phase's vote.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tie_break: Option<TieBreak>,
    },
    /// The actor handed in a text, which replaces its earlier one in this run.
    Submitted {
        id: String,
        kind: Collect,
        ide: String,
        body: String,
        actions: Vec<Action>,
        hash: String,
        /// The numbers of the amendments that it takes in, if its writer said.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        took: Option<Vec<usize>>,
        /// The decisions that end if this text is adopted.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        supersedes: Vec<MeetingId>,
    },
    /// The actor took these drafts of its own off the table. Any ballots so far are struck.
    Withdrawn { items: Vec<String>, reason: String },
    /// The actor wrote to these seats outside the meeting, while its phase was sealed.
    MailNoted { message: MessageId, to: Vec<SeatName> },
    /// The actor has read this far in the meeting's texts.
    TextRead { passages: Vec<Passage> },
    /// The actor cast a ballot. `hash` is that of the texts that it voted on.
    Voted {
        choice: Choice,
        reason: String,
        ide: String,
        hash: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        amendment: String,
    },
    /// The run finished, and left `table` standing. The `missing` seats had not delivered.
    PhaseFinished { outcome: Outcome, table: Vec<Entry>, missing: Vec<SeatName> },
    /// The meeting waits for the Director to approve the text with this hash.
    ApprovalRequested { id: ApprovalId, hash: String, deadline: Timestamp },
    /// The Director approved the text at the gate.
    Approved { id: ApprovalId, hash: String, note: String },
    /// The Director turned down the text at the gate.
    Rejected { id: ApprovalId, hash: String, note: String },
    /// The Director finished the phase with what was in.
    Advanced { note: String },
    /// The Director moved the deadline of the phase, or of its gate.
    Extended { deadline: Timestamp, note: String },
    /// The phase waits for a seat that is at its usage limit, so its deadline does not run.
    ClockStopped,
    /// It waits for no such seat any more, and the deadline has moved by the time that it stood still.
    ClockStarted { deadline: Option<Timestamp> },
    /// The Director stopped the meeting and its clock, or the secretary did at the meeting's budget.
    Paused { note: String },
    /// The pause is over, and the deadline has moved by its length.
    Resumed { deadline: Option<Timestamp>, note: String },
    /// The Director changed the cast. `writer` is the seat that takes over the winner's duties.
    Recast { cast: Vec<Participant>, writer: Option<SeatName>, note: String },
    /// The Director chose the outcome in place of the vote.
    Decided { choice: Choice, note: String },
    /// The meeting has ended.
    Closed { ending: Ending, note: String },
    /// The meeting's decision no longer stands.
    Retired { superseded_by: Option<MeetingId>, note: String },
    #[serde(untagged)]
    Review(ReviewEvent),
    #[serde(untagged)]
    Contest(ContestEvent),
}

impl MeetingEvent {
    /// The note that the event can carry, if it is one of the Director's steps or the meeting's end.
    pub fn note(&self) -> Option<&String> {
        match self {
            Self::Approved { note, .. }
            | Self::Rejected { note, .. }
            | Self::Advanced { note }
            | Self::Extended { note, .. }
            | Self::Paused { note }
            | Self::Resumed { note, .. }
            | Self::Recast { note, .. }
            | Self::Decided { note, .. }
            | Self::Closed { note, .. }
            | Self::Retired { note, .. } => Some(note),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    /// The address as resolved: seats, `director`, `all` or a meeting's id.
    pub to: String,
    pub recipients: Vec<Actor>,
    pub body: String,
    pub priority: Priority,
    /// The `seq` of the message that this one answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_to: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Present, though perhaps empty, when this is a question for the Director.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meeting: Option<MeetingId>,
    /// On a notice of duty, the index of the run that the duty belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
    /// It can wait: it wakes nobody and continues no turn.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub quiet: bool,
    /// Why a seat's message is quiet. A held message does not end a reader's wait either.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<HoldReason>,
    /// Its sender says that it needs no answer. It is delivered like any other message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_reply: bool,
    /// It is a question, which stays open until each seat that it is for has answered.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_answer: bool,
    /// On a notice about an unanswered question, the seat that has not answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chases: Option<SeatName>,
    /// Present when a bridge brought it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    #[serde(flatten)]
    pub traits: MessageTraits,
}

/// The messages that a seat has not read, by their `seq`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UnreadMail {
    pub unread: Vec<u64>,
    /// Those that it has not been shown either.
    pub unshown: Vec<u64>,
    /// Those of the unshown that have high priority.
    pub urgent: Vec<u64>,
}

/// A message that is held until a run of a meeting is over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SealedMail {
    pub seq: u64,
    pub meeting: MeetingId,
    pub run: usize,
    pub recipients: Vec<Actor>,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Priority {
    #[default]
    Normal,
    High,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub name: String,
    pub body: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Action {
    pub owner: Option<String>,
    pub text: String,
}

/// The first `bytes` bytes of the text with this hash.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    pub hash: String,
    pub bytes: usize,
}

impl Actor {
    pub fn name(&self) -> &str {
        match self {
            Self::Director => "director",
            Self::Secretary => "secretary",
            Self::Seat(name) => name,
            Self::Outside(name) => name,
        }
    }

    pub fn seat(&self) -> Option<&SeatName> {
        match self {
            Self::Seat(name) => Some(name),
            Self::Director | Self::Secretary | Self::Outside(_) => None,
        }
    }
}

impl From<String> for Actor {
    fn from(name: String) -> Self {
        match name.as_str() {
            "director" => Self::Director,
            "secretary" => Self::Secretary,
            _ if name.contains(':') => Self::Outside(name),
            _ => Self::Seat(SeatName::new(name)),
        }
    }
}

impl From<Actor> for String {
    fn from(actor: Actor) -> Self {
        actor.name().to_owned()
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
