//! The room's current state. These types are what `amr status --json` prints.

mod seat;

use std::fmt;

use amr_base::{AlertId, ApprovalId, MeetingId, MessageId, NextStep, RefersTo, Result, SeatName};
use amr_secretary::{
    Actor, AlertKind, Cause, Choice, Ending, Event, Meeting, Participant, Retirement, Usage,
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::seat::{CallView, SeatView};
use crate::{ReviewView, TaskView, api::Views, log::View};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Status {
    /// The `seq` of the last event included.
    pub seq: u64,
    /// How many messages the viewer has not read.
    pub unread: usize,
    pub seats: Vec<SeatView>,
    /// The meetings that ended most recently, followed by every open one.
    pub meetings: Vec<MeetingView>,
    pub approvals: Vec<ApprovalView>,
    pub questions: Vec<QuestionView>,
    pub alerts: Vec<AlertView>,
    /// The open tasks.
    pub tasks: Vec<TaskView>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct MeetingView {
    pub id: MeetingId,
    pub topic: String,
    pub rules: String,
    /// `open`, `paused`, `closed` or `cancelled`.
    #[schemars(with = "String")]
    pub state: MeetingState,
    pub ending: Option<Ending>,
    pub phase: String,
    pub round: usize,
    /// How many phases came before this one, counting each round separately.
    pub run: usize,
    #[schemars(with = "Option<String>")]
    pub deadline: Option<Timestamp>,
    /// The seats that the meeting is waiting for.
    pub next: Vec<SeatName>,
    pub cast: Vec<Participant>,
    /// The choices that `amr meeting decide` accepts. It is empty unless a vote is open, or a code review needs the Director.
    pub choices: Vec<Choice>,
    /// Present while choosing `reject` would end the meeting, because its rules allow no further revision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rejection_ends_it: bool,
    pub summary: String,
    /// The decisions that it has superseded, or will if it is adopted as it stands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub supersedes: Vec<MeetingId>,
    /// Present once its decision no longer stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retirement: Option<Retirement>,
    /// Present if it has paused because it has spent its budget.
    #[serde(rename = "at_budget", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_at_budget: bool,
    /// Present if its seats write code.
    #[serde(rename = "writes_code", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_contest: bool,
    /// Present while a phase of a contest waits for AMR to make its workspaces or to run its tests.
    #[serde(rename = "preparing", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_being_prepared: bool,
    /// What each seat has spent on it. It is absent until a vendor has reported something, and from
    /// seats while it could tell them who wrote what.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub usage: Vec<SeatUsage>,
    /// These fields are present in a code review.
    #[serde(flatten)]
    pub review: Option<ReviewView>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct SeatUsage {
    pub seat: SeatName,
    /// Null if its vendor has reported nothing.
    pub usage: Option<Usage>,
}

impl SeatUsage {
    fn all_in(meeting: &Meeting) -> Vec<Self> {
        if meeting.usage.is_empty() {
            return Vec::new();
        }
        let dropped = meeting.dropped.iter().filter(|it| meeting.usage.contains_key(&it.seat));
        let seats = meeting.cast.iter().chain(dropped).map(|participant| &participant.seat);
        seats
            .map(|seat| Self { seat: seat.clone(), usage: meeting.usage.get(seat).copied() })
            .collect()
    }
}

impl fmt::Display for SeatUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.usage {
            Some(usage) => write!(f, "{} {usage}", self.seat),
            None => write!(f, "{} unknown", self.seat),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum MeetingState {
    Open,
    Paused,
    /// It ran to its end, and its result was adopted or rejected.
    Closed,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct ApprovalView {
    pub id: ApprovalId,
    pub meeting: MeetingId,
    pub phase: String,
    pub hash: String,
    #[schemars(with = "String")]
    pub deadline: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct QuestionView {
    pub id: MessageId,
    pub seat: SeatName,
    pub question: String,
    pub options: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AlertView {
    pub id: AlertId,
    pub kind: AlertKind,
    pub meeting: Option<MeetingId>,
    pub seats: Vec<SeatName>,
    pub evidence: String,
    pub remedy: String,
    #[serde(skip)]
    pub next_steps: Vec<NextStep>,
}

impl Views<'_> {
    pub fn status(&mut self, viewer: &Actor) -> Result<Status> {
        let powers = self.room.settings().powers;
        self.room.tick_then_read(|view| {
            let seats =
                view.state.seats.iter().map(|seat| view.seat_with_presence(viewer, seat, &powers));
            let status = view.status(viewer)?;
            Ok(Status { seats: seats.collect(), ..status })
        })
    }

    pub fn meeting(&mut self, id: impl RefersTo<MeetingId>) -> Result<MeetingView> {
        self.room.tick_then_read(|view| Ok(view.meeting_view(&*view.meeting(id)?)))
    }
}

impl View<'_> {
    pub fn status(&self, viewer: &Actor) -> Result<Status> {
        let state = self.state;
        let seats = state.seats.iter().map(|seat| self.seat_from_log(seat));
        let ids = state.recent.iter().chain(state.meetings.iter().map(|meeting| &meeting.id));
        let meetings = ids.map(|id| Ok(self.meeting_view_for(viewer, &*self.meeting(id)?)));
        let approvals = state.meetings.iter().filter_map(|meeting| {
            let gate = meeting.gate()?;
            let sees_hash = meeting.may_see_ballots(viewer, meeting.run_index());
            Some(ApprovalView {
                id: gate.id.clone(),
                meeting: meeting.id.clone(),
                phase: meeting.phase().name.clone(),
                // The hash would tell which draft won a sealed vote.
                hash: if sees_hash { gate.hash.clone() } else { String::new() },
                deadline: gate.deadline,
            })
        });
        let tasks = state.board.open.iter().filter(|task| task.is_visible_to(viewer));
        Ok(Status {
            seq: state.seq,
            unread: state.unread(viewer),
            seats: seats.collect(),
            meetings: meetings.collect::<Result<_>>()?,
            approvals: approvals.collect(),
            questions: self.questions(viewer)?,
            alerts: self.alerts(viewer),
            tasks: tasks.map(|task| self.task_view(task)).collect(),
        })
    }

    /// The meeting as anyone may see it.
    pub fn meeting_view(&self, meeting: &Meeting) -> MeetingView {
        self.meeting_view_for(&Actor::visitor(), meeting)
    }

    pub fn meeting_view_for(&self, viewer: &Actor, meeting: &Meeting) -> MeetingView {
        let mut cast = meeting.cast.clone();
        // An open meeting shows each seat's current IDE, and an ended one the IDE that took part.
        if meeting.ending.is_none() {
            for participant in &mut cast {
                if let Some(seat) = self.state.seat(&participant.seat) {
                    participant.ide.clone_from(&seat.ide);
                }
            }
        }
        let is_voting = meeting.ending.is_none()
            && meeting.run().outcome.is_none()
            && !meeting.is_being_prepared()
            && (meeting.is_deciding() || meeting.impasse().is_some());
        let is_unsealed = meeting.may_see_ballots(viewer, meeting.run_index());
        let shows_usage =
            *viewer == Actor::Director || meeting.ending.is_some() || meeting.review.is_some();
        MeetingView {
            id: meeting.id.clone(),
            topic: meeting.topic.clone(),
            rules: meeting.rules.name.clone(),
            state: match meeting.ending {
                Some(Ending::Cancelled) => MeetingState::Cancelled,
                Some(Ending::Adopted | Ending::Rejected) => MeetingState::Closed,
                None if meeting.paused_at.is_some() => MeetingState::Paused,
                None => MeetingState::Open,
            },
            ending: meeting.ending,
            phase: meeting.phase().name.clone(),
            round: meeting.round(meeting.run_index()),
            run: meeting.run_index(),
            deadline: if meeting.paused_at.is_some() { None } else { meeting.deadline() },
            next: meeting.waiting_for(),
            cast,
            choices: if is_voting { meeting.directors_choices() } else { Vec::new() },
            rejection_ends_it: is_voting && !meeting.has_revision_left(),
            summary: meeting.summary(),
            // What a text supersedes would tell which draft won a sealed vote.
            supersedes: if is_unsealed { meeting.supersedes() } else { Vec::new() },
            retirement: meeting.retirement.clone(),
            is_contest: meeting.contest.is_some(),
            is_being_prepared: meeting.is_being_prepared(),
            is_at_budget: meeting.is_paused_at_budget(),
            usage: if shows_usage { SeatUsage::all_in(meeting) } else { Vec::new() },
            review: ReviewView::of(viewer, meeting),
        }
    }

    fn questions(&self, viewer: &Actor) -> Result<Vec<QuestionView>> {
        let mut questions = Vec::new();
        for open in &self.state.questions {
            if viewer.seat().is_none_or(|seat| *seat == open.seat)
                && let Some(Event::MessageSent(message)) = self.event(open.seq)?
            {
                questions.push(QuestionView {
                    id: message.id,
                    seat: open.seat.clone(),
                    question: message.body,
                    options: message.options.unwrap_or_default(),
                });
            }
        }
        Ok(questions)
    }

    /// Only the Director sees alerts, because their evidence can contain sealed ballots.
    fn alerts(&self, viewer: &Actor) -> Vec<AlertView> {
        if *viewer != Actor::Director {
            return Vec::new();
        }
        let views = self.state.alerts.iter().map(|alert| {
            let meeting = alert.cause.meeting().and_then(|id| self.state.meeting(id));
            let seats = match meeting {
                Some(meeting)
                    if !matches!(
                        alert.cause,
                        Cause::SecondBallot { .. } | Cause::Limited { .. }
                    ) =>
                {
                    meeting.waiting_for()
                }
                _ => alert.seats.clone(),
            };
            AlertView {
                id: alert.id.clone(),
                kind: alert.kind,
                meeting: alert.cause.meeting().cloned(),
                seats,
                evidence: alert.evidence.clone(),
                next_steps: alert.next_steps(meeting),
                remedy: match meeting.filter(|meeting| meeting.paused_at.is_some()) {
                    Some(paused) if alert.kind != AlertKind::Budget => {
                        format!("{} is paused, so resume it first.", paused.id)
                    }
                    _ => alert.remedy.clone(),
                },
            }
        });
        views.collect()
    }
}
