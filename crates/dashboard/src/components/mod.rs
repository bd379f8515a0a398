//! Small pieces of HTML that several pages use.

mod forms;
mod icons;
pub mod seats;

use amr_base::{MeetingId, words};
use amr_ide::Profile;
use amr_room::{MeetingState, MeetingView, PhaseRecord, badge};
use amr_secretary::{Actor, Ending};
use jiff::Timestamp;
use maud::{Markup, html};

pub use self::forms::{
    button_form, desk_form, form, go_on_without, hidden_input, steer_form, wake_button,
};
pub use self::icons::Icon;
use crate::{reports::time, text};

/// A text that exceeds either of these limits is shown collapsed.
const FOLD_BYTES: usize = 1_400;
const FOLD_LINES: usize = 22;
/// How many avatar colours the style sheet defines.
const HUES: u32 = 8;

pub fn ide_name(ide: &str) -> &str {
    Profile::get(ide).map_or(ide, |profile| &profile.name)
}

/// A round, coloured mark for a seat, or a square one for the Director and the secretary.
fn avatar(name: &str) -> Markup {
    let hue = u32::from_str_radix(&words::hash(name)[..4], 16).unwrap_or(0) % HUES;
    let class = match Actor::from(name.to_owned()) {
        Actor::Director => "avatar director".to_owned(),
        Actor::Secretary => "avatar secretary".to_owned(),
        Actor::Seat(_) | Actor::Outside(_) => format!("avatar hue-{hue}"),
    };
    html! { span class=(class) aria-hidden="true" data-initial=[name.chars().next()] {} }
}

/// An avatar and a name, followed by the IDE if the name does not already tell which it is.
pub fn name_tag(name: &str, ide: Option<&str>) -> Markup {
    html! {
        span.who {
            (avatar(name)) b { (name) }
            @if let Some(ide) = ide.filter(|ide| badge(name, ide) != name) { " " span.muted { (ide_name(ide)) } }
        }
    }
}

/// The actor's name for use in a sentence. The Director is the reader, and so is "you".
pub fn name_or_you(actor: &Actor) -> &str {
    if *actor == Actor::Director { "you" } else { actor.name() }
}

pub fn state_pill(meeting: &MeetingView) -> Markup {
    let has_landed = meeting.review.as_ref().is_some_and(|review| !review.landings.is_empty());
    let has_change = meeting.review.as_ref().is_some_and(|review| review.change.is_some());
    if let Some(retirement) = &meeting.retirement {
        return html! { span.pill { (amr_base::words::capital(&retirement.to_string())) } };
    }
    let (class, word) = match meeting.ending {
        Some(Ending::Adopted) if has_landed => ("pill good", "Landed"),
        Some(Ending::Adopted) if has_change => ("pill attention", "Approved, not landed"),
        Some(Ending::Adopted) => ("pill good", "Adopted"),
        Some(Ending::Rejected) => ("pill bad", "Rejected"),
        Some(Ending::Cancelled) => ("pill", "Cancelled"),
        None if meeting.state == MeetingState::Paused => ("pill attention", "Paused"),
        None => ("pill accent", "Open"),
    };
    html! { span class=(class) { (word) } }
}

pub fn meeting_path(id: &MeetingId) -> String {
    format!("/meetings/{id}")
}

/// The time left until a deadline. `assets/clock.js` keeps it up to date.
pub fn countdown(deadline: Timestamp, now: Timestamp) -> Markup {
    html! { time.countdown.overdue[deadline <= now] datetime=(deadline) { (time::due(deadline, now)) } }
}

/// A phase's name, with its round if it has been repeated.
pub fn phase_title(phase: &PhaseRecord) -> Markup {
    html! {
        (text::inline(&words::capital(&phase.name)))
        @if phase.round > 1 { " " span.muted { "round " (phase.round) } }
    }
}

/// A time in the past, which `assets/clock.js` rewrites as "5m ago".
pub fn time_ago(at: Timestamp) -> Markup {
    html! { time.ago datetime=(at) { (at.strftime("%Y-%m-%d %H:%M UTC")) } }
}

/// Untrusted Markdown, with a "Show all" button if it is long.
pub fn collapsible(body: &str) -> Markup {
    html! {
        @if body.len() > FOLD_BYTES || body.lines().count() > FOLD_LINES {
            div.fold {
                (text::prose(body)) button.link type="button" data-unfold aria-expanded="false" {
                    span.more { "Show all" } span.less { "Show less" }
                }
            }
        } @else { (text::prose(body)) }
    }
}

/// A link to the page that confirms a redaction.
pub fn redact_link(id: impl std::fmt::Display) -> Markup {
    html! { a.redact.at-desk href={ "/redact/" (id) } aria-label={ "Redact " (id) } { "Redact" } }
}

/// What a paired device shows in the place of a control that has the class `at-desk`.
pub fn only_at_desk() -> Markup {
    html! { p.muted.away { "This can be allowed only at your computer." } }
}

/// The card that stands in for a list with nothing in it.
pub fn empty(message: &str) -> Markup {
    html! { div.card.empty { p { (message) } } }
}

/// A link to the next page of a list, if there is one. `path` must end with `?` or `&`.
pub fn older_link(path: &str, before: Option<u64>) -> Markup {
    html! { @if let Some(before) = before { p.older { a.button href={ (path) "before=" (before) } { "Older" } } } }
}
