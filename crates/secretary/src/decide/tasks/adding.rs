//! Putting a task on the board.

use amr_base::{Error, Result, TaskId, words};

use crate::{
    Actor, Meeting, NewTask, Receipt,
    decide::Transaction,
    limits::{self, LINE_BYTES, TEXT_BYTES},
    teamwork::{
        Task, TaskCode, TaskEvent, TeamworkSettings, detectors::duplicate_work::DuplicateWork,
        paths,
    },
};

impl Transaction {
    pub(super) fn add_task(
        &mut self,
        by: &Actor,
        request: &NewTask,
        settings: &TeamworkSettings,
    ) -> Result<Receipt> {
        let task = self.task_from(by, request)?;
        for detector in settings.detectors() {
            let Some(existing) = detector.before_task(self, request, &task)? else { continue };
            if request.claim {
                return self.claim(by, &existing, task.paths);
            }
            let remark = format!("{} was already on the board.", existing.id);
            return Ok(Receipt::new(existing.id).remark(remark));
        }
        if request.claim {
            self.check_may_claim(by, &task, &task.paths)?;
            self.put_on_board(&task, request.note.clone());
            return self.claim(by, &task, Vec::new());
        }
        self.put_on_board(&task, request.note.clone());
        self.notify_owner(by, &task, &request.note, false);
        let state = self.state.board.describe_state(&task);
        let visibility = if task.private { " It is private." } else { "" };
        let remark = format!("Added {}, which {state}.{visibility}", task.id);
        Ok(Receipt::new(&task.id).remark(remark))
    }

    /// Checks the request, and returns the task that it would add.
    fn task_from(&self, by: &Actor, request: &NewTask) -> Result<Task> {
        let title = if request.is_untitled_claim() {
            words::gist(&format!("Work on {}", words::list(&request.paths)), 120)
        } else {
            request.title.clone()
        };
        check_description(&title, &request.note, &request.paths)?;
        self.check_room_on_board()?;
        let owner = request.to.as_deref().map(|to| self.owner_named(to)).transpose()?;
        if request.claim && owner.as_ref().is_some_and(|owner| owner != by) {
            let remedy = "Use action=\"add\" to give it, or leave out `to` to take it.";
            return Err(Error::new("A task cannot be both claimed and given to another.", remedy));
        }
        let task = Task {
            paths: request.paths.clone(),
            after: self.task_ids(&request.after)?,
            // Every seat sees the meeting in which its code is written.
            private: request.private && owner.is_some() && !request.code,
            code: request.code.then_some(TaskCode::NotStarted),
            owner,
            ..self.new_task(by, words::one_line(&title))
        };
        self.state.board.check_path_limit(&task.id, &task.paths)?;
        Ok(task)
    }

    pub(super) fn check_room_on_board(&self) -> Result<()> {
        if self.state.board.open.len() >= limits::OPEN_TASKS {
            let cause = format!("The board is at its limit of {} open tasks.", limits::OPEN_TASKS);
            return Err(Error::new(cause, "Finish some, or have the Director cancel some."));
        }
        Ok(())
    }

    /// A task with the next id, and nothing but a title.
    fn new_task(&self, author: &Actor, title: String) -> Task {
        Task {
            id: TaskId::numbered(self.state.board.added + 1),
            title,
            author: author.clone(),
            meeting: None,
            paths: Vec::new(),
            after: Vec::new(),
            owner: None,
            assigned_by: None,
            mentions: Vec::new(),
            private: false,
            holder: None,
            completion: None,
            code: None,
        }
    }

    fn put_on_board(&mut self, task: &Task, note: String) {
        let Task { title, paths, after, owner, private, meeting: from_meeting, .. } = task.clone();
        let code = task.code.is_some();
        let event =
            TaskEvent::TaskAdded { title, note, paths, after, owner, private, from_meeting, code };
        self.record_on_board(&task.author, task, event);
    }

    /// Makes a task of each action that the meeting adopted. An action for which the board has no
    /// room is still in the minutes.
    pub(crate) fn put_actions_on_board(&mut self, meeting: &Meeting) {
        let secretary = &Actor::Secretary;
        let room_left = limits::OPEN_TASKS.saturating_sub(self.state.board.open.len());
        // Owners are woken only for what the Director approved.
        let can_wait = meeting.run().approval.is_none();
        let actions = meeting.adopted_items().into_iter().flat_map(|item| &item.actions);
        let has_code = meeting.rules.code_actions;
        let mut previous = None;
        for action in actions.take(room_left) {
            let owner = action.owner.clone().map(Actor::from);
            let task = Task {
                meeting: Some(meeting.id.clone()),
                code: (has_code && owner != Some(Actor::Director)).then_some(TaskCode::NotStarted),
                after: Vec::from_iter(previous.filter(|_| has_code)),
                owner,
                ..self.new_task(secretary, action.text.clone())
            };
            previous = Some(task.id.clone());
            let restated = DuplicateWork::default().task_restated_by(&task, self);
            let warning = match restated {
                Some(other) if other.meeting != task.meeting && other.is_visible_to(secretary) => {
                    let described = self.state.board.describe_for(secretary, &other);
                    format!("It may restate {described}; check before you start.")
                }
                _ => String::new(),
            };
            self.put_on_board(&task, String::new());
            self.notify_owner(secretary, &task, &warning, can_wait);
            if task.code.is_some() && task.owner.is_none() {
                self.stall(&task, "The plan names no seat for it.");
            }
        }
    }
}

pub(super) fn check_description(title: &str, note: &str, paths: &[String]) -> Result<()> {
    limits::check_text("title", title, LINE_BYTES).map_err(|error| {
        Error::new(error.cause, "Give a short title, and the rest as its note.")
    })?;
    limits::check_size("note", note.len(), TEXT_BYTES)?;
    paths::check(paths)
}
