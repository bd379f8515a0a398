//! The task board's commands.

mod adding;
mod claims;
mod code;
mod editing;

use amr_base::{
    Error, Result, TaskId,
    words::{self, plain_name, quoted},
};

use super::Transaction;
use crate::{
    Actor, Event, Receipt, StoredTask, TaskCommand,
    limits::{self, TEXT_BYTES},
    teamwork::{Board, Task, TaskEvent, TeamworkSettings},
};

pub(crate) const TAKE_OTHER_WORK: &str = "Take other work from the board, or write to that seat.";

impl Transaction {
    pub(super) fn handle_task_command(
        &mut self,
        by: &Actor,
        command: TaskCommand,
        settings: &TeamworkSettings,
        stored: Option<&StoredTask>,
    ) -> Result<Receipt> {
        let details = stored.map_or("", |stored| &stored.note);
        let find = |given: &str| self.state.board.find_open(by, given).cloned();
        match command {
            TaskCommand::Add(request) => self.add_task(by, &request, settings),
            TaskCommand::Claim { id, paths } => self.claim(by, &find(&id)?, paths),
            TaskCommand::Assign { id, to, private } => {
                self.assign(by, &find(&id)?, details, &to, private)
            }
            TaskCommand::Edit { id, edit } => self.edit_task(by, &find(&id)?, details, edit),
            TaskCommand::Reopen { id, reason } => {
                let stored = stored.filter(|stored| stored.task.is_visible_to(by));
                self.reopen(by, stored.ok_or_else(|| Board::unknown_task(&id))?, reason)
            }
            TaskCommand::Depend { id, on } => self.add_dependencies(by, &find(&id)?, &on),
            TaskCommand::Release { id, note } => {
                self.release(by, &self.named_or_held_task(by, id.as_deref())?, note)
            }
            TaskCommand::Done { id, result } => {
                let task = self.named_or_held_task(by, id.as_deref())?;
                self.check_may_take(by, &task)?;
                self.check_may_finish(by, &task)?;
                limits::check_size("result", result.len(), TEXT_BYTES)?;
                let notice = format!("{} is done. {result}", task.name_for(by));
                Ok(self.end_task(by, &task, TaskEvent::TaskDone { result }, &notice))
            }
            TaskCommand::Cancel { id, note } => {
                let task = find(&id)?;
                check_may_manage(by, &task, "cancel")?;
                limits::check_size("note", note.len(), TEXT_BYTES)?;
                let notice =
                    format!("{} is cancelled; stop any work on it. {note}", task.name_for(by));
                if task.change().is_some() {
                    by.require_director("cancel a task whose code is under way")?;
                }
                let receipt = self.end_task(by, &task, TaskEvent::TaskCancelled { note }, &notice);
                if let Some(meeting) = task.change() {
                    self.cancel_if_open(meeting, "Its task was cancelled.");
                }
                Ok(receipt)
            }
            TaskCommand::Stall { id, reason } => Ok(self.stall(&find(&id)?, &reason)),
        }
    }

    fn record_on_board(&mut self, by: &Actor, task: &Task, event: TaskEvent) {
        self.record(by, Event::Task { task: task.id.clone(), event });
    }

    fn assign(
        &mut self,
        by: &Actor,
        task: &Task,
        details: &str,
        to: &str,
        private: bool,
    ) -> Result<Receipt> {
        check_may_manage(by, task, "assign")?;
        self.check_not_under_way(task)?;
        let owner = self.owner_named(to)?;
        let private = private && task.code.is_none();
        if let Some(former) = task.worker()
            && *former != owner
        {
            let notice = format!("{} is no longer yours; stop any work on it.", task.name_for(by));
            self.notify(by, former, &notice);
        }
        self.record_on_board(by, task, TaskEvent::TaskAssigned { owner: owner.clone(), private });
        let assigned = Task { owner: Some(owner.clone()), private, ..task.clone() };
        self.notify_owner(by, &assigned, details, false);
        Ok(Receipt::new(&task.id).remark(format!("Assigned {} to {owner}.", task.id)))
    }

    fn add_dependencies(&mut self, by: &Actor, task: &Task, on: &[String]) -> Result<Receipt> {
        check_may_manage(by, task, "reorder")?;
        let named: Vec<String> =
            task.after.iter().map(TaskId::to_string).chain(on.to_vec()).collect();
        let after = self.dependencies_for(task, &named)?;
        let remark = format!("{} comes after {}.", task.id, words::list(&after));
        self.record_on_board(by, task, TaskEvent::TaskDepends { after });
        Ok(Receipt::new(&task.id).remark(remark))
    }

    /// The ids of the named tasks, unless one of them waits for `task`.
    fn dependencies_for(&self, task: &Task, named: &[String]) -> Result<Vec<TaskId>> {
        let after = self.task_ids(named)?;
        if self.state.board.with_dependencies(&after).contains(&task.id) {
            let cause = format!("{} would then wait for itself.", task.id);
            return Err(Error::new(cause, "Check the order of those tasks."));
        }
        Ok(after)
    }

