//! The home page: open meetings, the seats, and the latest mail and decisions.

use amr_base::Result;
use amr_room::MailFilter;
use amr_secretary::Actor;
use amr_sessions::Presence;
use maud::{Markup, html};

use super::{Page, PageContext, history, mail, meeting, needs_you::Focus, setup};
use crate::{
    DIRECTOR,
    components::{self, seats},
    text,
};

const MESSAGES_SHOWN: usize = 3;
/// More messages are fetched than shown, because the secretary's notices are filtered out.
const MESSAGES_FETCHED: usize = 30;
const ENDED_SHOWN: usize = 3;

pub fn page(context: &mut PageContext<'_>) -> Result<Page> {
    let online =
        context.status.seats.iter().filter(|seat| seat.presence != Some(Presence::Offline)).count();
    let is_new = context.status.meetings.is_empty();
    let welcome = if is_new && online == 0 { Some(setup::welcome(context)?) } else { None };
    let open = open_meetings(context)?;
    let latest = MailFilter { limit: MESSAGES_FETCHED, ..MailFilter::default() };
    let mut messages = context.room.tick_then_view().mail(DIRECTOR, &latest)?.messages;
    messages.retain(|message| message.mail.from != Actor::Secretary);
    messages.truncate(MESSAGES_SHOWN);
    let status = &context.status;
    let ended = context.room.tick_then_view().lately_ended(DIRECTOR, ENDED_SHOWN)?;

    // `assets/loader.js` takes someone who has just signed in to the room's first review.
    let first_review = match &status.meetings[..] {
        [only] if only.review.is_some() && ended.is_empty() => {
            Some(components::meeting_path(&only.id))
        }
        _ => None,
    };

    let body = html! {
        @if let Some(welcome) = welcome { (welcome) } @else {
            h1.unseen { "The room" }
            section #in-progress data-first-review=[first_review] {
                h2 { "In progress" }
                @for card in &open { (card) }
                @if open.is_empty() {
                    div.card.empty {
                        @if is_new { p { "Your agents are here. Give them a question to decide." } }
                        @else { p { "No meeting is open." } }
                        a.button href="/convene" { "Convene a meeting" }
                    }
                }
            }
        }
        @if !status.seats.is_empty() {
            section #table {
                h2 { "The table " span.muted { (online) " of " (status.seats.len()) " here" } }
                (seats::table(status, context.now))
            }
        }
        @if !messages.is_empty() {
            section #latest {
                div.head { h2 { "Latest mail" } a href="/mail" { "All mail" } }
                div.card.messages { @for message in &messages { (mail::message("latest", message)) } }
            }
        }
        @if !ended.is_empty() {
            section #ended {
                div.head { h2 { "Lately ended" } a href="/history" { "History" } }
                ul.card.rows { @for entry in &ended { (history::row(entry)) } }
            }
        }
    };
    Ok(Page { focus: Focus::All, ..Page::new("Room", "/", body) })
}

fn open_meetings(context: &mut PageContext<'_>) -> Result<Vec<Markup>> {
    let open = context.status.meetings.iter().rev().filter(|meeting| meeting.ending.is_none());
    let mut cards = Vec::new();
    for view in open {
        let history = context.room.tick_then_view().history(DIRECTOR, &view.id, None)?;
        let path = components::meeting_path(&view.id);
        cards.push(html! {
            article.card.meeting.stack id={ "meeting-" (view.id) } {
                div.head {
                    h3 { a.title href=(path) { (text::inline(&view.topic)) } }
                    span.muted { (view.id) " · " (text::inline(&view.rules)) }
                }
                (meeting::progress(&history, &context.status, context.now))
            }
        });
    }
    Ok(cards)
}
