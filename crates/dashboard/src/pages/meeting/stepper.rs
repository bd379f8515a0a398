//! A meeting's progress: its phases as a row of steps, and whom it is waiting for.

use amr_base::words::{self, capital};
use amr_room::{MeetingHistory, MeetingState, Minutes, PhaseRecord, Status};
use amr_secretary::{Ending, rules::Phase};
use jiff::Timestamp;
use maud::{Markup, html};

use super::review;
use crate::{
    components::{self, Icon, seats},
    text,
};

pub fn progress(history: &MeetingHistory, status: &Status, now: Timestamp) -> Markup {
    let minutes = &history.minutes;
    let view = &minutes.meeting;
    let is_live = view.ending.is_none() && history.as_of.is_none();
    let turn = view.review.as_ref().and_then(|it| review::progress::turn(minutes, it));
    html! {
        @match &view.review {
            Some(review) => (review::progress::steps(minutes, review)),
            None => (steps(history)),
        }
        p.summary {
            @if let Some(review) = &view.review { (review::progress::verdict_pill(review)) }
            b { (turn.unwrap_or_else(|| summary(history))) }
            @if let Some(deadline) = view.deadline && is_live && (minutes.has_reached_a_gate() || !view.next.is_empty()) {
                (components::countdown(deadline, now))
            }
        }
        @if is_live && view.state == MeetingState::Open && !view.next.is_empty() {
            // An alert about the meeting has these buttons already.
            @let has_alert = status.alerts.iter().any(|it| it.meeting.as_ref() == Some(&view.id) || it.seats.iter().any(|seat| view.next.contains(seat)));
            (seats::awaited(&view.id, view, status, !has_alert))
        }
    }
}

fn steps(history: &MeetingHistory) -> Markup {
    let minutes = &history.minutes;
    let view = &minutes.meeting;
    let is_at_gate = minutes.has_reached_a_gate();
    // Each phase is a step, and its approval gate, if it has one, is another.
    let mut steps = Vec::new();
    for phase in &history.rules.phases {
        steps.push((phase, false));
        if phase.approval.is_some() {
            steps.push((phase, true));
        }
    }
    // The steps that break a tie are shown as part of their vote.
    let name = minutes.phases.iter().rfind(|record| !record.breaks_tie).map(|record| &record.name);
    let is_current =
        |(phase, is_gate): &(&Phase, bool)| Some(&phase.name) == name && *is_gate == is_at_gate;
    let is_adopted = view.ending == Some(Ending::Adopted);
    let current =
        if is_adopted { steps.len() } else { steps.iter().position(is_current).unwrap_or(0) };
    html! {
        ol.stepper {
            @for (index, (phase, is_gate)) in steps.iter().enumerate() {
                @let record = latest_run(minutes, phase).filter(|_| !is_gate && index <= current);
                li.done[index < current].current[index == current].stopped[index == current && view.ending.is_some()] aria-current=[(index == current).then_some("step")] {
                    b.row {
                        @if index < current { (Icon::CHECK) }
                        @if *is_gate { "Approval" } @else { (text::inline(&capital(&phase.name))) }
                    }
                    span {
                        @if let Some(record) = record.filter(|record| record.breaks_tie) { (record.name) ": " }
                        @match record {
                            Some(record) if index == current && record.outcome.is_none() => {
                                (record.delivered.len()) " of " (record.delivered.len() + record.outstanding) " in"
                            },
                            Some(record) => (record.vote.as_ref().and_then(|vote| vote.result.clone()).unwrap_or_else(|| words::count(record.texts.len(), &record.collect.to_string()))),
                            None if *is_gate && index < current => "by you",
                            None if index == current && view.ending.is_none() => "your turn",
                            None => "",
                        }
                        @if let Some(record) = record.filter(|record| record.round > 1) { ", round " (record.round) }
                    }
                }
            }
        }
    }
}

/// The phase's latest run, or the last step in breaking its tie.
fn latest_run<'m>(minutes: &'m Minutes, phase: &Phase) -> Option<&'m PhaseRecord> {
    let runs = &minutes.phases;
    let own = runs.iter().rposition(|record| !record.breaks_tie && record.name == phase.name)?;
    runs[own + 1..].iter().take_while(|record| record.breaks_tie).last().or(runs.get(own))
}

fn summary(MeetingHistory { minutes, .. }: &MeetingHistory) -> String {
    let view = &minutes.meeting;
    let note = minutes.steps.last().map(|step| words::gist(&step.note, 200)).unwrap_or_default();
    match view.ending {
        Some(Ending::Adopted) => match &view.retirement {
            Some(retirement) => format!("Adopted, and since {retirement}."),
            None => "Adopted.".to_owned(),
        },
        Some(Ending::Rejected) => format!("Rejected. {note}"),
        Some(Ending::Cancelled) => format!("Cancelled in phase {}. {note}", view.phase),
        None if view.state == MeetingState::Paused => {
            "Paused by you. The clock stands still.".to_owned()
        }
        None if minutes.has_reached_a_gate() => "Waiting for your approval.".to_owned(),
        None if view.is_being_prepared && minutes.contest.is_some() => {
            "The drafts are to be tested first.".to_owned()
        }
        None if view.is_being_prepared => "The workspaces are to be made first.".to_owned(),
        None if view.next.is_empty() => "Undecided. Waiting for you.".to_owned(),
        None => format!("Waiting for {}.", words::list(&view.next)),
    }
}
