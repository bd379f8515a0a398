//! The tags and the searchable text of each event. They depend on the log alone, so an import can
//! rebuild every index.
//!
//! Each function here names one tag. Tags are stored, so renaming one takes a migration.

use amr_base::{MeetingId, Result, SeatName, TaskId};
use amr_secretary::{
    Actor, Ending, Event, Meeting, MeetingEvent, Priority, Record, SealedMail, UnreadMail,
    bridging::{AttemptResult, Job, Settles},
    item_text, question_text,
    review::ReviewEvent,
    teamwork::{HoldReason, TaskEvent},
};
use amr_store::{Index, Line, Order, Reader};

/// Mail that the reader has not read.
pub fn unread(reader: &Actor) -> String {
    format!("unread {reader}")
}

/// Unread mail that no hook or tool result has shown to the seat yet.
pub fn unshown(reader: &Actor) -> String {
    format!("unshown {reader}")
}

/// Mail of high priority that has not been shown yet.
pub fn urgent(reader: &Actor) -> String {
    format!("urgent {reader}")
}

/// All mail to the reader.
pub fn received(reader: &Actor) -> String {
    format!("received {reader}")
}

/// All mail from the seat.
pub fn sent(seat: &SeatName) -> String {
    format!("sent {seat}")
}

/// Everyone's replies to a message.
pub fn replies(message: u64) -> String {
    format!("replies {message}")
}

/// The message that the sender sent with this idempotency key.
pub fn key(sender: &Actor, key: &str) -> String {
    format!("key {sender} {key}")
}

/// One actor's replies to a message.
pub fn answered(message: u64, by: &Actor) -> String {
    format!("answered {message} {by}")
}

pub fn meeting(id: &MeetingId) -> String {
    format!("meeting {id}")
}

/// The ends of the decisions that this one took the place of.
pub fn superseded_by(id: &MeetingId) -> String {
    format!("superseded by {id}")
}

pub fn task(id: &TaskId) -> String {
    format!("task {id}")
}

/// What came of an outside message, by the key that its bridge gave it.
pub fn arrived(bridge: &str, key: &str) -> String {
    format!("arrived {bridge} {key}")
}

/// Each time that a bridge rule fired.
pub fn fired(rule: &str) -> String {
    format!("fired {rule}")
}

/// A bridge's saved positions, such as how far it has read a channel.
pub fn mark(bridge: &str, name: &str) -> String {
    format!("mark {bridge} {name}")
}

/// The entries that wait in one lane of the outbox.
pub fn outbox(lane: &str) -> String {
    format!("outbox {lane}")
}

/// The failed attempts to carry out an entry of the outbox.
pub fn attempts(entry: u64) -> String {
    format!("attempts {entry}")
}

/// The announcements that the secretary has queued in a lane.
pub fn announced(lane: &str) -> String {
    format!("announced {lane}")
}

/// The receipts that share a trace id.
pub fn trace(id: &str) -> String {
    format!("trace {id}")
}

/// Mail that came in or goes out over a bridge.
pub const OUTSIDE_MAIL: &str = "outside mail";
/// Mail from a bridge or from `/inject`.
pub const FROM_OUTSIDE: &str = "from outside";
/// Events that record what a bridge or a rule did.
pub const RECEIPT: &str = "receipt";
/// Entries of the outbox that were given up on.
pub const DEAD_LETTER: &str = "dead letter";
/// The entries that wait in any lane of the outbox.
pub const QUEUED: &str = "queued";
/// Edits that hooks have reported.
pub const EDITS: &str = "edits";
/// Mail to a meeting that its recipients may not see, because its phase was sealed and is not over.
pub const SEALED_MAIL: &str = "sealed mail";
/// Mail that was held back, so that it wakes nobody.
pub const HELD: &str = "held";
/// The end of each meeting that adopted a decision. Its words are the topic and the adopted text.
pub const DECISION: &str = "decision";
pub const REDACTION: &str = "redaction";

