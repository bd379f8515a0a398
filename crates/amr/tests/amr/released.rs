//! What was released keeps working. Never edit `tests/released` to make these pass.

use std::{fs, path::PathBuf};

use amr_base::Lock;
use amr_testkit::{
    Dashboard, Response, Running, Scratch, assert_has, assert_keeps, assert_lacks, eventually,
    in_workspace,
};
use rusqlite::Connection;
use serde_json::{Map, Value, json};

use crate::{scratch, submit};

#[test]
fn every_released_tool_is_kept_and_requires_no_more() {
    let listed = scratch().connect("any").request("tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap().iter().map(|tool| {
        let mut schema = tool["inputSchema"].clone();
        // As one value, so that it cannot grow.
        schema["required"] = schema["required"].to_string().into();
        (tool["name"].as_str().unwrap().to_owned(), schema)
    });
    assert_keeps("tools.json", &tools.collect::<Map<_, _>>().into(), &["description"]);
}

#[test]
fn every_released_route_and_field_is_kept() {
    assert_keeps(
        "openapi.json",
        &Dashboard::start(&scratch()).get("/api/v1/openapi.json").json(),
        &["description", "summary", "title", "version"],
    );
}

fn stored(name: &str) -> PathBuf {
    in_workspace("crates/amr/tests/released/format-1").join(name)
}

/// A project whose room is the stored one, and the path of that room's database.
fn stored_room() -> (Scratch, PathBuf) {
    let scratch = scratch();
    scratch.write(".git/amr-room", "00000000000000f1\n");
    let database = scratch.write(
        scratch.home.join("rooms/rooms/00000000000000f1/room.db"),
        fs::read(stored("room.db")).unwrap(),
    );
    (scratch, database)
}

fn format_of(database: &Connection) -> u32 {
    database.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap()
}

