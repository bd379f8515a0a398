use amr_testkit::{
    Certificate, Client, Generation, Outcome, Postgres, Running, Scratch, assert_has, assert_lacks,
    eventually,
};
use serde_json::json;

use crate::{await_presence, clone_of, join, pair, project, send_arguments};

fn with_url(scratch: &Scratch, url: &str, arguments: &[&str]) -> Outcome {
    Outcome::of(scratch.amr(arguments).env("AMR_DATABASE_URL", url))
}

#[test]
fn a_room_moves_in_either_direction_whole() {
    let postgres = Postgres::start();
    let (url, desk) = (postgres.url(""), project());
    let laptop = clone_of(&desk);
    let mut claude = desk.connect("claude-code");
    desk.ok(&["meet", "Which?"]);
    claude.ok("submit", json!({ "kind": "draft", "body": "Shard by customer." }));
    claude.close();
    desk.ok(&["send", "claude", "Still unread."]);
    let log = desk.ok(&["export"]);

    let said = desk.ok(&["fleet", "join", &url, "--machine", "desk"]);
    desk.ok(&["import", said.split('"').nth(1).expect(&said)]);
    join(&laptop, &url, "laptop");
    assert_eq!(laptop.ok(&["export"]), log);
    assert_has(&laptop.ok(&["search", "sharding"]), "Shard by customer.");
    let third = clone_of(&desk);
    join(&third, &url, "third");
    third.ok(&["init", "claude"]);
    assert_has(&third.connect("claude-code").ok("status", json!({})), "You are claude-2.");
    let mut claude = laptop.connect("claude-code");
    assert_has(&claude.ok("inbox", json!({})), "Still unread.");
    desk.ok(&["send", "claude", "Unread again."]);

    let longer = desk.write("../longer.jsonl", desk.ok(&["export"]));
    desk.ok(&["fleet", "leave"]);
    assert_eq!(desk.ok(&["export"]), log);
    desk.ok(&["import", longer.to_str().unwrap()]);
    assert_eq!(desk.ok(&["export"]), desk.read(&longer));
    assert_has(&desk.connect("claude-code").ok("inbox", json!({})), "Unread again.");
    assert_eq!(desk.seat("claude")["machine"], json!(null));

    let (earlier, torn) =
        (desk.write("../earlier.jsonl", &log), desk.write("../torn.jsonl", &log[..log.len() - 9]));
    assert_has(&laptop.refused(&["import", earlier.to_str().unwrap()]), "history of its own");
    laptop.refused(&["import", "--replace", "--yes", torn.to_str().unwrap()]);
    assert_has(&laptop.ok(&["export"]), "Unread again.");
    let old = laptop.json(&["import", "--replace", "--yes", earlier.to_str().unwrap()])["replaced"]
        .take();
    assert_has(&claude.ok("inbox", json!({})), "Still unread.");
    laptop.ok(&["verify"]);
    assert_has(
        &Outcome::of(laptop.amr(&["export"]).env("AMR_ROOM", old.as_str().unwrap())).success(),
        "Unread again.",
    );
}

#[test]
fn a_stored_room_of_format_1_opens_whole_and_goes_on() {
    let (postgres, scratch) = (Postgres::start(), project());
    let stored =
        |name: &str| amr_testkit::in_workspace("crates/amr/tests/released/format-1").join(name);
    postgres.sql(&format!("SET ROLE amr; {}", scratch.read(stored("postgres.sql"))));
    let format = || postgres.sql("SELECT format, snapshot IS NULL FROM amr.rooms");
    let url = postgres.url("");
    let export = |machine: &Scratch| {
        Running::start(
            machine.amr(&["export"]).env("AMR_DATABASE_URL", &url).env("AMR_ROOM", "shop"),
        )
    };

    // This trigger holds a migration up at its last statement, where its process is killed.
    postgres.sql(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_sleep(3); RETURN NEW; END';
         CREATE TRIGGER stall BEFORE UPDATE OF format ON amr.rooms
             FOR EACH ROW EXECUTE FUNCTION stall()",
    );
    let mut killed = export(&scratch);
    eventually("the migration is halfway", || {
        let stalled = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
        (postgres.sql(stalled) == "1").then_some(())
    });
    killed.child.kill().unwrap();
    // This waits until the killed process's transaction has ended.
    postgres.sql("DROP TRIGGER stall ON amr.rooms");
    assert_eq!(format(), "1|f");

    let machines = [project(), project(), project()];
    for export in machines.each_ref().map(export) {
        assert_eq!(export.finish().success(), scratch.read(stored("transcript.jsonl")));
    }
    assert_eq!(format(), "3|t");

    scratch.ok(&["fleet", "join", &url, "--room", "shop"]);
    assert_has(&scratch.ok(&["search", "sharding"]), "Sharding by date.");
    assert_has(&scratch.connect("claude-code").ok("inbox", json!({})), "Still unread.");
    scratch.ok(&["verify"]);
}

