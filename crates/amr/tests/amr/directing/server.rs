use std::{fs, net::TcpListener};

use amr_testkit::{
    Dashboard, Outcome, Response, Running, Scratch, assert_has, assert_lacks, eventually,
};
use serde_json::{Value, json};

use crate::{pair, scratch};

/// Stops whatever `amr up` started, however the test ends.
pub struct Down<'a>(pub &'a Scratch);

impl Drop for Down<'_> {
    fn drop(&mut self) {
        Outcome::of(&mut self.0.amr(&["down"]));
    }
}

#[test]
fn nothing_of_the_room_is_read_or_done_without_the_key() {
    let (scratch, _codex, _claude) = pair();
    let inject = scratch.json(&["token", "add", "ci", "--scope", "inject"])["token"].take();
    let page = Dashboard::start(&scratch);
    let described = page.get("/api/v1/openapi.json").json();
    let operations =
        described["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
            methods.as_object().unwrap().keys().map(move |method| {
                format!("{} {}", method.to_uppercase(), path.replace("{id}", "m1"))
            })
        });
    let others = [
        "/",
        "/mail",
        "/meetings/m1",
        "/setup",
        "/nowhere",
        "/api/v2",
        "/api/v1/openapi.json",
        "/sign-in",
        "/sign-in?token=0",
        "/sign-in?ticket=9999999999999.0",
    ];
    let seq = scratch.status()["seq"].take();
    for line in operations.chain(others.map(|path| format!("GET {path}"))) {
        for headers in
            [String::new(), format!("Authorization: Bearer {}\r\n", inject.as_str().unwrap())]
        {
            let response = Response::to(&page.address, &line, &headers, "{}");
            assert_eq!(response.status, 401, "{line}");
            ["codex", "shop"].iter().for_each(|word| assert_lacks(&response.body, word));
        }
    }
    assert_eq!(scratch.status()["seq"], seq);
}

#[test]
fn the_link_signs_in_and_only_this_machines_own_page_is_answered() {
    let (scratch, _codex, _claude) = pair();
    let page = Dashboard::start(&scratch);
    let signed_in = Response::to(&page.address, &format!("GET {}", page.link), "", "");
    let key = page.desk_key();
    assert_has(&signed_in.body, key);
    assert_eq!(signed_in.header("set-cookie"), None, "a cookie would go to every port");
    let followed = Response::to(&page.address, "GET /mail", "Sec-Fetch-Mode: navigate\r\n", "");
    [key, "codex", "shop"].iter().for_each(|word| assert_lacks(&followed.body, word));
    let send = |more: &str| {
        let headers = format!("{}{more}", page.authorization);
        Response::to(
            &page.address,
            "POST /api/v1/messages",
            &headers,
            r#"{"to": "all", "body": "x"}"#,
        )
        .status
    };
    for foreign in [
        "Host: amr.example",
        "Host: localhost.amr.example",
        "Host: a@localhost",
        "Origin: http://127.0.0.1:1",
        "Origin: null",
    ] {
        assert_eq!(send(&format!("{foreign}\r\n")), 403, "{foreign}");
    }
    assert_eq!(scratch.seat("codex")["unread"], 0);
    assert_eq!(send(&format!("Origin: http://{}\r\n", page.address)), 200);
    assert_eq!(send("Host: localhost:9000\r\nOrigin: http://localhost:9000\r\n"), 200);
    let policy = page.get("/").header("content-security-policy").unwrap().to_owned();
    assert_has(&policy, "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';");
}

#[test]
fn a_key_that_an_earlier_server_gave_out_as_a_cookie_is_replaced_once() {
    let scratch = scratch();
    scratch.ok(&["note", "hello"]);
    let (room, old_key) = (scratch.room_folder(), "ab".repeat(32));
    scratch.write(room.join("dashboard.key"), &old_key);
    scratch.write(
        room.join("serve.json"),
        r#"{"pid":1,"port":9,"webhook_url":null,"public_url":null}"#,
    );
    let [first, second] = [(); 2].map(|()| Dashboard::start(&scratch).link);
    assert_lacks(&first, &old_key);
    assert_eq!(first, second);
}

