//! Finds where a text has spread in the log. AMR quotes the start of texts in its notices, alerts and
//! posts, and those copies go with the text. What somebody else has written is only reported.

use std::collections::HashSet;

use amr_base::Result;
use amr_secretary::{
    Actor, Event, MeetingEvent, Record,
    bridging::{Job, OutboxEntry},
};
use amr_store::{Line, Reader};
use jiff::Timestamp;

use crate::log::ledger::each_line;

/// How many letters and digits of a text's start are looked for. No quotation is cut shorter.
const START_CHARS: usize = 20;
/// A word of this length, with a letter and a digit, may be a secret.
const SECRET_CHARS: usize = 12;
const MAX_REPEATS: usize = 20;

#[derive(Default)]
pub struct Found {
    pub copies: Vec<Line>,
    pub repeats: Vec<Line>,
}

/// What the texts are recognised by.
#[derive(Default)]
struct Marks {
    starts: Vec<String>,
    possible_secrets: HashSet<String>,
    /// The ids of the tasks and meetings that they belong to.
    subjects: Vec<String>,
    times: Vec<Timestamp>,
    /// The events that hold them or a copy, and the traces that those belong to.
    seqs: Vec<u64>,
    traces: Vec<String>,
}

pub fn find(originals: &[Line], log: &dyn Reader) -> Result<Found> {
    let mut found = Found::default();
    let Some(first) = originals.iter().map(|line| line.seq).min() else { return Ok(found) };
    let mut marks = Marks::of(originals)?;
    // A notice about a task is sent in the name of whoever changed the task, in the same transaction.
    let mut task_changed_at = None;
    each_line(log, 0, |line| {
        let record = line.record()?;
        if matches!(record.event, Event::Task { .. }) {
            task_changed_at = Some(record.at);
        }
        let texts = line.texts().join("\n");
        if texts.is_empty() || originals.iter().any(|original| original.seq == line.seq) {
            return Ok(());
        }
        let letters: String = letters_of(&texts).collect();
        let quoted: Vec<&String> =
            marks.starts.iter().filter(|start| letters.contains(*start)).collect();
        let is_unmistakable = quoted.iter().any(|start| start.chars().count() == START_CHARS);
        let is_task_notice =
            matches!(record.event, Event::MessageSent(_)) && task_changed_at == Some(record.at);
        let is_amrs =
            is_task_notice || is_written_by_amr(&record) || marks.times.contains(&record.at);
        // Two texts may begin alike, so a match alone is enough only for an alert, which nobody works from.
        let is_quotation = !quoted.is_empty() && marks.are_subject_of(&record, &line)
            || is_unmistakable && matches!(record.event, Event::AlertRaised { .. });
        if line.seq > first && is_amrs && is_quotation {
            marks.add_source(&record);
            found.copies.push(line);
        } else if found.repeats.len() < MAX_REPEATS
            && (is_unmistakable
                || possible_secrets(&texts).any(|it| marks.possible_secrets.contains(it)))
        {
            found.repeats.push(line);
        }
        Ok(())
    })?;
    Ok(found)
}

impl Marks {
    fn of(originals: &[Line]) -> Result<Self> {
        let mut marks = Self::default();
        for line in originals {
            let record = line.record()?;
            marks.times.push(record.at);
            marks.add_source(&record);
            match &record.event {
                Event::Task { task, .. } => marks.subjects.push(task.to_string()),
                Event::Meeting { meeting, .. } => marks.subjects.push(meeting.to_string()),
                Event::MessageSent(message) => marks.subjects.push(message.id.to_string()),
                // Every patch begins alike.
                Event::PatchStored { .. } => continue,
                _ => {}
            }
            for text in line.texts() {
                marks.starts.push(letters_of(&text).take(START_CHARS).collect());
                marks.possible_secrets.extend(possible_secrets(&text).map(str::to_owned));
            }
        }
        marks.starts.retain(|start| !start.is_empty());
        Ok(marks)
    }

    fn add_source(&mut self, record: &Record) {
        self.seqs.push(record.seq);
        self.traces.extend(trace_of(record).cloned());
    }

    /// Whether the event follows from one of the originals, so that even a short match is no chance.
    fn are_subject_of(&self, record: &Record, line: &Line) -> bool {
        let mut words = line.json.split(|c: char| !c.is_ascii_alphanumeric());
        let is_announcement = matches!(
            &record.event,
            Event::OutboxQueued { entry: OutboxEntry { job: Job::Announce { of, .. }, .. } } if self.seqs.contains(of)
        );
        is_announcement
            || self.times.contains(&record.at)
            || trace_of(record).is_some_and(|trace| self.traces.contains(trace))
            || words.any(|word| self.subjects.iter().any(|id| id == word))
    }
}

fn trace_of(record: &Record) -> Option<&String> {
    match &record.event {
        Event::MessageSent(message) => message.origin.as_ref().map(|origin| &origin.trace),
        Event::OutboxQueued { entry } => Some(&entry.trace),
        Event::ActionTaken { action, .. } => Some(&action.trace),
        _ => None,
    }
}

fn is_written_by_amr(record: &Record) -> bool {
    match &record.event {
        Event::OutboxQueued { .. } | Event::ActionTaken { .. } => true,
        // A bridge's rule convenes with the message as the context, and a task's code has the task as its question.
        Event::Meeting { event: MeetingEvent::Convened { contest, .. }, .. } => {
            record.by.seat().is_none() && record.by != Actor::Director
                || contest.as_ref().is_some_and(|it| it.source.task.is_some())
        }
        _ => record.by == Actor::Secretary,
    }
}

/// A quotation may have other spaces and quotation marks, so only letters and digits are compared.
fn letters_of(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| c.is_alphanumeric())
}

fn possible_secrets(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c)).filter(|word| {
        word.len() >= SECRET_CHARS
            && word.contains(char::is_numeric)
            && word.contains(char::is_alphabetic)
    })
}
