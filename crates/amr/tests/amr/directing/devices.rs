//! Paired devices, and their notifications.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::mpsc,
    thread,
};

use amr_testkit::{
    Dashboard, Outcome, Response, Scratch, WAIT_TIMEOUT, assert_has, assert_lacks, eventually,
};
use serde_json::{Value, json};

use super::desk::{path_of, two_projects};

const URL: &str = "https://desk.example";

/// Opens the devices' port, and returns its address.
fn turn_on(project: &Scratch) -> String {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    project.ok(&["device", "on", URL, "--listen", &address]);
    address
}

fn redeem(address: &str, invitation: &Value) -> Response {
    let code = invitation["url"].as_str().unwrap().split_once('#').unwrap().1;
    let headers = format!("Host: desk.example\r\nOrigin: {URL}\r\n");
    Response::to(address, "POST /desk/pair", &headers, &json!({ "code": code }).to_string())
}

fn pair(project: &Scratch, address: &str, name: &str) -> Dashboard {
    let key = redeem(address, &project.json(&["device", "pair", name])).json()["key"].take();
    Dashboard::at(&json!({ "url": format!("http://{address}/"), "token": key }))
}

#[test]
fn a_device_pairs_once_has_its_own_key_and_loses_it_at_once() {
    let (shop, blog) = two_projects();
    let desk = Dashboard::start(&shop);
    assert_has(&shop.refused(&["device", "pair", "phone"]), "Devices are off.");
    let address = turn_on(&shop);
    let invitation = shop.json(&["device", "pair", "watch"]);
    assert_eq!(
        [redeem(&address, &invitation).status == 200, redeem(&address, &invitation).status == 200],
        [true, false]
    );
    let [phone, tablet] = ["phone", "tablet"].map(|name| pair(&shop, &address, name));
    assert_has(&phone.get(&path_of(&blog, "/")).body, "Which font?");

    let key = phone.authorization.trim().rsplit(' ').next().unwrap();
    assert_lacks(&shop.read(shop.home.join("rooms/rooms/desk/devices.json")), key);
    assert_eq!(
        Response::to(&desk.address, "GET /api/v1/status", &phone.authorization, "").status,
        401
    );
    for local in [&desk, &desk.as_browser()] {
        assert_eq!(
            Response::to(&address, "GET /api/v1/status", &local.authorization, "").status,
            401
        );
    }
    assert_eq!(Response::to(&address, &format!("GET {}", desk.link), "", "").status, 401);

    let left = blog.json(&["device", "revoke", "Phone"])["devices"].take();
    assert_eq!(
        [&left[0]["name"], &left[1]["name"], &left[2]],
        [&json!("watch"), &json!("tablet"), &Value::Null]
    );
    assert_eq!([&phone, &tablet].map(|it| it.get("/api/v1/status").status), [401, 200]);
    shop.ok(&["device", "off"]);
    eventually("the port is closed", || TcpStream::connect(&address).err());
}

#[test]
fn a_device_answers_but_grants_nothing() {
    let (shop, _blog) = two_projects();
    let _desk = Dashboard::start(&shop);
    let phone = pair(&shop, &turn_on(&shop), "phone");
    let question = shop.status()["questions"][0]["id"].as_str().unwrap().to_owned();
    for path in [
        "/api/v1/confirmations/c1/allow",
        "/api/v1/reviews/m1/allow",
        "/api/v1/redactions/1",
        "/api/v1/shutdown",
        "/desk/devices/invite",
        "/desk/devices/revoke",
    ] {
        assert_eq!(phone.post(path, &json!({ "name": "phone" })).status, 403, "{path}");
    }
    assert_eq!(["/devices", "/api/v1/events"].map(|path| phone.get(path).status), [403, 403]);
    let answered =
        phone.post(&format!("/api/v1/questions/{question}/answer"), &json!({ "text": "Euros." }));
    assert_eq!((answered.status, shop.status()["questions"].take()), (200, json!([])));
    let as_seat = Outcome::of(shop.amr(&["device", "pair", "mine"]).env("AMR_SEAT", "codex"));
    assert_has(&as_seat.error(), "Only the Director can");
}

#[test]
fn a_port_that_is_unsafe_or_taken_changes_nothing() {
    let (shop, _blog) = two_projects();
    let _desk = Dashboard::start(&shop);
    assert_has(&shop.refused(&["device", "on", URL, "--listen", "0.0.0.0:7419"]), "unencrypted");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_has(&shop.refused(&["device", "on", URL, "--listen", &address]), "already in use");
    assert_eq!(
        shop.json(&["device"]),
        json!({ "url": null, "devices": [], "push": false, "problems": [] })
    );
}

/// A stand-in for ntfy. It gives the topic's URL, and each request whole.
fn push_service() -> (String, mpsc::Receiver<String>) {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/topic", socket.local_addr().unwrap());
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for stream in socket.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let mut request = String::new();
            while stream.read_line(&mut request).unwrap() > 2 {}
            let length = request
                .to_lowercase()
                .lines()
                .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            stream.by_ref().take(length.unwrap()).read_to_string(&mut request).unwrap();
            stream
                .get_mut()
                .write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")
                .unwrap();
            let _ = sender.send(request);
        }
    });
    (url, requests)
}

#[test]
fn a_notification_says_that_something_waits_and_nothing_else() {
    let (shop, _blog) = two_projects();
    let _desk = Dashboard::start(&shop);
    turn_on(&shop);
    let (topic, requests) = push_service();
    assert_lacks(&shop.ok(&["device", "push", &topic]), "/topic");
    assert_has(&requests.recv_timeout(WAIT_TIMEOUT).unwrap(), "Notifications work.");
    let sent = requests.recv_timeout(WAIT_TIMEOUT).unwrap();
    assert!(
        sent.starts_with("POST /topic ") && sent.ends_with("\r\n\r\nSomething needs you."),
        "{sent}"
    );
    assert_has(&sent, URL);
    ["shop", "blog", "codex", "Which"].iter().for_each(|word| assert_lacks(&sent, word));
    assert_eq!(shop.json(&["device", "push", "--off"])["push"], false);
}
