//! The `read` operation. It returns the material for a duty, one item by its id, or search results,
//! a page at a time.

mod contest;
mod duty;
mod once;
mod page;
mod review;
mod search;

use amr_base::{
    Error, MeetingId, RefersTo, Result,
    words::{self, plain_name, quoted},
};
use amr_secretary::{Actor, Duty, Event, Meeting, Record};
use amr_sessions::Given;
use amr_store::Order;
use amr_workspace::checkout;

use self::page::{Cut, Part};
pub(crate) use self::{
    once::{duty_key, duty_notice_of},
    page::event_key,
};
pub use self::{
    page::{Page, Section},
    search::{Hit, HitKind, Hits, Search},
};
use crate::{
    ReadMarks, TaskRecord,
    api::{Views, reviews::DRAFT_PREFIX},
    log::{View, index},
    views::messages::seq_in,
};

const RECENT_MAIL: usize = 20;

/// What to read. With neither `id` nor `query`, it is the material for the viewer's current duty.
#[derive(Debug, Clone, Default)]
pub struct ReadRequest {
    pub id: Option<String>,
    pub query: Option<String>,
    pub meeting: Option<String>,
    /// Where to start, in bytes. This is the previous page's `next_offset`.
    pub offset: usize,
    /// It counts only for the material of a duty, and only without an `id`.
    pub repeat: Repeat,
}

/// When a seat is given texts that it already has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Repeat {
    Never,
    /// A seat that asks for what it already has may have lost it.
    #[default]
    IfNothingIsNew,
    Always,
}

/// The whole of what was asked for, before it is cut into pages.
struct Material {
    /// The meeting that it belongs to. An open meeting tracks how much each seat has read.
    meeting: Option<MeetingId>,
    parts: Vec<Part>,
    /// Present if it is all that the viewer needs for this duty. Its first part then states the duty.
    duty: Option<Duty>,
}

impl Views<'_> {
    /// Returns one page of at most `budget` bytes.
    pub fn read(&mut self, viewer: &Actor, request: &ReadRequest, budget: usize) -> Result<Page> {
        if request.query.is_some() {
            self.room.log().finish_indexing()?;
        }
        let workspace = self.prepare_workspace(viewer, request)?;
        self.room.tick_then_read(|view| {
            let material = view.material(viewer, request, &workspace)?;
            let open_meeting = material.meeting.as_ref().and_then(|id| view.state.meeting(id));
            if let Some((seat, meeting)) = viewer.seat().zip(open_meeting) {
                let repeat = if request.id.is_some() { Repeat::Always } else { request.repeat };
                return view.page_for_seat(
                    seat,
                    meeting,
                    &material,
                    repeat,
                    request.offset,
                    budget,
                );
            }
            let Cut { sections, next_offset, .. } =
                page::cut(&material.parts, &Given::new(), request.offset, budget)?;
            let read_marks = view.progress_in_message(viewer, request, next_offset)?;
            Ok(Page { meeting: material.meeting, sections, next_offset, read_marks })
        })
    }

    /// If the request is for a duty about code, this makes the seat's workspace, and returns the line that
    /// says where that is. Otherwise the line is empty.
    fn prepare_workspace(&mut self, viewer: &Actor, request: &ReadRequest) -> Result<String> {
        let Some(seat) = viewer.seat().filter(|_| request.query.is_none() && request.offset == 0)
        else {
            return Ok(String::new());
        };
        let meeting = self.room.read(|view| {
            let named = request.id.as_deref().or(request.meeting.as_deref());
            let id = view.default_meeting(viewer, named).ok().flatten();
            let meeting = id.and_then(|id| view.state.meeting(&id));
            let has_workspace = |meeting: &&Meeting| {
                review::is_reviewing(seat, meeting)
                    || meeting.contest.is_some() && meeting.duty(seat).is_some()
            };
            Ok(meeting.filter(has_workspace).cloned())
        })?;
        let Some(meeting) = meeting else { return Ok(String::new()) };
        Ok(match self.room.reviews().workspace(seat, &meeting) {
            Ok(Some(path)) => {
                let what = if review::is_reviewing(seat, &meeting) {
                    " You have a private copy of this version, in which to run things.".to_owned()
                } else if meeting.review.is_none() && meeting.entrants().len() > 1 {
                    format!(
                        " Each other draft is beside your workspace, ready to run, as ../{DRAFT_PREFIX}LABEL."
                    )
                } else {
                    String::new()
                };
                let advice = checkout::activation(&path).map(|it| format!(" In each shell there, first run `{it}`, or Python may import the project's own files."));
                format!("{what}{} Workspace: {}", advice.unwrap_or_default(), path.display())
            }
            Ok(None) => String::new(),
            Err(error) => format!(" You have no workspace. {}", words::one_line(&error.cause)),
        })
    }
}

