//! A script for a diligent member of a `standard` meeting. It knows only what reaches it.

use serde_json::json;

use crate::Step;

pub struct Member {
    name: &'static str,
    /// Whose draft it votes for.
    favourite: &'static str,
    /// Whether it waits on its inbox between duties, or ends its turn.
    waits: bool,
    has_just_read: bool,
}

impl Member {
    pub fn new(name: &'static str, favourite: &'static str, waits: bool) -> Self {
        Self { name, favourite, waits, has_just_read: false }
    }

    /// Words found in this member's draft and nowhere else. They do not hold its name.
    pub fn secret(name: &str) -> String {
        format!("plan-{}", name.bytes().map(|byte| format!("{byte:x}")).collect::<String>())
    }

    pub fn step(&mut self, news: &str) -> Step {
        let duty = news.rsplit_once("Duty: read(").and_then(|(_, duty)| duty.lines().next());
        let has_read = std::mem::take(&mut self.has_just_read);
        match duty {
            Some(duty) if has_read => self.deliver(duty, news),
            Some(_) => {
                self.has_just_read = true;
                Step::Call("read", json!({}))
            }
            None if news.contains("Nothing more is due") => Step::Say("The meeting is over."),
            None if self.waits => Step::Call("inbox", json!({ "wait_seconds": 20 })),
            None if news.contains("amr inbox tool") => Step::Call("inbox", json!({})),
            None => Step::Say("Nothing is due."),
        }
    }

    fn deliver(&self, duty: &str, reading: &str) -> Step {
        let submit =
            |kind: &str, body: String| Step::Call("submit", json!({ "kind": kind, "body": body }));
        if duty.contains("kind=\"draft\"") {
            submit("draft", format!("Follow {}.", Self::secret(self.name)))
        } else if duty.contains("kind=\"review\"") {
            submit("review", "Each draft names a plan; none names its risks.".to_owned())
        } else if duty.contains("kind=\"final\"") {
            let actions = ["codex: write the migration"];
            Step::Call(
                "submit",
                json!({ "kind": "final", "body": "We shard by customer.", "actions": actions }),
            )
        } else {
            let before = reading.split(&Self::secret(self.favourite)).next().unwrap_or_default();
            let label = before.rsplit_once(" Draft ").map_or("?", |(_, heading)| &heading[..1]);
            let reason = format!("{} finds this plan the safest.", self.name);
            Step::Call("vote", json!({ "choice": format!("Draft {label}"), "reason": reason }))
        }
    }
}
