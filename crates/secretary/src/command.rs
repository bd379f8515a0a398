//! What can be asked of the secretary. Anything that needs the log or the outside world, such as
//! the message being answered or a random value, is looked up by the caller and handed in.
//!
//! A field that names something with a `String` holds what someone typed. The secretary resolves it.

use amr_base::{Error, MeetingId, Period, SeatName};
use jiff::Timestamp;

use crate::{
    Actor, Attachment, Machine, Message, Passage, Priority, Route, Scope, UnreadMail, Usage,
    WakeResult,
    bridging::{BridgeCommand, Origin},
    contest::{ContestCommand, ContestStart},
    review::{NewFinding, NewVersion, ReviewCommand, Source},
    rules::{Collect, Rules},
    teamwork::{Analysis, Task, TeamworkSettings},
};

#[derive(Debug, Clone)]
pub enum Command {
    /// Only lets time pass.
    Tick,
    /// Adds the seat if it is new, and records its IDE and conversation.
    /// `machine` is where it is, in a room that several machines share.
    Seat { name: SeatName, ide: String, conversation: Option<String>, machine: Option<Machine> },
    /// Removes a seat. The caller has looked up its unread mail.
    RemoveSeat { seat: String, mail: UnreadMail },
    /// Renames a seat. The caller has looked up its unread mail.
    RenameSeat { seat: String, name: String, mail: UnreadMail },
    /// Reports that the seat has reached its usage limit.
    ReachLimit { seat: SeatName, until: Option<Timestamp> },
    /// Ends the seat's limit. `is_awake` says that it has been seen at work, and needs no wake.
    LiftLimit { seat: SeatName, is_awake: bool },
    /// Drops a limited seat from the meeting that waits for it, or gives its part to another.
    ReplaceLimited { meeting: MeetingId, seat: SeatName, with: Option<SeatName> },
    /// Adds to what the seat has spent.
    ReportUsage { seat: SeatName, meeting: Option<MeetingId>, usage: Usage },
    /// Says why a seat on call could not do its work. With no problem, it may be called again.
    CallFailed { seat: SeatName, problem: Option<Error> },
    /// Records the answer to an agent's request for permission.
    AnswerPermission { seat: SeatName, request: String, is_allowed: bool },
    /// Sends a message, which the detectors may hold or remark on.
    Send(SendMessage, TeamworkSettings),
    /// Changes the task board. The caller has looked up the task that is to be assigned, edited or
    /// reopened.
    Task(TaskCommand, TeamworkSettings, Option<Box<StoredTask>>),
    /// Records that the caller has removed the texts of these events.
    Redact { id: String, events: Vec<u64> },
    /// Frees the claims of seats that the caller found to have gone away.
    LapseClaims { seats: Vec<SeatName> },
    /// Reports an edit that a hook saw, before it is made or once it is done.
    Edit { edits: Vec<Edit>, is_done: bool, settings: TeamworkSettings },
    /// Clears a detector's alert.
    Dismiss { alert: String },
    /// Mutes a seat for a period. With no period, it ends the mute.
    Mute { seat: String, period: Option<Period> },
    /// Puts a seat's question to the Director.
    Ask { question: String, options: Vec<String> },
    /// Puts a question to the seats at this address, each on its own.
    AskSeats { to: String, question: String },
    /// Reports that the seat has left these questions unanswered. They are named by their `seq`.
    ChaseQuestions { seat: SeatName, questions: Vec<u64> },
    /// Marks messages as read, by their `seq`. The caller has found each of them unread.
    ReadMail { messages: Vec<u64> },
    /// Marks messages as shown, by their `seq`. The caller has found that none of them was.
    ShowMail { messages: Vec<u64> },
    /// Records the courier's attempt to wake a seat.
    Wake { seat: SeatName, route: Route, result: WakeResult, reason: String },
    /// Raises an alert that says why the seat cannot be reached. With no problem, it clears the alert.
    Undelivered { seat: SeatName, problem: Option<Error> },
    /// Adds a token. `ide` is what a new seat's IDE is called until its agent first connects.
    AddToken { name: String, scope: Scope, hash: String, ide: String },
    /// Ends a token. A seat that it held stays in the room.
    RevokeToken { name: String },
    /// Records that the Director trusts the `amr.yaml` with this hash.
    TrustSettings { hash: String, machine: Option<String> },
    /// Stores a note, which every seat can search for and read.
    Note { body: String },
    /// Records what a bridge has brought in or done.
    Bridge(Box<BridgeCommand>),
    /// Opens a meeting, and starts its first phase.
    Convene(NewMeeting),
    /// Acts in a code review.
    Review { meeting: String, command: Box<ReviewCommand> },
    /// Reports on preparing the run of a contest that has this index.
    Contest { meeting: MeetingId, run: usize, command: Box<ContestCommand> },
    /// Records how far a seat has read a meeting's texts.
    Read { meeting: MeetingId, passages: Vec<Passage> },
    /// Hands in a text. It replaces the seat's earlier one in the same run.
    Submit(Submission),
    /// Casts a seat's ballot, which cannot be changed afterwards.
    Vote(NewVote),
    /// Takes the seat's draft off the table.
    Withdraw { meeting: Option<String>, reason: String },
    /// Ends a decision that stands, with or without another in its place.
    RetireDecision { meeting: String, superseded_by: Option<String>, note: String },
    /// It is refused unless `hash` is the hash of the text at the gate, or the start of that hash.
    Approve { id: String, hash: String, note: String },
    /// Sends the text at the gate back. `hash` is checked as for `Approve`.
    Reject { id: String, hash: String, note: String },
    /// `run` is the run that the Director was looking at. The command is refused in any other.
    Steer { meeting: String, run: Option<usize>, steer: Steer, note: String },
}

