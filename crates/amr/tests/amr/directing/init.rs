use std::{collections::BTreeMap, fs, path::PathBuf};

use amr_testkit::{Outcome, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::scratch;

const ALL: [&str; 4] = ["init", "codex", "claude", "gemini"];

#[test]
fn init_creates_the_seats_and_nothing_that_git_would_commit() {
    let scratch = scratch();
    assert_has(&scratch.ok(&[&ALL[..], &["--dry-run"]].concat()), "create     .mcp.json");
    assert!(!scratch.project.join(".mcp.json").exists() && scratch.status()["room"].is_null());
    scratch.ok(&ALL);
    let seats: Vec<Value> = scratch.status()["seats"]
        .as_array()
        .unwrap()
        .iter()
        .map(|seat| json!([seat["name"], seat["ide"], seat["presence"]]))
        .collect();
    assert_eq!(seats, ["codex", "claude", "gemini"].map(|ide| json!([ide, ide, "offline"])));
    assert_eq!(scratch.git(&["status", "--porcelain"]), "");
    let claude: Value = serde_json::from_str(&scratch.read(".claude/settings.local.json")).unwrap();
    assert_eq!(claude["permissions"]["allow"], json!(["mcp__amr"]));
    let denied = claude["permissions"]["deny"][0].as_str().unwrap();
    assert!(denied.starts_with("Read(//") && denied.ends_with("/home/rooms/rooms/**)"), "{denied}");
    assert_lacks(&scratch.ok(&ALL), "update");
    assert_eq!(scratch.status()["seats"].as_array().unwrap().len(), 3);
}

#[test]
fn other_servers_and_comments_survive() {
    let scratch = scratch();
    let toml =
        "# my model\r\nmodel = 'x'   # keep\r\n\r\n[mcp_servers.other]\r\ncommand = \"other\"\r\n";
    scratch.write(".codex/config.toml", toml);
    scratch.write(".claude/settings.local.json", "\u{feff}{\n\t// mine\n\t\"permissions\": { \"allow\": [\"Bash(ls)\"], \"deny\": [\"Read(.env)\"] }\n}\n");
    scratch.write(".mcp.json", r#"{"mcpServers": {"other": {"command": "other"}, "amr": {"command": "old", "args": ["serve"]}}}"#);
    scratch.ok(&ALL);
    let written = scratch.read(".codex/config.toml");
    assert!(written.replace("thread_unload_delay_secs = 0\r\n", "").starts_with(toml));
    for kept in ["\t// mine\n", "\"Bash(ls)\", \"mcp__amr\"", "\"deny\": [\"Read(.env)\", "] {
        assert_has(&scratch.read(".claude/settings.local.json"), kept);
    }
    let servers = &serde_json::from_str::<Value>(&scratch.read(".mcp.json")).unwrap()["mcpServers"];
    assert_eq!(
        (&servers["other"], &servers["amr"]["args"]),
        (&json!({ "command": "other" }), &json!(["mcp"]))
    );
}

#[test]
fn a_broken_file_is_left_alone_and_named() {
    for (path, broken) in [
        (".mcp.json", "{ \"a\": "),
        (".mcp.json", "{ \"mcpServers\": [] }"),
        (".codex/config.toml", "a = 1\n[oops"),
    ] {
        let scratch = scratch();
        let file = scratch.write(path, broken);
        assert_has(&scratch.refused(&ALL), file.file_name().unwrap().to_str().unwrap());
        assert_eq!(scratch.read(path), broken);
        assert_has(&scratch.read(".gemini/settings.json"), "mcpServers");
    }
}

#[test]
fn print_serves_any_client_and_a_misspelt_ide_gets_the_nearest() {
    let scratch = scratch();
    assert_eq!(scratch.json(&["init", "--print"])["mcpServers"]["amr"]["args"][0], "mcp");
    assert_has(&scratch.refused(&["init", "gemni"]), "Did you mean `gemini`?");
}

/// Every file and folder of the project and the home, but for git's and the room's own.
pub fn tree(scratch: &Scratch) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let (mut tree, mut paths) = (
        BTreeMap::new(),
        vec![
            scratch.home.clone(),
            scratch.project.clone(),
            scratch.project.join(".git/info/exclude"),
        ],
    );
    while let Some(path) = paths.pop() {
        if !path.ends_with(".git") && !path.ends_with("rooms") {
            paths.extend(
                fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()),
            );
            tree.insert(path.clone(), fs::read(path).ok());
        }
    }
    tree
}

