//! One desk for several projects.

use std::{
    fs,
    net::{TcpListener, TcpStream},
};

use amr_testkit::{Dashboard, Outcome, Response, Scratch, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::{scratch, server::Down};

/// Two projects of one person, each with a question for the Director.
pub fn two_projects() -> (Scratch, Scratch) {
    let shop = scratch();
    let blog = shop.beside("blog");
    for (project, question) in [(&shop, "Which currency?"), (&blog, "Which font?")] {
        let mut codex = project.connect("codex-mcp-client");
        codex.ok("ask", json!({ "question": question }));
        codex.close();
    }
    (shop, blog)
}

pub fn path_of(project: &Scratch, rest: &str) -> String {
    format!("/rooms/{}{rest}", project.room_folder().file_name().unwrap().display())
}

fn await_text(page: &Dashboard, path: &str, text: &str) -> String {
    eventually(&format!("the page says {text}"), || {
        Some(page.get(path).body).filter(|body| body.contains(text))
    })
}

#[test]
fn a_second_project_joins_and_each_key_opens_only_its_own_room() {
    let (shop, blog) = two_projects();
    let [first, second] = [&shop, &blog].map(Dashboard::start);
    assert_eq!(first.address, second.address);
    for (page, own, other) in [(&first, "currency", "font"), (&second, "font", "currency")] {
        assert_has(&page.get("/api/v1/status").body, own);
        [other, "/devices"].iter().for_each(|word| assert_lacks(&page.get("/").body, word));
    }
    for path in ["/", "/api/v1/status", "/desk/events"] {
        assert_eq!(first.get(&path_of(&blog, path)).status, 401, "{path}");
    }
    assert_eq!(first.post("/desk/devices/invite", &json!({ "name": "phone" })).status, 403);
    let (room_link, desk_key) = first.link.split_once("&desk=").unwrap();
    assert_lacks(&first.get(room_link).body, desk_key);

    let browser = first.as_browser();
    assert_has(&await_text(&browser, &path_of(&shop, "/"), "Which font?"), "Which currency?");
    let question = blog.status()["questions"][0]["id"].take();
    let answer =
        path_of(&blog, &format!("/api/v1/questions/{}/answer", question.as_str().unwrap()));
    assert_eq!(browser.post(&answer, &json!({ "text": "Inter." })).status, 200);
    assert_eq!([&shop, &blog].map(|it| it.status()["questions"].as_array().unwrap().len()), [1, 0]);
}

#[test]
fn the_desk_outlives_the_server_that_opened_it() {
    let (shop, blog) = two_projects();
    let [mut first, second] = [&shop, &blog].map(Dashboard::start);
    let port_file = shop.home.join("rooms/rooms/desk/port.json");
    first.kill();
    eventually("the port answers again", || TcpStream::connect(&second.address).ok());
    assert_has(&second.get("/api/v1/status").body, "Which font?");
    assert!(second.address.ends_with(&shop.read(port_file)));
    assert_has(&first.get("/api/v1/status").body, "server is stopped");
}

#[test]
fn a_room_without_a_server_is_shown_until_it_is_turned_off() {
    let (shop, blog) = two_projects();
    let _down = Down(&blog);
    let desk = Dashboard::start(&shop);
    let browser = desk.as_browser();
    await_text(&browser, &path_of(&shop, "/"), "Which font?");
    assert_has(&blog.ok(&["down"]), "still shows the others");
    assert_lacks(
        &await_text(&browser, &path_of(&shop, "/"), "Stopped, and needs you"),
        "Which font?",
    );
    assert_eq!(browser.get(&path_of(&blog, "/")).status, 503);
    assert_eq!(
        browser.post(&path_of(&blog, "").replace("/rooms/", "/desk/start/"), &json!({})).status,
        200
    );
    assert_has(&browser.get(&path_of(&blog, "/")).body, "Which font?");

    // The project's own server takes the guest's place.
    let own = Dashboard::at(&blog.json(&["up"]));
    assert_eq!((&own.address, own.get("/api/v1/status").status), (&desk.address, 200));
    assert_eq!(shop.json(&["down", "--all"]), json!({ "stopped": true }));
    assert_eq!([&shop, &blog].map(|it| it.json(&["down"])["stopped"].take()), [false, false]);
}

#[test]
fn a_port_that_was_chosen_for_a_room_keeps_working() {
    let (shop, blog) = two_projects();
    let _down = Down(&blog);
    let desk = Dashboard::start(&shop);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let chosen = Dashboard::at(&blog.json(&["up", "--port", &port]));
    assert_eq!(chosen.address, format!("127.0.0.1:{port}"));
    blog.ok(&["down"]);
    assert_eq!(Dashboard::at(&blog.json(&["up"])).address, desk.address);
    assert_has(&chosen.get("/api/v1/status").body, "Which font?");
}

#[test]
fn a_port_that_is_chosen_for_one_project_moves_no_others_link() {
    let (shop, blog) = two_projects();
    let _down = Down(&blog);
    let earlier = Dashboard::start(&shop).address;
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    assert!(Dashboard::at(&blog.json(&["up", "--port", &port])).address.ends_with(&port));
    assert_eq!(Dashboard::start(&shop).address, earlier);
}

#[cfg(target_os = "linux")]
#[test]
fn a_guest_gets_nothing_of_another_projects_environment() {
    let (shop, blog) = two_projects();
    let _down = Down(&shop);
    let path = std::env::join_paths([shop.project.join(".venv/bin"), shop.path("tools")]).unwrap();
    let mut up = shop.amr(&["up", "--json", "--port", "0"]);
    up.env("PATH", path).env("SHOP_TOKEN", "marmalade").env("SSH_AUTH_SOCK", "marmalade");
    let desk = Dashboard::at(&serde_json::from_str(&Outcome::of(&mut up).success()).unwrap());
    assert_eq!(desk.as_browser().get(&path_of(&blog, "/")).status, 200);
    let guest: serde_json::Value =
        serde_json::from_str(&blog.read(blog.room_folder().join("serve.json"))).unwrap();
    let environment = blog.read(format!("/proc/{}/environ", guest["pid"]));
    assert_has(&environment, "/tools");
    ["marmalade", ".venv"].iter().for_each(|text| assert_lacks(&environment, text));
}

#[test]
fn a_broken_room_disturbs_no_other() {
    let (shop, blog) = two_projects();
    let folder = blog.room_folder();
    let broken = path_of(&blog, "/");
    fs::write(folder.join("room.db"), "not a database").unwrap();
    let _ = fs::remove_file(folder.join("room.db-wal"));
    let desk = Dashboard::start(&shop);
    let browser = desk.as_browser();
    assert_has(&await_text(&browser, &path_of(&shop, "/"), "Broken"), "Which currency?");
    assert_eq!(browser.get(&broken).status, 503);

    let rooms = shop.json(&["status", "--all"])["rooms"].take();
    assert_eq!([&rooms[0]["name"], &rooms[1]["name"]], ["blog", "shop"]);
    assert!(rooms[0]["error"]["remedy"].is_string());
    assert_eq!(rooms[1]["status"]["questions"][0]["question"], "Which currency?");
}

#[test]
fn the_terminal_shows_every_room_from_anywhere_but_not_to_a_seat() {
    let (shop, _blog) = two_projects();
    let said = Outcome::of(shop.amr(&["status", "--all"]).current_dir(&shop.home)).success();
    ["blog", "Which font?", "shop", "Which currency?"]
        .iter()
        .for_each(|text| assert_has(&said, text));
    shop.connect("claude-code").ok("status", json!({}));
    let as_seat = Outcome::of(shop.amr(&["status", "--all"]).env("AMR_SEAT", "claude"));
    ["Which font?", "Which currency?"].iter().for_each(|text| assert_lacks(&as_seat.stdout, text));
}

#[test]
fn a_seat_gets_no_key_to_the_desk_from_a_project_of_its_own() {
    let (shop, blog) = two_projects();
    let fresh = shop.beside("fresh");
    let _down = Down(&fresh);
    let desk = Dashboard::start(&blog);
    let outcome = Outcome::of(fresh.amr(&["up", "--no-open"]).env("AMR_SEAT", "codex"));
    assert_lacks(&outcome.stdout, desk.desk_key());
}

#[test]
fn a_request_that_is_sent_again_with_its_key_is_done_once() {
    let (shop, _blog) = two_projects();
    let page = Dashboard::start(&shop);
    let send = |key: &str, body: &str| {
        let headers = format!("{}Idempotency-Key: {key}\r\n", page.authorization);
        Response::to(
            &page.address,
            "POST /api/v1/meetings",
            &headers,
            &json!({ "topic": body, "with": ["codex"] }).to_string(),
        )
        .json()["id"]
            .take()
    };
    assert_eq!(
        [send("a", "Why?"), send("a", "Why?"), send("a", "How?"), send("b", "Why?")],
        ["m1", "m1", "m2", "m3"]
    );
}
