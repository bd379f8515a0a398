//! One event as one line of JSON, chained by hash to the line before it.
//!
//! A line has two hashes. `chain` covers all of it, and so cannot be checked once its texts have been
//! redacted. `outline` covers all but its texts, and the next line's `chain` covers that in turn. So
//! a redaction can change nothing else in a line.

use std::collections::BTreeSet;

use amr_base::{Error, Result, words};
use amr_secretary::Record;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::{FORMAT, newer_format, redaction};

type Fields = Map<String, Value>;

/// One event as it is stored and exported.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Line {
    pub seq: u64,
    /// SHA-256 of the previous line's `chain`, then this line without its own, as RFC 8785 JSON.
    pub chain: String,
    pub json: String,
}

/// The hashes of a log's last line, which the next one is chained to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub chain: String,
    outline: String,
}

impl Link {
    /// Makes the log's next line, and moves on to it. `more` says that its transaction continues.
    pub fn seal(&mut self, record: &Record, more: bool) -> Line {
        let Value::Object(mut fields) = json!(record) else {
            unreachable!("an event is an object")
        };
        if more {
            fields.insert("more".into(), true.into());
        }
        fields.insert("format".into(), FORMAT.into());
        self.outline = self.next_outline(fields.clone());
        fields.insert("outline".into(), self.outline.clone().into());
        self.chain = hash_after(&self.chain, &fields);
        fields.insert("chain".into(), self.chain.clone().into());
        Line { seq: record.seq, chain: self.chain.clone(), json: Value::Object(fields).to_string() }
    }

    /// Moves on to a stored line. One of an earlier format has no outline written in it.
    pub fn follow(&mut self, line: &Line) {
        #[derive(Deserialize)]
        struct Written {
            outline: String,
        }
        self.outline = match serde_json::from_str(&line.json) {
            Ok(Written { outline }) => outline,
            Err(_) => self.next_outline(line.fields()),
        };
        self.chain.clone_from(&line.chain);
    }

    fn next_outline(&self, mut fields: Fields) -> String {
        fields.retain(|name, _| !["chain", "outline", redaction::MARK].contains(&name.as_str()));
        redaction::take_texts(&mut fields);
        hash_after(&format!("{}{}", self.outline, self.chain), &fields)
    }
}

impl Line {
    pub(crate) fn fields(&self) -> Fields {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    pub fn record(&self) -> Result<Record> {
        serde_json::from_str(&self.json).map_err(|error| {
            let why = words::gist(&error.to_string(), 200);
            let remedy = "If a newer AMR wrote it, upgrade amr; otherwise run `amr verify`.";
            Error::storage(format!("Event {} cannot be read: {why}.", self.seq), remedy)
        })
    }
}

fn hash_after(previous: &str, fields: &Fields) -> String {
    let canonical = serde_json_canonicalizer::to_string(fields).expect("events are plain data");
    words::hash(&format!("{previous}{canonical}"))
}

/// Checks a log's numbering and hashes, line by line from its start.
#[derive(Debug, Default)]
pub struct Verifier {
    seq: u64,
    link: Link,
    /// The last event that ended a transaction.
    committed_seq: u64,
    /// The redacted lines that no later event has owned to yet.
    unexplained: BTreeSet<u64>,
}

impl Verifier {
    /// Checks the next line, and returns it if it continues the log.
    pub fn accept(&mut self, json: &str) -> Result<Line> {
        let seq = self.seq + 1;
        let broken = |what: &str| {
            let remedy = match self.committed_seq {
                0 => "Use an unchanged copy of what `amr export` printed.".to_owned(),
                seq => format!("It is sound up to event {seq}; take the rest from another copy."),
            };
            Error::new(format!("The log breaks at event {seq}: {what}."), remedy)
        };
        let Ok(Value::Object(mut fields)) = serde_json::from_str(json) else {
            return Err(broken("the line is not a whole JSON object"));
        };
        let number = |key: &str| fields.get(key).and_then(Value::as_u64);
        let not_an_event = || broken("the line is not an AMR event");
        let format = number("format").ok_or_else(not_an_event)?;
        if format > FORMAT.into() {
            let cause = format!("This log has {}.", newer_format(format));
            return Err(Error::storage(cause, "Upgrade amr. Nothing was changed."));
        }
        let found = number("seq").ok_or_else(not_an_event)?;
        if found != seq {
            let what = format!("event {found} stands there, so one was removed or moved");
            return Err(broken(&what));
        }
        let Some(Value::String(chain)) = fields.remove("chain") else { return Err(not_an_event()) };
        let is_redaction = fields.get("type").is_some_and(|it| it == "redacted");
        if fields.get(redaction::MARK) == Some(&Value::Bool(true)) {
            if !redaction::take_texts(&mut fields).is_empty() {
                return Err(broken("it is marked as redacted but holds a text, so it was edited"));
            }
            // The record of a redaction is what vouches for the rest, so its own hash is always checked.
            if is_redaction || !json.contains(redaction::PLACEHOLDER) {
                return Err(broken(
                    "it is marked as redacted but never had a text, so it was edited",
                ));
            }
            self.unexplained.insert(seq);
        } else if chain != hash_after(&self.link.chain, &fields) {
            return Err(broken("its hash does not match, so it was edited"));
        }
        let outline = self.link.next_outline(fields.clone());
        if fields.get("outline").map_or(is_redaction, |written| *written != outline) {
            return Err(broken("its outline does not match, so a redacted event was edited"));
        }
        if is_redaction && fields.get("by").is_some_and(|by| by == "director") {
            let events = fields.get("events").and_then(Value::as_array).into_iter().flatten();
            for redacted in events.filter_map(Value::as_u64) {
                self.unexplained.remove(&redacted);
            }
        }
        if fields.get("more") != Some(&Value::Bool(true)) {
            self.committed_seq = seq;
        }
        self.seq = seq;
        self.link = Link { chain: chain.clone(), outline };
        Ok(Line { seq, chain, json: json.to_owned() })
    }

    /// Whether the last line accepted ended a transaction.
    pub fn is_at_commit(&self) -> bool {
        self.committed_seq == self.seq
    }

    /// Returns the number of events and the last hash, unless the log ends within a transaction.
    pub fn finish(self) -> Result<(u64, String)> {
        if let Some(seq) = self.unexplained.first() {
            return Err(Error::new(
                format!(
                    "The log breaks at event {seq}: it is marked as redacted, but no redaction of it is on record."
                ),
                "Use a whole, unchanged copy of what `amr export` printed.",
            ));
        }
        if self.is_at_commit() {
            return Ok((self.seq, self.link.chain));
        }
        Err(Error::new(
            format!("The log is cut short: it ends at event {}, within a transaction.", self.seq),
            format!("Use a whole copy, or keep only its first {} lines.", self.committed_seq),
        ))
    }
}
