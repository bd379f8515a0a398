//! The Tasks page: the board, and a form for a new task.

use amr_base::{Result, words};
use amr_room::{Status, TaskState, TaskView};
use maud::{Markup, html};

use super::{Page, PageContext};
use crate::{
    DIRECTOR,
    components::{self, Icon, form, name_tag},
    text,
};

const ENDED_SHOWN: usize = 12;

pub fn page(context: &mut PageContext<'_>) -> Result<Page> {
    let tasks = context.room.tick_then_view().board(DIRECTOR)?;
    let status = &context.status;
    let column = |id: &str, title: &str, states: &[TaskState], limit: usize| {
        let tasks: Vec<&TaskView> =
            tasks.iter().filter(|task| states.contains(&task.state)).collect();
        let (first, rest) = tasks.split_at(limit.min(tasks.len()));
        html! {
            section.column.stack id=(id) {
                h2 { (title) " " span.muted { (tasks.len()) } }
                @for task in first { (card(task, status)) }
                @if !rest.is_empty() {
                    details.more { summary { "The other " (rest.len()) } div.stack { @for task in rest { (card(task, status)) } } }
                }
                @if tasks.is_empty() { p.card.empty { "None" } }
            }
        }
    };
    let body = html! {
        h1 { "Tasks" }
        div.card.composer { (new_task(context)) }
        div.board {
            (column("to-do", "To do", &[TaskState::Free, TaskState::Assigned, TaskState::Waiting], usize::MAX))
            (column("held", "In hand", &[TaskState::Held], usize::MAX))
            (column("ended", "Lately ended", &[TaskState::Done, TaskState::Cancelled], ENDED_SHOWN))
        }
    };
    Ok(Page::new("Tasks", "/tasks", body))
}

fn seat_options(status: &Status, chosen: Option<&str>) -> Markup {
    html! {
        @for seat in &status.seats {
            option value=(seat.name) selected[chosen == Some(&seat.name)] { (seat.name) }
        }
    }
}

fn new_task(PageContext { status, query, .. }: &PageContext<'_>) -> Markup {
    let fields = html! {
        input name="title" required autofocus[query.to.is_some()] autocomplete="off" aria-label="Title" placeholder="What is to be done?";
        textarea name="note" rows="1" aria-label="Details" placeholder="Details, in Markdown (optional)" {}
        div.actions {
            label.beside {
                "For" select name="to" {
                    option value="" { "Anyone" }
                    optgroup label="One seat, privately" { (seat_options(status, query.to.as_deref())) }
                }
            }
            label.beside.grows {
                "Paths" input name="paths[]" data-list autocomplete="off" placeholder="src/db/, *.sql";
            }
            label.beside { "After" input name="after[]" data-list size="7" autocomplete="off" placeholder="t1, t2"; }
            label.beside title="It gets a workspace, and is done when its change has landed" {
                input type="checkbox" name="code" data-flag; "Carries code"
            }
            label.beside title="Even if it restates another task" {
                input type="checkbox" name="anyway" data-flag; "Add anyway"
            }
            button.primary.last { "Add task" }
        }
    };
    form(&format!("new-task-{}", query.to.as_deref().unwrap_or_default()), "/tasks", "", fields)
}

fn card(task: &TaskView, status: &Status) -> Markup {
    let id = &task.id;
    html! {
        article.card.task.stack id={ "task-" (id) } {
            div.head {
                a.title href={ "/tasks/" (id) } { (text::inline(&words::gist(&task.title, 200))) }
                span.muted { (id) }
            }
            (facts(task))
            details.more {
                summary aria-label={ "Change " (id) } { "Change" }
                div.remedies.stack {
                    (controls(task, status))
                    @if task.is_open() { a href={ "/tasks/" (id) "#edit" } { "Edit its title, details or paths" } }
                }
            }
        }
    }
}

/// Who has the task, where it stands, and what it is linked to.
pub fn facts(task: &TaskView) -> Markup {
    html! {
        p.facts {
            @if let Some(worker) = task.worker() && task.is_open() { (name_tag(worker.name(), None)) }
            @if task.state != TaskState::Held || task.change.is_some() {
                span.reason {
                    (text::inline(&words::capital(task.standing.trim_start_matches("is ").trim_start_matches("was "))))
                }
            }
            @if let Some(change) = &task.change { a.reason href=(components::meeting_path(change)) { "See the code" } }
            @else if task.code { span.pill { "Code" } }
            @if task.private { span.pill.beside { (Icon::LOCK) "Private" } }
            @if let Some(meeting) = &task.meeting {
                a.reason href=(components::meeting_path(meeting)) { "from " (meeting) }
            }
        }
        @if task.is_open() && !task.paths.is_empty() { p.facts { @for path in &task.paths { code { (text::inline(path)) } } } }
    }
}

pub fn controls(task: &TaskView, status: &Status) -> Markup {
    let id = &task.id;
    let task_form = |verb: &str, fields: Markup| {
        form(&format!("{verb}-{id}"), &format!("/tasks/{id}/{verb}"), "", fields)
    };
    let inline_form = |verb, fields: Markup| task_form(verb, html! { div.inline { (fields) } });
    if !task.is_open() {
        return inline_form(
            "reopen",
            html! {
                input name="note" autocomplete="off" aria-label="Why it is reopened" placeholder="Why (optional)";
                button data-weighty { "Reopen" }
            },
        );
    }
    html! {
        @if !status.seats.is_empty() {
            (inline_form("assign", html! {
                select name="to" aria-label="Seat" { (seat_options(status, None)) }
                button data-weighty { @if task.code { "Assign" } @else { "Assign privately" } }
            }))
        }
        (inline_form("depend", html! {
            input name="on[]" data-list required autocomplete="off" aria-label="Tasks that come first" placeholder="t1, t2";
            button { "Wait for" }
        }))
        (inline_form("done", html! {
            input name="result" autocomplete="off" aria-label="Result" placeholder="Result";
            button data-weighty { "Done" }
        }))
        div.actions {
            @if task.worker().is_some() { (task_form("release", html! { button data-weighty { "Release" } })) }
            (task_form("cancel", html! { button data-weighty { "Cancel task" } }))
        }
    }
}
