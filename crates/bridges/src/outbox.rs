//! Works one lane of the outbox, in order, with back-off.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use amr_base::{MeetingId, Result, words};
use amr_config::Bridge;
use amr_room::{FindingsPost, Lease, Listener, Queued, Room};
use amr_secretary::bridging::{AttemptResult, Job, Status};
use amr_services::{Fault, Post, footer};
use serde_json::json;

use crate::{
    convening, exec,
    shared::{Shared, lease_name},
};

/// The pause after a wake-up, so that a burst of changes is handled at once.
const DEBOUNCE: Duration = Duration::from_millis(25);
/// The pause after the room itself has failed.
const ERROR_PAUSE: Duration = Duration::from_secs(2);

/// How far the entry at the head of the lane has got.
#[derive(Clone, Copy)]
struct Progress {
    seq: u64,
    parts_posted: usize,
    retry_at: Instant,
}

struct Lane {
    room: Room,
    shared: Arc<Shared>,
    name: String,
    bridge: Option<Bridge>,
    lease: Lease,
    term: Term,
}

/// What a lane knows, which holds for one term of its lease.
#[derive(Default)]
struct Term {
    number: Option<u64>,
    announced_through: u64,
    /// Entries up to this one are older than the term, so the lease's last holder may have posted them.
    inherited_through: u64,
    progress: Option<Progress>,
}

/// Starts the lane's thread. Whatever happens in the room after this has returned is announced.
pub fn start(room: Room, shared: Arc<Shared>, name: String, lease: Lease) -> Result<()> {
    let bridge = shared.powers.bridges.iter().find(|bridge| bridge.name == name).cloned();
    let listener = room.listen()?;
    let mut lane = Lane { room, shared, name, bridge, lease, term: Term::default() };
    if lane.lease.term().is_some() || !lane.room.fleet().is_leased(&lease_name(&lane.name))? {
        lane.take_over()?;
    }
    thread::spawn(move || {
        loop {
            if let Err(error) = lane.step(&*listener) {
                let error = lane.shared.secrets.scrub(&error.cause);
                tracing::warn!(lane = lane.name, error, "the outbox failed");
                thread::sleep(ERROR_PAUSE);
            }
        }
    });
    Ok(())
}

impl Lane {
    /// Starts a term of the lease afresh.
    fn take_over(&mut self) -> Result<()> {
        let bridge = self.bridge.as_ref();
        self.term.announced_through =
            bridge.map_or(Ok(0), |bridge| self.room.bridges().announced_through(bridge))?;
        self.term.inherited_through = self.room.last_seq()?;
        self.term.progress = None;
        Ok(())
    }

    /// Makes one attempt, or waits until there is something to attempt.
    fn step(&mut self, listener: &dyn Listener) -> Result<()> {
        let term = Some(self.lease.wait());
        if term != self.term.number {
            self.take_over()?;
            self.term.number = term;
        }
        if let Some(bridge) = &self.bridge {
            self.room.bridges().announce(bridge, &mut self.term.announced_through)?;
        }
        let next = self.room.outbox().next_entry(&self.name)?;
        let next_seq = next.as_ref().map(|queued| queued.seq);
        self.term.progress.take_if(|progress| Some(progress.seq) != next_seq);
        let retry_at = self.term.progress.map(|progress| progress.retry_at);
        let until_retry = retry_at.and_then(|at| at.checked_duration_since(Instant::now()));
        match (next, until_retry) {
            (Some(_), None) if self.lease.term() != term => Ok(()),
            (Some(queued), None) => self.attempt(&queued),
            _ => {
                listener.wait(until_retry);
                thread::sleep(DEBOUNCE);
                Ok(())
            }
        }
    }

    fn attempt(&mut self, queued: &Queued) -> Result<()> {
        let may_be_posted = self.term.progress.is_some()
            || queued.is_revived
            || queued.seq <= self.term.inherited_through;
        let mut parts_posted = self.term.progress.map_or(0, |progress| progress.parts_posted);
        let done = self.run(queued, &mut parts_posted, may_be_posted);
        let retry = self.bridge.as_ref().map_or(&Bridge::DEFAULT_RETRY[..], |bridge| &bridge.retry);
        let pause = match &done {
            Err(Fault::RateLimited(asked, _)) => Some(*asked),
            Err(Fault::Temporary(_)) => retry
                .get(queued.failures)
                .map(|pause| pause.duration().mul_f64(1.0 + fastrand::f64() / 10.0)),
            _ => None,
        };
        // This is set first, so that the next attempt looks for the post even if no receipt is stored.
        let retry_at = Instant::now() + pause.unwrap_or_default();
        self.term.progress = Some(Progress { seq: queued.seq, parts_posted, retry_at });
        // The other lanes convene and run, which says nothing of whether the service takes posts.
        if queued.entry.lane == queued.entry.bridge() {
            self.shared.health.record_posting(queued.entry.bridge(), done.as_ref().err());
        }
        let (status, detail, result) = match done {
            Ok(None) | Err(Fault::RateLimited(..)) => return Ok(()),
            Ok(Some((status, detail))) => (status, detail, AttemptResult::Done),
            Err(fault) if pause.is_some() => {
                (Status::Error, fault.to_string(), AttemptResult::Again)
            }
            Err(fault) => (Status::Error, fault.to_string(), AttemptResult::Dead),
        };
        let receipt = queued.entry.attempt(status, self.shared.secrets.scrub(&detail));
        self.room.outbox().settle(queued, receipt, result)
    }