    /// Ends the task, and tells of each task that can start because of that.
    fn end_task(&mut self, by: &Actor, task: &Task, event: TaskEvent, notice: &str) -> Receipt {
        let verb = if matches!(event, TaskEvent::TaskDone { .. }) { "done" } else { "cancelled" };
        self.record_on_board(by, task, event);
        if !notice.is_empty() {
            self.notify_those_concerned(by, task, notice);
        }
        let mut receipt = Receipt::new(&task.id).remark(format!("{} is {verb}.", task.id));

        let board = &self.state.board;
        let is_unblocked =
            |next: &&Task| next.after.contains(&task.id) && board.blockers(next).is_empty();
        let unblocked: Vec<Task> = board.open.iter().filter(is_unblocked).cloned().collect();
        for next in unblocked {
            let cancelled = next.after.iter().find(|id| self.state.board.was_cancelled(id));
            if let Some(id) = cancelled.filter(|_| next.code.is_some()) {
                self.stall(&next, &format!("It was to follow {id}, which was cancelled."));
            } else if next.owner.as_ref().is_some_and(|owner| owner != by) {
                let warning = match cancelled {
                    Some(id) => format!(
                        "It was to follow {id}, which was cancelled. First check that it is still wanted."
                    ),
                    None => String::new(),
                };
                self.notify_owner(&Actor::Secretary, &next, &warning, false);
            } else if next.is_visible_to(by) {
                receipt.remarks.push(format!("{} can now be claimed.", next.name_for(by)));
            }
        }
        receipt
    }

    /// Tells whoever had the task, and whoever assigned it to them.
    fn notify_those_concerned(&mut self, by: &Actor, task: &Task, notice: &str) {
        let mut concerned: Vec<&Actor> =
            task.worker().into_iter().chain(&task.assigned_by).collect();
        concerned.dedup();
        for to in concerned {
            self.notify(by, to, notice.trim_end());
        }
    }

    /// Tells the task's owner, if it has one, that the task is theirs. The owner is not woken if the
    /// notice can wait, or if the task cannot be started yet.
    fn notify_owner(&mut self, by: &Actor, task: &Task, note: &str, can_wait: bool) {
        // A task that carries code comes to a seat as the duty of its meeting.
        let is_told = |owner: &&Actor| task.code.is_none() || owner.seat().is_none();
        let Some(owner) = task.owner.as_ref().filter(is_told) else { return };
        let id = &task.id;
        let blockers = self.state.board.blockers(task);
        let kind = if task.private { "Private task" } else { "Task" };
        let from =
            task.meeting.as_ref().map(|meeting| format!(" from {meeting}")).unwrap_or_default();
        // The secretary quotes the title, because the words are not its own.
        let title = if *by == Actor::Secretary { quoted(&task.title) } else { task.title.clone() };
        let heading = format!("{kind} {id}{from} is yours: {title}");
        let next_step = if *owner == Actor::Director {
            format!("Finish it on the task board, or with `amr task done {id}`.")
        } else if blockers.is_empty() {
            format!(
                "Start with task(action=\"claim\", id=\"{id}\"), and end with action=\"done\" and the result as its note."
            )
        } else {
            format!("It waits for {}; you will be told.", words::list(&blockers))
        };
        let mut lines = vec![heading.as_str(), note, &next_step];
        lines.retain(|line| !line.is_empty());
        self.post_notice(by, owner, &lines.join("\n"), can_wait || !blockers.is_empty());
    }

    fn owner_named(&self, given: &str) -> Result<Actor> {
        if plain_name(given) == Actor::Director.name() {
            return Ok(Actor::Director);
        }
        Ok(Actor::Seat(self.state.find_seat(given)?.name.clone()))
    }

    /// The ids of the named tasks, each once and in the order of their numbers.
    fn task_ids(&self, given: &[String]) -> Result<Vec<TaskId>> {
        limits::check_list("task", given)?;
        let ids = given.iter().map(|id| self.state.board.task_id(id));
        let mut ids: Vec<TaskId> = ids.collect::<Result<_, _>>()?;
        ids.sort_by_key(|id| TaskId::number_in(id));
        ids.dedup();
        Ok(ids)
    }
}

/// The Director may manage any task. Its author may too, until another seat holds it.
fn check_may_manage(by: &Actor, task: &Task, verb: &str) -> Result<()> {
    if *by == Actor::Director
        || *by == task.author && task.holder.as_ref().is_none_or(|holder| holder == by)
    {
        return Ok(());
    }
    let id = &task.id;
    let cause =
        format!("Only the Director can {verb} {id}, or its author while no other seat holds it.");
    let remedy = match &task.holder {
        Some(holder) if *by == task.author => {
            format!("Ask {holder} to release it first, or ask the Director.")
        }
        _ => "Ask the Director.".to_owned(),
    };
    Err(Error::new(cause, remedy))
}
