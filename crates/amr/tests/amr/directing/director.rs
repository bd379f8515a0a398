//! Who the Director is: nobody by default, in any shell that an agent could be using.

use std::{fs, process::Command};

use amr_testkit::{Client, Dashboard, Generation, Outcome, Scratch, assert_has, assert_lacks};
use serde_json::json;

use crate::{scratch, server::Down, submit, vote};

/// A room with `a1` at its gate, a sealed draft in `m2` and private mail, both about marmalade.
/// Gives the draft's id.
fn room_with_secrets() -> (Scratch, [Client; 2], String) {
    let scratch = scratch();
    let (mut claude, codex) = (scratch.connect("claude-code"), scratch.connect("codex-mcp-client"));
    claude.ok("convene", json!({ "topic": "Gate", "rules": "quick", "with": ["claude"] }));
    submit(&mut claude, "draft", "at the gate");
    vote(&mut claude, "approve");
    scratch.ok(&["meet", "Sealed"]);
    let receipt = submit(&mut claude, "draft", "marmalade");
    claude.ok("send", json!({ "to": "director,codex", "body": "private marmalade" }));
    let draft = receipt.split_whitespace().nth(1).unwrap().trim_end_matches('.').to_owned();
    (scratch, [claude, codex], draft)
}

/// `run` takes a command line, and runs it in a shell that must get nothing of the Director's.
#[track_caller]
fn assert_is_not_the_director(scratch: &Scratch, draft: &str, run: impl Fn(&str) -> Outcome) {
    let key = || fs::read_to_string(scratch.room_folder().join("dashboard.key")).unwrap();
    let before = scratch.status()["seq"].take();
    let show = format!("show {draft}");
    let refused = [
        "log",
        "export",
        "approve a1 --yes",
        "reject a1 --note no",
        "meeting cancel m2",
        "minutes m2",
        "send codex hello",
        "inbox",
        "token add x --scope seat",
        "uninstall",
        "down",
        &show,
    ];
    let allowed =
        ["status", "status --json", "search marmalade", "show m2", "up --no-open", "up --json"];
    for line in refused.into_iter().chain(allowed).chain(["serve", "serve --json"]) {
        let outcome = run(line);
        assert_eq!(outcome.code, Some(i32::from(!allowed.contains(&line))), "{line}: {outcome:?}");
        for secret in ["marmalade", &key()] {
            assert_lacks(&format!("{outcome:?}"), secret);
        }
    }
    assert_eq!(scratch.status()["seq"], before);
    assert_eq!(scratch.status()["approvals"][0]["id"], "a1");
}

