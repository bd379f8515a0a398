//! `amr redact`.

use amr_testkit::{Outcome, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{pair, scratch, submit, vote};

const SECRET: &str = "zq81wkhunter77x";

fn send(scratch: &Scratch, body: &str) -> String {
    scratch.json(&["send", "codex", body])["id"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_gone(scratch: &Scratch) {
    assert_eq!(scratch.files_holding(SECRET), Vec::<std::path::PathBuf>::new());
    assert_lacks(&scratch.ok(&["export"]), SECRET);
    assert_eq!(scratch.json(&["search", SECRET])["hits"], json!([]));
    scratch.ok(&["verify"]);
    scratch.ok(&["verify", scratch.room_folder().join("transcript.jsonl").to_str().unwrap()]);
}

#[test]
fn a_text_leaves_every_file_while_agents_are_connected_and_the_log_still_verifies() {
    let (scratch, mut codex, _claude) = pair();
    let id = send(&scratch, &format!("The key is {SECRET}."));
    send(&scratch, "This one stays.");
    codex.ok("status", json!({}));
    assert!(scratch.files_holding(SECRET).len() >= 2);
    assert_has(&scratch.refused(&["redact", &id]), "Add `--yes`");
    assert_has(
        &Outcome::of(scratch.amr(&["redact", &id, "--yes"]).env("AMR_SEAT", "codex")).error(),
        "Only the Director",
    );

    assert_has(
        &scratch.ok(&["redact", &id, "--yes"]),
        "cannot recall what a model has already read",
    );
    assert_gone(&scratch);
    let record = scratch.events().into_iter().find(|event| event["type"] == "redacted").unwrap();
    assert_eq!((&record["by"], &record["id"]), (&json!("director"), &json!(id)));
    let mail = codex.ok("read", json!({ "id": "mail" }));
    ["[redacted]", "This one stays."].iter().for_each(|text| assert_has(&mail, text));
    assert_has(&scratch.ok(&["redact", &id]), "redacted already");
}

#[test]
fn amrs_own_copies_go_too_and_a_seats_repeat_is_pointed_out() {
    let (scratch, mut codex, _claude) = pair();
    scratch.ok(&[
        "task",
        "add",
        &format!("Rotate {SECRET}"),
        "--to",
        "codex",
        "--note",
        &format!("It is {SECRET}."),
    ]);
    codex.ok("task", json!({ "action": "claim", "id": "t1" }));
    codex.ok("send", json!({ "to": "director", "body": format!("Should I use {SECRET} in CI?") }));
    let repeats = scratch.json(&["redact", "t1", "--yes"])["repeated_in"].take();
    assert_eq!((repeats.as_array().unwrap().len(), &repeats[0]["by"]), (1, &json!("codex")));
    scratch.ok(&["redact", &repeats[0]["seq"].to_string(), "--yes"]);
    assert_gone(&scratch);
    assert_lacks(&codex.ok("task", json!({})), SECRET);
    assert_has(&codex.ok("task", json!({ "action": "done" })), "t1 is done");
}

#[test]
fn another_task_or_meeting_that_begins_alike_keeps_its_notices() {
    let (scratch, _codex, mut claude) = pair();
    for (seat, subject) in [("codex", "billing"), ("claude", "search")] {
        scratch.ok(&[
            "task",
            "add",
            &format!("Update the documentation for {subject}"),
            "--to",
            seat,
            "--anyway",
        ]);
        scratch.ok(&[
            "meet",
            &format!("Which database should we use for {subject}?"),
            "--with",
            seat,
        ]);
    }
    for id in ["t1", "m1"] {
        scratch.ok(&["redact", id, "--yes"]);
    }
    assert_eq!(scratch.files_holding("for billing"), Vec::<std::path::PathBuf>::new());
    let mail = claude.ok("inbox", json!({}));
    assert_has(&mail, "documentation for search");
    assert_lacks(&mail, "[redacted]");
}

#[test]
fn a_meeting_goes_on_without_a_redacted_topic_and_draft() {
    let (scratch, mut codex, mut claude) = pair();
    scratch.ok(&["meet", &format!("Is {SECRET} safe?"), "--rules", "quick"]);
    submit(&mut codex, "draft", &format!("Print {SECRET} in the log."));
    submit(&mut claude, "draft", "Revoke it.");
    let table = scratch.json(&["minutes", "m1"])["table"].take();
    let label_of = |seat: &str| {
        table.as_array().unwrap().iter().find(|it| it["author"] == seat).unwrap()["label"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    for id in ["m1".to_owned(), format!("m1.{}", label_of("codex"))] {
        scratch.ok(&["redact", &id, "--yes"]);
    }
    assert_gone(&scratch);
    for seat in [&mut codex, &mut claude] {
        vote(seat, &label_of("claude"));
    }
    assert_has(&scratch.ok(&["decisions"]), "Revoke it.");
}

#[test]
fn an_edit_that_is_passed_off_as_a_redaction_does_not_verify() {
    let (scratch, _codex, _claude) = pair();
    let [redacted, kept] = [SECRET, "Keep this."].map(|body| send(&scratch, body));
    scratch.ok(&["redact", &redacted, "--yes"]);
    let forge = |id: &str, changes: Value| {
        let mut events = scratch.events();
        let event = events
            .iter_mut()
            .find(|it| it["type"] == id || it["type"] == "message_sent" && it["id"] == id)
            .unwrap();
        event.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let log: String = events.iter().map(|event| format!("{event}\n")).collect();
        Outcome::with_input(&mut scratch.amr(&["verify", "-"]), log.as_bytes())
    };
    forge(&redacted, json!({})).success();
    assert_has(
        &forge("redacted", json!({ "id": "[redacted]", "redacted": true })).error(),
        "never had a text",
    );
    for body in ["Ship it.", "[redacted] Ship it."] {
        assert_has(&forge(&redacted, json!({ "body": body })).error(), "holds a text");
    }
    assert_has(&forge(&redacted, json!({ "by": "claude" })).error(), "outline does not match");
    assert_has(
        &forge(&kept, json!({ "body": "[redacted]", "redacted": true })).error(),
        "no redaction of it is on record",
    );
}

#[test]
fn a_copy_of_the_room_takes_the_redaction_with_the_next_import() {
    let (first, _codex, _claude) = pair();
    let id = send(&first, SECRET);
    let second = scratch();
    let import = || {
        Outcome::with_input(&mut second.amr(&["import", "-"]), first.ok(&["export"]).as_bytes())
            .success()
    };
    import();
    first.ok(&["redact", &id, "--yes"]);
    import();
    assert_gone(&second);
}

#[test]
fn an_id_that_names_no_text_is_refused_with_what_can_be_named() {
    let (scratch, _codex, _claude) = pair();
    for id in ["msg999", "m9.B", "1", "0", "codex"] {
        assert_has(&scratch.refused(&["redact", id, "--yes"]), "Name a message (msg12)");
    }
}
