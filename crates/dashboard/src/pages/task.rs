//! The page of one task: what it says, a form that corrects it, and what has happened to it.

use amr_base::{Result, TaskId};
use amr_room::{TaskRecord, TimelineEvent};
use maud::{Markup, html};

use super::{Page, PageContext, tasks};
use crate::{DIRECTOR, components, text};

pub fn page(PageContext { room, query, status, .. }: &mut PageContext<'_>) -> Result<Page> {
    let record = room.tick_then_view().task(DIRECTOR, &*query.id)?;
    let TaskRecord { task, note, result } = &record;
    let history = room.tick_then_view().task_history(DIRECTOR, &task.id)?;
    let followers: Vec<&TaskId> =
        status.tasks.iter().filter(|it| it.after.contains(&task.id)).map(|it| &it.id).collect();
    let body = html! {
        header.task.plain.stack {
            h1 { (text::inline(&task.title)) " " span.muted { (task.id) } }
            (tasks::facts(task))
            p.facts { (links("After", task.after.iter().collect())) (links("Before", followers)) }
        }
        @if !note.is_empty() { section #details { h2 { "Details" } div.card.text { (text::prose(note)) } } }
        @if let Some(result) = result.as_ref().filter(|it| !it.is_empty()) {
            section #result { h2 { "Result" } div.card.text { (text::prose(result)) } }
        }
        div.side-by-side {
            @if task.is_open() { section #edit .card.text.stack { h2 { "Edit" } (edit_form(&record)) } }
            section.card.task.stack { h2 { "Change" } (tasks::controls(task, status)) }
        }
        section #happened {
            div.head { h2 { "What has happened" } (components::redact_link(&task.id)) }
            ol.card.rows { @for event in &history { (happening(event)) } }
        }
    };
    Ok(Page::new(&task.title, "/tasks", body))
}

fn links(label: &str, ids: Vec<&TaskId>) -> Markup {
    html! { @if !ids.is_empty() { span.reason { (label) @for id in ids { " " a href={ "/tasks/" (id) } { (id) } } } } }
}

fn edit_form(TaskRecord { task, note, .. }: &TaskRecord) -> Markup {
    let fields = html! {
        label.field { "Title" input name="title" required autocomplete="off" value=(task.title); }
        // HTML drops one line break at the start of a text box.
        label.field { "Details" textarea name="note" rows="3" data-always { "\n" (note) } }
        label.field {
            span { "Paths " span.muted { "one on each line" } }
            textarea name="paths[]" rows="1" data-list="lines" { (task.paths.join("\n")) }
        }
        label.field { "After" input name="after[]" data-list autocomplete="off" placeholder="t1, t2" value=(task.after.join(", ")); }
        div.actions {
            label.beside { input type="checkbox" name="public" data-toggle checked[!task.private]; "Every seat may see it" }
            button.primary.last { "Save" }
        }
    };
    components::form(&format!("edit-{}", task.id), &format!("/tasks/{}/edit", task.id), "", fields)
}

fn happening(TimelineEvent { at, by, what, .. }: &TimelineEvent) -> Markup {
    html! { li { div.head { span { b { (by) } " " (text::inline(what)) } span.muted { (components::time_ago(*at)) } } } }
}