    /// Carries out an entry, and returns its receipt's status and detail. Returns `None` if the entry
    /// has been settled already, or has passed to another machine.
    fn run(
        &mut self,
        queued: &Queued,
        parts_posted: &mut usize,
        may_be_posted: bool,
    ) -> Result<Option<(Status, String)>, Fault> {
        let shared = self.shared.clone();
        let (thread, author, text) = match &queued.entry.job {
            Job::Reply { thread, from, text } => (Some(thread), from.to_string(), text.clone()),
            Job::Relay { from, text } => {
                (None, from.name().trim_start_matches("outside:").to_owned(), text.clone())
            }
            Job::Announce { text, .. } => (None, "the secretary".to_owned(), text.clone()),
            Job::Minutes { thread, meeting } => {
                let Some(minutes) = self.room.bridges().approved_minutes(meeting)? else {
                    let detail = format!("{meeting} ended without the Director's approval");
                    return Ok(Some((Status::Skipped, detail)));
                };
                (Some(thread), "the secretary".to_owned(), minutes)
            }
            Job::Findings { thread, meeting, version } => {
                return self.post_findings(queued, thread, meeting, *version, may_be_posted);
            }
            Job::Convene { message, .. } | Job::Follow { message } => {
                return convening::run(&mut self.room, &shared, queued, *message);
            }
            Job::Run { message, window, command } => {
                return self.run_command(queued, *message, window, command).map(|()| None);
            }
        };
        let service = shared.service(&self.name)?;
        let entry = &queued.entry;
        let text = shared.secrets.scrub(&service.format_post(&entry.job, &author, text));
        let parts = footer::split(&text, &author, &entry.mark, service.max_post_len());
        let thread = thread.map(String::as_str);
        let mut place = String::new();
        for part in &parts[*parts_posted..] {
            let post = Post { entry, thread, text: &part.text, mark: &part.mark };
            if self.lease.term() != self.term.number {
                return Ok(None);
            }
            if !(may_be_posted && service.has_posted(&post, queued.at)?) {
                place = service.post(&post)?;
            }
            *parts_posted += 1;
        }
        let posts = words::count(parts.len(), "post");
        Ok(Some((Status::Ok, format!("{posts} from {author} {place}"))))
    }

    fn post_findings(
        &mut self,
        queued: &Queued,
        thread: &str,
        meeting: &MeetingId,
        version: Option<usize>,
        may_be_posted: bool,
    ) -> Result<Option<(Status, String)>, Fault> {
        let mut review = match self.room.bridges().findings(&self.name, meeting, version)? {
            FindingsPost::Ready(review) => review,
            FindingsPost::Skipped(reason) => return Ok(Some((Status::Skipped, reason))),
        };
        for text in review.comments.iter_mut().map(|it| &mut it.text).chain([&mut review.body]) {
            *text = self.shared.secrets.scrub(text);
        }
        let service = self.shared.service(&self.name)?;
        let mark = &queued.entry.mark;
        if self.lease.term() != self.term.number {
            return Ok(None);
        }
        let mut place = String::new();
        if !(may_be_posted && service.has_posted_review(thread, mark)?) {
            place = service.post_review(thread, &review, mark)?;
        }
        Ok(Some((Status::Ok, format!("the findings of {meeting} {place}"))))
    }

    /// The entry is settled before the command runs, so that a crash never makes it run twice.
    fn run_command(
        &mut self,
        queued: &Queued,
        message: u64,
        window: &str,
        command: &[String],
    ) -> Result<(), Fault> {
        let (origin, text) = self.room.outbox().arrival(message)?;
        let receipt = queued.entry.attempt(Status::Ok, format!("handed over {command:?}"));
        self.room.outbox().settle(queued, receipt, AttemptResult::Done)?;
        let event = json!({ "id": format!("msg{message}"), "origin": origin, "text": text });
        let by = origin.sender();
        let order = exec::Order {
            command: command.to_vec(),
            window: window.to_owned(),
            timeout: None,
            trace: Some(origin.trace),
            event: Some(event),
        };
        if let Err(error) = exec::run(&mut self.room, &by, &self.shared.powers, order) {
            let error = self.shared.secrets.scrub(&error.cause);
            tracing::warn!(window, error, "a rule's command failed");
        }
        Ok(())
    }
}
