//! What a paired device may do. It is a list of what is allowed, so a new operation is refused until
//! someone has thought about it.

use amr_base::text;
use serde_json::{Map, Value};

/// Whether a device may post this body to this path of a room's API.
pub fn device_may_post(path: &str, body: &[u8]) -> bool {
    let steps: Vec<&str> = path.split('/').collect();
    let ["", "api", "v1", operation @ ..] = &steps[..] else { return false };
    match operation {
        ["messages"] | ["messages", "read"] | ["meetings"] | ["tasks"] | ["tasks", _, _] => true,
        ["meetings", _, _]
        | ["questions", _, "answer"]
        | ["approvals", _, "approve" | "reject"] => true,
        ["reviews", _, "findings" | "uphold" | "dismiss" | "revise"] => true,
        ["reviews", _, "land"] => keeps_the_sandbox(body),
        // A command from a terminal could be `amr trust`, so only an agent's own step can be allowed.
        ["permissions", _, "allow"] | ["confirmations", _, "refuse"] => true,
        ["alerts", _, "dismiss"] | ["seats", _, "wake" | "stop" | "mute" | "unmute"] => true,
        ["dead-letters", _, "retry" | "drop"] => true,
        _ => false,
    }
}

fn keeps_the_sandbox(body: &[u8]) -> bool {
    let fields = text::parse_json::<Map<String, Value>>(body);
    body.is_empty()
        || fields.is_ok_and(|it| it.get("without_sandbox").is_none_or(|given| given == false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_lands_only_with_the_sandbox_however_the_body_is_written() {
        for (body, is_allowed) in [
            ("", true),
            (r#"{"into": "main", "without_sandbox": false}"#, true),
            (r#"{"without_sandbox": true}"#, false),
            (r#"{"without\u005fsandbox": true}"#, false),
            ("[null, false, null, true]", false),
        ] {
            assert_eq!(
                device_may_post("/api/v1/reviews/m1/land", body.as_bytes()),
                is_allowed,
                "{body}"
            );
        }
    }
}
