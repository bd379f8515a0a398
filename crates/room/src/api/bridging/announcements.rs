//! Turns the room's events into announcements for bridges. This and `findings.rs` alone decide
//! what may leave the room.

use amr_base::{MeetingId, Result, words::quoted};
use amr_config::Bridge;
use amr_secretary::{
    Actor, AlertKind, Command, Ending, Event, MeetingEvent, Record,
    bridging::{Announcement, BridgeCommand, Job},
    teamwork::TaskEvent,
};
use amr_store::Line;
use serde_json::{Value, json};

use super::to_command;
use crate::{
    api::BridgeApi,
    log::{View, index, ledger::BATCH},
};

/// The name of the mark that stores which events a bridge asked for, and the `seq` at which it
/// asked.
const EVENTS_MARK: &str = "events";

impl BridgeApi<'_> {
    /// Returns the `seq` after which announcing should continue. Events from before the bridge
    /// asked for them are never announced. This writes a new mark if the list of events has
    /// changed.
    pub fn announced_through(&mut self, bridge: &Bridge) -> Result<u64> {
        let asked = format!("{} from ", json!(bridge.events));
        let mark = self.mark(&bridge.name, EVENTS_MARK)?;
        let since = match mark.as_deref().and_then(|mark| mark.strip_prefix(&asked)?.parse().ok()) {
            Some(since) => since,
            None if mark.is_none() && bridge.events.is_empty() => 0,
            None => {
                let since = self.room.last_seq()?;
                self.set_mark(&bridge.name, EVENTS_MARK, &format!("{asked}{since}"))?;
                since
            }
        };
        self.room.read(|view| Ok(view.last_announced(bridge)?.max(since)))
    }

    /// Queues an announcement for each event after `through` that the bridge asked for, and moves
    /// `through` to the end of the log.
    pub fn announce(&mut self, bridge: &Bridge, through: &mut u64) -> Result<()> {
        if bridge.events.is_empty() {
            return Ok(());
        }
        loop {
            let lines = self.room.read(|view| view.log.after(*through, BATCH))?;
            let records = lines.iter().map(Line::record).collect::<Result<Vec<_>>>()?;
            if records.is_empty() {
                return Ok(());
            }
            for record in records {
                if let Some(event) = kind_of(&record).filter(|kind| bridge.events.contains(kind))
                    && let Some((text, data)) = self.room.read(|view| view.announcement(&record))?
                {
                    let job = Job::Announce { of: record.seq, event, text, data };
                    self.room.write(&Actor::Secretary, |view| {
                        // Another machine may have queued it, or an earlier attempt whose answer
                        // was lost.
                        if view.last_announced(bridge)? >= record.seq {
                            return Ok(Command::Tick);
                        }
                        Ok(to_command(BridgeCommand::Queue { lane: bridge.name.clone(), job }))
                    })?;
                }
                *through = record.seq;
            }
        }
    }

    /// The minutes as an outsider may see them, if the Director has approved the result.
    pub fn approved_minutes(&mut self, meeting: &MeetingId) -> Result<Option<String>> {
        let mut minutes =
            self.room.tick_then_view().minutes(&Actor::Outside("outside:".into()), meeting)?;
        // The context and the Director's notes are meant for the room only.
        minutes.context.clear();
        for step in &mut minutes.steps {
            step.note.clear();
        }
        for approval in minutes.phases.iter_mut().flat_map(|phase| &mut phase.approval) {
            approval.note.clear();
        }
        let last_gate = minutes.phases.last().and_then(|phase| phase.approval.as_ref());
        let is_approved = minutes.meeting.ending == Some(Ending::Adopted)
            && last_gate.is_some_and(|gate| gate.approved == Some(true));
        Ok(is_approved.then(|| minutes.markdown()))
    }
}

