//! Describes an event in one line, for `amr log` and a meeting's timeline.

use amr_base::{
    TaskId,
    words::{self, count, gist},
};
use amr_secretary::{
    Actor, Event, Limit, MeetingEvent, Message, Record, contest::ContestEvent, review::ReviewEvent,
    teamwork::TaskEvent,
};

use crate::log::index;

const GIST_CHARS: usize = 100;

/// Says what the event's actor did, with the start of any text. Sealed texts are included, so this
/// is for the Director only.
pub fn summarise_event(record: &Record) -> String {
    match &record.event {
        Event::Meeting { meeting, .. } => format!("{meeting}: {}", describe(record)),
        _ => describe(record),
    }
}

/// Like `summarise_event`, but without the meeting's id in front.
pub(crate) fn describe(record: &Record) -> String {
    let what = match &record.event {
        Event::SeatAdded { seat, ide } => format!("added the seat {seat} ({ide})"),
        Event::SeatRemoved { seat, .. } => format!("removed the seat {seat}"),
        Event::SeatRenamed { seat, name, .. } => format!("renamed the seat {seat} to {name}"),
        Event::LimitReached { seat, until } => {
            format!("saw that {seat} is {}", Limit { since: record.at, until: *until })
        }
        Event::LimitLifted { seat } => format!("lifted the usage limit of {seat}"),
        Event::UsageReported { seat, usage, .. } => format!("counted {usage} for {seat}"),
        Event::PermissionAnswered { seat, request, is_allowed } => {
            format!("{} {seat}: {request}", if *is_allowed { "allowed" } else { "refused" })
        }
        Event::SeatIdeChanged { seat, ide } => format!("saw that {seat} is now {ide}"),
        Event::SeatMoved { seat, machine } => format!("saw that {seat} is now on {}", machine.name),
        Event::ConversationSeated { seat, .. } => format!("seated a new conversation as {seat}"),
        Event::MessageSent(message) if message.options.is_some() => format!("asked {}", message.id),
        Event::MessageSent(Message { id, to, held: Some(reason), .. }) => {
            format!("sent {id} to {to}, held ({reason})")
        }
        Event::MessageSent(message) => format!("sent {} to {}", message.id, message.to),
        Event::MailRead { messages } => format!("read {}", count(messages.len(), "message")),
        Event::MailShown { messages } => format!("was shown {}", count(messages.len(), "message")),
        Event::MailReleased { messages } => {
            format!("released {}", count(messages.len(), "sealed message"))
        }
        Event::WakeAttempted { seat, route, result, reason } => {
            format!("wake of {seat} by {route}: {result} {reason}")
        }
        Event::TokenAdded { name, scope, .. } => format!("added the token {name} ({scope})"),
        Event::TokenRevoked { name } => format!("revoked the token {name}"),
        Event::SettingsTrusted { hash, machine } => {
            let place = machine.as_ref().map(|name| format!(" on {name}")).unwrap_or_default();
            format!("trusted amr.yaml ({}){place}", gist(hash, 12))
        }
        Event::NoteAdded { id, .. } => format!("added {id}"),
        Event::AlertRaised { alert } => {
            format!("raised {} ({}): {}", alert.kind, alert.id, alert.evidence)
        }
        Event::AlertCleared { id } => format!("cleared {id}"),
        Event::PathsEdited { paths } => format!("edited {}", words::list(paths)),
        Event::Flagged { seat, flag, about } => format!("flagged {seat}: {flag} {about}"),
        Event::Muted { seat, until: Some(until) } => {
            format!("muted {seat} until {}", until.strftime("%H:%M:%SZ"))
        }
        Event::Muted { seat, until: None } => format!("unmuted {seat}"),
        Event::OutboxQueued { entry } => {
            format!("put a job ({}) in the outbox for {}", entry.job.action(), entry.lane)
        }
        Event::ActionTaken { action, .. } => {
            format!("{} {}: {}", action.name, action.status, action.detail)
        }
        Event::Redacted { id, events } => {
            format!("redacted {id}, in {}", count(events.len(), "event"))
        }
        Event::PatchStored { .. } => "stored a patch".to_owned(),
        Event::BridgeMarked { bridge, name, .. } => {
            format!("noted how far {bridge} has read {name}")
        }
        Event::Task { task, event } => describe_task_event(task, event),
        Event::Meeting { event, .. } => describe_meeting_event(event),
    };
    match gist(&index::text_of(record), GIST_CHARS) {
        text if text.is_empty() => what,
        _ if record.by == Actor::Secretary && matches!(record.event, Event::MessageSent(_)) => what,
        text => format!("{what}: {text}"),
    }
}

