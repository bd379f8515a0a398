//! The task board, as folded from its events.

use std::collections::BTreeSet;

use amr_base::{
    Error, MeetingId, Period, RefersTo, Result, TaskId,
    words::{self, quoted},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paths::{self, Glob};
use crate::{
    Actor, Event, Record,
    limits::{self, push_bounded},
};

/// How many of the tasks that ended last stay on the board.
const ENDED_KEPT: usize = 50;
/// How many of the files that a task mentions are remembered.
const MAX_MENTIONS: usize = 16;

/// The settings that say when a claim lapses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Claims {
    /// A claim lapses once its holder is offline, and has shown no sign of life for this long.
    pub offline_for: Period,
    /// A claim also lapses once its holder has shown no sign of life for this long, wherever it is.
    pub silent_for: Period,
}

impl Default for Claims {
    fn default() -> Self {
        Self { offline_for: Period::seconds(30), silent_for: Period::minutes(120) }
    }
}

/// What happens to a task. This shape is stored: add to it, and never change it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TaskEvent {
    /// The actor put it on the board.
    TaskAdded {
        title: String,
        note: String,
        paths: Vec<String>,
        after: Vec<TaskId>,
        owner: Option<Actor>,
        private: bool,
        from_meeting: Option<MeetingId>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        code: bool,
    },
    /// The actor changed it, and this is all that it now says.
    TaskEdited {
        title: String,
        note: String,
        paths: Vec<String>,
        after: Vec<TaskId>,
        private: bool,
    },
    /// It is open again, with nobody holding it. The whole task is here, since the board may have
    /// forgotten it.
    TaskReopened {
        title: String,
        note: String,
        paths: Vec<String>,
        after: Vec<TaskId>,
        author: Actor,
        owner: Option<Actor>,
        private: bool,
        from_meeting: Option<MeetingId>,
        code: bool,
        reason: String,
    },
    /// Its code is being written in this meeting.
    TaskStarted { in_meeting: MeetingId },
    /// Work on its code has stopped, until it is assigned or claimed again.
    TaskStalled { reason: String },
    /// It has a new owner. Any other holder loses it.
    TaskAssigned { owner: Actor, private: bool },
    /// These are now all the tasks that it waits for.
    TaskDepends { after: Vec<TaskId> },
    /// The actor holds it, with all of these paths.
    TaskClaimed { paths: Vec<String> },
    /// It has neither a holder nor an owner any more.
    TaskReleased { note: String },
    /// Its holder has gone away. Its owner, if it has one, stays.
    TaskLapsed { holder: Actor },
    /// It has ended with a result.
    TaskDone { result: String },
    /// It has ended without a result.
    TaskCancelled { note: String },
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Board {
    pub open: Vec<Task>,
    /// The tasks that ended last, oldest first.
    pub ended: Vec<Task>,
    /// How many tasks have ever been added.
    pub added: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    pub author: Actor,
    pub meeting: Option<MeetingId>,
    pub paths: Vec<String>,
    /// Tasks that must end before it can be claimed.
    pub after: Vec<TaskId>,
    /// Whom it is assigned to. Nobody else may claim it.
    pub owner: Option<Actor>,

    pub assigned_by: Option<Actor>,
    /// The files and folders that its author named, in its paths or its texts.
    pub mentions: Vec<String>,
    /// Only its author, its owner and the Director see it.
    pub private: bool,
    /// Who has claimed it.
    pub holder: Option<Actor>,
    pub completion: Option<Completion>,
    /// Present if it carries code.
    pub code: Option<TaskCode>,
}

