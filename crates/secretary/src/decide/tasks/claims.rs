//! Claiming a task with its paths, releasing it, and losing it.

use amr_base::{
    Error, Result, SeatName, TaskId,
    words::{self, quoted},
};

use super::TAKE_OTHER_WORK;
use crate::{
    Actor, Receipt,
    decide::Transaction,
    limits::{self, TEXT_BYTES},
    teamwork::{
        Flag, Overlap, Task, TaskEvent,
        paths::{self, Glob},
    },
};

impl Transaction {
    pub(super) fn claim(&mut self, by: &Actor, task: &Task, named: Vec<String>) -> Result<Receipt> {
        // The holder adds to the task's paths. A new holder that names any paths takes only those.
        let kept = if task.holder.is_none() && !named.is_empty() { &[] } else { &task.paths[..] };
        let mut paths = kept.to_vec();
        paths.extend(named.into_iter().filter(|path| !kept.contains(path)));
        paths::check(&paths)?;
        self.state.board.check_path_limit(&task.id, &paths)?;
        self.check_may_claim(by, task, &paths)?;
        let with = if paths.is_empty() { "" } else { ", with " };
        let remark = format!("You hold {}{with}{}.", task.name_for(by), words::list(&paths));
        if task.holder.is_none() || paths != task.paths {
            self.record_on_board(by, task, TaskEvent::TaskClaimed { paths });
        }
        let receipt = Receipt::new(&task.id).remark(remark);
        Ok(match task.code.is_some() && task.change().is_none() && by.seat().is_some() {
            true => receipt
                .remark("Change nothing yet: its duty will come to your inbox, with a workspace."),
            false => receipt,
        })
    }

    /// Refuses a claim that cannot be made. If another's work is in the way, it also flags the seat.
    pub(crate) fn check_may_claim(
        &mut self,
        by: &Actor,
        task: &Task,
        paths: &[String],
    ) -> Result<()> {
        let Some((other_task, error)) = self.claim_conflict(by, task, paths) else {
            return self.check_may_take(by, task);
        };
        if let Some(seat) = by.seat() {
            self.flag(seat, Flag::ClaimRefused, &other_task);
        }
        Err(error)
    }

    /// Another's task that stands in the way of the claim, and the refusal that says so.
    pub(super) fn claim_conflict(
        &self,
        by: &Actor,
        task: &Task,
        paths: &[String],
    ) -> Option<(TaskId, Error)> {
        if task.worker().is_some_and(|worker| worker != by) {
            return Some((task.id.clone(), self.not_yours(by, task)));
        }
        let globs: Vec<Glob> = paths.iter().map(|path| Glob::new(path)).collect();
        let Overlap { index, task: other, holder, held } =
            self.state.board.held_against(by, &globs).next()?;
        let held = if other.is_visible_to(by) { quoted(held) } else { "a path".to_owned() };
        let cause = format!(
            "{} overlaps {held}, which {holder} holds for {}. Nothing was claimed.",
            quoted(&paths[index]),
            other.name_for(by)
        );
        let remedy = format!("Claim other paths, or ask {holder} to release it.");
        Some((other.id.clone(), Error::new(cause, remedy)))
    }

    /// Refuses a task that is another's, or that still waits for other tasks.
    pub(crate) fn check_may_take(&self, by: &Actor, task: &Task) -> Result<()> {
        if task.worker().is_some_and(|worker| worker != by) && *by != Actor::Director {
            return Err(self.not_yours(by, task));
        }
        let blockers = self.state.board.blockers(task);
        if !blockers.is_empty() && task.holder.is_none() {
            let cause = format!("That task waits for {}.", words::list(&blockers));
            return Err(Error::new(cause, "Take other work meanwhile."));
        }
        Ok(())
    }

    fn not_yours(&self, by: &Actor, task: &Task) -> Error {
        let cause = format!("{} {}.", task.name_for(by), self.state.board.describe_state(task));
        Error::new(cause, TAKE_OTHER_WORK)
    }

    /// The task that is named, or else the only one that the actor holds.
    pub(super) fn named_or_held_task(&self, by: &Actor, given: Option<&str>) -> Result<Task> {
        if let Some(id) = given {
            return self.state.board.find_open(by, id).cloned();
        }
        let held: Vec<&Task> =
            self.state.board.open.iter().filter(|task| task.is_held_by(by)).collect();
        let [task] = held[..] else {
            let cause = format!("You hold {}.", words::count(held.len(), "task"));
            return Err(Error::new(cause, "Say which one with `id`."));
        };
        Ok(task.clone())
    }

    pub(super) fn release(&mut self, by: &Actor, task: &Task, note: String) -> Result<Receipt> {
        limits::check_size("note", note.len(), TEXT_BYTES)?;
        let Some(worker) = task.worker() else {
            return Ok(Receipt::new(&task.id).remark(format!("{} was already free.", task.id)));
        };
        if worker != by && *by != Actor::Director {
            return Err(self.not_yours(by, task));
        }
        self.check_not_under_way(task)?;
        let notice = format!("{} is released, and is nobody's now. {note}", task.name_for(by));
        self.record_on_board(by, task, TaskEvent::TaskReleased { note });
        self.notify_those_concerned(by, task, &notice);
        Ok(Receipt::new(&task.id).remark(format!("Released {}.", task.id)))
    }

    /// Frees what the seats hold, since they have gone away.
    pub(crate) fn lapse_claims(&mut self, seats: &[SeatName]) {
        let secretary = &Actor::Secretary;
        for task in self.state.board.open.clone() {
            let Some(holder) = &task.holder else { continue };
            if !holder.seat().is_some_and(|seat| seats.contains(seat)) {
                continue;
            }
            let event = TaskEvent::TaskLapsed { holder: holder.clone() };
            self.record_on_board(secretary, &task, event);
            // Its meeting tells of an owner that has gone away.
            if task.change().is_some() {
                continue;
            }
            let notice = format!(
                "Your claim on {} lapsed while you were away. Claim it again before you go on with it.",
                task.name_for(holder)
            );
            let can_wait = true;
            self.post_notice(secretary, holder, &notice, can_wait);

            // No other seat may take an assigned task, so whoever assigned it must decide.
            let assigner = match &task.assigned_by {
                Some(Actor::Secretary) => &Actor::Director,
                Some(assigner) if assigner != holder => assigner,
                _ => continue,
            };
            let notice = format!(
                "{holder} has gone away from {}, which stays assigned to it. Assign it to another seat, or wait for its return.",
                task.name_for(assigner)
            );
            self.notify(secretary, assigner, &notice);
        }
    }
}
