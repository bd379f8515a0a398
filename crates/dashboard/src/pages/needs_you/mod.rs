//! The cards of "Needs you", which is at the top of every page: approvals, questions, alerts and anything else
//! that waits for the Director.

mod alerts;
mod reviews;

use amr_base::{Error, MeetingId, Result, words};
use amr_room::{
    Confirmation, Gate, MailFilter, MeetingState, MeetingView, Minutes, QuestionView,
    TrackedMessage,
};
use amr_secretary::AlertKind;
use jiff::Timestamp;
use maud::{Markup, html};
use serde::{Deserialize, Serialize};

use super::{PageContext, mail, meeting};
use crate::{
    DIRECTOR,
    components::{self, Icon, form, hidden_input, steer_form},
    reports::SETTINGS_MEANWHILE,
    text,
};

const MESSAGES_SHOWN: usize = 5;

/// Which items are shown expanded.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub enum Focus {
    All,
    Meeting(MeetingId),
    #[default]
    Nothing,
}

/// An item as HTML, which the desk lists with those of other rooms.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub id: String,
    pub kind: String,
    pub meeting: Option<MeetingId>,
    pub summary: String,
    pub body: String,
}

impl Need {
    pub fn of_broken_room(error: &Error) -> Self {
        let body = html! { p { (text::sentence(&error.cause)) } p.muted { (text::sentence(&error.remedy)) } };
        Item::new("broken", Icon::ALERT, "Broken", html! { "This room cannot be read" }, body)
            .into()
    }
}

impl From<Item> for Need {
    fn from(Item { id, icon, kind, title, meeting, aside, body }: Item) -> Self {
        let summary = html! { span.kind { (icon) (kind) } span.title { (title) } span.aside.muted { (aside) } };
        Self { id, kind: kind.to_owned(), meeting, summary: summary.0, body: body.0 }
    }
}

/// One thing that waits for the Director.
struct Item {
    id: String,
    icon: Icon,
    kind: &'static str,
    title: Markup,
    meeting: Option<MeetingId>,
    /// Shown to the right of the title.
    aside: Markup,
    body: Markup,
}

impl Item {
    /// An item that belongs to no meeting, and has nothing beside its title.
    fn new(id: &str, icon: Icon, kind: &'static str, title: Markup, body: Markup) -> Self {
        Self { id: id.to_owned(), icon, kind, title, meeting: None, aside: html! {}, body }
    }
}

/// Collects everything that waits for the Director, most urgent first.
pub fn gather(context: &mut PageContext<'_>) -> Result<Vec<Need>> {
    let PageContext { room, status, gates, now, .. } = context;
    let mut needs = Vec::new();
    needs.extend(room.confirmations().list(DIRECTOR)?.iter().map(confirmation));
    needs.extend(room.settings_file().err().map(|mistake| settings_mistake(&mistake)));
    for gate in gates {
        let minutes = room.tick_then_view().minutes(DIRECTOR, &gate.meeting)?;
        needs.push(approval(gate, &minutes, *now));
    }
    needs.extend(status.questions.iter().map(question));
    // A timeout is already shown on the approval's own item.
    for alert in status.alerts.iter().filter(|alert| alert.kind != AlertKind::ApprovalTimeout) {
        let minutes = alert.meeting.as_ref().map(|id| room.tick_then_view().minutes(DIRECTOR, id));
        needs.push(alerts::item(alert, minutes.transpose()?.as_ref(), status));
    }
    let limit = MESSAGES_SHOWN + status.questions.len();
    let unread = MailFilter {
        to: Some(DIRECTOR.to_string()),
        only_unread: true,
        limit,
        ..MailFilter::default()
    };
    let mut unread = room.tick_then_view().mail(DIRECTOR, &unread)?.messages;
    let unlisted = status.unread.saturating_sub(unread.len());
    unread.retain(|message| status.questions.iter().all(|open| open.id != message.mail.id));
    if !unread.is_empty() {
        needs.push(unread_mail(&unread, unlisted));
    }
    Ok(needs.into_iter().map(Need::from).collect())
}

