//! The "Needs you" item for each kind of alert, with the buttons that resolve it.

use amr_base::words;
use amr_room::{AlertView, MeetingState, MeetingView, Minutes, SeatView, Status};
use amr_secretary::{AlertKind, Choice, teamwork::DetectorKind};
use amr_sessions::Presence;
use maud::{Markup, html};

use super::{Item, extend_form, resume_form, reviews};
use crate::{
    components::{self, Icon, button_form, go_on_without, hidden_input, seats, steer_form},
    pages::meeting,
    text,
};

const MAX_SEAT_BUTTONS: usize = 4;

pub(super) fn item(alert: &AlertView, minutes: Option<&Minutes>, status: &Status) -> Item {
    let is_vote = minutes.is_some_and(|minutes| !minutes.meeting.choices.is_empty());
    let advice = html! { p { (text::sentence(&alert.remedy)) } };
    let of_review = minutes
        .filter(|_| !matches!(alert.kind, AlertKind::Limited | AlertKind::Budget))
        .and_then(|it| reviews::obstacle(alert, &it.meeting, it.review.as_ref()?));
    let (kind, remedies) = of_review.unwrap_or_else(|| match (alert.kind, minutes) {
        (AlertKind::Stalled, Some(minutes)) => ("Stalled", stalled(alert, minutes, status)),
        (AlertKind::Undecided, Some(minutes)) if minutes.meeting.is_being_prepared => {
            ("Held", held(alert, &minutes.meeting))
        }
        (AlertKind::Undecided, Some(minutes)) if is_vote => {
            ("Undecided", undecided(alert, minutes))
        }
        (AlertKind::Undecided, Some(minutes)) => ("Undecided", stalled(alert, minutes, status)),
        (AlertKind::Teamwork(detector), _) => teamwork(alert, detector),
        (AlertKind::Bridge, _) => {
            ("Bridge", html! { (advice) div.actions { a href="/bridges" { "See the bridges" } } })
        }
        (AlertKind::Undelivered, _) => ("Undelivered", undelivered(alert, status)),
        (AlertKind::OnCall, _) => ("On call", undelivered(alert, status)),
        (AlertKind::Limited, Some(minutes)) => ("Limit", limited(alert, &minutes.meeting, status)),
        (AlertKind::Budget, _) => ("Budget", advice),
        (AlertKind::DuplicateVote, _) => (
            "Second vote",
            html! { p { "Nothing is needed. To overrule the vote, use Decide on the meeting's page." } },
        ),
        (AlertKind::Stalled | AlertKind::Undecided | AlertKind::ApprovalTimeout | AlertKind::Limited, _) => {
            ("Alert", advice)
        }
    });
    let view = minutes.map(|minutes| &minutes.meeting);
    let body = html! {
        @if let Some(view) = view { p { a href=(components::meeting_path(&view.id)) { (text::inline(&view.topic)) } } }
        @match view.filter(|view| view.state == MeetingState::Paused) {
            Some(paused) if alert.kind == AlertKind::Budget => { (remedies) (resume_form(&alert.id, paused)) },
            Some(paused) => (resume_form(&alert.id, paused)),
            None => (remedies),
        }
    };
    let item = Item::new(&alert.id, Icon::ALERT, kind, text::sentence(&alert.evidence), body);
    Item { meeting: alert.meeting.clone(), ..item }
}

/// A contest whose next phase could not be prepared.
fn held(alert: &AlertView, view: &MeetingView) -> Markup {
    let path = format!("/reviews/{}/allow-checks", view.id);
    html! {
        div.actions {
            div.at-desk { (button_form(&format!("{}-allow-{}", alert.id, view.run), &path, "It is going on.", "Let it go on")) }
            (components::only_at_desk())
            a href={ (components::meeting_path(&view.id)) "#contest" } { "Read the drafts" }
        }
    }
}

fn stalled(alert: &AlertView, minutes: &Minutes, status: &Status) -> Markup {
    let id = &alert.id;
    let view = &minutes.meeting;
    html! {
        (seats::awaited(id, view, status, false))
        div.actions {
            @if !view.next.is_empty() { (extend_form(id, view)) }
            (go_on_without(id, view, &view.next, ""))
            @if minutes.can_advance() {
                (steer_form(id, view, "advance", "Advanced.", html! {
                    button data-weighty { "Finish the phase as it is" }
                }))
            }
        }
    }
}