/// Where the code of a task stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum TaskCode {
    NotStarted,
    In(MeetingId),
    /// It has stopped, for this reason.
    Stalled(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Completion {
    pub by: Actor,
    pub at: Timestamp,
    pub is_cancelled: bool,
    /// The start of the result. The whole of it is in the log.
    pub gist: String,
}

impl TaskEvent {
    /// The task's title and note, if the event gives them.
    pub fn texts(&self) -> Option<(&str, &str)> {
        match self {
            Self::TaskAdded { title, note, .. }
            | Self::TaskEdited { title, note, .. }
            | Self::TaskReopened { title, note, .. } => Some((title, note)),
            _ => None,
        }
    }
}

impl Task {
    /// The task as of the last of its own events in `records`.
    pub fn replay(records: &[Record]) -> Option<Self> {
        let mut board = Board::default();
        for record in records {
            board.apply(record);
        }
        board.open.pop().or(board.ended.pop())
    }

    /// The task that this record adds or reopens.
    fn opened_by(record: &Record) -> Option<Self> {
        let Event::Task { task: id, event } = &record.event else { return None };
        let (TaskEvent::TaskAdded {
            title,
            note,
            paths,
            after,
            owner,
            private,
            from_meeting,
            code,
        }
        | TaskEvent::TaskReopened {
            title,
            note,
            paths,
            after,
            owner,
            private,
            from_meeting,
            code,
            ..
        }) = event
        else {
            return None;
        };
        let author = match event {
            TaskEvent::TaskReopened { author, .. } => author,
            _ => &record.by,
        };
        Some(Self {
            id: id.clone(),
            title: title.clone(),
            author: author.clone(),
            meeting: from_meeting.clone(),
            paths: paths.clone(),
            after: after.clone(),
            owner: owner.clone(),
            assigned_by: owner.is_some().then(|| record.by.clone()),
            mentions: mentions(paths, [title, note]),
            private: *private,
            holder: None,
            completion: None,
            code: code.then_some(TaskCode::NotStarted),
        })
    }

    /// Whoever holds it, or else its owner.
    pub fn worker(&self) -> Option<&Actor> {
        self.holder.as_ref().or(self.owner.as_ref())
    }

    /// The meeting that holds its change.
    pub fn change(&self) -> Option<&MeetingId> {
        match &self.code {
            Some(TaskCode::In(meeting)) => Some(meeting),
            _ => None,
        }
    }

    pub(crate) fn is_open(&self) -> bool {
        self.completion.is_none()
    }

    pub(crate) fn is_held_by(&self, actor: &Actor) -> bool {
        self.holder.as_ref() == Some(actor)
    }

    pub fn is_visible_to(&self, viewer: &Actor) -> bool {
        !self.private
            || *viewer == Actor::Director
            || *viewer == self.author
            || self.owner.as_ref() == Some(viewer)
            || self.is_held_by(viewer)
            || self.completion.as_ref().is_some_and(|end| end.by == *viewer)
    }

    /// The task's id and title, as in `t3 "Add the index"`, unless the viewer may not know them.
    pub fn name_for(&self, viewer: &Actor) -> String {
        if self.is_visible_to(viewer) {
            format!("{} {}", self.id, quoted(&self.title))
        } else {
            "a private task".to_owned()
        }
    }

    /// Each pair of one of `globs`, by its index, and one of the task's own paths that overlaps it.
    pub fn overlaps<'t>(&'t self, globs: &[Glob]) -> impl Iterator<Item = (usize, &'t String)> {
        self.paths.iter().flat_map(move |path| {
            let own = Glob::new(path);
            let indexes = (0..globs.len()).filter(move |index| own.overlaps(&globs[*index]));
            indexes.map(move |index| (index, path))
        })
    }
}

/// The files and folders that a task names, in its paths or anywhere in its texts.
fn mentions(paths: &[String], texts: [&str; 2]) -> Vec<String> {
    let words = texts
        .iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !"./_-".contains(c)));
    let files = words
        .map(|word| word.trim_end_matches('.'))
        .filter(|word| word.contains('.') && word.len() <= limits::PATH_BYTES);
    // A glob for the whole project does not name any one file in it.
    let exact = paths.iter().filter(|path| !path.starts_with('*') && *path != "./");
    exact.cloned().chain(files.map(|file| format!("**/{file}"))).take(MAX_MENTIONS).collect()
}

