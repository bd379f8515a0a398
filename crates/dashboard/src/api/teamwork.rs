//! Operations on teamwork: the task board, the scorecard, and dismissing alerts or muting seats.

use amr_base::Result;
use amr_room::{Room, TaskRecord, TaskView};
use amr_secretary::{NewTask, Receipt, TaskCommand, TaskEdit};
use schemars::JsonSchema;
use serde::Serialize;

use super::{requests::*, table::Table};
use crate::{DIRECTOR, Shared};

#[derive(Serialize, JsonSchema)]
struct Board {
    tasks: Vec<TaskView>,
}

#[derive(Serialize, JsonSchema)]
struct TaskOutcome {
    #[serde(flatten)]
    task: TaskRecord,
    remarks: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Done {
    id: String,
    remarks: Vec<String>,
}

pub fn add(api: &mut Table, dashboard: Shared) {
    api.get("/tasks", "The open tasks, then those that ended lately", |room, _, NoParams {}| {
        Ok(Board { tasks: room.tick_then_view().board(DIRECTOR)? })
    });
    api.get("/tasks/{id}", "A task, with its note and result", |room, id, NoParams {}| {
        room.tick_then_view().task(DIRECTOR, id)
    });
    api.post("/tasks", "Put a task on the board", |room, _, request| {
        let TaskRequest { title, note, paths, after, to, public, anyway, code } = request;
        let task =
            NewTask { title, note, paths, after, to, private: !public, code, claim: false, anyway };
        change_task(room, TaskCommand::Add(task))
    });
    api.post("/tasks/{id}/edit", "Correct a task", |room, id, request| {
        let TaskEditRequest { title, note, paths, after, public } = request;
        let edit = TaskEdit { title, note, paths, after, private: public.map(|public| !public) };
        change_task(room, TaskCommand::Edit { id: id.into(), edit })
    });
    api.post(
        "/tasks/{id}/reopen",
        "Put a task that has ended back on the board",
        |room, id, Note { note }| {
            change_task(room, TaskCommand::Reopen { id: id.into(), reason: note })
        },
    );
    let summary = "Give a task to one seat";
    api.post("/tasks/{id}/assign", summary, |room, id, Assignment { to, public }| {
        change_task(room, TaskCommand::Assign { id: id.into(), to, private: !public })
    });
    api.post("/tasks/{id}/depend", "Make a task wait for others", |room, id, Dependency { on }| {
        change_task(room, TaskCommand::Depend { id: id.into(), on })
    });
    api.post("/tasks/{id}/claim", "Take a task yourself", |room, id, Claim { paths }| {
        change_task(room, TaskCommand::Claim { id: id.into(), paths })
    });
    let summary = "Free a task from whoever has it";
    api.post("/tasks/{id}/release", summary, |room, id, Note { note }| {
        change_task(room, TaskCommand::Release { id: Some(id.into()), note })
    });
    api.post("/tasks/{id}/done", "Finish a task", |room, id, Completion { result }| {
        change_task(room, TaskCommand::Done { id: Some(id.into()), result })
    });
    api.post("/tasks/{id}/cancel", "Take a task off the board", |room, id, Note { note }| {
        change_task(room, TaskCommand::Cancel { id: id.into(), note })
    });

    api.get("/scorecard", "What `amr scorecard --json` prints", move |room, _, NoParams {}| {
        dashboard.scorecard(room)
    });
    api.post("/alerts/{id}/dismiss", "Clear an alert about teamwork", |room, id, NoParams {}| {
        room.conduct().dismiss(DIRECTOR, id).map(done)
    });
    let summary = "Keep a seat's mail from waking other seats";
    api.post("/seats/{id}/mute", summary, |room, id, MuteRequest { r#for }| {
        let period = r#for.as_deref().unwrap_or("30m").parse()?;
        room.conduct().mute(DIRECTOR, id, Some(period)).map(done)
    });
    api.post("/seats/{id}/unmute", "End a mute", |room, id, NoParams {}| {
        room.conduct().mute(DIRECTOR, id, None).map(done)
    });
}

fn change_task(room: &mut Room, command: TaskCommand) -> Result<TaskOutcome> {
    let folder = room.project().root.clone();
    let Receipt { id, remarks, .. } = room.tasks().apply(DIRECTOR, command, &folder)?;
    Ok(TaskOutcome { task: room.tick_then_view().task(DIRECTOR, &id)?, remarks })
}

fn done(Receipt { id, remarks, .. }: Receipt<impl Into<String>>) -> Done {
    Done { id: id.into(), remarks }
}
