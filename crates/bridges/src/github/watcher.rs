//! Polls a repository, for those whom no webhook can reach, and for the webhooks that were missed.

use std::sync::PoisonError;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Github;
use crate::{
    intake::Intake,
    service::{Fault, Loose},
    signatures::header,
};

const PAGE: usize = 100;
/// An item can show in a list a little after the time that it bears.
pub const OVERLAP: SignedDuration = SignedDuration::from_secs(60);
const NOT_MODIFIED: u16 = 304;

struct Feed {
    path: &'static str,
    query: &'static str,
    kinds: [&'static str; 2],
}

const FEEDS: [Feed; 3] = [
    Feed { path: "issues", query: "state=all&", kinds: ["issues.opened", "pull_request.opened"] },
    Feed {
        path: "issues/comments",
        query: "",
        kinds: ["issue_comment.created", "issue_comment.edited"],
    },
    Feed {
        path: "pulls/comments",
        query: "",
        kinds: ["pull_request_review_comment.created", "pull_request_review_comment.edited"],
    },
];

pub fn to_the_second(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub fn time_in(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// What the watcher knows of one feed.
pub struct Span {
    /// When the watching began. What is older is history, and is not brought in.
    pub began: Timestamp,
    pub read_to: Timestamp,
    name: String,
}

impl Span {
    pub fn of(intake: &mut Intake, name: String) -> Result<Self, Fault> {
        let mark = intake.mark(&name)?.unwrap_or_default();
        let known = mark
            .split_once(' ')
            .and_then(|(began, read_to)| began.parse().ok().zip(read_to.parse().ok()));
        let now = intake.room.now();
        let (began, read_to) = known.unwrap_or((now, now));
        let span = Self { began, read_to, name };
        span.keep(intake).map(|()| span)
    }

    pub fn keep(&self, intake: &mut Intake) -> Result<(), Fault> {
        Ok(intake.set_mark(
            &self.name,
            &format!("{} {}", to_the_second(self.began), to_the_second(self.read_to)),
        )?)
    }

    /// How a webhook would have called it, the first time that it is seen.
    pub fn action(&self, created: Option<Timestamp>) -> &'static str {
        if created >= Some(self.read_to - OVERLAP) { "created" } else { "edited" }
    }
}

impl Github {
    /// One feed's fault holds up no other.
    pub(super) fn watch(&self, intake: &mut Intake) -> Result<(), Fault> {
        let (repo, mut faults) = (&self.bridge.places[0], Vec::new());
        for feed in FEEDS.iter().filter(|feed| feed.kinds.iter().any(|kind| self.wants(kind))) {
            faults.push(self.watch_feed(intake, repo, feed).err());
        }
        if self.wants("discussion_comment.created") {
            faults.push(self.watch_discussions(intake, repo).err());
        }
        match faults.iter().flatten().next() {
            Some(fault) if faults.iter().all(Option::is_some) => Err(fault.clone()),
            // The others are still to be polled at the usual pace.
            Some(fault) => {
                intake.partial_fault = Some(fault.clone());
                Ok(())
            }
            None => Ok(()),
        }
    }

    fn watch_feed(&self, intake: &mut Intake, repo: &str, feed: &Feed) -> Result<(), Fault> {
        let mut span = Span::of(intake, format!("{repo} {}", feed.path))?;
        let from = |since: Timestamp| {
            let (api, Feed { path, query, .. }, since) = (&self.api, feed, to_the_second(since));
            format!(
                "{api}/repos/{repo}/{path}?{query}sort=updated&direction=asc&per_page={PAGE}&since={since}"
            )
        };
        let etags = || self.etags.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut since, mut newest) = (span.read_to - OVERLAP, span.read_to);
        let mut url = from(since);
        loop {
            let known = etags()
                .get(feed.path)
                .filter(|(asked, _)| *asked == url)
                .map(|(_, etag)| etag.clone());
            let condition: Vec<(&str, &str)> =
                known.iter().map(|etag| ("If-None-Match", etag.as_str())).collect();
            let answer = self.clients()?.rest.send(&url, &condition, None)?;
            if answer.status == NOT_MODIFIED {
                break;
            }
            let (next, etag) =
                (self.next_page(&answer), header(&answer.headers, "etag").to_owned());
            let page = answer.json()?;
            for item in page.list() {
                let inbound = as_webhook(feed, item, &span).and_then(|(event, mut payload)| {
                    payload["repository"] = json!({ "full_name": repo });
                    self.read(event, &payload)
                });
                inbound.map(|inbound| intake.take(inbound)).transpose()?;
            }
            let last = page.list().iter().filter_map(|item| time_in(&item["updated_at"])).max();
            newest = newest.max(last.unwrap_or(newest));
            // An edit moves an item to the end and the rest forward, past a numbered page's start.
            url = match (next, last.map(|last| last - SignedDuration::from_secs(1))) {
                (Some(_), Some(last)) if last > since => {
                    since = last;
                    from(since)
                }
                (Some(next), _) => next,
                (None, _) => {
                    // A full page keeps its ETag while the next one fills.
                    if page.list().len() < PAGE && !etag.is_empty() {
                        etags().insert(feed.path, (url, etag));
                    }
                    break;
                }
            };
        }
        span.read_to = newest;
        span.keep(intake)
    }
}

/// The event and payload that a webhook would have brought.
fn as_webhook(feed: &Feed, item: &Value, span: &Span) -> Option<(&'static str, Value)> {
    let created = time_in(&item["created_at"]);
    let about = |key: &str| json!({ "number": item[key].text().rsplit('/').next().and_then(|it| it.parse::<u64>().ok()) });
    if feed.path == "issues" {
        let (event, key) = if item.get("pull_request").is_some() {
            ("pull_request", "pull_request")
        } else {
            ("issues", "issue")
        };
        return (created >= Some(span.began))
            .then(|| (event, json!({ "action": "opened", key: item })));
    }
    let mut payload = json!({ "action": span.action(created), "comment": item });
    let event = if feed.path == "pulls/comments" {
        payload["pull_request"] = about("pull_request_url");
        "pull_request_review_comment"
    } else {
        payload["issue"] = about("issue_url");
        if item["html_url"].text().contains("/pull/") {
            payload["issue"]["pull_request"] = json!({});
        }
        "issue_comment"
    };
    (time_in(&item["updated_at"]) >= Some(span.began)).then_some((event, payload))
}
