//! The decisions that stand: their list, and the few lines that tell an agent of them.

use amr_base::{MeetingId, Result, words};
use amr_secretary::Meeting;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Section, api::Views, log::View};

/// How much an agent is told of the decisions unasked, with the heading.
const BRIEFING_BYTES: usize = 590;
const BRIEFING_HEADING: &str = "Decisions that stand; read(id=\"m1.decision\") gives m1's";
/// The space that is kept for the line that counts those that are left out.
const LAST_LINE_BYTES: usize = 45;
const TITLE_CHARS: usize = 100;
/// How much of its question and of its title a decision keeps in the briefing.
const BRIEF_TOPIC_BYTES: usize = 48;
const BRIEF_TITLE_BYTES: usize = 72;

/// What an adopted meeting settled.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct DecisionView {
    /// The meeting's id.
    pub id: MeetingId,
    /// The question.
    pub topic: String,
    /// The first line of the adopted text. It is empty if the vote was on the question itself.
    pub title: String,
    #[schemars(with = "String")]
    pub convened_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct DecisionList {
    /// Newest first.
    pub decisions: Vec<DecisionView>,
    /// How many stand, including any that are not listed.
    pub total: usize,
}

impl Views<'_> {
    /// The newest decisions that stand, up to `limit` of them.
    pub fn decisions(&mut self, limit: usize) -> Result<DecisionList> {
        self.room.tick_then_read(|view| view.decisions(limit))
    }

    pub fn decisions_in_brief(&mut self) -> Result<Option<Section>> {
        self.room.read(|view| view.decisions_in_brief())
    }
}

impl View<'_> {
    pub(crate) fn decisions(&self, limit: usize) -> Result<DecisionList> {
        let decisions = self.state.decisions().take(limit).map(|id| self.decision(&id));
        let total = self.state.decisions().len();
        Ok(DecisionList { decisions: decisions.collect::<Result<_>>()?, total })
    }

    pub(crate) fn decision(&self, id: &MeetingId) -> Result<DecisionView> {
        let meeting = self.meeting(id)?;
        let Meeting { topic, convened_at, .. } = &*meeting;
        let text = meeting.adopted_items().first().map(|item| self.text(item.seq)).transpose()?;
        let title = title_of(&text.unwrap_or_default());
        Ok(DecisionView { id: id.clone(), topic: topic.clone(), title, convened_at: *convened_at })
    }

    /// The newest decisions, a line each, as far as they fit. It is `None` if none stands.
    pub(crate) fn decisions_in_brief(&self) -> Result<Option<Section>> {
        let mut ids = self.state.decisions();
        let total = ids.len();
        let Some(newest) = ids.next() else { return Ok(None) };
        let heading = BRIEFING_HEADING.replace("m1", &newest);
        let mut left = BRIEFING_BYTES - heading.len() - LAST_LINE_BYTES;
        let mut lines = Vec::new();
        for id in std::iter::once(newest).chain(ids) {
            let DecisionView { topic, title, .. } = self.decision(&id)?;
            // A title usually says enough, and where there is none, the question is the decision.
            let line = match title.is_empty() {
                true => format!("{id} {}", shorten(&topic, BRIEF_TOPIC_BYTES + BRIEF_TITLE_BYTES)),
                false => format!(
                    "{id} {} → {}",
                    shorten(&topic, BRIEF_TOPIC_BYTES),
                    shorten(&title, BRIEF_TITLE_BYTES)
                ),
            };
            let Some(rest) = left.checked_sub(line.len() + 1) else { break };
            left = rest;
            lines.push(line);
        }
        if lines.len() < total {
            lines.push(format!("And {} more: read(id=\"decisions\")", total - lines.len()));
        }
        Ok(Some(Section { heading, text: lines.join("\n") }))
    }
}

impl DecisionView {
    /// The question and its answer, on one line.
    pub fn in_short(&self) -> String {
        let topic = words::gist(&self.topic, TITLE_CHARS);
        if self.title.is_empty() { topic } else { format!("{topic} → {}", self.title) }
    }
}

fn shorten(text: &str, bytes: usize) -> String {
    let start = &text[..text.floor_char_boundary(bytes)];
    if start.len() < text.len() { format!("{}…", start.trim_end()) } else { text.to_owned() }
}

/// The first line that says something. A bare heading, such as `## Decision`, does not.
pub fn title_of(text: &str) -> String {
    let mut bare_heading = String::new();
    for line in text.lines() {
        let plain = line.trim().trim_start_matches(['#', '>', ' ']).replace("**", "");
        let plain = plain.strip_prefix("Decision:").unwrap_or(&plain).trim();
        let is_bare = matches!(
            words::keyword(plain.trim_end_matches(':')).as_str(),
            "decision"
                | "final"
                | "final_decision"
                | "final_text"
                | "summary"
                | "draft"
                | "proposal"
        );
        if is_bare {
            bare_heading = plain.to_owned();
        } else if plain.chars().any(char::is_alphanumeric) {
            return words::gist(plain, TITLE_CHARS);
        }
    }
    bare_heading
}

#[cfg(test)]
mod tests {
    use super::title_of;

    #[test]
    fn a_title_is_the_first_line_that_says_something() {
        for (text, title) in [
            ("Use SQS.\nIt is cheap.", "Use SQS."),
            ("\r\n# Use SQS\r\n\r\nWhy", "Use SQS"),
            ("## Decision\n\n**Use SQS** for now", "Use SQS for now"),
            ("---\n**Decision:** use SQS", "use SQS"),
            ("Summary", "Summary"),
        ] {
            assert_eq!(title_of(text), title);
        }
    }
}
