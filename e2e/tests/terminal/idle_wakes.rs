//! The idle wakes of Copilot CLI, Qwen Code, Kilo, and Claude Code in an editor's panel.

use std::{io::Write, process::Stdio};

use amr_e2e::{Tmux, Vendor, connected};
use amr_testkit::{assert_has, assert_lacks};

use crate::{reader, submissions, until_blocked, until_held, until_read, until_wakeable};

/// The agent is woken before its first prompt and after a turn, and a draft is left as it was.
fn is_woken_by(vendor: Vendor, arguments: &str, route: &str) {
    let agent = reader(vendor);
    let scratch = connected([&agent]);
    let tmux = Tmux::new(&scratch);
    let pane = tmux.open_with(&agent, arguments);
    let seat = vendor.id();
    until_wakeable(&scratch, seat, route);
    scratch.ok(&["send", seat, "apricot"]);
    until_read(&scratch, seat);
    until_wakeable(&scratch, seat, route);
    pane.keys(&["half a thought"]);
    scratch.ok(&["send", seat, "damson"]);
    until_read(&scratch, seat);
    assert_has(&pane.screen(), "half a thought");
    let last = agent.model.requests().pop().unwrap();
    assert_has(&last.text, "damson");
    assert_lacks(&last.text, "half a thought");
    assert_eq!((submissions(&agent), scratch.status()["seats"].as_array().unwrap().len()), (2, 1));
}

#[test]
fn qwen_code_is_woken_through_its_inbox_socket() {
    is_woken_by(Vendor::Qwen, "", "hook");
}

#[test]
fn claude_code_in_a_panel_is_woken_through_its_inbox_socket() {
    let agent = reader(Vendor::Claude);
    let scratch = connected([&agent]);
    let mut panel = scratch.command(scratch.path("bin/claude"));
    panel.args(["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
    panel.envs(agent.variables()).env("PATH", amr_e2e::path(&scratch));
    panel.env("CLAUDE_CODE_ENTRYPOINT", "claude-vscode");
    let mut panel = panel.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let prompt = r#"{"type": "user", "message": {"role": "user", "content": "Hello"}}"#;
    writeln!(panel.stdin.as_mut().unwrap(), "{prompt}").unwrap();
    amr_testkit::eventually("it is prompted", || agent.model.requests().pop());
    for word in ["apricot", "damson"] {
        until_wakeable(&scratch, "claude", "hook");
        scratch.ok(&["send", "claude", word]);
        until_read(&scratch, "claude");
        assert_has(&agent.model.requests().pop().unwrap().text, word);
    }
    assert_has(&scratch.wakes("claude").join(" "), "hook");
    panel.kill().and_then(|()| panel.wait()).unwrap();
}

#[test]
fn copilot_cli_is_woken_by_its_extension() {
    is_woken_by(Vendor::Copilot, "--experimental", "plugin");
}

#[test]
fn kilo_is_woken_by_its_plugin() {
    is_woken_by(Vendor::Kilo, "", "plugin");
}

#[test]
fn without_extensions_copilot_cli_is_woken_in_tmux_but_not_in_a_dialog() {
    let agent = reader(Vendor::Copilot);
    let scratch = connected([&agent]);
    let tmux = Tmux::new(&scratch);
    let pane = tmux.open(&agent);
    until_wakeable(&scratch, "copilot", "tmux");
    scratch.ok(&["send", "copilot", "apricot"]);
    until_read(&scratch, "copilot");
    pane.keys(&["Please build", "Enter"]);
    pane.wait_for("Do you want to");
    scratch.ok(&["send", "copilot", "damson"]);
    until_blocked(&scratch, "copilot");
    pane.keys(&["Escape"]);
    until_read(&scratch, "copilot");
    assert!(!scratch.project.join("built").exists());
    pane.keys(&["half a thought"]);
    scratch.ok(&["send", "copilot", "quince"]);
    until_held(&scratch, "copilot", "something is typed");
}
