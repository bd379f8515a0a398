use std::fs;

use amr_testkit::{Outcome, Scratch, assert_has, eventually};
use rusqlite::Connection;
use serde_json::{Value, json};

use crate::{pair, scratch, submit};

/// A room in the middle of a meeting, with unread mail, and nobody connected.
fn busy_room() -> Scratch {
    let (scratch, mut codex, claude) = pair();
    scratch.ok(&["meet", "Tabs?"]);
    submit(&mut codex, "draft", "A sealed draft.");
    codex.ok(
        "send",
        json!({ "to": "claude", "body": "Still unread: é\u{1b}[2J\u{9b}", "key": "k" }),
    );
    codex.close();
    claude.close();
    scratch
}

#[test]
fn export_and_import_move_a_room_whole() {
    let (from, to) = (busy_room(), scratch());
    let log = from.ok(&["export"]);
    let from_powershell: Vec<u8> = format!("\u{feff}{}\r\n", log.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    to.write("log.jsonl", from_powershell);
    to.ok(&["import", "log.jsonl"]);
    to.ok(&["import", "log.jsonl"]);
    assert_eq!(to.ok(&["export"]), log);
    assert_eq!(
        to.read(to.room_folder().join("state.json")),
        from.read(from.room_folder().join("state.json"))
    );

    let mut claude = to.connect("claude-code");
    assert_has(&claude.ok("inbox", json!({})), "Still unread");
    submit(&mut claude, "draft", "Mine.");
    assert_has(&claude.ok("read", json!({})), "A sealed draft.");
    assert_has(&to.refused(&["import", "log.jsonl"]), "history of its own");
}

/// Its hashes still match, since they take the last of two fields with one name.
fn with_two_senders(log: &str) -> String {
    let line = log.lines().find(|line| line.contains("message_sent")).unwrap();
    let by = format!("\"by\":{}", serde_json::from_str::<serde_json::Value>(line).unwrap()["by"]);
    let open = line.strip_suffix('}').unwrap().replacen(&by, "\"by\":\"outside:x\"", 1);
    log.replace(line, &format!("{open},{by}}}"))
}

#[test]
fn verify_finds_an_edited_removed_reordered_or_cut_log_and_import_takes_none_of_it() {
    let log = busy_room().ok(&["export"]);
    let lines: Vec<&str> = log.lines().collect();
    let convened = lines.iter().position(|line| line.contains("\"convened\"")).unwrap();
    let to = scratch();
    for (damaged, words) in [
        (log.replace("A sealed draft.", "Another draft."), "it was edited"),
        (with_two_senders(&log), "duplicate field `by`"),
        ([&lines[..1], &lines[2..]].concat().join("\n"), "breaks at event 2"),
        ([&[lines[1], lines[0]], &lines[2..]].concat().join("\n"), "breaks at event 1"),
        (lines[..=convened].join("\n"), "cut short"),
        (String::new(), "no events"),
        (log[..log.len() - 9].to_owned(), "not a whole JSON object"),
        (log.replace("\"format\":3", "\"format\":99"), "newer AMR"),
    ] {
        for command in ["verify", "import"] {
            assert_has(
                &Outcome::with_input(&mut to.amr(&[command, "-"]), damaged.as_bytes()).error(),
                words,
            );
        }
        assert_eq!(to.status()["room"], Value::Null);
    }
}

#[test]
fn the_derived_files_are_repaired_from_the_log() {
    let scratch = busy_room();
    let (transcript, state) =
        (scratch.room_folder().join("transcript.jsonl"), scratch.room_folder().join("state.json"));
    let is_level = || {
        let exported: Vec<Value> = scratch.events();
        assert_eq!(
            scratch
                .read(&transcript)
                .lines()
                .map(|line| serde_json::from_str(line).unwrap())
                .collect::<Vec<Value>>(),
            exported
        );
        assert_eq!(
            serde_json::from_str::<Value>(&scratch.read(&state)).unwrap()["seq"],
            exported.len()
        );
    };
    is_level();
    let text = scratch.read(&transcript);
    for damaged in [&text[..text.len() - 20], "not a transcript\n", ""] {
        fs::write(&transcript, damaged).unwrap();
        scratch.ok(&["note", "more"]);
        is_level();
    }
    fs::remove_file(&state).unwrap();
    scratch.ok(&["status"]);
    is_level();
    fs::write(&transcript, scratch.read(&transcript).replace("Tabs?", "Taps?")).unwrap();
    assert_has(&scratch.ok(&["verify"]), "was rewritten");
    is_level();
}

#[test]
fn a_damaged_database_is_named_and_rebuilt_from_its_transcript() {
    let scratch = busy_room();
    let (log, folder) = (scratch.ok(&["export"]), scratch.room_folder());
    Connection::open(folder.join("room.db"))
        .unwrap()
        .execute("UPDATE events SET json = replace(json, 'Tabs', 'Taps')", [])
        .unwrap();
    assert_has(&scratch.refused(&["verify"]), "it was edited");
    fs::write(folder.join("room.db"), "ruined".repeat(999)).unwrap();
    assert_has(&scratch.refused(&["status"]), "amr import --replace");
    scratch.ok(&[
        "import",
        "--replace",
        folder.join("transcript.jsonl").to_str().unwrap(),
        "--yes",
    ]);
    assert_eq!(scratch.ok(&["export"]), log);
}

#[test]
fn verify_finds_what_was_done_to_the_database_and_names_a_way_back_that_works() {
    let swap = "UPDATE events SET seq = -seq WHERE seq IN (1, 2); UPDATE events SET seq = 3 + seq WHERE seq < 0";
    for (damage, words) in [
        ("UPDATE events SET json = replace(json, 'unread', 'unsaid')", "it was edited"),
        ("DELETE FROM events WHERE seq = 2", "removed or moved"),
        (swap, "removed or moved"),
        (
            "DELETE FROM events WHERE json LIKE '%Still unread%' OR seq > (SELECT seq FROM events WHERE json LIKE '%Still unread%')",
            "has lost events",
        ),
        ("", "missing or empty"),
    ] {
        let scratch = busy_room();
        let (log, database) = (scratch.events(), scratch.room_folder().join("room.db"));
        match damage {
            "" => fs::remove_file(database).unwrap(),
            sql => Connection::open(database).unwrap().execute_batch(sql).unwrap(),
        }
        let error = scratch.refused(&["verify"]);
        assert_has(&error, words);
        scratch.ok(&["import", "--replace", "--yes", error.split('"').nth(1).unwrap()]);
        assert_eq!(scratch.events(), log);
        scratch.ok(&["verify"]);
    }
}

#[test]
fn a_restore_is_told_at_once_from_an_untidy_transcript_and_an_edited_one_is_no_loss() {
    let scratch = busy_room();
    let (database, transcript) =
        (scratch.room_folder().join("room.db"), scratch.room_folder().join("transcript.jsonl"));
    let text = scratch.read(&transcript);
    fs::write(&transcript, format!("{}x\"}}\n", &text[..text.len() - 4])).unwrap();
    scratch.ok(&["verify"]);

    let backup = fs::read(&database).unwrap();
    for ending in ["", "\nA remark.\n"] {
        scratch.ok(&["note", "After the backup."]);
        fs::write(&transcript, scratch.read(&transcript) + ending).unwrap();
        fs::write(&database, &backup).unwrap();
        let said =
            Outcome::of(&mut scratch.amr(&[if ending.is_empty() { "status" } else { "verify" }]))
                .stderr;
        let kept = said.split('"').nth(1).expect(&said);
        assert_has(&scratch.read(kept), "After the backup.");
        scratch.ok(&["verify", kept]);
        fs::remove_file(kept).unwrap();
    }
}

#[test]
fn no_command_reads_old_history() {
    let (scratch, mut codex, mut claude) = pair();
    for _ in 0..100 {
        submit(&mut codex, "note", "history");
    }
    let folder = scratch.room_folder();
    eventually("the transcript is level", || {
        (scratch.read(folder.join("transcript.jsonl")).lines().count() == 102).then_some(())
    });
    // Whatever replayed the log would now stumble.
    Connection::open(folder.join("room.db"))
        .unwrap()
        .execute("UPDATE events SET json = 'gone' WHERE seq < 60", [])
        .unwrap();
    scratch.ok(&["meet", "Tabs?"]);
    scratch.ok(&["send", "claude", "new"]);
    assert_eq!(scratch.seat("claude")["unread"], 2);
    assert_has(&claude.ok("inbox", json!({})), "new");
    scratch.connect("gemini-cli-mcp-client").ok("status", json!({}));
    scratch.ok(&["minutes", "m1"]);
    scratch.refused(&["verify"]);
}