impl Command {
    /// Every text that someone wrote, and that this would store.
    pub(crate) fn texts(&self) -> Vec<&str> {
        let texts: Vec<&String> = match self {
            Self::Send(message, _) => message.key.iter().chain([&message.body]).collect(),
            Self::Ask { question, options } => options.iter().chain([question]).collect(),
            Self::Submit(submission) => {
                let findings = submission.findings.iter().flat_map(NewFinding::texts);
                submission.actions.iter().chain([&submission.body]).chain(findings).collect()
            }
            Self::Convene(NewMeeting { topic, context, review, .. }) => {
                let message = review.iter().map(|review| &review.version.message);
                context.iter().map(|file| &file.body).chain([topic]).chain(message).collect()
            }
            Self::Vote(vote) => vec![&vote.reason, &vote.amendment],
            Self::Review { command, .. } => command.texts(),
            Self::Task(command, ..) => command.texts(),
            Self::Note { body: text }
            | Self::AskSeats { question: text, .. }
            | Self::Withdraw { reason: text, .. }
            | Self::RetireDecision { note: text, .. }
            | Self::Approve { note: text, .. }
            | Self::Reject { note: text, .. }
            | Self::Steer { note: text, .. } => vec![text],
            Self::Tick
            | Self::Seat { .. }
            | Self::RemoveSeat { .. }
            | Self::RenameSeat { .. }
            | Self::ReachLimit { .. }
            | Self::LiftLimit { .. }
            | Self::ReplaceLimited { .. }
            | Self::ReportUsage { .. }
            | Self::CallFailed { .. }
            | Self::AnswerPermission { .. }
            | Self::LapseClaims { .. }
            | Self::Redact { .. }
            | Self::Edit { .. }
            | Self::Dismiss { .. }
            | Self::Mute { .. }
            | Self::ChaseQuestions { .. }
            | Self::ReadMail { .. }
            | Self::ShowMail { .. }
            | Self::Wake { .. }
            | Self::Undelivered { .. }
            | Self::AddToken { .. }
            | Self::RevokeToken { .. }
            | Self::TrustSettings { .. }
            | Self::Bridge(_)
            | Self::Contest { .. }
            | Self::Read { .. } => Vec::new(),
        };
        texts.into_iter().map(String::as_str).collect()
    }
}