#[test]
fn a_stored_room_of_format_1_opens_whole_and_goes_on() {
    let (opened, _) = stored_room();
    let imported = scratch();
    imported.ok(&["import", stored("transcript.jsonl").to_str().unwrap()]);
    for room in [opened, imported] {
        assert_eq!(room.ok(&["export"]), room.read(stored("transcript.jsonl")));
        // Trusting the settings adds an event, so the stored ones are counted first.
        let verified = room.json(&["verify"]);
        let last_seq = room.status()["seq"].take();
        // The settings give zed a wake command, and its mail is unread. With this lock held, no
        // courier starts, so its last wake stays the stored one.
        let courier = Lock::acquire(&room.room_folder().join("on-duty.lock")).unwrap();
        room.configure(&room.read(stored("amr.yaml")));
        room.ok(&["rules", "check", stored("rules.yaml").to_str().unwrap()]);
        let reports =
            ["minutes m1", "search sharding", "task list", "token list", "receipts", "status"];
        let mut reports: Value = reports
            .iter()
            .map(|line| (*line, room.json(&line.split(' ').collect::<Vec<_>>())))
            .collect();
        reports["verify"] = verified;
        reports["status"]["seq"] = last_seq;
        reports["status"]["room"].take();
        for seat in reports["status"]["seats"].as_array_mut().unwrap() {
            seat["hold"].take();
            seat["duties"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .for_each(|duty| *duty = duty["kind"].take());
        }
        assert_keeps("reports.json", &reports, &["summary", "standing", "remedy", "markdown"]);
        assert_has(&room.ok(&["decisions"]), "m1 ");
        drop(courier);

        let mut claude = room.connect("claude-code");
        assert_has(&claude.ok("inbox", json!({})), "Still unread.");
        assert_lacks(&claude.call("read", json!({ "query": "sealed" })).text, "A sealed draft.");
        room.ok(&["meeting", "resume", "m2"]);
        submit(&mut claude, "draft", "Mine.");
        assert_has(&claude.ok("read", json!({})), "A sealed draft.");
        room.ok(&["note", "Sharding is settled."]);
        let (found, earlier) =
            (&room.json(&["search", "sharding"])["hits"], &reports["search sharding"]["hits"]);
        let mut found = found.as_array().unwrap().clone();
        assert_has(&found.remove(1).to_string(), "is settled");
        assert_eq!((&found[0]["kind"], &json!(found)), (&json!("decision"), earlier));
        room.ok(&["verify"]);
        let events = room.events();
        assert_eq!((&events[114]["format"], &events[115]["format"]), (&json!(1), &json!(3)));
    }
}

#[test]
fn a_text_of_format_1_can_be_redacted() {
    let (room, _) = stored_room();
    room.ok(&["redact", "115", "--yes"]);
    assert_eq!(room.files_holding("Still unread."), Vec::<PathBuf>::new());
    room.ok(&["verify"]);
}

#[test]
fn processes_that_open_a_stored_room_together_migrate_it_and_lose_no_waiting_words() {
    let (room, path) = stored_room();
    let database = Connection::open(&path).unwrap();
    assert_eq!(format_of(&database), 1);
    // The released binary kept its newest texts in this table, and indexed them later.
    let backlog = "
        CREATE TABLE backlog (seq INTEGER PRIMARY KEY, text TEXT NOT NULL) STRICT;
        INSERT INTO words (words, rowid, text) VALUES ('delete', 115, 'Still unread.');
        INSERT INTO backlog VALUES (115, 'Still unread.');";
    database.execute_batch(backlog).unwrap();
    let indexed = "SELECT 1 FROM words WHERE words MATCH 'still unread'";
    assert!(!database.prepare(indexed).unwrap().exists([]).unwrap());

    let searches: Vec<Running> =
        (0..6).map(|_| Running::start(&mut room.amr(&["search", "still unread"]))).collect();
    for search in searches {
        assert_eq!(search.finish().success().matches("Still unread.").count(), 1);
    }
    assert_eq!(format_of(&database), 3);
    let leftover = "SELECT 1 FROM sqlite_schema WHERE name = 'backlog'";
    assert!(!database.prepare(leftover).unwrap().exists([]).unwrap());
    assert_eq!(room.ok(&["export"]), room.read(stored("transcript.jsonl")));
    room.ok(&["verify"]);
}

#[test]
fn a_running_server_that_meets_a_newer_format_asks_for_a_restart_and_writes_nothing() {
    let scratch = scratch();
    let mut claude = scratch.connect("claude-code");
    claude.ok("send", json!({ "to": "director", "body": "Before." }));
    scratch.ok(&["send", "claude", "Unread."]);
    let folder = scratch.room_folder();
    let derived_files = ["transcript.jsonl", "state.json"].map(|name| folder.join(name));

    // The lock lets the server finish any update of the derived files that it has begun.
    let mirror_lock = Lock::acquire(&folder.join("mirror.lock")).unwrap();
    let newer = Connection::open(folder.join("room.db")).unwrap();
    newer.pragma_update(None, "user_version", 99).unwrap();
    for file in &derived_files {
        fs::remove_file(file).unwrap();
    }
    drop(mirror_lock);
    // This number changes whenever another connection commits anything.
    let data_version =
        || newer.query_row("PRAGMA data_version", [], |row| row.get::<_, i64>(0)).unwrap();
    let before = data_version();

    for (tool, arguments) in [
        ("send", json!({ "to": "director", "body": "After." })),
        ("inbox", json!({})),
        ("status", json!({})),
    ] {
        let refusal = claude.refused(tool, arguments);
        assert_has(&refusal, "format 99, from a newer AMR");
        assert_has(&refusal, "Restart this amr process");
    }
    claude.close();
    assert_eq!((data_version(), format_of(&newer)), (before, 99));
    assert!(!derived_files.iter().any(|file| file.exists()));
}

#[test]
fn a_dashboard_that_meets_a_newer_format_stops_and_asks_for_a_restart() {
    let scratch = scratch();
    let server = Running::start(&mut scratch.amr(&["serve", "--json", "--port", "0"]));
    let report = eventually("it listens", || serde_json::from_str(&server.stdout()).ok());
    let page = Dashboard::at(&report);
    let _open = Response::open(&page.address, "GET /api/v1/events", &page.authorization, "");
    let newer = Connection::open(scratch.room_folder().join("room.db")).unwrap();
    newer.pragma_update(None, "user_version", 99).unwrap();
    assert_has(&server.finish().error(), "Restart this amr process");
}
