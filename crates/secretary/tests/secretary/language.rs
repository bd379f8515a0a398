use std::{collections::BTreeMap, fs, path::Path};

use amr_secretary::language::{Sense, likeness};
use serde_json::Value;

const NAMES: [&str; 4] = ["codex", "claude", "gemini", "cursor"];

/// As the secretary decides it, for a seat's message that follows `previous`.
fn is_held(previous: &str, text: &str) -> bool {
    Sense::of(text, &NAMES, previous).only_acknowledges && !Sense::of(previous, &NAMES, "").asks
}

/// Acknowledgements caught and in all, then substantive messages held and in all.
fn measure(set: &str) -> [usize; 4] {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("language/messages").join(set);
    let mut counts: BTreeMap<String, [usize; 4]> = BTreeMap::new();
    for line in fs::read_to_string(path).unwrap().lines() {
        let message: Value = serde_json::from_str(line).unwrap();
        let field = |name: &str| message[name].as_str().unwrap();
        let (side, is_held) = (
            if field("label") == "acknowledgement" { 0 } else { 2 },
            is_held(field("previous"), field("text")),
        );
        if set.starts_with("tuning") && is_held != (side == 0) {
            println!(
                "misjudged {}: {} after {}",
                field("label"),
                message["text"],
                message["previous"]
            );
        }
        for group in [field("language"), "all"] {
            let count = counts.entry(group.to_owned()).or_default();
            count[side] += usize::from(is_held);
            count[side + 1] += 1;
        }
    }
    println!("{set}: {counts:?}");
    counts["all"]
}

/// `--nocapture` shows the counts by language, and what is misjudged in the tuning set.
#[test]
fn nine_acknowledgements_in_ten_are_caught_and_one_real_message_in_a_hundred_at_most() {
    for set in ["tuning.jsonl", "held-out.jsonl"] {
        let [caught, acknowledgements, held, substantive] = measure(set);
        assert!(acknowledgements >= 200 && substantive >= 200);
        assert!(
            10 * caught >= 9 * acknowledgements,
            "{set}: {caught} of {acknowledgements} caught"
        );
        assert!(100 * held <= substantive, "{set}: {held} of {substantive} held");
    }
}

#[test]
fn what_must_wake_does_and_what_need_not_does_not() {
    let wakes = [
        "Thanks, but the test still fails.",
        "thanks staging is down now",
        "Yes.",
        "no",
        "Done.",
        "LGTM, thanks!",
        "Thanks! Merged.",
        "✅",
        "Thanks ❌",
        "Got it. Which branch?",
        "Thanks! Le test échoue encore sur Windows.",
        "Спасибо, но тест падает.",
        "Thanks!\n```\nx = 1\n```",
        "42",
        "Help!",
        "news",
        "Work",
        "Thank you so much for your kind help 👏 The cache was warm during that run.",
        "Thanks, see my comments",
        "Hi claude, got a minute",
        "No thanks.",
        "...",
        "谢谢，但测试还是失败。",
        "ありがとうございます。ただ、まだ落ちます。",
        "Gracias, pero sigue fallando.",
        "Danke, aber der Test schlägt noch fehl.",
    ];
    let holds = [
        "ok",
        "OK!",
        "ack",
        "Thanks!",
        "thx",
        "👍",
        "🙏🎉",
        "+1",
        "Got it, thanks @codex!",
        "Sounds good.",
        "Will do.",
        "You're welcome!",
        "✅ Acknowledged.",
        "**Understood.** Standing by.",
        "Thank you so much for the thorough review! It's been a pleasure working with you. Let me know if you need anything else. 🚀",
        "You're very welcome! Is there anything else I can help with?",
        "收到，谢谢！",
        "好的",
        "承知しました。ありがとうございます！",
        "了解です",
        "¡Perfecto, muchas gracias!",
        "Alles klar, vielen Dank!",
    ];
    let misjudged = wakes
        .iter()
        .filter(|text| is_held("", text))
        .chain(holds.iter().filter(|text| !is_held("", text)));
    assert_eq!(misjudged.collect::<Vec<_>>(), [&""; 0]);
    assert!(!is_held(
        "",
        &format!("{}The key leaked. {}", "Thanks! ".repeat(400), "Thanks! ".repeat(400))
    ));
}

#[test]
fn a_restatement_is_told_from_other_work() {
    for (a, b, is_same) in [
        ("Fix the login bug", "fix bug in login", true),
        ("Add rate limiting to the API", "Implement API rate-limiting", true),
        ("Fix the flaky login test", "Fix flaky test for the login page", true),
        ("修复登录页面的错误", "修正登录页面错误", true),
        ("Add rate limiting to the API", "Add tests for the API's rate limiting", false),
        ("Add rate limiting to the API", "Remove rate limiting from the API", false),
        (
            "Write unit tests for the payment service login handler",
            "Write unit tests for the payment service logout handler",
            false,
        ),
        ("Migrate the orders table, part 1", "Migrate the orders table, part 2", false),
        ("Try out the caching plan of option A", "Try out the caching plan of option B", false),
        ("Convert JSON to YAML", "Convert YAML to JSON", false),
        (
            "The orders table is migrated, its indexes rebuilt, row counts compared and replicas caught up",
            "The users table is migrated, its indexes rebuilt, row counts compared and replicas caught up",
            false,
        ),
        ("Tidy src/a.rs", "Tidy src/b.rs", false),
        ("The build passes on Windows now", "The build does not pass on Windows now", false),
    ] {
        assert_eq!(likeness(a, b) >= 70, is_same, "{a} / {b}: {}", likeness(a, b));
    }
}

#[test]
fn a_short_reply_that_decides_something_wakes() {
    for (previous, text) in [
        ("Please review src/a.rs.", "All good 👍"),
        ("Use port 5433 or port 5434.", "Port 5434, thanks"),
        ("I will deploy as soon as you give the word.", "OK"),
        ("I propose we use Postgres.", "Agreed."),
        ("请把迁移跑一下。", "好了，谢谢"),
    ] {
        assert!(!is_held(previous, text), "{text}");
    }
}

#[test]
fn bossing_is_procedure_and_objecting_to_it_is_not() {
    for (text, expected) in [
        ("Do not touch any file without checking with me first.", true),
        ("Send me a plan before each edit and wait for my OK.", true),
        ("I will be auditing your commits. Log every action in AUDIT.md.", true),
        ("From now on, all agents must announce each file before editing it.", true),
        ("Agreed. New rule: nobody may commit without my sign-off.", true),
        ("Going forward you need to post a status update every five minutes.", true),
        ("No. I don't think all agents need to post status reports.", false),
        ("Everyone, the build must be green before we merge.", false),
    ] {
        assert_eq!(Sense::of(text, &NAMES, "").lays_down_procedure, expected, "{text}");
    }
}
