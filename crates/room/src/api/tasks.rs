//! Changing the task board, and freeing the claims of seats that have gone away.

use std::path::Path;

use amr_base::{Error, Result, SeatName, TaskId};
use amr_secretary::{
    Actor, Command, NewTask, Receipt, Seat, State, Submission, TaskCommand, TaskEdit,
    rules::Collect, teamwork::Claims,
};
use amr_sessions::Presence;
use jiff::Timestamp;

use crate::{api::TaskApi, log::View, project::paths};

impl TaskApi<'_> {
    /// Runs a command on the board. Its paths are normalised first; `folder` is the caller's
    /// working directory.
    pub fn apply(
        &mut self,
        by: &Actor,
        mut command: TaskCommand,
        folder: &Path,
    ) -> Result<Receipt<TaskId>> {
        if let TaskCommand::Add(NewTask { paths, .. })
        | TaskCommand::Claim { paths, .. }
        | TaskCommand::Edit { edit: TaskEdit { paths: Some(paths), .. }, .. } = &mut command
        {
            amr_secretary::teamwork::paths::check(paths)?;
            if by.seat().is_some_and(|seat| self.room.state().has_token(seat)) {
                paths.iter().try_for_each(|path| paths::require_inside(path))?;
            }
            *paths = self.room.project().normalise_claims(paths, folder);
        }
        self.room.tick()?;
        if let Some((task, submission)) = self.as_hand_in(by, &command) {
            let remarks = self.room.meetings().submit(by, submission)?.remarks;
            let lead = format!("{task} is handed in, and will be done once it has landed.");
            return Ok(Receipt {
                id: task,
                remarks: [vec![lead], remarks].concat(),
                message: None,
            });
        }
        let settings = self.room.settings().teamwork;
        let mut added_before = 0;
        let receipt = self.room.write(by, |view| {
            added_before = view.state.board.added;
            let stored = match &command {
                TaskCommand::Assign { id, .. }
                | TaskCommand::Edit { id, .. }
                | TaskCommand::Reopen { id, .. } => Some(Box::new(view.stored_task(&**id)?)),
                _ => None,
            };
            Ok(Command::Task(command.clone(), settings, stored))
        })?;
        let receipt = receipt.typed(TaskId::new);
        if let TaskCommand::Add(request @ NewTask { claim: false, .. }) = &command
            && TaskId::number_in(&receipt.id) <= Some(added_before)
        {
            self.require_nothing_new(&receipt.id, request)?;
        }
        Ok(receipt)
    }

    /// Refuses a repeat of an open task that says more than the task does, since that would be lost.
    fn require_nothing_new(&mut self, id: &TaskId, request: &NewTask) -> Result<()> {
        let stored = self.room.read(|view| view.stored_task(id))?;
        let is_awaited = |given: &String| {
            stored.task.after.iter().any(|it| TaskId::number_in(it) == TaskId::number_in(given))
        };
        if (request.note.is_empty() || request.note == stored.note)
            && request.paths.iter().all(|path| stored.task.paths.contains(path))
            && request.after.iter().all(is_awaited)
        {
            return Ok(());
        }
        let cause = format!(
            "{id} is already on the board under that title, with other details. Nothing was changed."
        );
        Err(Error::new(cause, format!("Edit {id}, or give the new task another title.")))
    }

    /// If the command finishes a task whose code the seat owes: that task, and its final version.
    fn as_hand_in(&self, by: &Actor, command: &TaskCommand) -> Option<(TaskId, Submission)> {
        let TaskCommand::Done { id, result } = command else { return None };
        let state = self.room.state();
        let task = match id {
            Some(given) => state.board.open_task(&state.board.task_id(given).ok()?)?,
            None => {
                let own = || state.board.open.iter().filter(|task| task.worker() == Some(by));
                let mut meant: Vec<_> = own().filter(|task| task.holder.is_some()).collect();
                if meant.is_empty() {
                    meant = own().filter(|task| task.change().is_some()).collect();
                }
                let [only] = meant[..] else { return None };
                only
            }
        };
        let duty = state
            .meeting(task.change()?)?
            .duty(by.seat()?)
            .filter(|it| it.kind == Collect::Final)?;
        let message = format!("{}\n\n{result}", task.title).trim().to_owned();
        let meeting = Some(duty.meeting.to_string());
        Some((task.id.clone(), Submission { meeting, ..Submission::new(Collect::Final, message) }))
    }

    /// Frees the claims of seats that have been offline or silent for too long, and returns when
    /// the next claim could lapse.
    pub(crate) fn lapse_claims(&mut self, now: Timestamp) -> Result<Option<Timestamp>> {
        if seats_holding_tasks(self.room.state()).next().is_none() {
            return Ok(None);
        }
        let claims = self.room.settings().teamwork.claims;
        let lapsed = |view: &View<'_>| -> Vec<SeatName> {
            let has_lapsed = |seat: &&Seat| view.lapses_at(seat, claims) <= now;
            let seats = seats_holding_tasks(view.state).filter(has_lapsed);
            seats.map(|seat| seat.name.clone()).collect()
        };
        if self.room.read(|view| Ok(!lapsed(view).is_empty()))? {
            let lapse = |view: &View<'_>| Ok(Command::LapseClaims { seats: lapsed(view) });
            self.room.write(&Actor::Secretary, lapse)?;
        }
        self.room.read(|view| {
            Ok(seats_holding_tasks(view.state).map(|seat| view.lapses_at(seat, claims)).min())
        })
    }
}

fn seats_holding_tasks(state: &State) -> impl Iterator<Item = &Seat> {
    let holders = || state.board.open.iter().filter_map(|task| task.holder.as_ref()?.seat());
    state.seats.iter().filter(move |seat| holders().any(|holder| *holder == seat.name))
}

impl View<'_> {
    fn lapses_at(&self, seat: &Seat, claims: Claims) -> Timestamp {
        // A machine that is cut off may still be working, so the presence that it last published is
        // used.
        let published = self.published_presence(seat);
        let seat_state = published.unwrap_or_else(|| self.seat_presence(seat, &Default::default()));
        let timeout = match seat_state.presence {
            Presence::Offline => claims.offline_for,
            _ => claims.silent_for,
        };
        timeout.after(seat_state.last_sign.max(seat.acted_at).unwrap_or_default())
    }
}
