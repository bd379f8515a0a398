//! The `task` tool.

use amr_base::{
    Error, Result,
    words::{self, keyword, quoted},
};
use amr_room::{Page, Room, Section, TaskView};
use amr_secretary::{NewTask, TaskCommand, TaskEdit};

use super::{arguments::Arguments, calls::Caller};
use crate::render::{Reply, open_paths};

/// The id with which the `read` tool pages through a long board.
pub const BOARD_ID: &str = "board";
const ENDED_TASKS_SHOWN: usize = 5;
pub const ACTIONS: [&str; 9] =
    ["list", "add", "claim", "release", "done", "assign", "cancel", "edit", "reopen"];

pub fn call(room: &mut Room, caller: &Caller<'_>, arguments: &Arguments) -> Result<Reply> {
    let id = arguments.text("id");
    let paths = arguments.paths("paths");
    let note = arguments.text("note").or_else(|| arguments.text("result")).unwrap_or_default();
    let names_a_task = id.is_some() || arguments.text("title").is_some();
    let is_listing = !names_a_task && arguments.text("action").is_none();
    let action = if is_listing { "list".to_owned() } else { arguments.require("action")? };
    let command = match (keyword(&action).as_str(), id) {
        ("list", _) => return list(room, caller, 0),
        ("claim", Some(id)) => TaskCommand::Claim { id, paths },
        (verb @ ("add" | "claim"), _) => {
            let title = arguments.text("title");
            // Paths can be claimed without a title.
            if title.is_none() && (verb == "add" || paths.is_empty()) {
                let remedy = "Call again with one, or claim a listed task by its `id`.";
                return Err(Error::new("The task has no `title`.", remedy));
            }
            TaskCommand::Add(NewTask {
                title: title.unwrap_or_default(),
                note,
                paths,
                after: arguments.list("after", ','),
                to: arguments.text("to").filter(|to| keyword(to) != "all"),
                private: true,
                code: arguments.flag("code"),
                claim: verb == "claim",
                anyway: false,
            })
        }
        ("edit" | "update", _) => {
            TaskCommand::Edit { id: arguments.require("id")?, edit: edit_from(arguments)? }
        }
        ("reopen", _) => TaskCommand::Reopen { id: arguments.require("id")?, reason: note },
        ("assign", _) if arguments.text("to").is_some_and(|to| keyword(&to) == "all") => {
            TaskCommand::Edit {
                id: arguments.require("id")?,
                edit: TaskEdit { private: Some(false), ..TaskEdit::default() },
            }
        }
        ("assign", _) => TaskCommand::Assign {
            id: arguments.require("id")?,
            to: arguments.require("to")?,
            private: true,
        },
        ("cancel", _) => TaskCommand::Cancel { id: arguments.require("id")?, note },
        ("release", id) => TaskCommand::Release { id, note },
        ("done" | "complete" | "finish", id) => TaskCommand::Done { id, result: note },
        _ => {
            let cause = format!("{} is not an action.", quoted(&action));
            return Err(Error::new(cause, words::suggest(&action, ACTIONS)));
        }
    };
    Ok(Reply::plain(room.tasks().apply(caller.me, command, caller.folder)?.remarks.join(" ")))
}

/// Some models send every argument, so an empty one changes nothing, and `none` empties a list.
fn edit_from(arguments: &Arguments) -> Result<TaskEdit> {
    let replacement = |items: Vec<String>| match &items[..] {
        [] => None,
        [only] if keyword(only) == "none" => Some(Vec::new()),
        _ => Some(items),
    };
    let to = arguments.text("to");
    if to.as_ref().is_some_and(|to| keyword(to) != "all") {
        return Err(Error::new(
            "edit does not give a task to a seat.",
            "Use assign for that. With edit, to=all makes it public.",
        ));
    }
    let edit = TaskEdit {
        title: arguments.text("title"),
        note: arguments.text("note"),
        paths: replacement(arguments.paths("paths")),
        after: replacement(arguments.list("after", ',')),
        private: to.map(|_| false),
    };
    if edit == TaskEdit::default() {
        let remedy = "Give a new title, note, paths or after, or to=all to make it public. [\"none\"] empties a list.";
        return Err(Error::new("The edit changes nothing.", remedy));
    }
    Ok(edit)
}

pub fn list(room: &mut Room, caller: &Caller<'_>, offset: usize) -> Result<Reply> {
    let (open, ended): (Vec<_>, Vec<_>) =
        room.tick_then_view().board(caller.me)?.into_iter().partition(TaskView::is_open);
    if open.is_empty() && ended.is_empty() {
        return Ok(Reply::plain("The board is empty."));
    }
    let lines = open.iter().chain(ended.iter().take(ENDED_TASKS_SHOWN)).map(|task| {
        let paths = open_paths(task).map(|paths| format!(" [{}]", words::one_line(&paths)));
        let paths = paths.unwrap_or_default();
        let private = if task.private { " (private)" } else { "" };
        format!("{} {} {}{private}{paths}", task.id, quoted(&task.title), task.standing)
    });
    let mut page =
        Page::of_text("", lines.collect::<Vec<_>>().join("\n"), offset, caller.page_bytes)?;
    let heading = "The board; read(id=…) gives a task in full".to_owned();
    let section = Section { heading, text: page.sections.remove(0).text };
    Ok(Reply::sections(vec![section]).with_more(BOARD_ID, page.next_offset))
}
