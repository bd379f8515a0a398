//! What is live in a room. It holds no long text, and of history only a number for each decision that stands.

use amr_base::{
    ApprovalId, Error, MeetingId, NextStep, RefersTo, Result, SeatName,
    words::{self, plain_name, quoted},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{
    Actor, Alert, Approval, Attempt, Duty, Ending, Event, Limit, Meeting, MeetingEvent, Message,
    OpenQuestion, Record, SealedMail, Wakes,
    limits::push_bounded,
    teamwork::{Board, HoldReason, RecentFlag, detectors::Memories},
};

const RECENT_MEETINGS: usize = 10;
const RECENT_FLAGS: usize = 256;
const CONVERSATIONS_PER_SEAT: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// The last event applied.
    pub seq: u64,
    pub seats: Vec<Seat>,
    pub director_unread: usize,
    /// Open and paused meetings, oldest first.
    pub meetings: Vec<Meeting>,
    /// The ids of the meetings that ended last, oldest first.
    pub recent: Vec<MeetingId>,
    /// The numbers of the meetings whose decisions stand, in the order of their adoption.
    decisions: Vec<u64>,
    pub sealed_mail: Vec<SealedMail>,
    /// The unanswered questions to the Director.
    pub questions: Vec<Question>,
    /// The unanswered questions to seats, oldest first.
    pub open_questions: Vec<OpenQuestion>,
    pub alerts: Vec<Alert>,
    pub tokens: Vec<Token>,
    pub board: Board,
    pub(crate) flags: Vec<RecentFlag>,
    pub(crate) detectors: Memories,
    pub meetings_convened: u64,
    pub approvals_requested: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    pub name: SeatName,
    /// The names that it had before it was renamed, which still lead to it.
    pub former_names: Vec<SeatName>,
    pub ide: String,
    /// The IDE's own ids of the latest conversations held from this seat.
    pub conversations: Vec<String>,
    pub unread: usize,
    pub wakes: Wakes,
    /// When it last did something that is on record.
    pub acted_at: Option<Timestamp>,
    pub machine: Option<Machine>,
    /// Until this time, which may have passed, its mail wakes no other seat.
    pub muted_until: Option<Timestamp>,
    pub limit: Option<Limit>,
}

/// One account's AMR on one computer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// It is random, since two machines may have the same name.
    pub id: String,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Scope {
    Inject,
    Seat,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub name: String,
    pub scope: Scope,
    /// The token's hash. The token itself is stored nowhere.
    pub hash: String,
    pub added: Timestamp,
}

/// A question that the Director has not answered yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub seq: u64,
    pub seat: SeatName,
}

impl State {
    pub fn apply(&mut self, record: &Record) {
        let Record { seq, at, .. } = *record;
        self.seq = seq;
        // Being shown mail is nothing that the seat did.
        if !matches!(record.event, Event::MailShown { .. })
            && let Some(seat) = record.by.seat().and_then(|name| self.seat_mut(name))
        {
            seat.acted_at = Some(at);
        }
        self.detectors.apply(record);
        self.apply_to_questions(record);
        match &record.event {
            Event::SeatAdded { seat, ide } => {
                self.seats.push(Seat { name: seat.clone(), ide: ide.clone(), ..Seat::default() });
            }
            Event::SeatRemoved { seat, .. } => self.apply_removal(seat),
            Event::SeatRenamed { seat, name, .. } => self.apply_rename(seat, name),
            Event::LimitReached { seat, until } => self.update_seat(seat, |seat| {
                seat.limit = Some(Limit { since: at, until: *until });
                // The limit explains why these wakes came to nothing.
                seat.wakes.outstanding = None;
                seat.wakes.unanswered.clear();
            }),
            Event::LimitLifted { seat } => self.update_seat(seat, |seat| seat.limit = None),
            Event::UsageReported { meeting, .. } => {
                let open = self.meetings.iter_mut().find(|it| Some(&it.id) == meeting.as_ref());
                if let Some(meeting) = open {
                    meeting.apply(record);
                }
            }
            Event::SeatMoved { seat, machine } => {
                self.update_seat(seat, |seat| seat.machine = Some(machine.clone()));
            }
            Event::SeatIdeChanged { seat, ide } => {
                self.update_seat(seat, |seat| seat.ide.clone_from(ide));
            }
            Event::ConversationSeated { seat, conversation } => {
                for seat in &mut self.seats {
                    seat.conversations.retain(|known| known != conversation);
                }
                if let Some(seat) = self.seat_mut(seat) {
                    let latest = conversation.clone();
                    push_bounded(&mut seat.conversations, latest, CONVERSATIONS_PER_SEAT);
                }
            }
            Event::MessageSent(message) => self.apply_message(record, message),
            Event::MailRead { messages } => {
                if let Some(unread) = self.unread_mut(&record.by) {
                    *unread = unread.saturating_sub(messages.len());
                }
            }
            Event::MailReleased { messages } => {
                self.sealed_mail.retain(|mail| !messages.contains(mail));
                for mail in messages {
                    self.count_as_unread(&mail.recipients);
                }
            }
            Event::WakeAttempted { seat, route, result, reason } => {
                let reason = reason.clone();
                let attempt = Attempt { seq, at, route: *route, result: *result, reason };
                self.update_seat(seat, |seat| seat.wakes.apply(attempt));
            }
            Event::TokenAdded { name, scope, hash } => {
                let token =
                    Token { name: name.clone(), scope: *scope, hash: hash.clone(), added: at };
                self.tokens.push(token);
            }
            Event::TokenRevoked { name } => self.tokens.retain(|token| token.name != *name),
            Event::Task { .. } => self.board.apply(record),
            Event::NoteAdded { .. }
            | Event::PatchStored { .. }
            | Event::Redacted { .. }
            | Event::PermissionAnswered { .. }
            | Event::SettingsTrusted { .. }
            | Event::MailShown { .. }
            | Event::PathsEdited { .. }
            | Event::OutboxQueued { .. }
            | Event::ActionTaken { .. }
            | Event::BridgeMarked { .. } => {}
            Event::Flagged { seat, flag, about } => {
                let flag = RecentFlag { seat: seat.clone(), flag: *flag, about: about.clone(), at };
                push_bounded(&mut self.flags, flag, RECENT_FLAGS);
            }
            Event::Muted { seat, until } => self.update_seat(seat, |it| it.muted_until = *until),
            Event::AlertRaised { alert } => self.alerts.push(alert.clone()),
            Event::AlertCleared { id } => self.alerts.retain(|alert| alert.id != *id),
            Event::Meeting { meeting, event } => self.apply_to_meeting(record, meeting, event),
        }
    }