fn confirmation(request: &Confirmation) -> Item {
    let id = &request.id;
    let list = if request.seat.is_some() { "permissions" } else { "confirmations" };
    let buttons = html! {
        @if request.seat.is_none() { (components::only_at_desk()) }
        div.actions {
            button.good.at-desk[request.seat.is_none()] data-weighty { (Icon::CHECK) "Allow" }
            button data-weighty formaction={ "/api/v1/confirmations/" (id) "/refuse" } data-done="Refused." { "Refuse" }
            span.hash.muted.last { "request " (id) }
        }
    };
    let body = html! {
        (text::source(&request.command))
        @if !request.evidence.is_empty() { (text::source(&request.evidence)) }
        @if request.seat.is_some() { p { "Its own settings do not allow this unasked. Your answer holds for this one step." } }
        @else { p { "Allow it only if you typed it. Agents use those terminals too, and would see what it prints." } }
        (form(&format!("confirm-{id}"), &format!("/{list}/{id}/allow"), "Allowed.", buttons))
    };
    if let Some(seat) = &request.seat {
        let title = html! { (seat) " asks for permission" span.gist { ": " (text::visible(&words::gist(&request.command, 140))) } };
        return Item::new(id, Icon::LOCK, "Permission", title, body);
    }
    let title = html! { "A terminal in " (text::visible(&request.host)) " asks to act as you" };
    Item::new(id, Icon::LOCK, "Command", title, body)
}

fn settings_mistake(mistake: &Error) -> Item {
    let body = html! {
        (text::source(mistake.cause.trim_end()))
        p { (text::sentence(&mistake.remedy)) }
        p.muted { (SETTINGS_MEANWHILE) }
    };
    Item::new("settings", Icon::ALERT, "Settings", html! { "amr.yaml has a mistake" }, body)
}

fn approval(gate: &Gate, minutes: &Minutes, now: Timestamp) -> Item {
    let id = &gate.id;
    let view = &minutes.meeting;
    let gated = gate.items.iter().filter_map(|item| minutes.text(item));
    let revised = gated.filter_map(|(run, text)| meeting::revision(minutes, run, text, true));
    let revised: Vec<Markup> = revised.collect();
    let is_revised = !revised.is_empty();
    let is_late = view.deadline.is_some_and(|deadline| deadline <= now);
    let aside = html! {
        @match view.deadline {
            None => "paused",
            Some(_) if is_late => span.overdue { "timed out" },
            Some(deadline) => (components::countdown(deadline, now)),
        }
    };
    if let Some(record) = &minutes.review {
        // It is given no meeting, so it stays folded on the review's page, which has the same buttons.
        let body = reviews::approval(gate, view, record);
        return Item {
            aside,
            ..Item::new(id, Icon::GATE, "Approval", text::inline(&view.topic), body)
        };
    }
    let verdict = html! {
        (hidden_input("hash", &gate.hash))
        textarea name="note" rows="1" aria-label="Note" placeholder="A note (needed to reject)" {}
        div.actions {
            button.good data-weighty { (Icon::CHECK) "Approve" }
            button data-weighty formaction={ "/api/v1/approvals/" (id) "/reject" } data-needs="note" data-done="Sent back for revision." {
                "Reject with note"
            }
            a href=(components::meeting_path(&view.id)) { "See the meeting" }
            span.hash.muted.last title={ "SHA-256 " (gate.hash) } { (id) " · " (gate.hash.get(..12).unwrap_or_default()) }
        }
    };
    let body = html! {
        (meeting::folded_context(minutes))
        // The text is never collapsed, so the Director passes all of it before reaching the
        // buttons.
        div.evidence.stack {
            @for section in &gate.sections {
                h3 { (section.heading) }
                (text::prose(&section.text))
            }
        }
        @for decision in &gate.supersedes {
            p {
                "It supersedes " a href=(components::meeting_path(&decision.id)) { (decision.id) } ": "
                (text::inline(&decision.in_short()))
            }
        }
        @for changes in revised { (changes) }
        @if let Some((voted_on, last)) = minutes.voted_and_final_texts() {
            details.more.revision open[!is_revised] {
                summary { "Changes from " (voted_on.title) ", which was voted on" }
                (text::changes(&voted_on.in_full(), &last.in_full()))
            }
        }
        @for amendment in &gate.amendments {
            div.ballot.stack {
                p.beside {
                    b { (amendment.byline()) }
                    span.pill.attention[amendment.taken != Some(true)] { (words::capital(amendment.fate())) }
                }
                (components::collapsible(&amendment.text))
            }
        }
        details.more { summary { "Exact text" } @for section in &gate.sections { (text::source(&section.text)) } }
        @for (phase, vote) in minutes.standing_votes() {
            p.muted { (text::inline(&words::capital(&phase.name))) ": " (vote.result.as_deref().unwrap_or_default()) "." }
            @for ballot in vote.ballots.iter().filter(|ballot| ballot.dissent) { (meeting::ballot(ballot)) }
        }
        @if is_late {
            div.actions {
                span { "Its time is up, but nothing happens without you. You can still approve or reject it." }
                (extend_form(id, view))
            }
        }
        @if view.state == MeetingState::Paused { (resume_form(id, view)) } @else {
            (form(&format!("verdict-{id}"), &format!("/approvals/{id}/approve"), "Approved.", verdict))
        }
    };
    let item = Item::new(id, Icon::GATE, "Approval", text::inline(&view.topic), body);
    Item { meeting: Some(view.id.clone()), aside, ..item }
}