/// The part of an event's index that searches and threads use. No later event changes it, so it can
/// be made again at any time.
pub fn for_lookup(record: &Record, log: &dyn Reader) -> Result<Index> {
    // The secretary's own notices are left out of searches.
    let text = if record.by == Actor::Secretary { String::new() } else { text_of(record) };
    let mut index = Index { text, ..Index::default() };
    match &record.event {
        Event::MessageSent(message) => {
            index.tags.extend(record.by.seat().map(sent));
            index.tags.extend(message.reply_to.map(replies));
        }
        Event::Meeting { meeting, event: MeetingEvent::Closed { ending: Ending::Adopted, .. } } => {
            if let Some(text) = decision_text(meeting, record, log)? {
                index = Index { text, tags: vec![DECISION.to_owned()], ..index };
            }
        }
        _ => {}
    }
    Ok(index)
}

/// The topic and the adopted text of the meeting that `end` closes, if it is a decision.
fn decision_text(id: &MeetingId, end: &Record, log: &dyn Reader) -> Result<Option<String>> {
    let lines = log.tagged(&meeting(id), Order::OldestFirst, usize::MAX)?;
    let earlier = lines.iter().filter(|line| line.seq < end.seq);
    let records: Vec<Record> = earlier.map(Line::record).collect::<Result<_>>()?;
    let Some(meeting) = Meeting::replay(records.iter().chain([end])).filter(Meeting::is_decision)
    else {
        return Ok(None);
    };
    let adopted = meeting.adopted_items();
    let texts =
        records.iter().filter(|it| adopted.iter().any(|item| item.seq == it.seq)).map(text_of);
    Ok(Some(texts.fold(meeting.topic.clone(), |all, text| format!("{all}\n{text}"))))
}