#[test]
fn of_ten_copies_one_serves_and_the_others_point_to_it() {
    let scratch = scratch();
    let mut copies: Vec<Running> = (0..10)
        .map(|_| Running::start(&mut scratch.amr(&["serve", "--json", "--port", "0"])))
        .collect();
    let reports: Vec<Value> = copies
        .iter()
        .map(|copy| eventually("it reports", || serde_json::from_str(&copy.stdout()).ok()))
        .collect();
    assert!(reports.iter().all(|report| report["url"] == reports[0]["url"]));
    let _owner =
        copies.remove(reports.iter().position(|report| report["error"].is_null()).unwrap());
    copies
        .into_iter()
        .for_each(|copy| assert_has(&copy.finish().error(), reports[0]["url"].as_str().unwrap()));
    assert_eq!(Dashboard::at(&reports[0]).get("/").status, 200);
}

#[test]
fn a_taken_port_is_named_and_an_unchosen_one_is_passed_over() {
    let scratch = scratch();
    let _down = Down(&scratch);
    let mut first = Dashboard::start(&scratch);
    first.kill();
    let taken = TcpListener::bind(&first.address).unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for command in ["serve", "up"] {
        assert_has(
            &scratch.refused(&[command, "--port", &port]),
            &format!(
                "error: Port {port} is already in use by another program.\nStop that one, or choose another with `--port`"
            ),
        );
    }
    let second = Dashboard::at(&scratch.json(&["up"]));
    assert_ne!(second.address, first.address);
    assert_eq!((second.get("/").status, second.link), (200, first.link));
}

#[test]
fn up_connects_serves_in_the_background_and_down_stops_it() {
    let scratch = scratch();
    let _down = Down(&scratch);
    let said = scratch.ok(&["up", "gemini", "--port", "0", "--no-open"]);
    assert_has(
        &said,
        "Connected Gemini CLI. Restart it if it is open.\nDashboard: http://127.0.0.1:",
    );
    let report = scratch.json(&["up"]);
    assert_has(&said, report["url"].as_str().unwrap());
    let page = Dashboard::at(&report);
    assert_has(&page.get("/").body, "Start Gemini CLI in this project");

    for command in ["up", "down", "serve"] {
        let refused = Outcome::of(scratch.amr(&[command]).env("AMR_SEAT", "gemini"));
        assert_lacks(&refused.stdout, "token=");
        assert_has(&refused.error(), "Only the Director can");
    }
    let _open_page = Response::open(&page.address, "GET /api/v1/events", &page.authorization, "");
    assert_eq!(
        [scratch.json(&["down"]), scratch.json(&["down"])],
        [json!({ "stopped": true }), json!({ "stopped": false })]
    );
    fs::remove_file(scratch.room_folder().join("dashboard.key")).unwrap();
    let renewed = Dashboard::at(&scratch.json(&["up"]));
    for earlier in [&page, &page.as_browser()] {
        assert_eq!(Response::to(&renewed.address, "GET /", &earlier.authorization, "").status, 401);
    }
}

#[cfg(unix)]
#[test]
fn the_browser_is_started_with_a_ticket_and_never_the_key() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = scratch();
    let _down = Down(&scratch);
    let browser =
        scratch.write(scratch.path("browser"), "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
    eventually("the browser starts", || {
        let outcome = Outcome::of(scratch.amr(&["up", "--port", "0"]).env("BROWSER", &browser));
        (!outcome.stderr.contains("No browser")).then_some(())
    });
    let opened = eventually("it has its link", || {
        fs::read_to_string(scratch.home.join("opened")).ok().filter(|link| link.ends_with('\n'))
    });
    let report = scratch.json(&["up"]);
    assert_lacks(&opened, report["token"].as_str().unwrap());
    assert_lacks(&opened, Dashboard::at(&report).desk_key());
    let page = Dashboard::at(&json!({ "url": opened.trim(), "token": "" }));
    assert_eq!([page.get(&page.link).status, page.get(&page.link).status], [200, 401]);
    let key = fs::metadata(scratch.room_folder().join("dashboard.key")).unwrap();
    assert_eq!(key.permissions().mode() & 0o077, 0);
}