impl Material {
    fn without_meeting(parts: Vec<Part>) -> Self {
        Self { meeting: None, parts, duty: None }
    }

    fn of_meeting(meeting: &MeetingId, parts: Vec<Part>) -> Self {
        Self { meeting: Some(meeting.clone()), parts, duty: None }
    }
}

impl View<'_> {
    fn material(&self, viewer: &Actor, request: &ReadRequest, workspace: &str) -> Result<Material> {
        let meeting = request.meeting.as_deref();
        match (request.id.as_deref(), &request.query) {
            (Some(id), _) => self.by_id(viewer, id, meeting, workspace),
            (None, Some(query)) => {
                let mut parts = Vec::new();
                for hit in self.search(viewer, &Search::of(query, search::MAX_TOOL_HITS))?.hits {
                    let date = hit.at.strftime("%Y-%m-%d");
                    parts.push(Part::new(format!("{} {date}: {}", hit.id, hit.title), hit.excerpt));
                }
                if parts.is_empty() {
                    let heading = "Nothing in past meetings, notes or your mail holds all of those words. Try fewer.";
                    parts.push(Part::new(heading, ""));
                }
                Ok(Material::without_meeting(parts))
            }
            (None, None) => match self.default_meeting(viewer, meeting)? {
                Some(id) => self.whole_meeting(viewer, &id, workspace),
                None => {
                    let heading = "You are in no open meeting. read(query=\"…\") searches past decisions and notes.";
                    Ok(Material::without_meeting(vec![Part::new(heading, "")]))
                }
            },
        }
    }

    /// Works out how much further a page takes the viewer in a long message that it has begun. A
    /// page that skips ahead does not count. `next_offset` is `None` if the page reaches the
    /// message's end.
    fn progress_in_message(
        &self,
        viewer: &Actor,
        request: &ReadRequest,
        next_offset: Option<usize>,
    ) -> Result<ReadMarks> {
        let mut read_marks = ReadMarks::default();
        let Some(seq) = request.id.as_deref().and_then(|id| seq_in(id, &["msg"])) else {
            return Ok(read_marks);
        };
        let Some(so_far) = self.progress(viewer).get(&seq).copied() else { return Ok(read_marks) };
        if request.offset <= so_far && self.log.has_tag(&index::unread(viewer), seq)? {
            match next_offset {
                Some(end) => read_marks.begun.push((seq, end.max(so_far))),
                None => read_marks.read.push(seq),
            }
        }
        Ok(read_marks)
    }

    /// Returns the meeting that was named, or else the first in which the viewer has a duty, or
    /// else its latest open one.
    fn default_meeting(&self, viewer: &Actor, given: Option<&str>) -> Result<Option<MeetingId>> {
        if let Some(given) = given {
            return self.state.meeting_id(given).map(Some);
        }
        let duty = viewer.seat().and_then(|seat| {
            self.state.meetings.iter().find_map(|meeting| self.duty_at_hand(seat, meeting))
        });
        let mut open = self.state.meetings.iter();
        let latest = open
            .rfind(|meeting| viewer.seat().is_none_or(|seat| meeting.participant(seat).is_some()));
        Ok(duty.map(|duty| duty.meeting).or_else(|| Some(latest?.id.clone())))
    }

    fn whole_meeting(
        &self,
        viewer: &Actor,
        given: impl RefersTo<MeetingId>,
        workspace: &str,
    ) -> Result<Material> {
        let meeting = self.meeting(given)?;
        if let Some(seat) = viewer.seat().filter(|_| meeting.ending.is_none()) {
            if meeting.duty(seat).is_some() && !self.is_for_this_session(seat, &meeting.id) {
                let cause = format!("{} is left to a later session of yours.", meeting.id);
                return Err(Error::new(cause, "Do what is due in this one, and end your turn."));
            }
            return match meeting.review {
                Some(_) => self.review_material(viewer, &meeting, workspace),
                None => self.duty_material(seat, &meeting, workspace),
            };
        }
        let minutes = self.minutes(viewer, given)?.markdown();
        let heading = format!("Minutes of {}; quoted lines are their authors' words", meeting.id);
        Ok(Material::of_meeting(&meeting.id, vec![Part::new(heading, minutes)]))
    }

    fn by_id(
        &self,
        viewer: &Actor,
        given: &str,
        meeting: Option<&str>,
        workspace: &str,
    ) -> Result<Material> {
        let id = plain_name(given);
        let is_numbered =
            |prefix| id.strip_prefix(prefix).is_some_and(|rest: &str| rest.parse::<u64>().is_ok());
        if id == "mail" {
            self.recent_mail(viewer)
        } else if id == "decisions" {
            self.all_decisions()
        } else if is_numbered("m") {
            self.whole_meeting(viewer, &id, workspace)
        } else if is_numbered("t") {
            self.one_task(viewer, &id)
        } else if is_numbered("note") {
            self.note(&id)
        } else if ["msg", "q", ""].into_iter().any(is_numbered) {
            self.one_message(viewer, &id)
        } else if let Some((meeting, name)) = given.trim().split_once('.') {
            self.one_item(viewer, &*self.meeting(meeting)?, name)
        } else if let Some(meeting) = self.default_meeting(viewer, meeting)? {
            self.one_item(viewer, &*self.meeting(&meeting)?, &id)
        } else {
            Err(unknown(given))
        }
    }

    fn decisions_part(&self) -> Result<Option<Part>> {
        Ok(self.decisions_in_brief()?.map(|section| Part::from(section).named("the decisions")))
    }

    fn all_decisions(&self) -> Result<Material> {
        let decisions = self.decisions(usize::MAX)?.decisions;
        let lines: Vec<String> =
            decisions.iter().map(|it| format!("{} {}", it.id, it.in_short())).collect();
        let heading = if lines.is_empty() { "No decision stands." } else { "Decisions that stand" };
        Ok(Material::without_meeting(vec![Part::new(heading, lines.join("\n"))]))
    }

    fn note(&self, id: &str) -> Result<Material> {
        let record = seq_in(id, &["note"]).map(|seq| self.record(seq)).transpose()?.flatten();
        let Some(Record { by, event: Event::NoteAdded { id, body }, .. }) = record else {
            return Err(unknown(id));
        };
        let heading = format!("{id} by {}", self.badge(&by));
        Ok(Material::without_meeting(vec![Part::new(heading, body)]))
    }

    fn one_task(&self, viewer: &Actor, id: &str) -> Result<Material> {
        let TaskRecord { task, note, result } = self.task(viewer, id)?;
        let paths = (!task.paths.is_empty()).then(|| format!("Paths: {}", task.paths.join(", ")));
        let links = [
            (!task.after.is_empty()).then(|| format!("After: {}", task.after.join(", "))),
            task.meeting.as_ref().map(|id| format!("Decided in: {id}")),
            task.change.as_ref().map(|id| format!("Its change: {id}")),
        ];
        let facts: Vec<String> = paths.into_iter().chain(links.into_iter().flatten()).collect();
        let mut text = vec![task.title, note, facts.join("\n")];
        text.retain(|part| !part.is_empty());
        let heading =
            format!("{} from {}, which {}", task.id, self.badge(&task.author), task.standing);
        let mut parts = vec![Part::new(heading, text.join("\n\n"))];
        if let Some(result) = result.filter(|result| !result.is_empty()) {
            parts.push(Part::new("Its result", result));
        }
        Ok(Material::without_meeting(parts))
    }

    fn one_message(&self, viewer: &Actor, id: &str) -> Result<Material> {
        let (record, message) = self.message(viewer, id)?;
        let to = words::gist(&message.to, 100);
        let mut heading = format!("{} from {} to {to}", message.id, self.badge(&record.by));
        if message.no_reply {
            heading.push_str(" (no reply needed)");
        }
        if viewer.seat().is_none() || *viewer == record.by {
            let state = |to| Ok(format!("{to}: {}", self.delivery(record.seq, &message, to)?));
            let states = message.recipients.iter().map(state).collect::<Result<Vec<_>>>()?;
            heading.push_str(&format!(" ({})", words::list(&states)));
        }
        Ok(Material::without_meeting(vec![Part::new(heading, index::text_of(&record))]))
    }

    /// The latest mail, even if it has been read. This is for a client that lost the reply that
    /// carried it.
    fn recent_mail(&self, viewer: &Actor) -> Result<Material> {
        let mut parts = Vec::new();
        let records = self.tagged(&index::received(viewer), Order::NewestFirst, RECENT_MAIL)?;
        for record in records.iter().rev() {
            if let Some(mail) = self.mail(viewer, record)? {
                let heading = format!("{} from {}", mail.id, self.badge(&mail.from));
                parts.push(Part::new(heading, mail.body));
            }
        }
        if parts.is_empty() {
            parts.push(Part::new("You have had no mail.", ""));
        }
        Ok(Material::without_meeting(parts))
    }
}

fn unknown(id: &str) -> Error {
    Error::not_found(
        format!("Nothing that you may see has the id {}.", quoted(id)),
        "Use an id that AMR gave you (msg12, note7, m1, t3) or a draft's label, or search with a query.",
    )
}