fn extend_form(id_prefix: &str, view: &MeetingView) -> Markup {
    let button = html! { button name="by" value="10m" { "Extend by 10 minutes" } };
    steer_form(id_prefix, view, "extend", "Extended by 10 minutes.", button)
}

fn resume_form(id_prefix: &str, view: &MeetingView) -> Markup {
    let fields = html! { div.actions { button.primary { "Resume" } span.muted { "The meeting is paused." } } };
    steer_form(id_prefix, view, "resume", "Resumed.", fields)
}

fn question(question: &QuestionView) -> Item {
    let id = &question.id;
    let has_options = !question.options.is_empty();
    let hint =
        if has_options { "Your own answer, or words to go with an option" } else { "Your answer" };
    let fields = html! {
        @if has_options {
            div.actions {
                @for option in &question.options { button name="option" value=(option) data-weighty { (text::inline(option)) } }
            }
        }
        div.inline {
            textarea name="text" rows="1" data-always aria-label="Your answer" placeholder=(hint) {}
            button.primary data-default data-needs="text" { "Answer" }
        }
    };
    let body = html! {
        (components::collapsible(&question.question))
        (form(&format!("answer-{id}"), &format!("/questions/{id}/answer"), "Answered.", fields))
    };
    let title = html! {
        (question.seat) " asks" span.gist { ": " (text::inline(&words::gist(&question.question, 140))) }
    };
    Item::new(id, Icon::QUESTION, "Question", title, body)
}

fn unread_mail(unread: &[TrackedMessage], unlisted: usize) -> Item {
    let newest = &unread[0].mail;
    let total = unread.len() + unlisted;
    let receipt = html! {
        (hidden_input("through", &newest.id))
        div.actions {
            button data-weighty { @if total == 1 { "Mark as read" } @else { "Mark all " (total) " as read" } }
            a href="/mail?inbox=director" {
                @if unlisted > 0 { "See the other " (unlisted) } @else { "All mail to you" }
            }
        }
    };
    let body = html! {
        div.messages { @for message in unread { (mail::message("unread", message)) } }
        (form("mark-read", "/messages/read", "Marked as read.", receipt))
    };
    let title = html! {
        span data-news=(newest.id) {
            (words::count(total, "unread message")) @if total > 1 { ", the latest" } " from " (newest.from)
        }
    };
    Item::new("mail", Icon::MAIL, "Mail", title, body)
}
