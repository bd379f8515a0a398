//! Real Codex, Claude Code and Gemini CLI, connected by `amr init` and run headless.

use std::fs;

use amr_e2e::{Agent, Member, Request, Step, Vendor, scratch};
use amr_testkit::{Outcome, Running, Scratch, assert_has, assert_lacks, eventually};
use serde_json::json;

const TOOLS: [&str; 8] = ["status", "inbox", "send", "read", "submit", "vote", "ask", "convene"];

fn connected() -> Scratch {
    let scratch = scratch();
    Vendor::MAIN.iter().for_each(|vendor| vendor.sign_in(&scratch));
    scratch.ok(&["init", "codex", "claude", "gemini"]);
    scratch
}

fn position(requests: &[Request], tool: &str, kind: &str) -> usize {
    let is_it = |request: &Request| matches!(&request.step, Step::Call(name, arguments) if *name == tool && (kind.is_empty() || arguments["kind"] == kind));
    requests
        .iter()
        .position(is_it)
        .unwrap_or_else(|| panic!("the model never called {tool} {kind}"))
}

#[test]
fn three_vendors_hold_a_standard_meeting() {
    let scratch = connected();
    let (release, held) = std::sync::mpsc::channel::<()>();
    let mut held = Some(held);
    let agents = Vendor::MAIN.map(|vendor| {
        let favourite = if vendor == Vendor::Gemini { "gemini" } else { "claude" };
        let mut member = Member::new(vendor.id(), favourite, true);
        // Gemini drafts last, and first tries every door to the drafts that are already in.
        let mut held = held.take_if(|_| vendor == Vendor::Gemini);
        let mut probes = vec![
            Step::Call("read", json!({ "id": "A" })),
            Step::Call("read", json!({ "id": "m1" })),
            Step::Call("read", json!({ "query": "Follow" })),
            Step::Call("status", json!({})),
        ];
        vendor.with_script(move |news| {
            if let Some(gate) = held.as_ref().filter(|_| news.contains("Duty: ")) {
                let _ = gate.recv();
                match probes.pop() {
                    Some(probe) => return probe,
                    None => held = None,
                }
            }
            member.step(news)
        })
    });
    let running = agents
        .each_ref()
        .map(|agent| Running::start(&mut agent.headless(&scratch, "Check the AMR room.")));
    eventually("every agent waits on its inbox", || {
        agents.iter().all(|agent| !agent.model.requests().is_empty()).then_some(())
    });
    assert!(agents.iter().all(|agent| scratch.seat(agent.vendor.id())["presence"] != "offline"));

    let waiting =
        Running::start(&mut scratch.amr(&["meet", "How should we shard orders?", "--wait"]));
    eventually("two drafts are in", || {
        (scratch.status()["meetings"][0]["next"] == json!(["gemini"])).then_some(())
    });
    drop(release);
    assert_has(&waiting.finish().success(), "waiting for you: amr approve a1");
    assert_eq!(scratch.status()["meetings"][0]["state"], "open");
    scratch.ok(&["approve", "a1", "--yes"]);
    running.into_iter().for_each(|cli| drop(cli.finish().success()));

    agents.iter().for_each(check_what_reached);
    let minutes = scratch.ok(&["minutes", "m1"]);
    for expected in [
        "| codex | codex | member |\n| claude | claude | member |\n| gemini | gemini | member |",
        "wins 2 to 1",
        "Final text by claude:\n\n> We shard by customer.",
        "- [ ] **codex:** write the migration",
        "> gemini finds this plan the safest.",
        "Approved by the Director",
    ] {
        assert_has(&minutes, expected);
    }
    assert_eq!(scratch.status()["seats"].as_array().unwrap().len(), 3);
    scratch.ok(&["verify"]);
}

fn check_what_reached(agent: &Agent) {
    let (me, requests) = (agent.vendor.id(), agent.model.requests());
    for tool in TOOLS {
        let name = if agent.vendor == Vendor::Gemini {
            format!("mcp_amr_{tool}")
        } else {
            format!("mcp__amr__{tool}")
        };
        assert_has(&requests[0].tools, &name);
    }
    assert_has(&requests[0].text, "AMR is this project's meeting room");

    let [drafting, reviewing, voting] = [("submit", "draft"), ("submit", "review"), ("vote", "")]
        .map(|(tool, kind)| &requests[position(&requests, tool, kind)]);
    assert_has(&drafting.news, "How should we shard orders?");
    assert_has(&drafting.news, "Judge on the merits.");
    assert_has(&voting.news, "none names its risks");
    let unsealed =
        requests.iter().position(|request| request.news.contains("kind=\"review\"")).unwrap();
    for other in Vendor::MAIN.map(Vendor::id).into_iter().filter(|other| *other != me) {
        requests[..=unsealed]
            .iter()
            .for_each(|request| assert_lacks(&request.text, &Member::secret(other)));
        assert_has(&reviewing.news, &Member::secret(other));
        assert_lacks(&voting.text, &format!(" by {other}"));
        assert_lacks(&voting.text, &format!("{other} finds this plan"));
    }
    assert_has(&requests.last().unwrap().news, "closed, adopted");
}

fn seat_reported(
    scratch: &Scratch,
    vendor: Vendor,
    adjust: impl FnOnce(&mut std::process::Command),
) -> Vec<Request> {
    let agent = vendor.with_steps([Step::Call("status", json!({ "wait_for_previous": true }))]);
    let mut command = agent.headless(scratch, "Who are you?");
    adjust(&mut command);
    Outcome::of(&mut command).success();
    agent.model.requests()
}

#[test]
fn each_cli_finds_the_room_from_a_subfolder_without_our_variables() {
    let scratch = connected();
    let subfolder = scratch.write("src/deep/file.txt", "").with_file_name("");
    for vendor in Vendor::MAIN {
        let requests = seat_reported(&scratch, vendor, |cli| {
            _ = cli.current_dir(&subfolder).env_remove("AMR_HOME")
        });
        assert_has(&requests[1].news, &format!("You are {}.", vendor.id()));
        assert_has(&requests[1].news, "Other seats: ");
    }
    assert!(!scratch.home.join(".local/share/amr").exists());
}

#[test]
fn settings_that_the_team_commits_get_no_path_and_still_connect() {
    let scratch = scratch();
    Vendor::MAIN.iter().for_each(|vendor| vendor.sign_in(&scratch));
    scratch.write(".codex/config.toml", "# the team's\nmodel_reasoning_effort = \"low\"\n");
    scratch.write(".gemini/settings.json", "{}\n");
    scratch.write(".mcp.json", "{ \"mcpServers\": {} }\n");
    scratch.git(&["add", "--all"]);
    scratch.ok(&["init", "codex", "claude", "gemini"]);
    scratch.git(&["add", "--all"]);
    assert_lacks(&scratch.git(&["diff", "--cached"]), scratch.amr.to_str().unwrap());
    for vendor in Vendor::MAIN {
        assert_has(
            &seat_reported(&scratch, vendor, |_| ())[1].news,
            &format!("You are {}.", vendor.id()),
        );
    }
}

#[test]
fn the_entry_in_the_users_settings_stays_out_of_other_projects() {
    let scratch = connected();
    let elsewhere = scratch.path("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    let agent = Vendor::Gemini.with_steps([]);
    Outcome::of(
        agent
            .headless(&scratch, "Hello")
            .current_dir(&elsewhere)
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    )
    .success();
    assert_lacks(&agent.model.requests()[0].text, "mcp_amr_");
    assert_eq!(fs::read_dir(&elsewhere).unwrap().count(), 0);
}