impl Board {
    pub(crate) fn apply(&mut self, record: &Record) {
        let Event::Task { task: id, event } = &record.event else { return };
        if let Some(task) = Task::opened_by(record) {
            self.added += u64::from(matches!(event, TaskEvent::TaskAdded { .. }));
            self.ended.retain(|ended| ended.id != *id);
            let place =
                self.open.partition_point(|it| TaskId::number_in(&it.id) < TaskId::number_in(id));
            self.open.insert(place, task);
        }
        let Some(index) = self.open.iter().position(|task| task.id == *id) else { return };
        let task = &mut self.open[index];
        match event {
            TaskEvent::TaskAdded { .. } | TaskEvent::TaskReopened { .. } => {}
            TaskEvent::TaskEdited { title, note, paths, after, private } => {
                task.mentions = mentions(paths, [title, note]);
                task.title.clone_from(title);
                task.paths.clone_from(paths);
                task.after.clone_from(after);
                task.private = *private;
            }
            TaskEvent::TaskStarted { in_meeting } => {
                task.owner = task.worker().cloned();
                task.code = Some(TaskCode::In(in_meeting.clone()));
            }
            TaskEvent::TaskStalled { reason } => {
                task.holder = None;
                task.code = Some(TaskCode::Stalled(reason.clone()));
            }
            TaskEvent::TaskAssigned { owner, private } => {
                task.holder.take_if(|holder| holder != owner);
                task.owner = Some(owner.clone());
                task.private = *private;
                task.code = task.code.as_ref().map(|_| TaskCode::NotStarted);
                task.assigned_by = Some(record.by.clone());
            }
            TaskEvent::TaskDepends { after } => task.after.clone_from(after),
            TaskEvent::TaskClaimed { paths } => {
                task.holder = Some(record.by.clone());
                task.paths.clone_from(paths);
                if let Some(code @ TaskCode::Stalled(_)) = &mut task.code {
                    *code = TaskCode::NotStarted;
                }
            }
            TaskEvent::TaskReleased { .. } => {
                task.holder = None;
                task.owner = None;
                task.assigned_by = None;
            }
            TaskEvent::TaskLapsed { .. } => task.holder = None,
            TaskEvent::TaskDone { result: text } | TaskEvent::TaskCancelled { note: text } => {
                let is_cancelled = matches!(event, TaskEvent::TaskCancelled { .. });
                task.holder = None;
                let by = record.by.clone();
                let gist = words::gist(text, 160);
                task.completion = Some(Completion { by, at: record.at, is_cancelled, gist });
                push_bounded(&mut self.ended, self.open.remove(index), ENDED_KEPT);
            }
        }
    }

    pub fn open_task(&self, id: &TaskId) -> Option<&Task> {
        self.open.iter().find(|task| task.id == *id)
    }

    /// The id of the task, open or ended, that `given` names: `t1`, `T1` or `1`.
    pub fn task_id(&self, given: impl RefersTo<TaskId>) -> Result<TaskId> {
        match TaskId::number_in(given.as_ref()) {
            Some(number) if (1..=self.added).contains(&number) => Ok(TaskId::numbered(number)),
            _ => Err(Self::unknown_task(given.as_ref())),
        }
    }

    /// The refusal for a task that does not exist, and equally for another's private task.
    pub fn unknown_task(given: &str) -> Error {
        let cause = format!("There is no task {} that you may see.", quoted(given));
        Error::not_found(cause, "List the board for the ids.")
    }

    pub(crate) fn find_open(&self, viewer: &Actor, given: &str) -> Result<&Task> {
        let id = self.task_id(given)?;
        let mut tasks = self.open.iter().chain(&self.ended);
        let Some(task) = tasks.find(|task| task.id == id && task.is_visible_to(viewer)) else {
            return Err(Self::unknown_task(given));
        };
        if !task.is_open() {
            let cause = format!("{id} {}.", self.describe_state(task));
            return Err(Error::new(cause, "Reopen it, or list the board for other work."));
        }
        Ok(task)
    }

