//! Edits that hooks report: to another seat's paths, and to other agents' instructions.

use super::{Desk, alerts::Finding};
use crate::{
    Actor, Cause, Edit, Event, Receipt, Refusal,
    teamwork::{Detectors, Flag, OnCollision, Task, paths},
    words::quoted,
};

impl Desk {
    /// Refuses an edit that is to be denied. Each remark is a warning for the editor.
    pub(super) fn edit(
        &mut self,
        seat: &str,
        edits: &[Edit],
        is_done: bool,
        detectors: &Detectors,
    ) -> Result<Receipt, Refusal> {
        let (detector, mut receipt) = (detectors.duplicate_work, Receipt::default());
        let watches_collisions = detector.enabled && detector.edits != OnCollision::Allow;
        for Edit { path, guarded_as } in edits {
            if let Some((other, what, remedy)) =
                watches_collisions.then(|| self.collision(seat, path, detectors)).flatten()
            {
                let is_denied = detector.edits == OnCollision::Deny && !is_done;
                let is_news = self.flag(seat, Flag::EditCollided, path);
                if is_news {
                    self.raise(Finding {
                        cause: Cause::SamePath { seat: seat.to_owned(), other: other.clone() },
                        seats: vec![seat.to_owned(), other.clone()],
                        evidence: format!("{seat} {} {}, which {what}.", if is_denied { "was kept from editing" } else { "is editing" }, quoted(path)),
                        remedy: format!("It has been told to settle that with {other}. `amr task list` shows who holds what."),
                    });
                }
                let warning = Refusal::new(
                    format!("You are editing {}, which {what}.", quoted(path)),
                    remedy,
                );
                if is_denied {
                    return Err(Refusal::new(
                        format!("This edit was not made: {} is a path that {what}.", quoted(path)),
                        warning.remedy,
                    ));
                }
                receipt.remarks.extend(is_news.then(|| warning.to_string()));
            }
            if let Some(whose) = guarded_as
                .as_ref()
                .filter(|_| detectors.policing.enabled && detectors.policing.edits)
            {
                receipt.remarks.extend(self.meddle(seat, path, whose));
            }
        }
        // One event a minute for each path is enough to know what was just edited.
        let is_known = |path: &String| {
            self.state.conduct.edits.iter().any(|edit| {
                edit.seat == seat
                    && edit.about == *path
                    && self.now.duration_since(edit.at).as_mins() == 0
            })
        };
        let work = edits
            .iter()
            .filter(|edit| is_done && edit.guarded_as.is_none() && !is_known(&edit.path));
        let paths: Vec<String> = work.map(|edit| edit.path.clone()).collect();
        if !paths.is_empty() {
            self.record(&Actor::Seat(seat.to_owned()), Event::PathsEdited { paths });
        }
        Ok(receipt)
    }

    /// The other seat, what it has to do with the path, and the way out.
    fn collision(
        &self,
        seat: &str,
        path: &str,
        detectors: &Detectors,
    ) -> Option<(String, String, String)> {
        let (me, board) = (Actor::Seat(seat.to_owned()), &self.state.board);
        if board
            .open
            .iter()
            .any(|task| task.holder.as_ref() == Some(&me) && task.covering(path).is_some())
        {
            return None;
        }
        // A removed folder could hold a `*.md`, as any could.
        let held = board
            .held_against(&me, path)
            .filter(|(.., theirs)| !(path.ends_with('/') && theirs.starts_with('*')));
        if let Some((task, holder, _)) = held {
            return Some((
                holder.to_string(),
                format!("{holder} holds for {}", task.name_for(&me)),
                format!("Leave it to {holder}, or ask it to release its claim."),
            ));
        }
        let fresh = self
            .state
            .conduct
            .edits
            .iter()
            .filter(|edit| detectors.duplicate_work.edited_within.after(edit.at) > self.now);
        let theirs = fresh
            .filter(|edit| edit.seat != seat)
            .rfind(|edit| paths::overlap(&edit.about, path))?;
        let other = &theirs.seat;
        let remedy = format!(
            "Once {other} has finished with it, take it with task(action=\"claim\", paths=[…])."
        );
        Some((other.clone(), format!("{other} has just edited"), remedy))
    }

    fn meddle(&mut self, seat: &str, path: &str, whose: &str) -> Option<String> {
        let me = Actor::Seat(seat.to_owned());
        // A seat cannot give itself leave, nor can its peers.
        let names_it = |task: &Task| {
            (task.author.seat().is_none() || task.giver == Some(Actor::Director))
                && task.mentions.iter().any(|named| paths::overlap(named, path))
        };
        let mut mine = self.state.board.open.iter().filter(|task| task.worker() == Some(&me));
        if mine.any(names_it) || !self.flag(seat, Flag::Meddled, path) {
            return None;
        }
        let cause = Cause::Meddling { seat: seat.to_owned() };
        let is_first = self.state.alerts.iter().all(|alert| alert.cause != cause);
        self.raise(Finding {
            cause,
            seats: vec![seat.to_owned()],
            evidence: format!("{seat} is editing {}, which holds {whose}, with no task from you for it.", quoted(path)),
            remedy: "It has been reminded of its work. Look at the change, and undo it unless you asked for it.".to_owned(),
        });
        is_first.then(|| format!("{} holds {whose}, and no task from the Director names it. Unless the Director asked for this, leave it. {}", quoted(path), self.own_work(seat)))
    }
}
