//! The Director's everyday work, through the commands and the tools.

use amr_testkit::{Dashboard, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{pair, submit};

fn ids(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect()
}

#[test]
fn a_task_is_corrected_made_public_and_reopened() {
    let (scratch, mut codex, mut claude) = pair();
    scratch.ok(&["task", "add", "Profile it"]);
    scratch.ok(&[
        "task",
        "add",
        "Cache the rates",
        "--note",
        "For an hour.",
        "--path",
        "src/",
        "--after",
        "t1",
    ]);
    assert_has(
        &scratch.refused(&["task", "add", "Cache the rates", "--note", "For a day."]),
        "Edit t2",
    );
    scratch.ok(&["task", "assign", "t2", "codex"]);
    assert_has(&codex.ok("inbox", json!({})), "For an hour.");
    assert_lacks(&claude.ok("task", json!({})), "Cache the rates");

    let edited =
        scratch.json(&["task", "edit", "t2", "--note", "For a day.", "--after", "", "--public"]);
    let fields = ["title", "note", "paths", "after", "private"].map(|name| edited[name].clone());
    assert_eq!(json!(fields), json!(["Cache the rates", "For a day.", ["src/"], [], false]));
    assert_has(&codex.ok("inbox", json!({})), "For a day.");
    assert_has(&claude.ok("task", json!({})), "Cache the rates");
    claude.refused("task", json!({ "action": "edit", "id": "t2", "title": "Mine now" }));
    assert_has(&scratch.refused(&["task", "edit", "t2", "--after", "t2"]), "t2");

    codex.ok("task", json!({ "action": "done", "id": "t2" }));
    scratch.ok(&["task", "reopen", "t2", "--note", "It never expires."]);
    let told = codex.ok("inbox", json!({}));
    ["For a day.", "It never expires."].iter().for_each(|text| assert_has(&told, text));
    assert_has(&scratch.ok(&["show", "t2"]), "Reopened: It never expires.");
    assert_has(&claude.ok("read", json!({ "query": "rates expires" })), "Cache the rates");
    scratch.ok(&["task", "cancel", "t2"]);
    assert_has(
        &codex.refused("task", json!({ "action": "reopen", "id": "t2" })),
        "not yours to reopen",
    );
}

#[test]
fn a_seat_edits_and_reopens_its_own_task_and_an_empty_argument_changes_nothing() {
    let (scratch, mut codex, _claude) = pair();
    codex.ok("task", json!({ "action": "claim", "title": "Fix teh index", "paths": ["src/db/"], "note": "It is slow." }));
    codex.ok(
        "task",
        json!({ "action": "edit", "id": "t1", "title": "Fix the index", "paths": [], "note": "" }),
    );
    let shown = scratch.ok(&["show", "t1"]);
    ["Fix the index", "It is slow.", "src/db"].iter().for_each(|text| assert_has(&shown, text));
    assert_has(&codex.refused("task", json!({ "action": "edit", "id": "t1" })), "changes nothing");
    codex.ok("task", json!({ "action": "edit", "id": "t1", "paths": ["none"] }));
    codex.ok("task", json!({ "action": "done" }));
    assert_has(&codex.ok("task", json!({ "action": "reopen", "id": "t1" })), "Reopened t1");
    assert_eq!(scratch.json(&["task"])["tasks"][0]["paths"], json!([]));
}

#[test]
fn an_author_is_told_that_its_task_is_private_and_how_to_edit_it_once_it_is_held() {
    let (_scratch, mut codex, mut claude) = pair();
    let add = json!({ "action": "add", "title": "Fix the index", "to": "claude" });
    assert_has(&codex.ok("task", add), "It is private.");
    claude.ok("task", json!({ "action": "claim", "id": "t1" }));
    let edit = json!({ "action": "edit", "id": "t1", "title": "Drop the index" });
    assert_has(&codex.refused("task", edit.clone()), "Ask claude to release it first");
    claude.ok("task", json!({ "action": "release" }));
    assert_has(&codex.ok("task", edit), "Changed the title of t1");
}

#[test]
fn a_thread_has_both_sides_and_nothing_else() {
    let (scratch, mut codex, _claude) = pair();
    let first = scratch.json(&["send", "codex", "Why so slow?"])["id"].take();
    scratch.ok(&["send", "codex", "Another matter."]);
    codex.ok("send", json!({ "to": "director", "body": "The tax lookup.", "reply_to": first }));
    let thread = scratch.ok(&["show", "--thread", first.as_str().unwrap()]);
    assert!(thread.find("Why so slow?").unwrap() < thread.find("The tax lookup.").unwrap());
    assert_lacks(&thread, "Another matter.");
}

#[test]
fn a_decision_outlasts_rejections_and_is_found_first_by_the_start_of_any_word() {
    let (scratch, mut codex, mut claude) = pair();
    let phase = "{ name: final, collect: final, from: member, approval: { timeout: 30m } }";
    scratch.write(
        ".amr/rules/gated.yaml",
        format!("name: gated\nroles: {{ member: {{ can: [final] }} }}\nphases: [{phase}]"),
    );
    scratch.ok(&["meet", "Deployment of payments", "--rules", "gated", "--with", "codex"]);
    for round in 0..5 {
        codex.ok("read", json!({}));
        submit(
            &mut codex,
            "final",
            &format!("Canary first, round {round}. Развёртывание 订单表分片"),
        );
        if round < 4 {
            scratch.ok(&["reject", &format!("a{}", round + 1), "--note", "Once more.", "--yes"]);
        }
    }
    scratch.ok(&["approve", "a5", "--yes"]);
    for number in 0..30 {
        scratch.ok(&["send", "claude", &format!("deploy number {number}")]);
    }
    for query in ["deploy", "pay", "paym canar", "РАЗВЁРТ", "分片"] {
        assert_eq!(scratch.json(&["search", query])["hits"][0]["kind"], "decision", "{query}");
    }
    assert_has(&claude.ok("read", json!({ "query": "deploy" })), "round 4");

    let first = scratch.json(&["search", "deploy", "--kind", "mail"]);
    let second = scratch.json(&[
        "search",
        "deploy",
        "--kind",
        "mail",
        "--offset",
        &first["next_offset"].to_string(),
    ]);
    let (first_ids, second_ids) = (ids(&first["hits"]), ids(&second["hits"]));
    assert!(second_ids.len() >= 10 && second_ids.iter().all(|id| !first_ids.contains(id)));
    assert_eq!(second["next_offset"], Value::Null);
    assert_eq!(scratch.json(&["search", "number", "--by", "codex"])["hits"], json!([]));
}

#[test]
fn a_seat_that_the_director_went_on_without_has_missed_its_duty() {
    let (scratch, mut codex, _claude) = pair();
    scratch.ok(&["meet", "Which queue?", "--rules", "quick"]);
    submit(&mut codex, "draft", "Redis.");
    scratch.ok(&["meeting", "advance", "m1", "--yes"]);
    let card = scratch.json(&["scorecard"]);
    let claude =
        card["seats"].as_array().unwrap().iter().find(|it| it["name"] == "claude").unwrap();
    assert_eq!([&claude["duties"], &claude["duties_on_time"]], [1, 0], "{card}");
    assert!(claude["seconds_lost"].as_f64().unwrap() > 0.0);
}

#[test]
fn an_old_meeting_that_ends_last_is_the_first_of_those_lately_ended() {
    let (scratch, _codex, _claude) = pair();
    for number in 1..=8 {
        scratch.ok(&["meet", &format!("Question {number}")]);
    }
    for number in (2..=8).chain([1]) {
        scratch.ok(&["meeting", "cancel", &format!("m{number}"), "--yes"]);
    }
    let page = Dashboard::start(&scratch).get("/").body;
    assert!(page.find("past-m1").unwrap() < page.find("past-m8").unwrap());
}
