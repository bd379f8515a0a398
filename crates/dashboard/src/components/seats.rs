//! The table of seats, and the list of seats that a meeting is waiting for.

use amr_base::words::{self, capital};
use amr_room::{MeetingView, SeatView, Status};
use amr_secretary::{Actor, WakeResult};
use amr_sessions::Presence;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::{components, text};

const TASKS_SHOWN: usize = 2;

pub fn table(status: &Status, now: Timestamp) -> Markup {
    html! {
        div.card {
            table.seats {
                thead {
                    tr {
                        @for title in ["Seat", "Presence", "Role and duty", "Unread", "Wake route"] { th { (title) } }
                        th { span.unseen { "Actions" } }
                    }
                }
                tbody { @for seat in &status.seats { (row(seat, status, now)) } }
            }
        }
    }
}

fn row(seat: &SeatView, status: &Status, now: Timestamp) -> Markup {
    let open = status.meetings.iter().filter(|meeting| meeting.ending.is_none());
    let cast = open.flat_map(|meeting| meeting.cast.iter().map(move |cast| (meeting, cast)));
    let roles: Vec<_> = cast.filter(|(_, cast)| cast.seat == seat.name).collect();
    let routes: Vec<String> =
        seat.reach.iter().flat_map(|reach| &reach.routes).map(ToString::to_string).collect();
    let is_this_seat = |worker: &Actor| worker.seat() == Some(&seat.name);
    let tasks: Vec<_> =
        status.tasks.iter().filter(|task| task.worker().is_some_and(is_this_seat)).collect();
    let is_awaited = !seat.duties.is_empty()
        || status.alerts.iter().any(|alert| alert.seats.contains(&seat.name));
    let shows_hold = seat.presence != Some(Presence::Working) && (is_awaited || has_route(seat));
    html! {
        tr id={ "seat-" (seat.name) } .turn[!seat.duties.is_empty()] {
            th scope="row" {
                (components::name_tag(&seat.name, None)) div.ide.muted { (components::ide_name(&seat.ide)) }
                @if let Some(place) = seat.whereabouts() { div.ide.muted { (text::inline(&place)) } }
            }
            td.presence { (presence(seat)) }
            td.duty {
                @for (meeting, cast) in &roles {
                    div {
                        (text::inline(&capital(&cast.role))) " in "
                        a href=(components::meeting_path(&meeting.id)) { (meeting.id) } " "
                        @if let Some(duty) = seat.duties.iter().find(|duty| duty.meeting == meeting.id) {
                            span.pill.accent { "owes a " (duty.kind) }
                        }
                    }
                }
                @for task in tasks.iter().take(TASKS_SHOWN) {
                    div {
                        @if task.holder.is_some() { "Holds " } @else { "Is to do " }
                        a href={ "/tasks/" (task.id) } { (text::inline(&words::gist(&task.title, 60))) }
                    }
                }
                @if tasks.len() > TASKS_SHOWN { div { a href="/tasks" { "And " (tasks.len() - TASKS_SHOWN) " more" } } }
                @if roles.is_empty() && tasks.is_empty() { span.muted.roomy { "Nothing" } }
                @if seat.muted_until.is_some_and(|until| until > now) {
                    (components::form(&format!("unmute-{}", seat.name), &format!("/seats/{}/unmute", seat.name), "", html! {
                        div.beside {
                            span.pill.attention { "Muted" }
                            button aria-label={ "Unmute " (seat.name) } { "Unmute" }
                        }
                    }))
                }
                @if let Some(step) = doing(seat) { div.reason { (text::inline(step)) } }
                @if let Some(reason) = &seat.hold && shows_hold { div.reason { (text::sentence(reason)) } }
            }
            td.unread.muted[seat.unread == 0] { (seat.unread) span.narrow { " unread" } }
            td.route {
                span.narrow { "Wake route: " }
                @if routes.is_empty() {
                    a.muted href="/setup" title=[seat.reach.as_ref().and_then(|reach| reach.remedy.as_ref())] {
                        "none"
                    }
                }
                @else if seat.on_call.is_some() { "on call" }
                @else { (routes.join(", then ")) }
                @if let Some(wake) = seat.wake.as_ref().filter(|wake| wake.result == WakeResult::Failed) {
                    div.reason.overdue { "Its last wake failed: " (text::sentence(&wake.reason)) }
                }
            }
            td.acts {
                div.actions {
                    @if can_wake(seat) { (components::wake_button("table", &seat.name, "Wake")) }
                    (stop_button("table", seat))
                    a.button href={ "/mail?with=" (seat.name) "&to=" (seat.name) } aria-label={ "Write to " (seat.name) } { "Write" }
                }
            }
        }
    }
}