#[derive(Debug, Clone, Default)]
pub struct SendMessage {
    /// The address. A reply may leave it empty.
    pub to: String,
    pub body: String,
    pub priority: Priority,
    pub reply_to: Option<RepliedTo>,
    pub key: Option<String>,
    /// The sender says that the message needs no answer.
    pub no_reply: bool,
    /// What [`State::analyse`](crate::State::analyse) makes of the body.
    pub analysis: Analysis,
}

impl SendMessage {
    /// Whom it is for. A reply with no address goes to the sender of what it answers.
    pub fn address(&self) -> &str {
        match &self.reply_to {
            Some(original) if self.to.trim().is_empty() => original.from.name(),
            _ => &self.to,
        }
    }

    /// The outside message that this answers, if it is addressed to that message's author.
    pub(crate) fn outside_origin(&self) -> Option<&Origin> {
        let origin = self.reply_to.as_ref()?.origin.as_ref()?;
        origin.is_meant_by(self.address()).then_some(origin)
    }
}

/// The message that a reply answers.
#[derive(Debug, Clone)]
pub struct RepliedTo {
    pub seq: u64,
    pub from: Actor,
    /// It is unread, and the reply makes it read.
    pub unread: bool,
    /// It waits for an answer.
    pub asks: bool,
    pub origin: Option<Origin>,
}

/// Something done to the task board. Paths are in the form that `teamwork::paths` describes.
#[derive(Debug, Clone)]
pub enum TaskCommand {
    /// Puts a task on the board, unless it restates another.
    Add(NewTask),
    /// Takes the task. If the actor holds it already, this adds to its paths.
    Claim { id: String, paths: Vec<String> },
    /// Gives the task an owner, who alone may claim it.
    Assign { id: String, to: String, private: bool },
    /// Makes the task wait for these tasks too.
    Depend { id: String, on: Vec<String> },
    /// With no id, this and `Done` are about the only task that the actor holds.
    Release { id: Option<String>, note: String },
    /// Ends the task with its result.
    Done { id: Option<String>, result: String },
    /// Ends the task without a result.
    Cancel { id: String, note: String },
    /// Changes what an open task says.
    Edit { id: String, edit: TaskEdit },
    /// Puts a task that has ended back on the board.
    Reopen { id: String, reason: String },
    /// Reports that a task which carries code could not be started.
    Stall { id: String, reason: String },
}

impl TaskCommand {
    fn texts(&self) -> Vec<&String> {
        match self {
            Self::Add(task) => vec![&task.title, &task.note],
            Self::Edit { edit, .. } => edit.title.iter().chain(&edit.note).collect(),
            Self::Release { note: text, .. }
            | Self::Reopen { reason: text, .. }
            | Self::Done { result: text, .. }
            | Self::Cancel { note: text, .. } => vec![text],
            Self::Claim { .. } | Self::Assign { .. } | Self::Depend { .. } | Self::Stall { .. } => {
                Vec::new()
            }
        }
    }
}

/// The new values of a task's fields. One that is `None` stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TaskEdit {
    pub title: Option<String>,
    pub note: Option<String>,
    pub paths: Option<Vec<String>>,
    pub after: Option<Vec<String>>,
    pub private: Option<bool>,
}

/// A task as its events give it. The state holds no note, and not every task that has ended.
#[derive(Debug, Clone)]
pub struct StoredTask {
    pub task: Task,
    pub note: String,
}

#[derive(Debug, Clone, Default)]
pub struct NewTask {
    /// A claim of paths may leave it empty.
    pub title: String,
    pub note: String,
    pub paths: Vec<String>,
    pub after: Vec<String>,
    pub to: Option<String>,
    pub private: bool,
    /// It gets a workspace, and is done when its change has landed.
    pub code: bool,
    /// Claim it too. If it cannot be claimed, it is not added either.
    pub claim: bool,
    /// Add it even if it seems to restate another. This is ignored when a seat says it.
    pub anyway: bool,
}