fn describe_task_event(task: &TaskId, event: &TaskEvent) -> String {
    match event {
        TaskEvent::TaskAdded { owner: Some(owner), .. } => format!("added {task} for {owner}"),
        TaskEvent::TaskAdded { .. } => format!("added {task}"),
        TaskEvent::TaskEdited { .. } => format!("edited {task}"),
        TaskEvent::TaskReopened { .. } => format!("reopened {task}"),
        TaskEvent::TaskAssigned { owner, .. } => format!("assigned {task} to {owner}"),
        TaskEvent::TaskDepends { after } => format!("put {task} after {}", words::list(after)),
        TaskEvent::TaskClaimed { paths } => format!("claimed {task} {}", words::list(paths)),
        TaskEvent::TaskReleased { .. } => format!("released {task}"),
        TaskEvent::TaskLapsed { holder } => format!("let {holder}'s claim on {task} lapse"),
        TaskEvent::TaskStarted { in_meeting } => format!("started {task} in {in_meeting}"),
        TaskEvent::TaskStalled { reason } => format!("stopped {task}: {reason}"),
        TaskEvent::TaskDone { .. } => format!("finished {task}"),
        TaskEvent::TaskCancelled { .. } => format!("cancelled {task}"),
    }
}

fn describe_meeting_event(event: &MeetingEvent) -> String {
    match event {
        MeetingEvent::Convened { rules, .. } => format!("convened under the rules {}", rules.name),
        MeetingEvent::PhaseStarted { tie_break: Some(step), .. } => format!("started phase {step}"),
        MeetingEvent::PhaseStarted { phase, .. } => format!("started phase {phase}"),
        MeetingEvent::Submitted { id, .. } => format!("handed in {id}"),
        MeetingEvent::Withdrawn { items, .. } => format!("withdrew {}", words::list(items)),
        MeetingEvent::MailNoted { message, to } => {
            format!("wrote {message} to {} in a sealed phase", words::list(to))
        }
        MeetingEvent::TextRead { passages } => format!("read {}", count(passages.len(), "text")),
        MeetingEvent::Voted { choice, .. } => format!("voted {choice}"),
        MeetingEvent::PhaseFinished { outcome, missing, .. } if missing.is_empty() => {
            format!("finished the phase ({outcome})")
        }
        MeetingEvent::PhaseFinished { outcome, missing, .. } => {
            format!("finished the phase ({outcome}) without {}", words::list(missing))
        }
        MeetingEvent::ApprovalRequested { id, .. } => format!("asked for approval {id}"),
        MeetingEvent::Approved { id, .. } => format!("approved {id}"),
        MeetingEvent::Rejected { id, .. } => format!("rejected {id}"),
        MeetingEvent::Advanced { .. } => "advanced".to_owned(),
        MeetingEvent::Extended { deadline, .. } => {
            format!("extended to {}", deadline.strftime("%H:%M:%SZ"))
        }
        MeetingEvent::ClockStopped => "stopped the clock for a seat at its limit".to_owned(),
        MeetingEvent::ClockStarted { .. } => "started the clock again".to_owned(),
        MeetingEvent::Paused { .. } => "paused".to_owned(),
        MeetingEvent::Resumed { .. } => "resumed".to_owned(),
        MeetingEvent::Recast { .. } => "recast".to_owned(),
        MeetingEvent::Decided { choice, .. } => format!("decided {choice}"),
        MeetingEvent::Closed { ending, .. } => format!("ended, {ending}"),
        MeetingEvent::Retired { superseded_by: None, .. } => "retired the decision".to_owned(),
        MeetingEvent::Retired { superseded_by: Some(later), .. } => {
            format!("marked the decision as superseded by {later}")
        }
        MeetingEvent::Review(event) => describe_review_event(event),
        MeetingEvent::Contest(event) => describe_contest_event(event),
    }
}

fn describe_contest_event(event: &ContestEvent) -> String {
    match event {
        ContestEvent::CandidateAdded { candidate } => {
            format!("handed in {}", candidate.change.size())
        }
        ContestEvent::TestsAdded { tests, .. } => format!("added {}", count(tests.len(), "test")),
        ContestEvent::TrialFinished { result, .. } => {
            format!("ran tests for the table: {}", result.state)
        }
        ContestEvent::ContestHeld { reason } => format!("held the phase: {reason}"),
        ContestEvent::ContestReleased => "let the phase be prepared".to_owned(),
        ContestEvent::PhaseOpened { .. } => "opened the phase".to_owned(),
        ContestEvent::ReviewBegan { .. } => "handed in the final version".to_owned(),
    }
}

fn describe_review_event(event: &ReviewEvent) -> String {
    match event {
        ReviewEvent::Revised { .. } => "handed in a new version".to_owned(),
        ReviewEvent::FindingsReported { findings, .. } => {
            format!("reported {}", count(findings.len(), "finding"))
        }
        ReviewEvent::FindingsSettled { settled } => {
            format!("closed {}", count(settled.len(), "finding"))
        }
        ReviewEvent::FindingRuled { finding, is_upheld: true, .. } => format!("upheld {finding}"),
        ReviewEvent::FindingRuled { finding, .. } => format!("dismissed {finding}"),
        ReviewEvent::CheckFinished { name, result, .. } => {
            format!("ran the check {name}: {}", result.state)
        }
        ReviewEvent::TestFinished { result, .. } => {
            format!("ran a finding's test: {}", result.state)
        }
        ReviewEvent::ChecksHeld { reason } => format!("held the checks: {reason}"),
        ReviewEvent::ChecksReleased => "let the checks run".to_owned(),
        ReviewEvent::Landed { landing } => {
            format!("landed it on {} as {:.7}", landing.branch, landing.commit)
        }
    }
}