    /// The tasks that this one still waits for.
    pub fn blockers(&self, task: &Task) -> Vec<TaskId> {
        task.after.iter().filter(|id| self.open_task(id).is_some()).cloned().collect()
    }

    /// Whether the task carries code, has a seat to write it, and waits for nothing.
    pub fn is_ready_to_start(&self, task: &Task) -> bool {
        task.code == Some(TaskCode::NotStarted)
            && task.worker().is_some_and(|worker| worker.seat().is_some())
            && self.blockers(task).is_empty()
    }

    /// These tasks, and all that they wait for, directly or through others.
    pub(crate) fn with_dependencies<'b>(&'b self, ids: &'b [TaskId]) -> BTreeSet<&'b TaskId> {
        let mut found = BTreeSet::new();
        let mut pending: Vec<&TaskId> = ids.iter().collect();
        while let Some(id) = pending.pop() {
            if found.insert(id)
                && let Some(task) = self.open_task(id)
            {
                pending.extend(&task.after);
            }
        }
        found
    }

    pub(crate) fn was_cancelled(&self, id: &TaskId) -> bool {
        let task = self.ended.iter().find(|task| task.id == *id);
        task.and_then(|task| task.completion.as_ref()).is_some_and(|end| end.is_cancelled)
    }

    /// The task and its state, as in `t3 "Add the index", which is held by codex`.
    pub(crate) fn describe_for(&self, viewer: &Actor, task: &Task) -> String {
        format!("{}, which {}", task.name_for(viewer), self.describe_state(task))
    }

    /// The end of a sentence that begins with the task, as in `is held by codex`.
    pub fn describe_state(&self, task: &Task) -> String {
        let blockers = self.blockers(task);
        match (&task.completion, &task.holder, &task.owner) {
            (Some(end), ..) if end.is_cancelled => format!("was cancelled by {}", end.by),
            (Some(end), ..) if end.gist.is_empty() => format!("was done by {}", end.by),
            (Some(end), ..) => format!("was done by {}: {}", end.by, quoted(&end.gist)),
            _ if let Some(TaskCode::Stalled(reason)) = &task.code => {
                format!("has stopped: {}", reason.trim_end_matches('.'))
            }
            (None, Some(holder), _) => format!("is held by {holder}"),
            (None, None, Some(owner)) if blockers.is_empty() => format!("is assigned to {owner}"),
            (None, None, Some(owner)) => {
                format!("is assigned to {owner}, after {}", words::list(&blockers))
            }
            (None, None, None) if task.private => {
                "is private, and has yet to be assigned again".to_owned()
            }
            (None, None, None) if blockers.is_empty() => "is free".to_owned(),
            (None, None, None) => format!("waits for {}", words::list(&blockers)),
        }
    }

    /// Each overlap between one of `globs` and a path that someone other than `by` holds.
    pub fn held_against<'b>(
        &'b self,
        by: &Actor,
        globs: &[Glob],
    ) -> impl Iterator<Item = Overlap<'b>> {
        let held = self.open.iter().filter_map(|task| Some((task, task.holder.as_ref()?)));
        held.filter(move |(_, holder)| *holder != by).flat_map(move |(task, holder)| {
            task.overlaps(globs).map(move |(index, held)| Overlap { index, task, holder, held })
        })
    }

    /// Refuses `paths` for the task `id` if the board would then have too many.
    pub(crate) fn check_path_limit(&self, id: &TaskId, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let others = self.open.iter().filter(|task| task.id != *id).flat_map(|task| &task.paths);
        paths::check_board(others.chain(paths))
    }
}

/// A path that is asked for, and that another holds.
pub struct Overlap<'b> {
    /// The index of the path among those that were asked for.
    pub index: usize,
    pub task: &'b Task,
    pub holder: &'b Actor,
    /// The task's own path.
    pub held: &'b String,
}
