//! The task board as a viewer may see it, and the scorecard.

use amr_base::{MeetingId, RefersTo, Result, TaskId};
use amr_secretary::{
    Actor, Event, StoredTask,
    teamwork::{Board, Scorecard, Scorekeeper, Task, TaskEvent},
};
use amr_store::{Line, Order};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    TimelineEvent,
    api::Views,
    log::{View, index, ledger::each_line},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Free,
    Assigned,
    /// It is waiting for other tasks to end.
    Waiting,
    Held,
    Done,
    Cancelled,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TaskView {
    pub id: TaskId,
    pub title: String,
    pub state: TaskState,
    /// The state in words, to follow the task's name in a sentence, such as `is held by codex`.
    pub standing: String,
    pub author: Actor,
    /// The meeting that decided on it.
    pub meeting: Option<MeetingId>,
    /// The seat that it is assigned to.
    pub owner: Option<Actor>,
    /// Whoever has claimed it.
    pub holder: Option<Actor>,
    pub private: bool,
    pub paths: Vec<String>,
    pub after: Vec<TaskId>,
    /// Present if it carries code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub code: bool,
    /// The meeting in which its code is written, checked and approved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<MeetingId>,
}

/// A task together with its note and its result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct TaskRecord {
    #[serde(flatten)]
    pub task: TaskView,
    pub note: String,
    pub result: Option<String>,
}

impl TaskView {
    pub fn is_open(&self) -> bool {
        !matches!(self.state, TaskState::Done | TaskState::Cancelled)
    }

    /// Whoever has claimed it, or else whoever it is assigned to.
    pub fn worker(&self) -> Option<&Actor> {
        self.holder.as_ref().or(self.owner.as_ref())
    }
}

impl Views<'_> {
    /// Lists the open tasks that the viewer may see, oldest first, and then the recently ended
    /// ones, newest first.
    pub fn board(&mut self, viewer: &Actor) -> Result<Vec<TaskView>> {
        self.room.tick_then_read(|view| {
            let board = &view.state.board;
            let tasks = board.open.iter().chain(board.ended.iter().rev());
            let visible = tasks.filter(|task| task.is_visible_to(viewer));
            Ok(visible.map(|task| view.task_view(task)).collect())
        })
    }

    pub fn task(&mut self, viewer: &Actor, id: impl RefersTo<TaskId>) -> Result<TaskRecord> {
        self.room.tick_then_read(|view| view.task(viewer, id))
    }

    /// What has happened to the task, oldest first.
    pub fn task_history(
        &mut self,
        by: &Actor,
        id: impl RefersTo<TaskId>,
    ) -> Result<Vec<TimelineEvent>> {
        by.require_director("look back through a task")?;
        self.room.tick_then_read(|view| {
            let records = view.all_tagged(&index::task(&view.state.board.task_id(id)?))?;
            Ok(records.iter().map(TimelineEvent::of).collect())
        })
    }

    /// Feeds `keeper` the events that it has not seen yet, and returns its scorecard.
    pub fn scorecard(&mut self, by: &Actor, keeper: &mut Scorekeeper) -> Result<Scorecard> {
        by.require_director("see the scorecard")?;
        let seq = keeper.seq();
        let apply = |line: Line| line.record().map(|record| keeper.apply(&record));
        self.room.tick_then_read(|view| each_line(view.log, seq, apply))?;
        Ok(keeper.scorecard())
    }
}

impl View<'_> {
    pub fn task_view(&self, task: &Task) -> TaskView {
        let state = match &task.completion {
            Some(end) if end.is_cancelled => TaskState::Cancelled,
            Some(_) => TaskState::Done,
            None if task.holder.is_some() || task.change().is_some() => TaskState::Held,
            None if !self.state.board.blockers(task).is_empty() => TaskState::Waiting,
            None if task.owner.is_some() => TaskState::Assigned,
            None => TaskState::Free,
        };
        TaskView {
            id: task.id.clone(),
            title: task.title.clone(),
            state,
            standing: self
                .standing_of_code(task)
                .unwrap_or_else(|| self.state.board.describe_state(task)),
            author: task.author.clone(),
            meeting: task.meeting.clone(),
            owner: task.owner.clone(),
            holder: task.holder.clone(),
            private: task.private,
            paths: task.paths.clone(),
            after: task.after.clone(),
            code: task.code.is_some(),
            change: task.change().cloned(),
        }
    }

    /// Where the change of an open task stands, in the form of [`TaskView::standing`].
    fn standing_of_code(&self, task: &Task) -> Option<String> {
        let id = task.change().filter(|_| task.completion.is_none())?;
        let Some(meeting) = self.state.meeting(id) else {
            let review = self.meeting(id).ok()?.into_owned().review?;
            let branch = review.landing_branch(false)?;
            return Some(format!("is approved in {id}, and waits to be landed on {branch}"));
        };
        let Some(review) = &meeting.review else {
            let writer = meeting.owing().first().map(|it| it.seat.to_string());
            return Some(format!("is being written by {} in {id}", writer?));
        };
        let size = review.version().change.as_ref()?.size();
        let stage = match meeting.gate() {
            Some(_) => "waits for approval",
            None if meeting.awaits_revision() => "needs work",
            None => "is being checked",
        };
        Some(format!("{stage} in {id} ({size})"))
    }

    pub fn task(&self, viewer: &Actor, given: impl RefersTo<TaskId>) -> Result<TaskRecord> {
        let StoredTask { task, note } = self.stored_task(given)?;
        if !task.is_visible_to(viewer) {
            return Err(Board::unknown_task(given.as_ref()));
        }
        let mut result = None;
        if task.completion.is_some()
            && let Some(last) = self.tagged(&index::task(&task.id), Order::NewestFirst, 1)?.pop()
            && let Event::Task { event: TaskEvent::TaskDone { result: text }, .. } = last.event
        {
            result = Some(text);
        }
        Ok(TaskRecord { task: self.task_view(&task), note, result })
    }

    pub fn stored_task(&self, given: impl RefersTo<TaskId>) -> Result<StoredTask> {
        let records = self.all_tagged(&index::task(&self.state.board.task_id(given)?))?;
        let task = Task::replay(&records).ok_or_else(|| Board::unknown_task(given.as_ref()))?;
        let note = records.iter().rev().find_map(|record| match &record.event {
            Event::Task { event, .. } => event.texts().map(|(_, note)| note.to_owned()),
            _ => None,
        });
        Ok(StoredTask { task, note: note.unwrap_or_default() })
    }
}