/// How appending this event to the log changes the indexes.
pub fn of(record: &Record, log: &dyn Reader) -> Result<Index> {
    let mut index = for_lookup(record, log)?;
    match &record.event {
        Event::MessageSent(message) => {
            let is_sealed = message.held == Some(HoldReason::Sealed);
            if is_sealed {
                index.tags.push(SEALED_MAIL.to_owned());
            }
            for to in message.recipients.iter().filter(|_| !is_sealed) {
                match to {
                    Actor::Outside(_) => index.tags.push(OUTSIDE_MAIL.to_owned()),
                    _ => index.tags.extend([unread(to), received(to)]),
                }
            }
            if let (Some(origin), Some(key)) = (&message.origin, &message.key) {
                index.tags.extend([arrived(&origin.bridge, key), trace(&origin.trace)]);
                index.tags.extend([RECEIPT.into(), OUTSIDE_MAIL.into()]);
            }
            if !message.quiet {
                for seat in message.recipients.iter().filter(|to| to.seat().is_some()) {
                    index.tags.push(unshown(seat));
                    if message.priority == Priority::High {
                        index.tags.push(urgent(seat));
                    }
                }
            }
            if matches!(record.by, Actor::Outside(_)) {
                index.tags.push(FROM_OUTSIDE.into());
            }
            if message.held.is_some() {
                index.tags.push(HELD.into());
            }
            if let Some(given) = &message.key {
                index.tags.push(key(&record.by, given));
            }
            if let Some(original) = message.reply_to {
                index.tags.push(answered(original, &record.by));
            }
        }
        Event::MailReleased { messages } => {
            for SealedMail { seq, recipients, .. } in messages {
                let tags = recipients.iter().flat_map(|to| [unread(to), received(to)]);
                index.tag_earlier.extend(tags.map(|tag| (tag, *seq)));
                index.untag.push((SEALED_MAIL.to_owned(), *seq));
            }
        }
        Event::MailRead { messages } | Event::MailShown { messages } => {
            let mut tags = vec![unshown(&record.by), urgent(&record.by)];
            if matches!(record.event, Event::MailRead { .. }) {
                tags.push(unread(&record.by));
            }
            for tag in tags {
                index.untag.extend(messages.iter().map(|seq| (tag.clone(), *seq)));
            }
        }
        Event::Meeting { meeting: id, event } => {
            index.tags.push(meeting(id));
            if let MeetingEvent::Retired { superseded_by: Some(later), .. } = event {
                index.tags.push(superseded_by(later));
            }
        }
        Event::UsageReported { meeting: id, .. } => index.tags.extend(id.iter().map(meeting)),
        Event::SeatRemoved { seat, mail } => index.untag = tags_of_unread(seat, mail),
        Event::SeatRenamed { seat, name, mail } => {
            index.untag = tags_of_unread(seat, mail);
            index.tag_earlier = tags_of_unread(name, mail);
        }
        Event::Task { task: id, .. } => index.tags.push(task(id)),
        Event::BridgeMarked { bridge, name, .. } => index.tags.push(mark(bridge, name)),
        Event::OutboxQueued { entry } => {
            index.tags.extend([outbox(&entry.lane), QUEUED.into()]);
            // An announcement that the Director has queued again was already counted.
            if matches!(entry.job, Job::Announce { .. }) && record.by == Actor::Secretary {
                index.tags.push(announced(&entry.lane));
            }
        }
        Event::ActionTaken { action, settles } => {
            index.tags.extend([RECEIPT.into(), trace(&action.trace)]);
            match settles {
                None => {}
                Some(Settles::Arrival { key }) => {
                    index.tags.extend(action.bridge.iter().map(|bridge| arrived(bridge, key)))
                }
                Some(Settles::Rule { name }) => index.tags.push(fired(name)),
                Some(Settles::OutboxEntry { seq, result: AttemptResult::Again, .. }) => {
                    index.tags.push(attempts(*seq))
                }
                Some(Settles::OutboxEntry { seq, lane, result }) => {
                    index.untag.extend([(outbox(lane), *seq), (QUEUED.into(), *seq)]);
                    if *result == AttemptResult::Dead {
                        index.tags.push(DEAD_LETTER.into());
                    }
                }
                Some(Settles::DeadLetter { seq }) => index.untag.push((DEAD_LETTER.into(), *seq)),
            }
        }
        Event::PathsEdited { .. } => index.tags.push(EDITS.into()),
        Event::Redacted { .. } => index.tags.push(REDACTION.into()),
        Event::SeatAdded { .. }
        | Event::LimitReached { .. }
        | Event::LimitLifted { .. }
        | Event::PermissionAnswered { .. }
        | Event::PatchStored { .. }
        | Event::Flagged { .. }
        | Event::Muted { .. }
        | Event::SeatIdeChanged { .. }
        | Event::SeatMoved { .. }
        | Event::ConversationSeated { .. }
        | Event::NoteAdded { .. }
        | Event::WakeAttempted { .. }
        | Event::TokenAdded { .. }
        | Event::TokenRevoked { .. }
        | Event::SettingsTrusted { .. }
        | Event::AlertRaised { .. }
        | Event::AlertCleared { .. } => {}
    }
    Ok(index)
}

/// The tags that this mail has while it waits for the seat.
fn tags_of_unread(seat: &SeatName, mail: &UnreadMail) -> Vec<(String, u64)> {
    let reader = &Actor::Seat(seat.clone());
    let kinds = [
        (unread(reader), &mail.unread),
        (unshown(reader), &mail.unshown),
        (urgent(reader), &mail.urgent),
    ];
    kinds.iter().flat_map(|(tag, seqs)| seqs.iter().map(|seq| (tag.clone(), *seq))).collect()
}

