//! Operations on mail: listing, sending, marking as read and answering questions.

use amr_room::{MailFilter, NewMessage};
use schemars::JsonSchema;
use serde::Serialize;

use super::{PAGE_SIZE, requests::*, table::Table};
use crate::DIRECTOR;

#[derive(Serialize, JsonSchema)]
struct Unread {
    unread: usize,
}

pub fn add(api: &mut Table) {
    let summary = "All mail, newest first, with how far each has got";
    api.get("/messages", summary, |room, _, MailQuery { to, with, unread, before }| {
        room.tick_then_view()
            .mail(DIRECTOR, &MailFilter { to, with, only_unread: unread, before, limit: PAGE_SIZE })
    });
    let summary = "A message, what it answers, and every reply to any of those";
    api.get("/messages/{id}/thread", summary, |room, id, NoParams {}| {
        room.tick_then_view().thread(DIRECTOR, id)
    });
    api.post("/messages", "Send a message", |room, _, request| {
        let MessageRequest { to, body, priority, reply_to, key, no_reply } = request;
        room.mail().send(DIRECTOR, NewMessage { to, body, priority, reply_to, key, no_reply })
    });
    let summary = "Mark your mail as read, up to a message";
    api.post("/messages/read", summary, |room, _, MarkReadRequest { through }| {
        Ok(Unread { unread: room.mail().mark_read(DIRECTOR, &through)? })
    });
    api.post(
        "/questions/{id}/answer",
        "Answer a seat's question",
        |room, id, Answer { text, option }| {
            let text = match option {
                Some(option) if text.trim().is_empty() => option,
                Some(option) => format!("{option}\n\n{text}"),
                None => text,
            };
            room.mail().answer(DIRECTOR, id, &text)
        },
    );
}
