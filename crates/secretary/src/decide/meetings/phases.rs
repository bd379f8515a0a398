//! Moves meetings from phase to phase.

use amr_base::{ApprovalId, words};

use super::contest::without_twins;
use crate::{
    Actor, Choice, Ending, Entry, Item, ItemKind, Meeting, MeetingEvent, Outcome, TieBreak,
    decide::Transaction,
    meeting::{PhaseStatus, hash_of},
    rules::{Collect, Gate},
};

impl Transaction {
    /// Moves each meeting on as far as its rules and the time allow, and updates its alerts.
    pub(crate) fn advance_meetings(&mut self) {
        for mut meeting in self.state.meetings.clone() {
            if meeting.paused_at.is_none() {
                self.follow_limits(&mut meeting);
                if meeting.review.is_some() {
                    self.advance_review(&mut meeting);
                } else {
                    self.advance_phases(&mut meeting);
                }
                self.follow_limits(&mut meeting);
                self.pause_at_budget(&mut meeting);
            }
            self.update_alerts(&meeting, meeting.paused_at.unwrap_or(self.now));
        }
    }

    /// A phase's deadline counts from its start. So after a long sleep, only one phase times out.
    fn advance_phases(&mut self, meeting: &mut Meeting) {
        while meeting.ending.is_none() {
            if meeting.is_being_prepared() && !meeting.needs_preparing() {
                self.open_phase(meeting);
            }
            self.update_alerts(meeting, self.now);
            match meeting.phase_status(self.now) {
                PhaseStatus::Waiting | PhaseStatus::Undecided(_) => break,
                PhaseStatus::Ready(choice) => self.finish_phase(meeting, choice.as_ref()),
                PhaseStatus::Tied(step) => self.finish_as_tied(meeting, step),
                PhaseStatus::Expired => {
                    let note = "The deadline passed, and the rules say to cancel.";
                    self.close(meeting, &Actor::Secretary, Ending::Cancelled, note);
                }
            }
        }
    }

    pub(super) fn start_phase(
        &mut self,
        meeting: &mut Meeting,
        index: usize,
        table: Vec<Entry>,
        preface: &str,
    ) {
        self.record_phase(meeting, index, table);
        self.announce_duties(meeting, &meeting.waiting_for(), preface);
    }

    /// Starts a phase, and tells nobody.
    pub(super) fn record_phase(&mut self, meeting: &mut Meeting, index: usize, table: Vec<Entry>) {
        let phase = &meeting.rules.phases[index];
        // A contest's clock starts only when its phase has been prepared.
        let period = phase.deadline.filter(|_| meeting.running_contest().is_none());
        let deadline = period.map(|period| period.after(self.now));
        let phase = phase.name.clone();
        let event = MeetingEvent::PhaseStarted { phase, table, deadline, tie_break: None };
        self.record_in(meeting, &Actor::Secretary, event);
    }

    /// Finishes a vote that no draft has won, and takes the leading drafts on to `step`.
    fn finish_as_tied(&mut self, meeting: &mut Meeting, step: TieBreak) {
        let table = meeting.contenders();
        self.record_outcome(meeting, Outcome::Tied, table.clone());
        self.start_tie_break(meeting, step, table);
    }

    fn start_tie_break(&mut self, meeting: &mut Meeting, step: TieBreak, table: Vec<Entry>) {
        let vote = meeting.run().phase;
        let deadline = step.phase(&meeting.rules, vote).deadline.map(|it| it.after(self.now));
        let phase = meeting.rules.phases[vote].name.clone();
        let event = MeetingEvent::PhaseStarted { phase, table, deadline, tie_break: Some(step) };
        self.record_in(meeting, &Actor::Secretary, event);
        self.announce_duties(meeting, &meeting.waiting_for(), "");
    }

    pub(super) fn record_outcome(
        &mut self,
        meeting: &mut Meeting,
        outcome: Outcome,
        table: Vec<Entry>,
    ) {
        let missing = meeting.waiting_for();
        let event = MeetingEvent::PhaseFinished { outcome, table, missing };
        self.record_in(meeting, &Actor::Secretary, event);
    }

    pub(super) fn request_approval(&mut self, meeting: &mut Meeting, gate: Gate, hash: String) {
        let id = ApprovalId::numbered(self.state.approvals_requested + 1);
        let deadline = gate.timeout.after(self.now);
        let event = MeetingEvent::ApprovalRequested { id, hash, deadline };
        self.record_in(meeting, &Actor::Secretary, event);
    }

    pub(super) fn finish_phase(&mut self, meeting: &mut Meeting, choice: Option<&Choice>) {
        let mut table = meeting.run().table.clone();
        let outcome = match choice {
            None => Outcome::Collected,
            Some(Choice::Reject | Choice::Abstain) => Outcome::Rejected,
            Some(Choice::Approve | Choice::Label(_)) => Outcome::Carried,
            Some(Choice::Combine) => return self.finish_as_tied(meeting, TieBreak::Combine),
        };
        let step = meeting.run().tie_break;
        let has_combined = step == Some(TieBreak::Combine) && choice.is_none();
        if let Some(Choice::Label(label)) = choice {
            if step == Some(TieBreak::Accept) {
                table = meeting.tied_drafts().to_vec();
            }
            table.retain(|entry| entry.label == *label);
        } else if has_combined {
            table = combined_table(meeting);
        } else if meeting.phase().collect.is_proposal() && !meeting.run().items.is_empty() {
            table = without_twins(meeting, new_table(meeting));
        }
        self.record_outcome(meeting, outcome, table.clone());

        if has_combined {
            self.start_tie_break(meeting, TieBreak::Accept, table);
        } else if outcome == Outcome::Rejected {
            self.send_back(meeting, "The vote sent it back for revision. ");
        } else if let Some(gate) = gate_after_phase(meeting) {
            let hash = hash_of(&meeting.gated_items());
            self.request_approval(meeting, gate, hash);
        } else {
            self.start_next_phase(meeting);
        }
    }

