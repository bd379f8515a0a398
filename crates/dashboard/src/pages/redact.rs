//! The page that shows what a redaction would remove, and asks for it.

use amr_base::{Result, words};
use amr_room::{AffectedEvent, BEYOND_RECALL, Redaction};
use maud::{Markup, html};

use super::{Page, PageContext};
use crate::{DIRECTOR, components, text};

pub fn page(context: &mut PageContext<'_>) -> Result<Page> {
    let Redaction { id, events, repeated_in } =
        context.room.log().plan_redaction(DIRECTOR, &context.query.id)?;
    let label = if events.is_empty() { "Clear the room's files again" } else { "Redact for good" };
    let button = html! { (components::only_at_desk()) div.actions { button.danger.at-desk data-weighty { (label) } } };
    let body = html! {
        h1 { "Redact " (text::inline(&id)) }
        section #removed {
            @if events.is_empty() { p { "Its text has been removed." } } @else {
                p { "This removes the texts of " (words::count(events.len(), "event")) " from the room, its search and its transcript. It cannot be undone." }
                ul.card.rows { @for event in &events { (row(event, false)) } }
            }
        }
        @if !repeated_in.is_empty() {
            section #repeats {
                p { "These repeat some of it, and stay unless you redact them too." }
                ul.card.rows { @for event in &repeated_in { (row(event, true)) } }
            }
        }
        p.banner { (BEYOND_RECALL) }
        (components::form("redact", &format!("/redactions/{id}"), "Redacted.", button))
    };
    Ok(Page::new("Redact", "", body))
}

fn row(AffectedEvent { seq, by, what }: &AffectedEvent, has_link: bool) -> Markup {
    html! {
        li { div.head { span { b { (by) } " " (text::inline(what)) } span.muted { "event " (seq) " " @if has_link { (components::redact_link(seq)) } } } }
    }
}
