//! Forms that `assets/forms.js` sends to the JSON API.

use amr_base::{SeatName, words};
use amr_room::MeetingView;
use maud::{Markup, html};

pub fn hidden_input(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// A form that posts to `path` in the API. `done` is the message shown when that succeeds.
pub fn form(id: &str, path: &str, done: &str, fields: Markup) -> Markup {
    form_to(id, &format!("/api/v1{path}"), done, fields)
}

/// A form that posts to the desk itself, and not to a room.
pub fn desk_form(id: &str, path: &str, done: &str, fields: Markup) -> Markup {
    form_to(id, &format!("/desk{path}"), done, fields)
}

fn form_to(id: &str, action: &str, done: &str, fields: Markup) -> Markup {
    html! {
        form id=(id) method="post" action=(action) data-done=(done) {
            (fields)
            p.refusal role="alert" data-own {}
        }
    }
}

/// A form that steers a meeting. It sends the run that is on screen, so it is refused if the
/// meeting has moved on. `id_prefix` keeps its HTML id unique when a page has several such forms.
pub fn steer_form(
    id_prefix: &str,
    meeting: &MeetingView,
    verb: &str,
    done: &str,
    fields: Markup,
) -> Markup {
    let MeetingView { id, run, .. } = meeting;
    let fields = html! { input type="hidden" name="run" value=(run) data-number; (fields) };
    form(&format!("{id_prefix}-{id}-{run}-{verb}"), &format!("/meetings/{id}/{verb}"), done, fields)
}

pub fn wake_button(id_prefix: &str, seat: &SeatName, label: &str) -> Markup {
    let button = html! { button aria-label={ "Wake " (seat) } { (label) } };
    let id = format!("{id_prefix}-wake-{seat}");
    form(&id, &format!("/seats/{seat}/wake"), &format!("Sent {seat} a wake."), button)
}

/// A form that has one button and no fields.
pub fn button_form(id: &str, path: &str, done: &str, label: &str) -> Markup {
    form(id, path, done, html! { button data-weighty { (label) } })
}

/// A button that drops the seats from the meeting, unless that would leave it empty. `suffix`
/// tells several such buttons apart.
pub fn go_on_without(
    id_prefix: &str,
    view: &MeetingView,
    seats: &[SeatName],
    suffix: &str,
) -> Markup {
    let fields = html! {
        @for seat in seats { (hidden_input("drop[]", seat)) }
        button data-weighty title="Drops them from the meeting" { "Go on without " (words::list(seats)) (suffix) }
    };
    html! {
        @if (1..view.cast.len()).contains(&seats.len()) {
            (steer_form(id_prefix, view, "recast", "Going on without them.", fields))
        }
    }
}
