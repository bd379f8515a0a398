//! Which fields of a stored line are texts, and what a line is without them.

use serde_json::{Map, Value};

use crate::Line;

/// What stands in the place of a text that was removed.
pub const PLACEHOLDER: &str = "[redacted]";
/// The field that marks a line whose texts were removed.
pub(crate) const MARK: &str = "redacted";

/// The paths of the texts in an event of this type. `*` is each item of a list.
///
/// Every line's `outline` depends on this, so it is part of the stored format: add paths only for
/// fields that no stored line can have yet.
fn paths_of_texts(event_type: &str) -> &'static [&'static str] {
    match event_type {
        "message_sent" => &["body", "options", "origin/title"],
        "note_added" => &["body"],
        "permission_answered" => &["request"],
        "alert_raised" => &["alert/evidence"],
        "errand_queued" => {
            &["errand/job/text", "errand/job/topic", "errand/job/data", "errand/job/command"]
        }
        "action_taken" => &["receipt/detail", "receipt/output"],
        "patch_stored" => &["patch"],
        "task_added" | "task_edited" | "task_reopened" => &["title", "note", "reason"],
        "task_done" => &["result"],
        "task_stalled" | "withdrawn" | "voted" => &["reason", "amendment"],
        "convened" => &["topic", "context/*/body", "review/version/message"],
        "submitted" => &["body", "actions/*/text"],
        "revised" => &["version/message", "answers/*/dispute"],
        "review_began" => &["start/version/message"],
        "findings_reported" => &[
            "findings/*/title",
            "findings/*/body",
            "findings/*/test/command",
            "findings/*/test/code",
        ],
        "tests_added" => &["tests/*/title", "tests/*/test/command", "tests/*/test/code"],
        "check_finished" | "test_finished" | "trial_finished" => {
            &["result/detail", "result/output"]
        }
        "task_released" | "task_cancelled" | "approved" | "rejected" | "advanced" | "extended"
        | "paused" | "resumed" | "recast" | "decided" | "closed" | "retired" | "finding_ruled" => {
            &["note"]
        }
        _ => &[],
    }
}

/// Puts the placeholder in the place of each text, and returns the texts. A blank one stays, since
/// the rules ask whether a note was given.
pub(crate) fn take_texts(fields: &mut Map<String, Value>) -> Vec<String> {
    let mut texts = Vec::new();
    let event_type = fields.get("type").and_then(Value::as_str).unwrap_or_default();
    for path in paths_of_texts(event_type) {
        let steps: Vec<&str> = path.split('/').collect();
        if let Some(value) = fields.get_mut(steps[0]) {
            take_at(value, &steps[1..], &mut texts);
        }
    }
    texts
}

/// Takes every string that lies at the end of these steps, or beneath it.
fn take_at(value: &mut Value, steps: &[&str], texts: &mut Vec<String>) {
    match (value, steps) {
        (Value::String(text), []) if !text.trim().is_empty() && text != PLACEHOLDER => {
            texts.push(std::mem::replace(text, PLACEHOLDER.to_owned()));
        }
        (Value::Array(items), [] | ["*", ..]) => {
            let rest = steps.get(1..).unwrap_or_default();
            items.iter_mut().for_each(|item| take_at(item, rest, texts));
        }
        (Value::Object(fields), []) => fields.values_mut().for_each(|it| take_at(it, &[], texts)),
        (Value::Object(fields), [name, rest @ ..]) => {
            fields.get_mut(*name).into_iter().for_each(|it| take_at(it, rest, texts));
        }
        _ => {}
    }
}

impl Line {
    /// The texts that a redaction would remove.
    pub fn texts(&self) -> Vec<String> {
        take_texts(&mut self.fields())
    }

    pub fn redacted(&self) -> Self {
        let mut fields = self.fields();
        take_texts(&mut fields);
        fields.insert(MARK.to_owned(), true.into());
        Self { seq: self.seq, chain: self.chain.clone(), json: Value::Object(fields).to_string() }
    }

    pub fn is_redacted(&self) -> bool {
        self.fields().contains_key(MARK)
    }
}