#[test]
fn a_project_is_known_by_its_history_or_its_origin_and_others_have_their_own_rooms() {
    let postgres = Postgres::start();
    let (url, shop) = (postgres.url(""), project());
    let room_of = |scratch: &Scratch| scratch.json(&["fleet", "join", &url])["room"].take();
    assert_has(&with_url(&shop, &url, &["status"]).success(), "No agent has a seat");
    assert_eq!(postgres.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'amr'"), "0");
    shop.git(&["remote", "add", "origin", "git@example.com:acme/shop.git"]);
    shop.git(&["commit", "--quiet", "--allow-empty", "-m", "second"]);
    let room = room_of(&shop);
    assert_eq!(room_of(&clone_of(&shop)), room);

    let mut shallow = project();
    shallow.git(&[
        "clone",
        "--quiet",
        "--depth=1",
        &format!("file://{}", shop.project.display()),
        "../ci",
    ]);
    shallow.project = shallow.path("ci");
    shallow.git(&["remote", "set-url", "origin", "https://example.com/acme/shop"]);
    assert_eq!(room_of(&shallow), room);

    let (from_template, stranger) = (clone_of(&shop), project());
    from_template.git(&["remote", "set-url", "origin", "https://example.com/acme/blog"]);
    assert_ne!(room_of(&from_template), room);
    assert_ne!(room_of(&stranger), room);
    shop.ok(&["note", "The shop's own."]);
    assert_lacks(&stranger.ok(&["export"]), "shop's own");
    stranger.ok(&["fleet", "join", &url, "--room", room.as_str().unwrap()]);
    assert_has(&stranger.ok(&["export"]), "shop's own");

    let young = amr_e2e::scratch();
    let room = room_of(&young);
    young.git(&["commit", "--quiet", "--allow-empty", "-m", "young"]);
    young.ok(&["note", "Now it has a history."]);
    assert_eq!(room_of(&clone_of(&young)), room);
}

#[test]
fn only_the_director_names_the_database_and_only_outside_the_project() {
    let postgres = Postgres::start();
    let (url, scratch) = (postgres.url(""), project());
    scratch.write("amr.yaml", format!("database_url: '{url}'"));
    assert_has(&scratch.refused(&["trust", "--yes"]), "database_url");
    assert_eq!(scratch.json(&["fleet"])["database"], json!(null));
    std::fs::remove_file(scratch.project.join("amr.yaml")).unwrap();

    scratch.connect("claude-code").close();
    let as_seat = Outcome::of(scratch.amr(&["fleet", "join", &url]).env("AMR_SEAT", "claude"));
    assert_has(&as_seat.error(), "Director");
    with_url(&scratch, &url, &["note", "x"]).success();
    assert_has(&with_url(&scratch, &url, &["doctor"]).stdout, "amr fleet join");
    with_url(&scratch, &url, &["fleet", "join"]).success();
    assert_lacks(&(scratch.ok(&["doctor"]) + &scratch.ok(&["fleet", "--json"])), "dummy");
    postgres.sql("UPDATE amr.rooms SET format = 99");
    assert_has(&scratch.refused(&["note", "y"]), "format 99, from a newer AMR");
}

#[test]
fn the_servers_certificate_and_the_password_are_checked() {
    let postgres = Postgres::start();
    let scratch = project();
    let stranger = Certificate::issue(&scratch.home, "127.0.0.1").authority;
    let ours = postgres.certificate.authority.display();
    let by_name = |options: &str| postgres.url(options).replace("127.0.0.1", "localhost");
    for (url, complaint) in [
        (postgres.url("sslmode=verify-full"), "sslrootcert=FILE"),
        (
            postgres.url(&format!("sslmode=require&sslrootcert={}", stranger.display())),
            "invalid peer certificate",
        ),
        (by_name(&format!("sslrootcert={ours}")), "not valid for name"),
        (postgres.url("sslrootcert=/none.pem"), "Cannot read /none.pem"),
        (postgres.url("").replace("dummy", "wrong"), "user and password"),
    ] {
        assert_has(&scratch.refused(&["fleet", "join", &url]), complaint);
        assert_eq!(scratch.json(&["fleet"])["database"], json!(null));
    }
    for url in [
        postgres.verified_url(),
        postgres.url("sslmode=require&channel_binding=require"),
        by_name(&format!("sslmode=verify-ca&sslrootcert={ours}")),
        postgres.url(&format!("sslrootcert={}", postgres.certificate.own.display())),
    ] {
        with_url(&scratch, &url, &["note", "x"]).success();
    }
}

#[test]
fn a_seat_stays_with_its_machine_unless_it_is_asked_for_by_name_while_offline() {
    let postgres = Postgres::start();
    let (desk, laptop) = pair(&postgres.url(""));
    let _courier = desk.connect("gemini-cli-mcp-client");
    let first = desk.connect("claude-code");
    await_presence(&laptop, "claude", true);
    let named = || {
        Client::start(
            &mut laptop.amr(&["mcp", "--seat", "claude"]),
            "claude-code",
            Generation::Discover,
        )
    };
    assert_has(&named().refused("status", json!({})), "taken on desk");
    // Killed, while another process speaks for its machine.
    drop(first);
    await_presence(&laptop, "claude", false);

    let mut second = laptop.connect("claude-code");
    assert_has(&second.ok("status", json!({})), "You are claude-2.");
    assert_has(
        &second.ok("send", send_arguments("claude", "For whoever sits there.")),
        "claude is offline",
    );
    assert_has(&named().ok("inbox", json!({})), "For whoever sits there.");
    assert_eq!(desk.seat("claude")["machine"], "laptop");
    assert_has(&desk.ok(&["fleet"]), "claude, claude-2");

    let racing = std::thread::scope(|scope| {
        let machines = [&desk, &laptop, &desk, &laptop];
        machines
            .map(|machine| scope.spawn(|| machine.connect("zed")))
            .map(|started| started.join().unwrap())
    });
    let mut names = racing.map(|mut client| {
        (client.ok("status", json!({})).lines().next().unwrap().to_owned(), client)
    });
    names.sort_by_key(|(name, _)| name.clone());
    assert_eq!(
        names.each_ref().map(|(name, _)| &name[8..]),
        ["zed-2.", "zed-3.", "zed-4.", "zed."]
    );
}

#[test]
fn a_redaction_reaches_the_database_its_files_and_the_other_machine() {
    const SECRET: &str = "zq81wkhunter77x";
    let postgres = Postgres::start();
    let (desk, laptop) = pair(&postgres.url(""));
    let mut claude = laptop.connect("claude-code");
    let sent = desk.json(&["send", "claude", &format!("The key is {SECRET}.")]);
    laptop.ok(&["note", "This brings its transcript up to date."]);
    let tables = std::path::PathBuf::from(postgres.sql("SHOW data_directory").trim()).join("base");
    let in_tables = || {
        postgres.sql("CHECKPOINT");
        amr_testkit::files_holding(&tables, SECRET).len()
    };
    assert!(in_tables() > 0 && !laptop.files_holding(SECRET).is_empty());

    desk.ok(&["redact", sent["id"].as_str().unwrap(), "--yes"]);
    assert_eq!(in_tables(), 0);
    assert_has(&claude.ok("inbox", json!({})), "[redacted]");
    for machine in [&desk, &laptop] {
        machine.ok(&["verify"]);
        assert_lacks(&machine.ok(&["export"]), SECRET);
        assert_eq!(machine.json(&["search", SECRET])["hits"], json!([]));
        assert_eq!(machine.files_holding(SECRET), Vec::<std::path::PathBuf>::new());
    }
}
