//! Searches meetings, tasks, notes and mail, as far as the viewer may see them.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use amr_base::{
    Error, MeetingId, Result,
    words::{self, quoted},
};
use amr_secretary::{
    Actor, Event, Item, Meeting, MeetingEvent, Record, limits,
    review::{Finding, ReviewEvent},
};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::Views,
    badge,
    log::{View, index, ledger::BATCH},
};

/// How many hits the `read` tool returns.
pub const MAX_TOOL_HITS: usize = 12;
const EXCERPT_CHARS: usize = 240;

#[derive(Debug, Clone, Default)]
pub struct Search {
    /// A text must hold each of these, or a word that starts with it.
    pub words: String,
    pub kind: Option<HitKind>,
    /// Only what this seat, or `director`, wrote.
    pub by: Option<String>,
    /// Only what belongs to this meeting.
    pub meeting: Option<String>,
    /// How many hits to pass over.
    pub offset: usize,
    pub limit: usize,
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum HitKind {
    Decision,
    /// Any other text of a meeting, such as a draft, a ballot or a finding.
    Meeting,
    Task,
    Note,
    Mail,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Hit {
    /// The id to read for the whole text.
    pub id: String,
    pub kind: HitKind,
    pub title: String,
    pub meeting: Option<MeetingId>,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub excerpt: String,
    /// The `seq` of the event that holds the text. Only the Director is given it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Hits {
    /// The decisions that stand, and then the rest, each newest first.
    pub hits: Vec<Hit>,
    /// Pass this as `offset` to get the next page. Null on the last page.
    pub next_offset: Option<usize>,
}

impl Search {
    pub fn of(words: &str, limit: usize) -> Self {
        Self { words: words.to_owned(), limit, ..Self::default() }
    }
}

impl Views<'_> {
    pub fn search(&mut self, viewer: &Actor, search: &Search) -> Result<Hits> {
        self.room.log().finish_indexing()?;
        self.room.tick_then_read(|view| view.search(viewer, search))
    }
}

impl View<'_> {
    pub(super) fn search(&self, viewer: &Actor, search: &Search) -> Result<Hits> {
        limits::check_size("query", search.words.len(), limits::LINE_BYTES)?;
        if !search.words.chars().any(char::is_alphanumeric) {
            return Err(Error::invalid("The query has no words.", "Search for a word or two."));
        }
        let author = match search.by.as_deref().map(words::plain_name) {
            Some(name) => {
                // It would tell who wrote an anonymous text.
                viewer.require_director("search by author")?;
                let is_director = name == Actor::Director.name();
                Some(if is_director {
                    Actor::Director
                } else {
                    Actor::Seat(self.state.find_seat(&*name)?.name.clone())
                })
            }
            None => None,
        };
        let meeting = search.meeting.as_deref().map(|id| self.state.meeting_id(id)).transpose()?;
        let mut finder = Finder {
            view: self,
            viewer,
            search,
            author,
            meeting,
            meetings: HashMap::new(),
            listed: HashSet::new(),
            hits: Vec::new(),
        };
        if search.kind.is_none_or(|kind| kind == HitKind::Decision) {
            finder.collect(Some(index::DECISION), true)?;
        }
        finder
            .collect((search.kind == Some(HitKind::Decision)).then_some(index::DECISION), false)?;
        let next_offset = finder.has_enough().then(|| search.offset + search.limit);
        Ok(Hits {
            hits: finder.hits.into_iter().skip(search.offset).take(search.limit).collect(),
            next_offset,
        })
    }
}

/// One search under way.
struct Finder<'a> {
    view: &'a View<'a>,
    viewer: &'a Actor,
    search: &'a Search,
    author: Option<Actor>,
    meeting: Option<MeetingId>,
    meetings: HashMap<MeetingId, Cow<'a, Meeting>>,
    /// The events that have given a hit. A decision's text is found in two ways, and listed once.
    listed: HashSet<u64>,
    hits: Vec<Hit>,
}

/// The message, note, task or part of a meeting that a text belongs to.
struct Source {
    id: String,
    kind: HitKind,
    title: String,
    meeting: Option<MeetingId>,
}

