use amr_testkit::{assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::scratch;

const ALL: [&str; 4] = ["init", "codex", "claude", "gemini"];

#[test]
fn init_creates_the_seats_and_nothing_that_git_would_commit() {
    let scratch = scratch();
    assert_has(&scratch.ok(&[&ALL[..], &["--dry-run"]].concat()), "would create");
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
    assert_eq!(claude["permissions"], json!({ "allow": ["mcp__amr"] }));
    assert_lacks(&scratch.ok(&ALL), "updated");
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
    assert!(scratch.read(".codex/config.toml").starts_with(toml));
    for kept in ["\t// mine\n", "\"Bash(ls)\", \"mcp__amr\"", "\"deny\": [\"Read(.env)\"]"] {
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
    }
}

#[test]
fn print_serves_any_client_and_a_misspelt_ide_gets_the_nearest() {
    let scratch = scratch();
    assert_eq!(scratch.json(&["init", "--print"])["mcpServers"]["amr"]["args"][0], "mcp");
    assert_has(&scratch.refused(&["init", "gemni"]), "Did you mean `gemini`?");
}
