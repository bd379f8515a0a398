//! The Mail page: a form for writing, and all of the room's messages in threads, with their delivery states.

use amr_base::{MessageId, Result, words};
use amr_room::{Delivery, DeliveryState, MailFilter, MessageView, Status, TrackedMessage};
use amr_secretary::{Actor, Priority};
use maud::{Markup, html};

use super::{Page, PageContext};
use crate::{DIRECTOR, components, text};

const PAGE_SIZE: usize = 40;
/// How much of a message a list shows. A link leads to the rest.
const LISTED_BYTES: usize = 12 * 1024;

pub fn page(context: &mut PageContext<'_>) -> Result<Page> {
    let PageContext { room, query, status, .. } = context;
    let inbox = query.inbox.as_deref().map(words::plain_name);
    let with = query.with.as_deref().map(words::plain_name);
    let filter = MailFilter {
        to: inbox.clone(),
        with: with.clone(),
        only_unread: false,
        before: query.before,
        limit: PAGE_SIZE,
    };
    let found = room.tick_then_view().mail(DIRECTOR, &filter)?;
    let shown = match (&inbox, &with) {
        (Some(name), _) => format!("inbox={name}"),
        (_, Some(name)) => format!("with={name}"),
        _ => String::new(),
    };
    let tab = |query: &str, label: &str| {
        html! { a href={ "/mail" @if !query.is_empty() { "?" (query) } } aria-current=[(shown == query).then_some("page")] { (label) } }
    };
    let to = query.to.as_deref().or(with.as_deref());
    // Drafts are saved by form id. Each recipient gets a different id, so that a draft is never
    // sent to the wrong one.
    let id = format!("compose-{}", to.unwrap_or_default());
    let composer = Composer { id, to, reply_to: None, has_focus: query.to.is_some() };
    let body = html! {
        div.head {
            h1 { "Mail" }
            a href={ "/tasks" @if let Some(seat) = to { "?to=" (seat) } } { "Give a seat a private task" }
        }
        (composer.form(status))
        nav.tabs aria-label="Whose mail" {
            (tab("", "All")) (tab("inbox=director", "To you"))
            @for seat in &status.seats { (tab(&format!("with={}", seat.name), &format!("With {}", seat.name))) }
        }
        @if found.messages.is_empty() { (components::empty("No mail yet.")) }
        @else {
            div #messages .card.messages {
                @for thread in threads(&found.messages) {
                    div.exchange id={ "from-" (thread[0].mail.id) } { @for tracked in thread { (message("mail", tracked)) } }
                }
            }
        }
        (components::older_link(&format!("/mail?{shown}&"), found.before))
    };
    Ok(Page::new("Mail", "/mail", body))
}

/// Puts each reply under what it answers. The thread with the newest message comes first.
fn threads(newest_first: &[TrackedMessage]) -> Vec<Vec<&TrackedMessage>> {
    let mut threads: Vec<Vec<&TrackedMessage>> = Vec::new();
    for message in newest_first.iter().rev() {
        let is_original =
            |it: &&TrackedMessage| Some(&it.mail.id) == message.mail.reply_to.as_ref();
        let earlier = threads.iter().position(|thread| thread.iter().any(is_original));
        let mut thread = earlier.map(|place| threads.remove(place)).unwrap_or_default();
        thread.push(message);
        threads.insert(0, thread);
    }
    threads
}

/// The form for a new message.
pub struct Composer<'a> {
    pub id: String,
    /// By default, everyone.
    pub to: Option<&'a str>,
    pub reply_to: Option<&'a MessageId>,
    pub has_focus: bool,
}