impl Finder<'_> {
    /// One hit more than the page holds shows that there is another page.
    fn has_enough(&self) -> bool {
        self.hits.len() > self.search.offset.saturating_add(self.search.limit)
    }

    fn collect(&mut self, tag: Option<&str>, only_standing: bool) -> Result<()> {
        let mut before = u64::MAX;
        while !self.has_enough() {
            let lines = self.view.log.search(&self.search.words, tag, before, BATCH)?;
            for line in &lines {
                before = line.seq;
                let record = line.record()?;
                let stands = matches!(&record.event, Event::Meeting { meeting, .. } if self.view.state.stands(meeting));
                if !self.has_enough() && (stands || !only_standing) {
                    self.consider(record)?;
                }
            }
            if lines.len() < BATCH {
                break;
            }
        }
        Ok(())
    }

    fn consider(&mut self, mut record: Record) -> Result<()> {
        let mut is_decision = false;
        if let Event::Meeting { meeting: id, event } = &record.event {
            if !self.meetings.contains_key(id) {
                self.meetings.insert(id.clone(), self.view.meeting(id)?);
            }
            let meeting = &self.meetings[id];
            is_decision = meeting.is_decision() && matches!(event, MeetingEvent::Closed { .. });
            if is_decision {
                let text =
                    meeting.adopted_items().first().map_or(meeting.question.seq, |item| item.seq);
                record = self.view.record(text)?.unwrap_or(record);
            }
        }
        let Some(Source { id, kind, title, meeting }) = self.source_of(&record)? else {
            return Ok(());
        };
        let kind = if is_decision { HitKind::Decision } else { kind };
        let is_wanted = self.search.kind.is_none_or(|wanted| wanted == kind)
            && self
                .author
                .as_ref()
                .is_none_or(|author| *author == self.view.state.current(&record.by))
            && (self.meeting.is_none() || self.meeting == meeting);
        if self.listed.insert(record.seq) && is_wanted {
            let excerpt = excerpt(&index::text_of(&record), &self.search.words);
            let event = (*self.viewer == Actor::Director).then_some(record.seq);
            self.hits.push(Hit { id, kind, title, meeting, at: record.at, excerpt, event });
        }
        Ok(())
    }

    /// What the event's text belongs to, if the viewer may see it.
    fn source_of(&self, record: &Record) -> Result<Option<Source>> {
        let Self { view, viewer, .. } = *self;
        let by = view.badge(&record.by);
        Ok(match &record.event {
            Event::MessageSent(message) if view.may_see(viewer, record, message)? => Some(Source {
                id: message.id.to_string(),
                kind: HitKind::Mail,
                title: format!("message from {by}"),
                meeting: message.meeting.clone(),
            }),
            Event::NoteAdded { id, .. } => Some(Source {
                id: id.to_string(),
                kind: HitKind::Note,
                title: format!("note by {by}"),
                meeting: None,
            }),
            Event::Task { task: id, event } => {
                let Ok(found) = view.task(viewer, id) else { return Ok(None) };
                let is_outdated =
                    event.texts().is_some_and(|texts| texts != (&found.task.title, &found.note));
                // What a task said before an edit may have been for its owner alone.
                if is_outdated && *viewer != Actor::Director {
                    return Ok(None);
                }
                let remark = if is_outdated { ", before an edit" } else { "" };
                Some(Source {
                    id: id.to_string(),
                    kind: HitKind::Task,
                    title: format!("task {}{remark}", quoted(&found.task.title)),
                    meeting: found.task.meeting,
                })
            }
            Event::Meeting { meeting: id, event } => {
                let found = meeting_hit(viewer, &self.meetings[id], record, event);
                found.map(|(hit, title)| Source {
                    id: hit,
                    kind: HitKind::Meeting,
                    title,
                    meeting: Some(id.clone()),
                })
            }
            _ => None,
        })
    }
}

/// Returns the id and title for a hit in a meeting, if the viewer may see it.
///
/// A seat finds nothing in an open meeting, because even the order of the hits would reveal who
/// wrote what.
fn meeting_hit(
    viewer: &Actor,
    meeting: &Meeting,
    record: &Record,
    event: &MeetingEvent,
) -> Option<(String, String)> {
    if viewer.seat().is_some() && meeting.ending.is_none() {
        return None;
    }
    let (id, what) = match event {
        MeetingEvent::Submitted { .. } => {
            let is_hit = |item: &&Item| item.seq == record.seq && meeting.may_see(viewer, item);
            let item = meeting.items().find(is_hit)?;
            let mut what = meeting.title(item);
            if meeting.may_see_author(viewer, item) {
                what.push_str(&format!(" by {}", badge(item.author.name(), &item.ide)));
            }
            let was_chosen = meeting.adopted_items().contains(&item);
            (item.id.clone(), if was_chosen { what } else { format!("{what} (not the decision)") })
        }
        MeetingEvent::Voted { choice, .. } => {
            let run = meeting.runs.iter().position(|run| {
                run.ballots.iter().chain(&run.struck).any(|ballot| ballot.seq == record.seq)
            })?;
            if !meeting.may_see_ballots(viewer, run) {
                return None;
            }
            (meeting.id.to_string(), format!("Vote for {choice}"))
        }
        MeetingEvent::Review(ReviewEvent::FindingsReported { .. }) => {
            let mut findings = meeting.review.iter().flat_map(|review| &review.findings);
            let is_hit = |finding: &&Finding| {
                let mut reports = finding.reports.iter();
                reports.any(|it| {
                    it.id.seq == record.seq && meeting.may_see_report(viewer, finding, it)
                })
            };
            findings.find(is_hit)?;
            (meeting.id.to_string(), format!("Findings by {}", record.by))
        }
        MeetingEvent::Convened { .. } => (meeting.id.to_string(), "Question".to_owned()),
        MeetingEvent::Withdrawn { items, .. } => {
            let item = meeting.item(items.last()?).filter(|item| meeting.may_see(viewer, item))?;
            (item.id.clone(), format!("Withdrawal of {}", meeting.title(item)))
        }
        _ if meeting.may_see_ballots(viewer, meeting.run_index()) => {
            (meeting.id.to_string(), "The Director's note".to_owned())
        }
        _ => return None,
    };
    let state = match (&meeting.retirement, meeting.ending) {
        (Some(retirement), _) => retirement.to_string(),
        (None, Some(ending)) => ending.to_string(),
        (None, None) => "open".to_owned(),
    };
    Some((id, format!("{what} in {}, {state}", quoted(&meeting.topic))))
}

/// Returns the text around the first word of the query that occurs in it.
fn excerpt(text: &str, query: &str) -> String {
    // A few letters change their length with their case, which moves the excerpt only a little.
    let lower = text.to_lowercase();
    let position = query.to_lowercase().split_whitespace().find_map(|word| lower.find(word));
    let start = text.floor_char_boundary(position.unwrap_or(0).saturating_sub(EXCERPT_CHARS / 3));
    format!("{}{}", if start > 0 { "…" } else { "" }, words::gist(&text[start..], EXCERPT_CHARS))
}