    /// Whether the seat is held with a token, and not by an IDE's window.
    pub fn has_token(&self, seat: &SeatName) -> bool {
        self.tokens.iter().any(|token| token.scope == Scope::Seat && *seat == *token.name)
    }

    fn count_as_unread(&mut self, recipients: &[Actor]) {
        for recipient in recipients {
            if let Some(unread) = self.unread_mut(recipient) {
                *unread += 1;
            }
        }
    }

    fn apply_message(&mut self, record: &Record, message: &Message) {
        if message.held != Some(HoldReason::Sealed) {
            self.count_as_unread(&message.recipients);
        } else if let Some(meeting) = message.meeting.as_ref().and_then(|id| self.meeting(id)) {
            self.sealed_mail.push(SealedMail {
                seq: record.seq,
                meeting: meeting.id.clone(),
                run: meeting.run_index(),
                recipients: message.recipients.clone(),
            });
        }
        if let Some(seat) = record.by.seat()
            && message.options.is_some()
        {
            self.questions.push(Question { seq: record.seq, seat: seat.clone() });
        }
        if record.by == Actor::Director {
            self.questions.retain(|question| {
                let is_answer = message.reply_to == Some(question.seq)
                    && message.recipients.iter().any(|to| to.seat() == Some(&question.seat));
                !is_answer
            });
        }
        if let Some(meeting) = self.meetings.iter_mut().find(|meeting| meeting.id == *message.to) {
            meeting.last_activity = record.at;
        }
    }

    fn apply_to_meeting(&mut self, record: &Record, id: &MeetingId, event: &MeetingEvent) {
        if let Some(meeting) = Meeting::convened(record) {
            self.meetings_convened += 1;
            self.meetings.push(meeting);
        } else if let Some(index) = self.meetings.iter().position(|meeting| meeting.id == *id) {
            self.meetings[index].apply(record);
            if self.meetings[index].ending.is_some() {
                let ended = self.meetings.remove(index);
                if ended.is_decision() {
                    self.decisions.extend(MeetingId::number_in(id));
                } else if ended.ending == Some(Ending::Cancelled) {
                    // Cancelling unseals nothing.
                    self.sealed_mail.retain(|mail| mail.meeting != *id);
                }
                push_bounded(&mut self.recent, id.clone(), RECENT_MEETINGS);
            }
        }
        if matches!(event, MeetingEvent::ApprovalRequested { .. }) {
            self.approvals_requested += 1;
        }
        if matches!(event, MeetingEvent::Retired { .. }) {
            let retired = MeetingId::number_in(id);
            self.decisions.retain(|number| Some(*number) != retired);
        }
    }

    /// The meetings whose decisions stand, newest first.
    pub fn decisions(&self) -> impl ExactSizeIterator<Item = MeetingId> {
        self.decisions.iter().rev().map(|number| MeetingId::numbered(*number))
    }