    /// Starts the next phase, or after the last, closes the meeting as adopted.
    pub(super) fn start_next_phase(&mut self, meeting: &mut Meeting) {
        let next = meeting.run().phase + 1;
        if next < meeting.rules.phases.len() && meeting.review.is_none() {
            self.start_phase(meeting, next, meeting.run().result.clone(), "");
        } else {
            self.close(meeting, &Actor::Secretary, Ending::Adopted, "");
        }
    }

    /// Returns to the phase that the rules name for a revision, or closes the meeting as rejected
    /// if they allow no more after a vote. The Director may send a text back from a gate any number of times.
    pub(super) fn send_back(&mut self, meeting: &mut Meeting, preface: &str) {
        if meeting.review.is_some() {
            return self.start_revision(meeting, preface);
        }
        let revise = meeting.phase().revise;
        let may_revise = meeting.run().approval.is_some() || meeting.has_revision_left();
        match meeting
            .runs
            .iter()
            .rfind(|run| run.phase == revise.back_to && run.tie_break.is_none())
        {
            Some(run) if may_revise => {
                let was_proposal = meeting.phase_of(run).collect.is_proposal();
                let mut table = if was_proposal { run.result.clone() } else { run.table.clone() };
                table.retain(|entry| {
                    meeting.item(&entry.item).is_some_and(|it| it.withdrawn.is_none())
                });
                self.start_phase(meeting, revise.back_to, table, preface);
            }
            _ => {
                let note = "The rules allow no further revision.";
                self.close(meeting, &Actor::Secretary, Ending::Rejected, note);
            }
        }
    }

    pub(super) fn close(&mut self, meeting: &mut Meeting, by: &Actor, ending: Ending, note: &str) {
        self.record_in(meeting, by, MeetingEvent::Closed { ending, note: note.to_owned() });
        self.update_alerts(meeting, self.now);
        self.supersede_decisions(meeting);
        self.announce_ending(meeting);
        self.put_actions_on_board(meeting);
        self.stall_task_of(meeting);
    }
}

/// The gate at the end of the current phase. Seats end no decision without the Director, so a text
/// that would do that gets a gate even if the rules have none.
fn gate_after_phase(meeting: &Meeting) -> Option<Gate> {
    let is_last = meeting.run().phase + 1 == meeting.rules.phases.len();
    let ends_a_decision = meeting.supersedes() != meeting.replaces;
    meeting.phase().approval.or((is_last && ends_a_decision).then_some(Gate::DEFAULT))
}

/// The table after a phase that collected proposals. A new draft replaces its author's
/// earlier one, and a final replaces everything.
fn new_table(meeting: &Meeting) -> Vec<Entry> {
    let run = meeting.run();
    let is_draft = meeting.phase().collect == Collect::Draft;
    let earlier: Vec<&Item> =
        if is_draft { meeting.items_on(&run.table).collect() } else { Vec::new() };
    let mut items = earlier.clone();
    items.retain(|old| run.items.iter().all(|new| new.author != old.author));
    items.extend(run.items.iter().filter(|item| item.withdrawn.is_none()));
    items.sort_by_cached_key(|item| {
        words::hash(&format!("label {} {} {}", meeting.shuffle, meeting.run_index(), item.author))
    });

    // Reviews refer to labels, so an author keeps its label until a vote has shown whose it is. The
    // label of a withdrawn draft goes to no other.
    let keeps_labels =
        !earlier.is_empty() && earlier.iter().all(|old| !meeting.vote_closed_since(old.run));
    let past_runs = meeting.runs[..meeting.run_index()].iter().filter(|_| keeps_labels);
    let last_drafting = past_runs.rev().find(|run| meeting.phase_of(run).collect.is_proposal());
    let old_table = last_drafting.map_or(&[][..], |run| &run.result);
    let mut unused = (0..).map(label).filter(|new| old_table.iter().all(|old| old.label != *new));
    let mut table = Vec::new();
    for item in items {
        let is_by_same_author =
            |old: &&Entry| meeting.item(&old.item).is_some_and(|it| it.author == item.author);
        let kept = old_table.iter().find(is_by_same_author).map(|old| old.label.clone());
        let label = kept.or_else(|| unused.next()).unwrap_or_default();
        table.push(Entry { label, item: item.id.clone() });
    }
    table.sort_by(|a, b| (a.label.len(), &a.label).cmp(&(b.label.len(), &b.label)));
    table
}

/// The table that holds only the combined draft. Its label is one that no draft has had.
fn combined_table(meeting: &Meeting) -> Vec<Entry> {
    let drafts = meeting.items().filter(|item| item.kind == ItemKind::Draft).count();
    let entry = |item: &Item| Entry { label: label(drafts - 1), item: item.id.clone() };
    meeting.run().items.iter().map(entry).collect()
}

/// The label for a position on the table: A, B, … Z, AA, AB, …
fn label(position: usize) -> String {
    let last = char::from(b'A' + (position % 26) as u8);
    match position / 26 {
        0 => last.to_string(),
        before => format!("{}{last}", label(before - 1)),
    }
}
