//! Correcting a task, and putting one that has ended back on the board.

use amr_base::{Error, Result, words};

use super::adding::check_description;
use crate::{
    Actor, Receipt, StoredTask, TaskEdit,
    decide::Transaction,
    limits::{self, TEXT_BYTES},
    teamwork::{Task, TaskEvent},
};

impl Transaction {
    pub(super) fn edit_task(
        &mut self,
        by: &Actor,
        task: &Task,
        old_note: &str,
        edit: TaskEdit,
    ) -> Result<Receipt> {
        super::check_may_manage(by, task, "edit")?;
        let id = &task.id;
        let note = edit.note.unwrap_or_else(|| old_note.to_owned());
        let after = edit.after.map(|named| self.dependencies_for(task, &named)).transpose()?;
        let edited = Task {
            title: edit.title.map_or_else(|| task.title.clone(), |title| words::one_line(&title)),
            paths: edit.paths.unwrap_or_else(|| task.paths.clone()),
            after: after.unwrap_or_else(|| task.after.clone()),
            private: edit.private.unwrap_or(task.private),
            ..task.clone()
        };
        let parts = [
            ("title", edited.title != task.title),
            ("details", note != old_note),
            ("paths", edited.paths != task.paths),
            ("dependencies", edited.after != task.after),
            ("visibility", edited.private != task.private),
        ];
        let changed: Vec<&str> =
            parts.iter().filter(|(_, has_changed)| *has_changed).map(|(name, _)| *name).collect();
        if changed.is_empty() {
            return Ok(Receipt::new(id).remark(format!("{id} says that already.")));
        }
        self.check_edited(task, &edited, &note)?;
        let Task { title, paths, after, private, .. } = edited.clone();
        let event = TaskEvent::TaskEdited { title, note: note.clone(), paths, after, private };
        self.record_on_board(by, task, event);
        if let Some(worker) = task.worker() {
            let changed_note = (note != old_note).then_some(note.as_str());
            let notice = self.describe_edit(task, &edited, changed_note);
            let can_wait = task.holder.is_none() && !self.state.board.blockers(&edited).is_empty();
            self.post_notice(by, worker, &notice, can_wait);
        }
        let visibility = if edited.private { "private" } else { "public" };
        let state = self.state.board.describe_state(&edited);
        Ok(Receipt::new(id).remark(format!(
            "Changed the {} of {id}, which {state}. It is {visibility}.",
            words::list(&changed)
        )))
    }

    fn check_edited(&self, task: &Task, edited: &Task, note: &str) -> Result<()> {
        check_description(&edited.title, note, &edited.paths)?;
        self.state.board.check_path_limit(&task.id, &edited.paths)?;
        if edited.private && !task.private && (task.worker().is_none() || task.code.is_some()) {
            let cause = "Only a task that is for one seat, and carries no code, can be private.";
            return Err(Error::new(cause, "Assign it to a seat, or leave it public."));
        }
        let conflict = task
            .holder
            .as_ref()
            .and_then(|holder| self.claim_conflict(holder, task, &edited.paths));
        conflict.map_or(Ok(()), |(_, error)| Err(error))
    }

    /// What the task's worker is told: only what has changed.
    fn describe_edit(&self, old: &Task, new: &Task, note: Option<&str>) -> String {
        let mut lines = vec![format!("Your task {} has changed: {}", new.id, new.title)];
        lines.extend(
            note.map(|note| {
                if note.is_empty() { "It has no details now." } else { note }.to_owned()
            }),
        );
        if new.paths != old.paths {
            let paths = if new.paths.is_empty() { "none".to_owned() } else { new.paths.join(", ") };
            lines.push(format!("Paths: {paths}"));
        }
        if new.after != old.after {
            lines.push(match self.state.board.blockers(new) {
                blockers if blockers.is_empty() => "It waits for no other task.".to_owned(),
                blockers => format!("It waits for {}.", words::list(&blockers)),
            });
        }
        if new.private != old.private {
            lines.push(format!("It is {} now.", if new.private { "private" } else { "public" }));
        }
        lines.join("\n")
    }

    pub(super) fn reopen(
        &mut self,
        by: &Actor,
        stored: &StoredTask,
        reason: String,
    ) -> Result<Receipt> {
        let StoredTask { task, note } = stored;
        let id = &task.id;
        let Some(end) = &task.completion else {
            return Ok(Receipt::new(id).remark(format!("{id} is open already.")));
        };
        // A seat does not undo what the Director has settled.
        let is_its_own = [&task.author, &end.by].contains(&by) && end.by != Actor::Director;
        if *by != Actor::Director && !is_its_own {
            let cause = format!("{id} was ended by {}, and is not yours to reopen.", end.by);
            return Err(Error::new(cause, "Ask the Director."));
        }
        // The reason joins the details, so that whoever takes the task later reads it too.
        let details = if reason.is_empty() {
            note.clone()
        } else {
            format!("{note}\n\nReopened: {reason}").trim_start().to_owned()
        };
        limits::check_size("note", details.len(), TEXT_BYTES)?;
        self.check_room_on_board()?;
        self.state.board.check_path_limit(id, &task.paths)?;
        let owner = task.owner.as_ref().and_then(|owner| self.owner_named(owner.name()).ok());
        // One that came before it may have been made to wait for it since.
        let mut after = task.after.clone();
        after.retain(|it| {
            !self.state.board.with_dependencies(std::slice::from_ref(it)).contains(id)
        });
        let event = TaskEvent::TaskReopened {
            title: task.title.clone(),
            note: details.clone(),
            paths: task.paths.clone(),
            after,
            author: task.author.clone(),
            owner,
            private: task.private,
            from_meeting: task.meeting.clone(),
            code: task.code.is_some(),
            reason,
        };
        self.record_on_board(by, task, event);
        let reopened = self.state.board.open_task(id).cloned().expect("it has just been reopened");
        self.notify_owner(by, &reopened, &details, false);
        let state = self.state.board.describe_state(&reopened);
        Ok(Receipt::new(id).remark(format!("Reopened {id}, which {state}.")))
    }
}
