//! The page of one meeting: its progress, everything that was handed in, and its timeline.

mod contest;
mod controls;
mod phases;
pub mod review;
mod stepper;
mod timeline;
mod votes;

use amr_base::{Result, words};
use amr_room::{MeetingHistory, Minutes, TaskView};
use amr_secretary::{Attachment, Ending};
use maud::{Markup, html};

pub use self::{
    phases::{revision, text_card},
    stepper::progress,
    votes::{ballot, tally},
};
use super::{Page, PageContext, needs_you::Focus};
use crate::{
    DIRECTOR,
    components::{self, Icon, name_tag},
    text,
};

pub fn page(context: &mut PageContext<'_>) -> Result<Page> {
    let history =
        context.room.tick_then_view().history(DIRECTOR, &context.query.id, context.query.as_of)?;
    let minutes = &history.minutes;
    let view = &minutes.meeting;
    let is_live = view.ending.is_none() && history.as_of.is_none();
    let is_standing_decision = view.ending == Some(Ending::Adopted)
        && view.review.is_none()
        && view.retirement.is_none()
        && history.as_of.is_none();
    let review =
        minutes.review.as_ref().map(|it| review::sections(context, &history, it)).transpose()?;
    let contest = minutes.contest.as_ref().map(|it| contest::section(context, minutes, it));
    let mut tasks = context.room.tick_then_view().board(DIRECTOR)?;
    tasks.retain(|task| {
        history.as_of.is_none() && [&task.meeting, &task.change].contains(&&Some(view.id.clone()))
    });
    let body = html! {
        (as_of_banner(&history))
        header #about .stack.over[!is_live] {
            h1 { (text::inline(&view.topic)) }
            p.facts {
                (components::state_pill(view))
                span.muted {
                    (view.id) " · " (text::inline(&view.rules)) " · convened by " (components::name_or_you(&minutes.convener)) " " (components::time_ago(minutes.convened_at))
                }
            }
            div.actions {
                @if is_live {
                    (controls::all(&history, &context.status))
                    a.button href={ "/mail?to=" (view.id) } { "Write to the cast" }
                }
                @if is_standing_decision { (controls::retire(view)) }
                @if history.as_of.is_none() {
                    a #minutes .button.last href={ "/api/v1/meetings/" (view.id) "/minutes.md" } download={ "minutes-" (view.id) ".md" } {
                        (Icon::DOWNLOAD) "Minutes"
                    }
                }
            }
        }
        section #standing .card.meeting.stack aria-label="Where it stands" {
            (progress(&history, &context.status, context.now))
            ul.roles aria-label="Cast" {
                @for cast in &view.cast {
                    li.row { (name_tag(&cast.seat, Some(&cast.ide))) span.pill { (text::inline(&cast.role)) } }
                }
                @for cast in &minutes.dropped {
                    li.row { (name_tag(&cast.seat, Some(&cast.ide))) span.pill.bad { "dropped" } }
                }
            }
            @if !view.usage.is_empty() {
                p #cost .muted { "Spent: " (view.usage.iter().map(ToString::to_string).collect::<Vec<_>>().join(" · ")) }
            }
        }
        @for section in review.iter().chain(&contest) { (section) }
        (task_list(&tasks))
        (phases::all(minutes))
        @if !minutes.context.is_empty() {
            section #context {
                div.head { h2 { "Context" } (components::redact_link(&view.id)) }
                @for file in &minutes.context { (attachment(file)) }
            }
        }
        (timeline::section(&history))
    };
    let focus = if is_live { Focus::Meeting(view.id.clone()) } else { Focus::Nothing };
    Ok(Page { focus, ..Page::new(&view.topic, if is_live { "/" } else { "/history" }, body) })
}

/// The tasks that the meeting decided on, or whose code it holds.
fn task_list(tasks: &[TaskView]) -> Markup {
    html! {
        @if !tasks.is_empty() {
            section #its-tasks {
                h2 { "Tasks" }
                ul.card.rows {
                    @for task in tasks {
                        li {
                            a.title href={ "/tasks/" (task.id) } { (text::inline(&task.title)) }
                            span.muted { (task.id) " " (text::inline(&task.standing)) }
                        }
                    }
                }
            }
        }
    }
}

/// What the meeting was given to work from, for a card that asks for a decision.
pub fn folded_context(minutes: &Minutes) -> Markup {
    html! {
        @if !minutes.context.is_empty() {
            details.more { summary { "The context" } div.stack { @for file in &minutes.context { (attachment(file)) } } }
        }
    }
}

/// The banner shown while viewing an earlier state, with links to step back and forward.
fn as_of_banner(MeetingHistory { minutes, timeline, as_of, .. }: &MeetingHistory) -> Markup {
    let path = components::meeting_path(&minutes.meeting.id);
    let index = as_of.and_then(|seq| timeline.events.iter().rposition(|event| event.seq <= seq));
    let Some(index) = index else { return html! {} };
    let (before, after) = timeline.events.split_at(index + 1);
    // Events with the same time come from one transaction, and the first of them caused the rest.
    let cause = before.iter().find(|event| event.at == before[index].at).unwrap_or(&before[index]);
    let earlier = before.iter().rfind(|event| event.at < before[index].at);
    html! {
        div #looking-back .banner.actions {
            span {
                "As it stood on " time.exact datetime=(cause.at) { (cause.at) }
                ", when " (components::name_or_you(&cause.by)) " " (text::inline(&words::gist(&cause.what, 60)))
            }
            span.last {}
            @if cause.what.contains(": ") { (components::redact_link(cause.seq)) }
            @if let Some(event) = earlier { a.button href={ (path) "?as_of=" (event.seq) } { "Earlier" } }
            @if let Some(event) = after.first() { a.button href={ (path) "?as_of=" (event.seq) } { "Later" } }
            a.button href=(path) { "Now" }
        }
    }
}

/// Shows an attached file as highlighted code, unless it is Markdown or has no extension.
fn attachment(Attachment { name, body }: &Attachment) -> Markup {
    let extension = name.rsplit_once('.').map(|(_, end)| end.to_lowercase());
    let is_code =
        |end: &&str| end.chars().all(char::is_alphanumeric) && !["md", "markdown"].contains(end);
    let shown = match extension.as_deref().filter(is_code) {
        Some(language) => &text::fenced(language, body),
        None => body,
    };
    html! {
        article.card.text.stack { header.row { b { (text::inline(name)) } } (components::collapsible(shown)) }
    }
}