/// The words that someone wrote in this event, as they are shown.
pub fn text_of(record: &Record) -> String {
    match &record.event {
        Event::MessageSent(message) => {
            let options = message.options.iter().flatten().zip(1..);
            let numbered: String = options.map(|(option, n)| format!("\n{n}. {option}")).collect();
            message.body.clone() + &numbered
        }
        Event::NoteAdded { body, .. } => body.clone(),
        Event::Meeting { event, .. } => match event {
            MeetingEvent::Convened { topic, context, .. } => question_text(topic, context),
            MeetingEvent::Submitted { body, actions, supersedes, .. } => {
                item_text(body, actions, supersedes)
            }
            MeetingEvent::Voted { reason, amendment, .. } if !amendment.is_empty() => {
                format!("{reason}\n\nAmendment: {amendment}")
            }
            MeetingEvent::Voted { reason: text, .. }
            | MeetingEvent::Withdrawn { reason: text, .. }
            | MeetingEvent::Retired { note: text, .. }
            | MeetingEvent::Approved { note: text, .. }
            | MeetingEvent::Rejected { note: text, .. }
            | MeetingEvent::Advanced { note: text }
            | MeetingEvent::Extended { note: text, .. }
            | MeetingEvent::Paused { note: text }
            | MeetingEvent::Resumed { note: text, .. }
            | MeetingEvent::Recast { note: text, .. }
            | MeetingEvent::Decided { note: text, .. }
            | MeetingEvent::Closed { note: text, .. } => text.clone(),
            MeetingEvent::Review(ReviewEvent::FindingsReported { findings, .. }) => {
                let texts =
                    findings.iter().map(|it| format!("{}: {}\n{}", it.file, it.title, it.body));
                texts.collect::<Vec<_>>().join("\n")
            }
            MeetingEvent::Review(ReviewEvent::FindingRuled { note, .. }) => note.clone(),
            MeetingEvent::Review(_)
            | MeetingEvent::Contest(_)
            | MeetingEvent::ClockStopped
            | MeetingEvent::ClockStarted { .. }
            | MeetingEvent::PhaseStarted { .. }
            | MeetingEvent::TextRead { .. }
            | MeetingEvent::MailNoted { .. }
            | MeetingEvent::PhaseFinished { .. }
            | MeetingEvent::ApprovalRequested { .. } => String::new(),
        },
        Event::Task { event, .. } => match event {
            // With no reason the task's words are unchanged, and an earlier event has them.
            TaskEvent::TaskReopened { reason, .. } if reason.is_empty() => String::new(),
            TaskEvent::TaskAdded { title, note, .. }
            | TaskEvent::TaskEdited { title, note, .. }
            | TaskEvent::TaskReopened { title, note, .. } => {
                format!("{title}\n{note}").trim_end().to_owned()
            }
            TaskEvent::TaskReleased { note: text }
            | TaskEvent::TaskDone { result: text }
            | TaskEvent::TaskCancelled { note: text } => text.clone(),
            TaskEvent::TaskAssigned { .. }
            | TaskEvent::TaskDepends { .. }
            | TaskEvent::TaskClaimed { .. }
            | TaskEvent::TaskStarted { .. }
            | TaskEvent::TaskStalled { .. }
            | TaskEvent::TaskLapsed { .. } => String::new(),
        },
        Event::SeatAdded { .. }
        | Event::SeatRemoved { .. }
        | Event::SeatRenamed { .. }
        | Event::LimitReached { .. }
        | Event::LimitLifted { .. }
        | Event::UsageReported { .. }
        | Event::PermissionAnswered { .. }
        | Event::PatchStored { .. }
        | Event::PathsEdited { .. }
        | Event::Flagged { .. }
        | Event::Muted { .. }
        | Event::SeatIdeChanged { .. }
        | Event::SeatMoved { .. }
        | Event::ConversationSeated { .. }
        | Event::OutboxQueued { .. }
        | Event::ActionTaken { .. }
        | Event::BridgeMarked { .. }
        | Event::MailRead { .. }
        | Event::MailShown { .. }
        | Event::MailReleased { .. }
        | Event::Redacted { .. }
        | Event::WakeAttempted { .. }
        | Event::TokenAdded { .. }
        | Event::TokenRevoked { .. }
        | Event::SettingsTrusted { .. }
        | Event::AlertRaised { .. }
        | Event::AlertCleared { .. } => String::new(),
    }
}
