//! What runs once across the fleet, and what each machine does for itself.

use std::{
    fs,
    sync::{Arc, Mutex},
    thread,
};

use amr_testkit::{Postgres, Running, Scratch, assert_has, eventually};
use serde_json::Value;

use crate::{await_presence, events, pair};

#[test]
fn each_machines_courier_wakes_its_own_seats() {
    let postgres = Postgres::start();
    let (desk, laptop) = pair(&postgres.url(""));
    let poke = "[/bin/sh, -c, 'echo \"$0\" >> woken', '{seat}']";
    for machine in [&desk, &laptop] {
        machine.configure(&format!(
            "courier: {{ seats: {{ zed: {{ command: {poke} }}, zed-2: {{ command: {poke} }} }} }}"
        ));
    }
    let _agents = [desk.connect("zed"), laptop.connect("zed")];
    await_presence(&desk, "zed-2", true);
    assert_has(&desk.ok(&["status"]), "on laptop, wakes by command");
    assert_has(&desk.refused(&["wake", "zed-2"]), "is on laptop");
    desk.ok(&["send", "all", "Look at this."]);
    for (machine, seat) in [(&desk, "zed"), (&laptop, "zed-2")] {
        let woken = || {
            fs::read_to_string(machine.project.join("woken"))
                .ok()
                .filter(|text| text.ends_with('\n'))
        };
        assert_eq!(eventually("its command runs", woken), format!("{seat}\n"));
        assert_eq!(desk.wakes(seat), ["command sent"]);
    }
}

#[test]
fn a_deadline_passes_once_by_the_databases_clock_after_its_conveners_machine_has_died() {
    let behind = amr_e2e::faked_clock("-2h").map(|(name, value)| format!("{name}={value}"));
    let postgres = Postgres::start_at("127.0.0.1", behind.into());
    let (desk, laptop) = pair(&postgres.url(""));
    let rules = |deadline: &str| {
        let yaml = format!(
            "roles: {{ member: {{ can: [draft] }} }}\nphases: [{{ name: draft, collect: draft, deadline: {deadline} }}]"
        );
        desk.write("../rules.yaml", yaml).display().to_string()
    };
    let (on_desk, _on_laptop) = (desk.connect("zed"), laptop.connect("claude-code"));
    await_presence(&desk, "claude", true);
    desk.ok(&["meet", "By this machine's clock it is overdue.", "--rules", &rules("1h")]);
    desk.ok(&["meet", "Soon?", "--rules", &rules("2s")]);
    drop(on_desk);

    // Any command would act on the deadline itself.
    let stalls = "SELECT string_agg(json::jsonb #>> '{alert,cause,meeting}', ' ') FROM amr.events WHERE json::jsonb #>> '{alert,kind}' = 'stalled'";
    eventually("it has stalled", || (!postgres.sql(stalls).is_empty()).then_some(()));
    assert_has(&desk.ok(&["status"]), "due in ");
    assert_eq!(postgres.sql(stalls), "m2");
    let at = events(&laptop, "convened")[0]["at"].as_str().unwrap().to_owned();
    let since_epoch =
        postgres.sql(&format!("SELECT extract(epoch FROM '{at}'::timestamptz)::bigint"));
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert_eq!((now - since_epoch.parse::<u64>().unwrap() + 1_800) / 3_600, 2);
}

/// The texts that a webhook has been told of.
fn receiver() -> (String, Arc<Mutex<Vec<String>>>) {
    let (server, told) =
        (tiny_http::Server::http("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<String>>>::default());
    let (url, theirs) = (format!("http://{}/", server.server_addr()), told.clone());
    thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let body: Value = serde_json::from_reader(request.as_reader()).unwrap();
            theirs.lock().unwrap().push(body.to_string());
            request.respond(tiny_http::Response::empty(200)).unwrap();
        }
    });
    (url, told)
}

#[test]
fn a_bridge_runs_on_one_machine_and_another_takes_over() {
    let (mut postgres, (url, told)) = (Postgres::start(), receiver());
    let (desk, laptop) = pair(&postgres.url(""));
    let await_health = |machine: &Scratch, detail: &str| {
        eventually(detail, || {
            (machine.json(&["bridges"])["bridges"][0]["detail"] == detail).then_some(())
        });
    };
    let serve = |machine: &Scratch| {
        machine.configure(&format!(
            "bridges: [{{ name: ci, kind: webhook, webhook_secret_env: KEY, url: '{url}', events: [task.added] }}]"
        ));
        let secret = "whsec_YSBkdW1teSBzZWNyZXQgb2YgZW5vdWdoIGJ5dGVz";
        let server = Running::start(machine.amr(&["serve", "--port", "0"]).env("KEY", secret));
        eventually("it serves", || server.stdout().contains("Dashboard").then_some(()));
        server
    };
    let titles = ["Paint the shed", "Rotate keys", "Translate menus", "Feed the cat"];
    let announce = |count: usize| {
        laptop.ok(&["task", "add", titles[count - 1]]);
        eventually("it has its receipt", || {
            (events(&desk, "action_taken").len() >= count).then_some(())
        });
    };

    let first = serve(&desk);
    await_health(&desk, "Running");
    let _second = serve(&laptop);
    await_health(&laptop, "Running on another machine");
    announce(1);
    drop(first);
    announce(2);
    await_health(&laptop, "Running");
    await_health(&desk, "Running on another machine");
    let _first = serve(&desk);
    announce(3);
    postgres.crash();
    postgres.resume();
    announce(4);
    let told = told.lock().unwrap();
    assert_eq!(told.len(), titles.len(), "{told:#?}");
    told.iter().zip(titles).for_each(|(post, title)| assert_has(post, title));
}