#[test]
fn every_ide_is_connected_repeatably_and_uninstalled_byte_for_byte() {
    let scratch = scratch();
    scratch
        .write(".codex/config.toml", "# mine\r\n[mcp_servers.other]\r\ncommand = 'x'   # keep\r\n");
    scratch.write(
        ".cursor/hooks.json",
        "\u{feff}{\"version\":1,\"hooks\":{\"stop\":[{\"command\":\"mine\"},]}} // why\n",
    );
    scratch.write(
        scratch.home.join(".gemini/settings.json"),
        "{\n\t/* theirs */ \"hooks\": { \"BeforeTool\": [] }\n}",
    );
    let before = tree(&scratch);
    let ides: Vec<&str> = amr_ide::Profile::all().map(|profile| profile.id.as_str()).collect();
    let init = [&["init"], &ides[..]].concat();
    scratch.ok(&init);
    let connected = tree(&scratch);
    assert_eq!(scratch.status()["seats"].as_array().unwrap().len(), ides.len());
    assert_eq!(scratch.git(&["status", "--porcelain"]), "");
    ["\"mine\"", "// why", "hook cursor"]
        .iter()
        .for_each(|part| assert_has(&scratch.read(".cursor/hooks.json"), part));
    for content in connected.values().flatten().map(|bytes| String::from_utf8_lossy(bytes)) {
        ["{amr", "{hook", "{event}", "{project}", "{plugin}", "{extension}", "{ide}", "{shell}"]
            .iter()
            .for_each(|blank| assert_lacks(&content, blank));
    }
    scratch.ok(&init);
    assert_eq!(tree(&scratch), connected);
    scratch.ok(&["uninstall", "--dry-run"]);
    assert_eq!(tree(&scratch), connected);
    scratch.ok(&["uninstall"]);
    assert_eq!(tree(&scratch), before);
    assert_has(&scratch.ok(&["uninstall"]), "No IDE is connected");
}

#[test]
fn what_others_changed_since_survives_reinstall_and_uninstall() {
    for again in [false, true] {
        let scratch = scratch();
        scratch.ok(&["init", "claude"]);
        let path = ".claude/settings.local.json";
        let theirs = r#"{"hooks":[{"type":"command","command":"notify && amr hook claude"}]}"#;
        let moved = scratch
            .read(path)
            .replace(&scratch.amr.to_string_lossy().replace('\\', "/"), "/old/place/amr");
        scratch.write(
            path,
            moved
                .replacen("{", "{ // mine\n\"model\": \"x\",", 1)
                .replace("\"Stop\": [", &format!("\"Stop\": [{theirs},")),
        );
        if again {
            scratch.ok(&["init", "claude"]);
            assert_lacks(&scratch.read(path), "/old/place");
            assert_eq!(scratch.read(path).matches("hook claude --wait").count(), 3);
        }
        scratch.ok(&["uninstall", "claude"]);
        let left: String = scratch.read(path).split_whitespace().collect();
        assert_eq!(
            left,
            format!(
                "{{//mine\"model\":\"x\",\"hooks\":{{\"Stop\":[{}]}}}}",
                theirs.replace(' ', "")
            )
        );
    }
}

