//! The page of one thread of mail, with a form that continues it.

use amr_base::{Result, words};
use amr_room::{MessageView, Thread};
use amr_secretary::Actor;
use maud::html;

use super::{
    Page, PageContext,
    mail::{self, Composer},
};
use crate::DIRECTOR;

pub fn page(PageContext { room, query, status, .. }: &mut PageContext<'_>) -> Result<Page> {
    let Thread { messages, earlier } = room.tick_then_view().thread(DIRECTOR, &query.id)?;
    let all: Vec<&MessageView> = messages.iter().map(|it| &it.mail).collect();
    let opened = all.iter().find(|mail| mail.id == *words::plain_name(&query.id)).or(all.last());
    let composer = opened.and_then(|opened| {
        let (to, answered) = recipient(opened, &all)?;
        Some(Composer {
            id: format!("reply-{}", opened.id),
            to: Some(to),
            reply_to: Some(&answered.id),
            has_focus: query.reply,
        })
    });
    let body = html! {
        div.head { h1 { "Thread" } a href="/mail" { "All mail" } }
        @if earlier > 0 { p.muted { "It has " (words::count(earlier, "earlier message")) ", which a search can find." } }
        div #messages .card.messages { @for message in &messages { (mail::message_in_thread(message)) } }
        @if let Some(composer) = composer { (composer.form(status)) }
    };
    Ok(Page::new("Thread", "/mail", body))
}

/// Whom the form writes to, and the message that it answers. That depends on the message that was
/// opened, so a third seat that joins in does not become the recipient while the Director types.
fn recipient<'m>(
    opened: &'m MessageView,
    all: &[&'m MessageView],
) -> Option<(&'m str, &'m MessageView)> {
    let partner = if opened.from == Actor::Director { &opened.to } else { opened.from.name() };
    match all.iter().rfind(|mail| mail.from.name() == partner) {
        Some(latest) => Some((mail::reply_address(latest)?, latest)),
        None => Some((partner, opened)),
    }
}