fn kind_of(record: &Record) -> Option<Announcement> {
    Some(match &record.event {
        Event::Meeting { event, .. } => match event {
            MeetingEvent::Convened { .. } => Announcement::MeetingConvened,
            MeetingEvent::PhaseStarted { .. } => Announcement::MeetingPhase,
            MeetingEvent::Closed { .. } => Announcement::MeetingClosed,
            MeetingEvent::ApprovalRequested { .. } => Announcement::ApprovalRequested,
            _ => return None,
        },
        Event::Task { event: TaskEvent::TaskAdded { .. }, .. } => Announcement::TaskAdded,
        Event::Task { event: TaskEvent::TaskDone { .. }, .. } => Announcement::TaskDone,
        // Alerts about bridges are not announced, because failing to announce one would raise
        // another.
        Event::AlertRaised { alert } if alert.kind == AlertKind::Bridge => return None,
        Event::AlertRaised { .. } => Announcement::AlertRaised,
        Event::MessageSent(message)
            if message.to == "all" && !message.quiet && !matches!(record.by, Actor::Outside(_)) =>
        {
            Announcement::Broadcast
        }
        _ => return None,
    })
}

impl View<'_> {
    fn last_announced(&self, bridge: &Bridge) -> Result<u64> {
        let newest = self.newest(&index::announced(&bridge.name))?.map(|record| record.event);
        let Some(Event::OutboxQueued { entry }) = newest else { return Ok(0) };
        Ok(if let Job::Announce { of, .. } = entry.job { of } else { 0 })
    }

    /// Returns the text and the data to announce for an event, if it is public. An alert's evidence
    /// is left out, because it can quote private mail.
    fn announcement(&self, record: &Record) -> Result<Option<(String, Value)>> {
        Ok(Some(match &record.event {
            Event::Meeting { meeting: id, event } => {
                let topic = self.meeting(id)?.topic.clone();
                let (what, key, value) = match event {
                    MeetingEvent::Convened { rules, .. } => {
                        ("was convened under the rules", "rules", rules.name.clone())
                    }
                    MeetingEvent::PhaseStarted { phase, tie_break, .. } => {
                        let name = tie_break.map_or(phase.clone(), |step| step.to_string());
                        ("is in phase", "phase", name)
                    }
                    MeetingEvent::ApprovalRequested { id, .. } => {
                        ("waits for the approval", "approval", id.to_string())
                    }
                    MeetingEvent::Closed { ending, .. } => {
                        ("has ended:", "ending", ending.to_string())
                    }
                    _ => return Ok(None),
                };
                let text = format!("Meeting {id}, {}, {what} {value}.", quoted(&topic));
                (text, json!({ "meeting": id, "topic": topic, key: value }))
            }
            Event::Task { task: id, event } => {
                // A task that was ever private is never announced.
                let mut title = String::new();
                for record in self.all_tagged(&index::task(id))? {
                    let Event::Task { event, .. } = record.event else { continue };
                    match event {
                        TaskEvent::TaskAdded { private: true, .. }
                        | TaskEvent::TaskEdited { private: true, .. }
                        | TaskEvent::TaskAssigned { private: true, .. } => return Ok(None),
                        TaskEvent::TaskAdded { title: latest, .. }
                        | TaskEvent::TaskEdited { title: latest, .. } => title = latest,
                        _ => {}
                    }
                }
                let by = &record.by;
                let verb =
                    if matches!(event, TaskEvent::TaskDone { .. }) { "finished" } else { "added" };
                let text = format!("{by} {verb} the task {id}, {}.", quoted(&title));
                (text, json!({ "task": id, "title": title, "by": by }))
            }
            Event::AlertRaised { alert } => (
                format!("The room has raised an alert: {}.", alert.kind),
                json!({ "alert": alert.id, "kind": alert.kind, "meeting": alert.cause.meeting() }),
            ),
            Event::MessageSent(message) => (
                format!("{}: {}", record.by, message.body),
                json!({ "message": message.id, "by": record.by, "body": message.body }),
            ),
            _ => return Ok(None),
        }))
    }
}