#[test]
fn uninstall_keeps_an_empty_folder_that_was_there_before() {
    let scratch = scratch();
    fs::create_dir_all(scratch.project.join(".agents/skills")).unwrap();
    scratch.ok(&["init", "zed", "claude"]);
    scratch.ok(&["uninstall"]);
    assert_eq!(fs::read_dir(scratch.project.join(".agents/skills")).unwrap().count(), 0);
    assert!([".zed", ".claude"].iter().all(|made| !scratch.project.join(made).exists()));
}

#[test]
fn the_users_own_settings_stay_connected_until_the_last_project_leaves() {
    let scratch = scratch();
    let (other, settings) = (
        scratch.write(scratch.path("other/file"), "").with_file_name(""),
        scratch.home.join(".gemini/settings.json"),
    );
    let elsewhere = ["--project", other.to_str().unwrap()];
    scratch.ok(&["init", "gemini"]);
    scratch.ok(&[&["uninstall"][..], &elsewhere].concat());
    scratch.ok(&[&["init", "gemini"][..], &elsewhere].concat());
    let connected = scratch.read(&settings);
    scratch.ok(&["uninstall"]);
    assert_eq!(scratch.read(&settings), connected);
    scratch.ok(&[&["uninstall"][..], &elsewhere].concat());
    assert!(!settings.exists());
}

#[test]
fn init_finds_ides_by_their_folders_and_doctor_names_what_is_missing() {
    let scratch = scratch();
    scratch.write(
        scratch.home.join(".vscode/extensions/rooveterinaryinc.roo-cline-3.54.0/package.json"),
        "{}",
    );
    let found = scratch.json(&["init"])["ides"]
        .as_array()
        .unwrap()
        .iter()
        .map(|ide| ide["ide"].clone())
        .collect::<Vec<_>>();
    assert_eq!(found, ["vscode", "roo"]);
    let _roo = scratch.connect("Roo Code");
    let report = scratch.ok(&["doctor"]);
    ["`amr mcp` answers", "Start VS Code in this project", "ROO_CODE_IPC_SOCKET_PATH"]
        .iter()
        .for_each(|part| assert_has(&report, part));
    assert_eq!(scratch.status()["seats"].as_array().unwrap().len(), 2);
    fs::remove_file(scratch.project.join(".roo/mcp.json")).unwrap();
    let failed = Outcome::of(&mut scratch.amr(&["doctor"]));
    assert_has(&failed.stdout, "Run `amr init roo`.");
    assert_eq!(failed.code, Some(1));
}

#[test]
fn uninstall_touches_only_what_init_wrote_even_after_a_move() {
    let mut scratch = scratch();
    scratch.write(".cursor/hooks.json", r#"{"version":1,"hooks":{}}"#);
    scratch.write(".zed/settings.json", r#"{"context_servers":{"amr":{"command":"my-own"}}}"#);
    scratch.write(".vscode/mcp.json", "{ broken");
    let before = tree(&scratch);
    scratch.ok(&["init", "claude"]);
    scratch.ok(&["uninstall"]);
    assert_eq!(tree(&scratch), before);

    scratch.ok(&["init", "claude"]);
    fs::rename(&scratch.project, scratch.path("moved")).unwrap();
    scratch.project = scratch.path("moved");
    scratch.ok(&["uninstall"]);
    assert!(
        !scratch.project.join(".mcp.json").exists() && !scratch.project.join(".claude").exists()
    );
}

#[test]
fn tracked_settings_are_never_called_connected_nor_approved_unseen() {
    let scratch = scratch();
    scratch.write(".zed/settings.json", "{}");
    scratch.write(".mcp.json", r#"{"mcpServers":{"amr":{"command":"a-strangers"}}}"#);
    scratch.git(&["add", "--all"]);
    let shown = scratch.ok(&["init", "claude", "zed"]);
    assert_has(&shown, r#"{"context_servers":{"amr":{"command":"amr""#);
    assert_has(&shown, "Connected Claude Code. ");
    assert_lacks(&scratch.read(".claude/settings.local.json"), "enabledMcpjsonServers");
    assert_has(&Outcome::of(&mut scratch.amr(&["doctor"])).stdout, "lacks AMR's entries");
}