    pub fn stands(&self, decision: &MeetingId) -> bool {
        MeetingId::number_in(decision).is_some_and(|number| self.decisions.contains(&number))
    }

    fn seat_mut(&mut self, name: &SeatName) -> Option<&mut Seat> {
        self.seats.iter_mut().find(|seat| seat.name == *name)
    }

    pub(crate) fn update_seat(&mut self, name: &SeatName, change: impl FnOnce(&mut Seat)) {
        if let Some(seat) = self.seat_mut(name) {
            change(seat);
        }
    }

    fn unread_mut(&mut self, actor: &Actor) -> Option<&mut usize> {
        match actor {
            Actor::Director => Some(&mut self.director_unread),
            Actor::Secretary | Actor::Outside(_) => None,
            Actor::Seat(name) => self.seat_mut(name).map(|seat| &mut seat.unread),
        }
    }

    pub fn seat(&self, name: &SeatName) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.name == *name)
    }

    /// The seat that a person or a model means by `given`.
    pub fn find_seat(&self, given: impl RefersTo<SeatName>) -> Result<&Seat> {
        let name = plain_name(given.as_ref());
        if let Some(seat) = self.seats.iter().find(|seat| seat.answers_to(&name)) {
            return Ok(seat);
        }
        let cause = format!("No seat is named {}.", quoted(given.as_ref()));
        if self.seats.is_empty() {
            return Err(Error::new(cause, "The room has no seats yet, so connect your IDEs.")
                .with_steps([NextStep::ConnectIdes]));
        }
        Err(Error::new(
            cause,
            words::suggest(&name, self.seats.iter().map(|seat| seat.name.as_str())),
        ))
    }

    pub fn unread(&self, actor: &Actor) -> usize {
        match actor {
            Actor::Director => self.director_unread,
            Actor::Secretary | Actor::Outside(_) => 0,
            Actor::Seat(name) => self.seat(name).map_or(0, |seat| seat.unread),
        }
    }

    pub fn meeting(&self, id: &MeetingId) -> Option<&Meeting> {
        self.meetings.iter().find(|meeting| meeting.id == *id)
    }

    /// The id of the meeting, open or ended, that `given` names: `m1`, `M1` or `1`.
    pub fn meeting_id(&self, given: impl RefersTo<MeetingId>) -> Result<MeetingId> {
        if let Some(number) = MeetingId::number_in(given.as_ref())
            && (1..=self.meetings_convened).contains(&number)
        {
            return Ok(MeetingId::numbered(number));
        }
        let remedy = match self.meetings_convened {
            0 => "None has been convened yet.".to_owned(),
            last => format!("The latest is m{last}; status lists the open ones."),
        };
        Err(Error::not_found(format!("There is no meeting {}.", quoted(given.as_ref())), remedy))
    }

    pub fn find_open_meeting(&self, given: impl RefersTo<MeetingId>) -> Result<&Meeting> {
        let id = self.meeting_id(given)?;
        self.meeting(&id).ok_or_else(|| {
            Error::new(format!("Meeting {id} has ended."), "Its minutes hold the record.")
        })
    }

    /// The open approval that `given` names, by its own id or its meeting's, and that meeting.
    pub fn find_gate(&self, given: impl RefersTo<ApprovalId>) -> Result<(&Meeting, &Approval)> {
        let id = plain_name(given.as_ref());
        let mut open = Vec::new();
        for meeting in &self.meetings {
            let Some(gate) = meeting.gate() else { continue };
            if gate.id == *id || meeting.id == *id {
                return Ok((meeting, gate));
            }
            open.push(&gate.id);
        }
        let remedy = if open.is_empty() {
            "Nothing is waiting for you.".to_owned()
        } else {
            format!("Waiting for you: {}.", words::list(&open))
        };
        Err(Error::not_found(format!("No approval {} is open.", quoted(given.as_ref())), remedy)
            .with_steps([NextStep::SeeStatus]))
    }

    pub fn duties(&self, seat: &SeatName) -> Vec<Duty> {
        self.meetings.iter().filter_map(|meeting| meeting.duty(seat)).collect()
    }

    /// The first moment after `now` at which time alone can change something.
    pub fn next_deadline(&self, now: Timestamp) -> Option<Timestamp> {
        let running = self.meetings.iter().filter(|meeting| meeting.paused_at.is_none());
        let moments = running.flat_map(|meeting| [meeting.deadline(), meeting.quiet_at()]);
        let limits = self.seats.iter().filter_map(|seat| Some(seat.limit?.ends_at()));
        moments.flatten().chain(limits).filter(|moment| *moment > now).min()
    }
}
