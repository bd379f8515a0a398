//! Finds the events that hold the texts which an id names.

use amr_base::{
    Error, Result, TaskId,
    words::{plain_name, quoted},
};
use amr_secretary::{Actor, Event, Meeting};

use crate::{
    log::{View, index},
    views::messages::seq_in,
};

pub const WHAT_CAN_BE_NAMED: &str = "Name a message (msg12), a note (note7), a task (t3), a meeting's question (m1), a draft (m1.B), a finding (m1.f2), \
    a review's diff (m1.change), or an event by its number.";

impl View<'_> {
    pub(super) fn events_named(&self, given: &str) -> Result<Vec<u64>> {
        let id = plain_name(given);
        let unknown = || {
            Error::not_found(format!("Nothing has the id {}.", quoted(given)), WHAT_CAN_BE_NAMED)
        };
        if let Some(seq) = seq_in(&id, &["msg", "q", "note"]) {
            let is_named = match self.event(seq)?.ok_or_else(unknown)? {
                Event::MessageSent(_) => !id.starts_with("note"),
                Event::NoteAdded { id: own, .. } => own == *id || id == seq.to_string(),
                Event::PatchStored { .. } => {
                    self.state
                        .meetings
                        .iter()
                        .filter(|it| patches_of(it).contains(&seq))
                        .try_for_each(require_ended)?;
                    id == seq.to_string()
                }
                _ => id == seq.to_string(),
            };
            return if is_named { Ok(vec![seq]) } else { Err(unknown()) };
        }
        if TaskId::number_in(&id).is_some() {
            return self.all_seqs(&index::task(&self.state.board.task_id(&*id)?));
        }
        let (meeting, part) = id.split_once('.').unwrap_or((&id, "question"));
        let meeting = self.meeting(meeting).map_err(|_| unknown())?;
        let finding = meeting.review.iter().flat_map(|it| &it.findings).find(|it| it.id == *part);
        Ok(match (part, finding) {
            (_, Some(finding)) => finding.reports.iter().map(|report| report.id.seq).collect(),
            ("change", _) => require_ended(&meeting).map(|()| patches_of(&meeting))?,
            ("decision", _) => meeting.adopted_items().iter().map(|item| item.seq).collect(),
            _ => {
                let item = self.item_named(&Actor::Director, &meeting, part).ok_or_else(unknown)?;
                // A seat that hands in again replaces its text in the meeting, but not in the log.
                let mut seqs = vec![item.seq];
                for record in self.meeting_records(&meeting.id)? {
                    if let Event::Meeting {
                        event: amr_secretary::MeetingEvent::Submitted { id, .. },
                        ..
                    } = &record.event
                        && *id == item.id
                        && record.seq != item.seq
                    {
                        seqs.push(record.seq);
                    }
                }
                seqs
            }
        })
    }
}

fn patches_of(meeting: &Meeting) -> Vec<u64> {
    let versions = meeting.review.iter().flat_map(|review| &review.versions);
    let drafts = meeting.contest.iter().flat_map(|contest| &contest.candidates);
    let mut seqs: Vec<u64> = versions
        .flat_map(|it| [it.patch, it.since])
        .flatten()
        .chain(drafts.map(|it| it.patch))
        .collect();
    seqs.sort_unstable();
    seqs.dedup();
    seqs
}

fn require_ended(meeting: &Meeting) -> Result<()> {
    if meeting.ending.is_some() {
        return Ok(());
    }
    let id = &meeting.id;
    Err(Error::new(format!("{id} is open, and cannot go on without its diff."), "Cancel it first.")
        .with_steps([amr_base::NextStep::Cancel(id.clone())]))
}