/// `amr` as an IDE would start it, and not as a script of the Director's.
fn as_an_ide(mut command: Command) -> Command {
    command.env_remove("AMR_SCRIPT");
    command
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn a_script_that_names_its_servers_seat_stays_the_director() {
    let scratch = scratch();
    let mut server = as_an_ide(scratch.amr(&["mcp", "--seat", "bot"]));
    let mut bot = Client::start(&mut server, "claude-code", Generation::Initialize);
    bot.ok("send", json!({ "to": "director", "body": "hello" }));
    assert_has(&scratch.ok(&["log"]), "hello");
}

/// Here the test itself is the client, so this holds on every system.
#[test]
fn a_program_that_hosts_a_seat_is_not_the_director_even_after_its_server_stops() {
    let scratch = scratch();
    let page = Dashboard::start(&scratch);
    let printed = scratch.json(&["init", "--print"])["mcpServers"]["amr"]["args"].take();
    let mut arguments: Vec<&str> =
        printed.as_array().unwrap().iter().flat_map(|it| it.as_str()).collect();
    arguments.extend(["--seat", "mine"]);
    let client = Client::start(
        &mut as_an_ide(scratch.amr(&arguments)),
        "Some Agent",
        Generation::Initialize,
    );
    assert_has(&scratch.refused(&["export"]), "Only the Director");
    client.close();
    assert_has(&scratch.refused(&["export"]), "Only the Director");
    assert_eq!(page.get("/api/v1/status").json()["seats"][0]["name"], "mine");
}

#[test]
fn an_editors_terminal_and_an_unseated_agents_shell_are_known_by_their_variables() {
    let (scratch, _seats, draft) = room_with_secrets();
    let _page = Dashboard::start(&scratch);
    let run_with = |name: &str, value: &str, line: &str| {
        Outcome::of(scratch.amr(&words(line)).env(name, value))
    };
    assert_has(&run_with("TERM_PROGRAM", "vscode", "log").success(), "marmalade");
    scratch.ok(&["init", "cline"]);
    assert_has(&run_with("TERM_PROGRAM", "iTerm.app", "log").success(), "marmalade");
    for (name, value) in [("TERM_PROGRAM", "vscode"), ("GEMINI_CLI", "1")] {
        assert_is_not_the_director(&scratch, &draft, |line| run_with(name, value, line));
    }
}

#[test]
fn a_meeting_from_an_editors_terminal_is_not_in_the_directors_name_and_ends_in_an_approval() {
    let scratch = scratch();
    let _down = Down(&scratch);
    let mut zed = scratch.connect("zed");
    scratch.write(
        "ours.yaml",
        "{ roles: { member: { can: [draft] } }, phases: [{ collect: draft }] }",
    );
    let in_editor = |line: &str| {
        Outcome::of(scratch.amr(&words(line)).env("TERM_PROGRAM", "zed").env("BROWSER", "none"))
            .success()
    };
    assert_has(&in_editor("meet Tabs? --rules ours.yaml"), "Convened m1");
    assert_has(&zed.ok("read", json!({})), "by outside:terminal");
    submit(&mut zed, "draft", "marmalade");
    let followed = in_editor("meeting wait m1");
    assert_has(&followed, "/meetings/m1");
    assert_lacks(&followed, "marmalade");
    assert_eq!(scratch.status()["approvals"][0]["id"], "a1");
}

#[cfg(unix)]
mod editors {
    use std::{os::unix::fs::PermissionsExt, path::PathBuf};

    use super::*;

    /// Runs `$@`, and beside it each `terminal/next` that appears, as an editor's main process does.
    const MAIN_PROCESS: &str = r#"
        terminal=$1; shift
        exec 3<&0
        "$@" <&3 &
        while kill -0 $! 2>/dev/null; do
            if [ -e "$terminal/next" ]; then
                /bin/mv "$terminal/next" "$terminal/running"
                /bin/sh "$terminal/running" </dev/null >"$terminal/out" 2>"$terminal/err"
                echo $? >"$terminal/code"
            fi
            /bin/sleep 0.02
        done"#;

    /// A program with a terminal of its own, which hosts a seat directly or through a helper process.
    struct Editor {
        terminal: PathBuf,
        _server: Client,
    }

    impl Editor {
        fn open(scratch: &Scratch, client: &str, has_helper: bool) -> Self {
            let main = scratch.write(scratch.path(client).join("main.sh"), MAIN_PROCESS);
            let terminal = main.with_file_name("");
            let mut command = as_an_ide(scratch.command("/bin/sh"));
            command.arg(&main).arg(&terminal).env("AMR", &scratch.amr);
            if has_helper {
                scratch.write(terminal.join("helper.sh"), r#"shift; "$@"; exit"#);
                let start = r#"exec /bin/sh "${0%/*}/helper.sh" --type=utility "$@""#;
                command.arg("/bin/sh").arg(scratch.write(terminal.join("start.sh"), start));
            }
            command.arg(&scratch.amr).arg("mcp");
            Self { terminal, _server: Client::start(&mut command, client, Generation::Initialize) }
        }

        fn run(&self, line: &str) -> Outcome {
            let file = |name: &str| self.terminal.join(name);
            let _ = fs::remove_file(file("code"));
            fs::write(file("draft"), line).unwrap();
            fs::rename(file("draft"), file("next")).unwrap();
            let code = amr_testkit::eventually("the command ends", || {
                fs::read_to_string(file("code")).ok()?.trim().parse().ok()
            });
            let [stdout, stderr] =
                ["out", "err"].map(|name| fs::read_to_string(file(name)).unwrap());
            Outcome { code: Some(code), stdout, stderr }
        }
    }

    #[test]
    fn no_shell_of_a_program_that_hosts_a_seat_is_the_director_and_a_plain_one_still_is() {
        let (scratch, _seats, draft) = room_with_secrets();
        let _page = Dashboard::start(&scratch);
        for (client, has_helper) in [("Zed", false), ("Cline", true), ("Unheard Of", false)] {
            let editor = Editor::open(&scratch, client, has_helper);
            assert_is_not_the_director(&scratch, &draft, |line| {
                editor.run(&format!("\"$AMR\" {line}"))
            });
            let borrowed = editor.run(&format!("AMR_SEAT=claude \"$AMR\" show {draft}"));
            assert_has(&borrowed.error(), "sealed");
            assert_has(&scratch.ok(&["log"]), "marmalade");
        }
    }

    #[test]
    fn a_client_that_starts_its_server_through_a_launcher_is_not_the_director() {
        let scratch = scratch();
        let _page = Dashboard::start(&scratch);
        let mut launcher = as_an_ide(scratch.command("/bin/sh"));
        launcher.arg(scratch.write(scratch.path("launch.sh"), r#""$@"; exit"#)).arg(&scratch.amr);
        launcher.args(["mcp", "--in-ide", "--project"]).arg(&scratch.project);
        let _server = Client::start(&mut launcher, "Some Agent", Generation::Initialize);
        assert_has(&scratch.refused(&["export"]), "Only the Director");
    }

    #[test]
    fn a_command_that_a_host_leaves_in_the_background_is_not_the_director_and_a_scripts_is() {
        let (scratch, _seats, _) = room_with_secrets();
        let _page = Dashboard::start(&scratch);
        let editor = Editor::open(&scratch, "Unheard Of", false);
        let mut starts = vec![("", "Only the Director"), ("AMR_SCRIPT=1", "marmalade")];
        if cfg!(target_os = "linux") {
            starts.push(("/usr/bin/setsid", "Only the Director"));
        }
        for (index, (start, expected)) in starts.into_iter().enumerate() {
            let wait = format!("until [ -e go{index} ]; do /bin/sleep 0.02; done");
            let log = format!("\"$AMR\" log >out 2>&1; /bin/mv out out{index}");
            editor.run(&format!("{start} /bin/sh -c '({wait}; {log}) &'")).success();
            scratch.write(format!("go{index}"), "");
            let out = scratch.project.join(format!("out{index}"));
            assert_has(
                &amr_testkit::eventually("it ends", || fs::read_to_string(&out).ok()),
                expected,
            );
        }
    }

    #[test]
    fn a_host_in_one_project_is_not_the_director_of_another() {
        let scratch = scratch();
        let other = scratch.write(scratch.path("other/file"), "").with_file_name("");
        scratch.ok(&["note", "marmalade", "--project", other.to_str().unwrap()]);
        let editor = Editor::open(&scratch, "Zed", false);
        let outcome = editor.run("\"$AMR\" --project ../other export");
        Outcome::of(scratch.amr(&["down"]).current_dir(other)).success();
        assert_has(&outcome.error(), "Only the Director");
    }

    #[test]
    fn approving_in_an_editor_opens_the_dashboard_signed_in_and_prints_no_key() {
        let (scratch, _seats, _) = room_with_secrets();
        let _down = Down(&scratch);
        let editor = Editor::open(&scratch, "Zed", false);
        let browser =
            scratch.write(scratch.path("browser"), "#!/bin/sh\necho \"$1\" > \"$HOME/opened\"\n");
        fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
        let said =
            editor.run(&format!("BROWSER={} \"$AMR\" approve a1 --yes", browser.display())).error();
        assert_has(&said, "in the dashboard, at http://127.0.0.1:");
        assert_lacks(&said, "sign-in");
        let opened = amr_testkit::eventually("the browser has its link", || {
            fs::read_to_string(scratch.home.join("opened")).ok().filter(|link| link.ends_with('\n'))
        });
        let page = Dashboard::at(&json!({ "url": opened.trim(), "token": "" }));
        assert_has(&page.get(&page.link).body, Dashboard::at(&scratch.json(&["up"])).desk_key());
    }
}