impl NewTask {
    /// Whether it is a claim of paths with no title, which is then titled after them.
    pub(crate) fn is_untitled_claim(&self) -> bool {
        self.title.is_empty() && self.claim && !self.paths.is_empty()
    }
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub path: String,
    /// What the file holds, if it governs other agents, as in "AMR's own settings".
    pub guarded_as: Option<String>,
}

#[derive(Debug, Clone)]
pub struct NewMeeting {
    pub topic: String,
    pub context: Vec<Attachment>,
    pub rules: Rules,
    pub seats: Vec<String>,
    /// Pairs of seat and role.
    pub roles: Vec<(String, String)>,
    /// A random text, which decides the order of the drafts' labels.
    pub shuffle: String,
    /// The decisions that end if this one is adopted.
    pub supersedes: Vec<String>,
    /// Present if, and only if, the rules are those of a code review.
    pub review: Option<Box<NewReview>>,
    /// Present if, and only if, the rules ask for changes.
    pub contest: Option<Box<ContestStart>>,
}

#[derive(Debug, Clone)]
pub struct NewReview {
    pub source: Source,
    pub version: NewVersion,
    /// Why the version goes straight to its author, such as a conflict that kept it from landing.
    pub sent_back: Option<String>,
}

/// A draft, a review or a final text that a seat hands in.
#[derive(Debug, Clone)]
pub struct Submission {
    pub meeting: Option<String>,
    pub kind: Collect,
    pub body: String,
    /// Each is `seat: what to do`, or just what to do.
    pub actions: Vec<String>,
    /// The numbers of the amendments that it takes in, if its writer says.
    pub took: Option<Vec<String>>,
    /// The decisions that end if this text is adopted.
    pub supersedes: Vec<String>,
    /// In a code review, the reviewer's new findings.
    pub findings: Vec<NewFinding>,
    /// In a code review, the ids of the earlier findings that no longer stand.
    pub resolved: Vec<String>,
    /// In a phase that asks for changes, the snapshot of the seat's workspace. The room adds it.
    pub files: Option<Box<NewVersion>>,
}

impl Submission {
    /// A text alone, for whichever meeting takes it.
    pub fn new(kind: Collect, body: impl Into<String>) -> Self {
        Self {
            meeting: None,
            kind,
            body: body.into(),
            actions: Vec::new(),
            took: None,
            supersedes: Vec::new(),
            findings: Vec::new(),
            resolved: Vec::new(),
            files: None,
        }
    }
}

/// A ballot as a seat casts it.
#[derive(Debug, Clone, Default)]
pub struct NewVote {
    pub meeting: Option<String>,
    pub choice: String,
    pub reason: String,
    /// A change that the final text should make. It is empty if there is none.
    pub amendment: String,
}

/// What the Director can do to a running meeting.
#[derive(Debug, Clone)]
pub enum Steer {
    Advance,
    Extend { by: Option<Period> },
    Pause,
    Resume,
    Recast { roles: Vec<(String, String)>, drop: Vec<String> },
    HandOver { from: String, to: String },
    Decide { choice: String },
    Cancel,
}

/// What an accepted command made or touched.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Receipt<Id = String> {
    pub id: Id,
    /// Things that the caller should know, a sentence each.
    pub remarks: Vec<String>,
    /// After a send, the message as it is stored.
    pub message: Option<Box<Message>>,
}

impl Receipt {
    pub fn new(id: impl ToString) -> Self {
        Self { id: id.to_string(), ..Self::default() }
    }

    pub fn remark(mut self, remark: impl Into<String>) -> Self {
        self.remarks.push(remark.into());
        self
    }

    /// Gives the id its type. What kind of id it is follows from the command.
    pub fn typed<Id>(self, new: impl FnOnce(String) -> Id) -> Receipt<Id> {
        Receipt { id: new(self.id), remarks: self.remarks, message: self.message }
    }
}
