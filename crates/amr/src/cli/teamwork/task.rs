//! `amr task`.

use amr_base::{Result, words};
use amr_room::{TaskState, TaskView};
use amr_secretary::{NewTask, TaskCommand, TaskEdit};
use serde_json::json;

use crate::{
    cli::{args::TaskArgs, invocation::Invocation, on_call},
    render,
    terminal::{BOLD, DIM, GOOD, Line, NAME, say, styled},
};

pub fn run(cli: &mut Invocation, command: Option<TaskArgs>) -> Result<()> {
    let task_command = match command.unwrap_or(TaskArgs::List { all: false }) {
        TaskArgs::List { all } => return list(cli, all),
        TaskArgs::Add(new) => TaskCommand::Add(NewTask {
            title: new.title,
            note: cli.text_or_input(new.note)?,
            paths: new.paths,
            after: new.after,
            to: new.to,
            private: !new.public,
            code: new.code,
            claim: new.claim,
            anyway: new.anyway,
        }),
        TaskArgs::Edit(given) => {
            let edit = TaskEdit {
                title: given.title,
                note: given.note.map(|note| cli.text_or_input(note)).transpose()?,
                paths: given.paths.map(without_empty),
                after: given.after.map(without_empty),
                private: (given.public || given.private).then_some(given.private),
            };
            TaskCommand::Edit { id: given.id, edit }
        }
        TaskArgs::Reopen { id, note } => TaskCommand::Reopen { id, reason: note },
        TaskArgs::Assign { id, seat, public } => {
            TaskCommand::Assign { id, to: seat, private: !public }
        }
        TaskArgs::Depend { id, on } => TaskCommand::Depend { id, on },
        TaskArgs::Claim { id, paths } => TaskCommand::Claim { id, paths },
        TaskArgs::Release { id, note } => TaskCommand::Release { id: Some(id), note },
        TaskArgs::Done { id, result } => {
            TaskCommand::Done { id: Some(id), result: cli.text_or_input(result)? }
        }
        TaskArgs::Cancel { id, note } => TaskCommand::Cancel { id, note },
    };
    if let TaskCommand::Add(NewTask { code: true, to: Some(seat), .. }) = &task_command {
        on_call::offer_for_seats(cli, std::slice::from_ref(seat))?;
    }
    let folder = cli.global.project.clone();
    let (room, me) = cli.create()?;
    let receipt = room.tasks().apply(&me, task_command, &folder)?;
    // A seat that has released a private task cannot see it any more, so it gets only the id.
    let task = room.tick_then_view().task(&me, &receipt.id);
    let task = task.map_or_else(|_| json!({ "id": receipt.id }), |task| json!(task));
    cli.report(&task, |_| say(receipt.remarks.join(" ")))
}

fn without_empty(items: Vec<String>) -> Vec<String> {
    items.into_iter().filter(|item| !item.is_empty()).collect()
}

fn list(cli: &mut Invocation, with_ended: bool) -> Result<()> {
    let mut tasks = match cli.open_if_present()? {
        Some((room, me)) => room.tick_then_view().board(&me)?,
        None => Vec::new(),
    };
    tasks.retain(|task| with_ended || task.is_open());
    cli.report(&json!({ "tasks": tasks }), |_| {
        tasks.iter().for_each(|task| line(task).print());
        if tasks.is_empty() {
            say("No task is open. `amr task add TITLE` adds one, and `amr task list --all` shows those that ended.");
        }
    })
}

pub fn line(task: &TaskView) -> Line {
    let style = match task.state {
        TaskState::Held => NAME,
        TaskState::Free | TaskState::Assigned => GOOD,
        TaskState::Waiting | TaskState::Done | TaskState::Cancelled => DIM,
    };
    styled(BOLD, format!("  {:<4} ", task.id))
        .plain(words::gist(&task.title, 100))
        .styled(style, format!("  {}", task.standing))
        .styled(DIM, if task.code { "  code" } else { "" })
        .styled(DIM, if task.private { "  private" } else { "" })
        .styled(DIM, render::open_paths(task).map(|paths| format!("  {paths}")).unwrap_or_default())
}
