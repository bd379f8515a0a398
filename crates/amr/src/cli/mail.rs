//! `amr send`, `amr inbox`, `amr answer` and `amr note`.

use std::path::Path;

use amr_room::{Inbox, Mail, Outgoing, Result, badge, text};
use amr_secretary::{Priority, limits};
use serde_json::json;

use super::{
    args::{Send, Urgency},
    invocation::Invocation,
    output::{self, BAD, BOLD, DIM, Line, say},
};

/// The text itself, or standard input for `-`.
pub fn given(text: String) -> Result<String> {
    if text == "-" { text::read_path(Path::new("-"), limits::TEXT_BYTES) } else { Ok(text) }
}

pub fn send(cli: &mut Invocation, args: Send) -> Result<()> {
    let priority = match args.priority {
        Urgency::Normal => Priority::Normal,
        Urgency::High => Priority::High,
    };
    let outgoing = Outgoing {
        to: args.seat,
        body: given(args.text)?,
        priority,
        reply_to: args.reply_to,
        key: args.key,
    };
    let (room, me) = cli.create()?;
    let sent = room.send(&me, outgoing)?;
    cli.report(&sent, |sent| say(sent))
}

pub fn answer(cli: &mut Invocation, id: &str, text: String) -> Result<()> {
    let (room, me) = cli.open()?;
    let sent = room.answer(&me, id, &given(text)?)?;
    cli.report(&sent, |sent| say(sent))
}

pub fn note(cli: &mut Invocation, text: String) -> Result<()> {
    let body = given(text)?;
    let (room, me) = cli.create()?;
    let id = room.note(&me, body)?.id;
    cli.report(&json!({ "id": id }), |_| say(format!("Added {id}.")))
}

pub fn inbox(cli: &mut Invocation) -> Result<()> {
    let (room, me) = cli.open()?;
    let inbox = room.inbox(&me, usize::MAX)?;
    cli.report(&inbox, |Inbox { messages, more }| {
        messages.iter().for_each(print);
        match (messages.len(), more) {
            (0, _) => say("No unread mail. `amr show mail` shows the latest again."),
            (_, 0) => {}
            _ => say(format!("{more} more: run `amr inbox` again.")),
        }
    })
}

fn print(mail: &Mail) {
    let from = badge(mail.from.name(), mail.ide.as_deref().unwrap_or_default());
    let about = mail.reply_to.as_ref().map(|id| format!(", answering {id}")).unwrap_or_default();
    Line::new()
        .styled(BOLD, format!("{} from {from}", mail.id))
        .plain(about)
        .styled(BAD, if mail.priority == Priority::High { "  high priority" } else { "" })
        .styled(DIM, mail.at.strftime("  %Y-%m-%d %H:%M UTC"))
        .print();
    output::quote(&mail.body);
    if mail.id.starts_with('q') {
        Line::new().styled(DIM, format!("Answer with: amr answer {} TEXT", mail.id)).print();
    }
}