impl Composer<'_> {
    pub fn form(&self, status: &Status) -> Markup {
        let option = |value: &str, label: &str| {
            html! {
                option id={ "to-" (value) } value=(value) selected[self.to == Some(value)] { (label) }
            }
        };
        let open = || status.meetings.iter().filter(|meeting| meeting.ending.is_none());
        let is_listed = |to: &str| {
            to == "all"
                || status.seats.iter().any(|seat| seat.name == to)
                || open().any(|meeting| meeting.id == to)
        };
        let fields = html! {
            @if let Some(id) = self.reply_to { (components::hidden_input("reply_to", id)) }
            div.mentions {
                textarea #body name="body" rows="3" required autofocus[self.has_focus] aria-label="Message" aria-autocomplete="list" aria-controls="mentions"
                    placeholder="Write in Markdown. Begin with @ to reach one seat privately." {}
                ul #mentions role="listbox" aria-label="Seats" hidden data-own {}
            }
            div.actions {
                label.beside { "To"
                    select #to name="to" {
                        (option("all", "Everyone"))
                        // Without this option, the message would silently go to everyone.
                        @if let Some(unknown) = self.to.filter(|to| !is_listed(to)) {
                            (option(unknown, unknown))
                        }
                        optgroup #seat-names label="One seat, privately" {
                            @for seat in &status.seats { (option(&seat.name, &seat.name)) }
                        }
                        optgroup label="A meeting's cast" {
                            @for meeting in open() {
                                (option(&meeting.id, &format!("{}: {}", meeting.id, text::visible(&words::gist(&meeting.topic, 30)))))
                            }
                        }
                    }
                }
                label.beside title="Shown to the agent before its next action" {
                    input type="checkbox" name="priority" value="high"; "High priority"
                }
                button #send .primary.last data-own title="Ctrl+Enter" {
                    "Send"
                }
            }
        };
        html! { div.card.composer { (components::form(&self.id, "/messages", "Sent to {to}.", fields)) } }
    }
}

/// Where a reply to the message goes. Outside text can be replied to only if its bridge knows the thread.
pub fn reply_address(mail: &MessageView) -> Option<&str> {
    let thread_origin = mail.origin.as_ref().filter(|origin| origin.thread.is_some());
    mail.from.seat().map(|seat| seat.as_str()).or(thread_origin.map(|origin| &*origin.bridge))
}

/// A message in a list. `id_prefix` keeps its HTML id unique when a page has it twice.
pub fn message(id_prefix: &str, message: &TrackedMessage) -> Markup {
    render(id_prefix, message, false)
}

/// A message on its thread's page, where a notice is shown whole and any text can be redacted.
pub fn message_in_thread(message: &TrackedMessage) -> Markup {
    render("thread", message, true)
}

fn render(id_prefix: &str, message: &TrackedMessage, is_in_thread: bool) -> Markup {
    let TrackedMessage { mail, quiet, deliveries } = message;
    let shown = &mail.body[..mail.body.floor_char_boundary(LISTED_BYTES)];
    let is_notice = mail.from == Actor::Secretary;
    let to = match mail.to.as_str() {
        "all" => "everyone",
        "director" => "you",
        "" => "nobody",
        other => other,
    };
    html! {
        article.message.stack.routine[is_notice] id={ (id_prefix) "-" (mail.id) } {
            header.facts {
                (components::name_tag(mail.from.name(), mail.ide.as_deref()))
                span.muted { "to " (words::gist(&to.replace(',', ", "), 80)) }
                @if let Some(original) = &mail.reply_to { a.muted href={ "/mail/" (mail.id) "#thread-" (original) } { "re " (original) } }
                @if let Some(origin) = &mail.origin {
                    a.pill href={ "/bridges?trace=" (origin.trace) } { "Outside text: " (origin.kind) }
                }
                @if mail.priority == Priority::High { span.pill.bad { "High priority" } }
                @if mail.no_reply { span.pill { "No reply needed" } }
                a.when.last href={ "/mail/" (mail.id) "#thread-" (mail.id) } title=(mail.id) { (components::time_ago(mail.at)) }
                @if reply_address(mail).is_some() { a.reply data-weighty href={ "/mail/" (mail.id) "?reply=true" } { "Reply" } }
                @if is_in_thread { (components::redact_link(&mail.id)) }
            }
            @if is_notice && !is_in_thread {
                p.muted { (text::inline(shown.lines().next().unwrap_or_default())) }
            } @else {
                (components::collapsible(shown))
            }
            @if shown.len() < mail.body.len() {
                p {
                    a href={ "/items/" (mail.id) } {
                        "This is only its start. Read all " (mail.body.len() / 1024) " KiB"
                    }
                }
            }
            footer.facts { @for delivery in deliveries { (self::delivery(delivery, *quiet)) } }
        }
    }
}

fn delivery(Delivery { to, state, hold }: &Delivery, is_quiet: bool) -> Markup {
    html! {
        span.delivery.(state).held[hold.is_some() && !is_quiet] {
            span.state {
                @if *to == Actor::Director && *state == DeliveryState::Queued { "Unread" }
                @else { (components::name_or_you(to)) ": " (state) }
            }
            @if let Some(hold) = hold { " " span.reason { (text::sentence(hold)) } }
        }
    }
}