fn limited(alert: &AlertView, view: &MeetingView, status: &Status) -> Markup {
    let id = &alert.id;
    let can_stand_in = |seat: &&SeatView| {
        view.cast.iter().all(|cast| cast.seat != seat.name)
            && !seat.cannot_work()
            && (seat.on_call.is_some() || seat.presence != Some(Presence::Offline))
    };
    html! {
        p { (text::sentence(&alert.remedy)) }
        div.actions {
            (go_on_without(id, view, &alert.seats, ""))
            @for other in status.seats.iter().filter(can_stand_in).take(MAX_SEAT_BUTTONS) {
                (steer_form(&format!("{id}-{}", other.name), view, "hand-over", "Handed over.", html! {
                    @for seat in &alert.seats { (hidden_input("from", seat)) }
                    button name="to" value=(other.name) data-weighty { "Hand over to " (other.name) }
                }))
            }
        }
    }
}

fn undecided(alert: &AlertView, minutes: &Minutes) -> Markup {
    let view = &minutes.meeting;
    let vote = minutes.phases.last().and_then(|phase| phase.vote.as_ref());
    let options = minutes.options();
    let choices = html! {
        div.actions {
            @for choice in &view.choices {
                button.primary[!matches!(choice, Choice::Reject | Choice::Combine)] name="choice" value=(choice) data-weighty {
                    @match choice {
                        Choice::Label(label) => { "Choose " (label) },
                        Choice::Combine => "Combine them",
                        Choice::Approve if options.len() > 1 => "Choose the combined draft",
                        Choice::Reject if options.len() > 1 => "Reject them all",
                        other => (words::capital(&other.to_string())),
                    }
                    @if *choice == Choice::Reject && view.rejection_ends_it { ", and end the meeting" }
                }
            }
        }
    };
    html! {
        (meeting::folded_context(minutes))
        div.side-by-side { @for option in &options { (meeting::text_card(option, html! {})) } }
        @if let Some(vote) = vote { (meeting::tally(minutes, view.run, vote)) }
        (steer_form(&alert.id, view, "decide", "Decided.", choices))
    }
}

/// Returns the name of a detector's alert, and the buttons that resolve it.
fn teamwork(alert: &AlertView, detector: DetectorKind) -> (&'static str, Markup) {
    let id = &alert.id;
    let (kind, path, link) = match detector {
        DetectorKind::AckLoop => ("Loop", "/mail".into(), "See their mail"),
        DetectorKind::DuplicateWork => ("Duplicate", "/tasks".into(), "See the board"),
        DetectorKind::Policing => {
            ("Policing", format!("/tasks?to={}", alert.seats[0]), "Give it a task")
        }
        // A detector needs no entry of its own here.
        #[allow(unreachable_patterns)]
        _ => ("Teamwork", "/scorecard".into(), "See the scorecard"),
    };
    let mute_buttons = if detector == DetectorKind::DuplicateWork { 0 } else { MAX_SEAT_BUTTONS };
    let remedies = html! {
        p { (text::sentence(&alert.remedy)) }
        div.actions {
            (button_form(&format!("dismiss-{id}"), &format!("/alerts/{id}/dismiss"), "Dismissed.", "Dismiss"))
            @for seat in alert.seats.iter().take(mute_buttons) {
                @let label = format!("Mute {seat} for 30 minutes");
                (button_form(&format!("mute-{id}-{seat}"), &format!("/seats/{seat}/mute"), "", &label))
            }
            a href=(path) { (link) }
        }
    };
    (kind, remedies)
}

fn undelivered(alert: &AlertView, status: &Status) -> Markup {
    html! {
        p { (text::sentence(&alert.remedy)) }
        div.actions {
            @for seat in status.seats.iter().filter(|seat| alert.seats.contains(&seat.name)) {
                @if seats::can_wake(seat) {
                    (components::wake_button(&alert.id, &seat.name, &format!("Wake {}", seat.name)))
                }
                @for view in status.meetings.iter().filter(|view| view.next.contains(&seat.name)) {
                    (go_on_without(&alert.id, view, &alert.seats, &format!(" in {}", view.id)))
                }
                a href={ "/mail?inbox=" (seat.name) } { "See its mail" }
            }
        }
    }
}