pub fn presence(seat: &SeatView) -> Markup {
    let presence = seat.presence.unwrap_or(Presence::Offline);
    html! { span.dot.(presence).muted[presence == Presence::Offline] { (capital(&presence.to_string())) } }
}

fn has_route(seat: &SeatView) -> bool {
    seat.reach.as_ref().is_some_and(|reach| !reach.routes.is_empty())
}

/// Whether this server can wake the seat. A seat on another machine is woken by that machine's
/// courier.
pub fn can_wake(seat: &SeatView) -> bool {
    let needs_no_wake = seat.on_call.is_some() && !seat.cannot_work();
    has_route(seat) && !seat.elsewhere && !needs_no_wake
}

fn is_out_of_reach(seat: &SeatView) -> bool {
    seat.cannot_work() || seat.presence == Some(Presence::Offline) && !has_route(seat)
}

/// The latest step of an agent on call.
fn doing(seat: &SeatView) -> Option<&String> {
    seat.on_call.as_ref()?.doing.as_ref()
}

fn stop_button(id_prefix: &str, seat: &SeatView) -> Markup {
    let name = &seat.name;
    let button = html! { button data-weighty aria-label={ "Stop " (name) } { "Stop" } };
    html! {
        @if doing(seat).is_some() {
            (components::form(&format!("{id_prefix}-stop-{name}"), &format!("/seats/{name}/stop"), &format!("Stopping {name}."), button))
        }
    }
}

/// Lists the seats that the meeting is waiting for, and why each has not answered. With
/// `offers_to_drop`, one that nothing can reach gets a button that goes on without it.
pub fn awaited(
    id_prefix: &str,
    meeting: &MeetingView,
    status: &Status,
    offers_to_drop: bool,
) -> Markup {
    let reason = |seat: &SeatView| match (seat.hold.clone(), seat.presence) {
        (Some(reason), _) => reason,
        (None, Some(Presence::Working)) => "It has read its duty, and is working.".to_owned(),
        (None, _) if seat.on_call.is_some() => "It is about to be started.".to_owned(),
        (None, _) if seat.unread == 0 => {
            "It has read its duty, but is idle and has handed nothing in.".to_owned()
        }
        (None, _) => "It is about to be told.".to_owned(),
    };
    html! {
        ul.awaited {
            @for seat in status.seats.iter().filter(|seat| meeting.next.contains(&seat.name)) {
                li id={ (id_prefix) "-awaits-" (seat.name) } {
                    (components::name_tag(&seat.name, None)) (presence(seat))
                    span.reason {
                        @match doing(seat) { Some(step) => (text::inline(step)), None => (text::sentence(&reason(seat))) }
                    }
                    (stop_button(id_prefix, seat))
                    @if can_wake(seat) && seat.presence != Some(Presence::Working) {
                        (components::wake_button(id_prefix, &seat.name, "Wake"))
                    } @else if offers_to_drop && is_out_of_reach(seat) {
                        (components::go_on_without(&format!("{id_prefix}-{}", seat.name), meeting, std::slice::from_ref(&seat.name), ""))
                    }
                }
            }
        }
    }
}
