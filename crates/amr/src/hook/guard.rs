//! Denies the tool calls that are not an agent's to make, such as the Director's commands in a
//! shell. `amr` refuses those by itself too, but a shell line can conceal that an agent is running
//! it.

use amr_ide::{
    hooks::{Firing, Moment},
    shell,
};

/// The subcommands that an agent may not run. They include `mcp`, `hook` and the workers, which
/// `amr` cannot refuse by itself and which would let a shell act as another seat.
const FORBIDDEN: &str = "approve reject land finding answer meeting trust token fleet export import log init \
    uninstall serve up down mute dismiss scorecard drill run wake checker gui-worker exec-supervisor \
    bridges receipts redact device serve-guest mcp hook";

/// Returns why the tool must not run, if there is a reason that does not depend on the room.
pub fn denial(firing: &Firing) -> Option<String> {
    if firing.moment != Moment::BeforeTool {
        return None;
    }
    let line = firing.command.as_deref().unwrap_or_default();
    if firing.is_subagent && (firing.reads_mail || runs_inbox(line)) {
        let reason = "AMR: the seat's mail waits for the main agent, so a subagent cannot read or answer it. \
            This was not run; go on with your own task.";
        return Some(reason.to_owned());
    }
    Some(format!(
        "AMR: `amr {}` is the Director's alone, so this was not run. Use AMR's ask tool to reach the Director.",
        directors_command(line)?
    ))
}

/// The forbidden subcommand that the line runs, if it runs one.
fn directors_command(line: &str) -> Option<&'static str> {
    amr_commands(line).iter().find_map(|words| match &words[..] {
        [gui, on, ..] if gui == "gui" && on == "on" => Some("gui on"),
        [decisions, rest @ ..] if decisions == "decisions" => {
            let is_given =
                |command: &&str| rest.iter().any(|word| command.ends_with(&format!(" {word}")));
            ["decisions retire", "decisions supersede"].into_iter().find(is_given)
        }
        [name, ..] => FORBIDDEN.split_whitespace().find(|forbidden| forbidden == name),
        [] => None,
    })
}

fn runs_inbox(line: &str) -> bool {
    amr_commands(line).iter().any(|words| words.first().is_some_and(|name| name == "inbox"))
}

/// Returns the words of each `amr` command in the line, from its subcommand on. It also looks
/// inside scripts that are passed to a shell.
fn amr_commands(line: &str) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let mut lines = vec![line.to_owned()];
    while let Some(line) = lines.pop() {
        if !line.to_lowercase().contains("amr") {
            continue;
        }
        for shell::Command { words, .. } in shell::commands(&line) {
            if words.first().is_some_and(|program| shell::is_runner(program)) {
                let scripts =
                    words[1..].iter().filter(|word| word.contains(' ') && word.len() < line.len());
                lines.extend(scripts.cloned());
            }
            found.extend(arguments_of_amr(&words));
        }
    }
    found
}

fn arguments_of_amr(words: &[String]) -> Option<Vec<String>> {
    let mut words = shell::run_of(words, &["amr"])?[1..].iter().peekable();
    while let Some(flag) = words.next_if(|word| word.starts_with('-')) {
        if flag == "--project" {
            words.next();
        }
    }
    let words: Vec<String> = words.cloned().collect();
    let asks_for_help = words.iter().any(|word| word == "--help" || word == "-h");
    (!asks_for_help).then_some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_hook_input_is_ignored_or_answered_with_the_text_intact() {
        let lines = [
            "cd src && sed -i -e s/a/b/ a.rs | tee -a 'my log' 2>&1 > \"$OUT\"; cp -t d a b; mv x/ y",
            "sudo bash -lc 'env A=1 amr --project . approve a1' $(echo x) &",
            "apply_patch <<'END'\n*** Begin Patch\n*** Update File: a.rs\n*** End Patch\nEND\nrm -rf old",
        ];
        let dialects: Vec<_> =
            amr_ide::Profile::all().filter_map(|profile| profile.hooks.as_ref()).collect();
        amr_testkit::fuzz(3_000, |mutator| {
            let dialect = *mutator.pick(&dialects);
            let line = *mutator.pick(&lines);
            let event = mutator.rng.choice(dialect.events.keys()).unwrap();
            let tool = serde_json::json!({ "command": mutator.text(line), "file_path": "a.rs" });
            let mut input = serde_json::json!({ "session_id": "s", "tool_name": mutator.pick(&["Bash", "Edit"]), "tool_input": tool });
            mutator.json(&mut input);
            let Some(firing) = dialect.read(&input, Some(event)) else { return };
            assert!(firing.edits.iter().all(|path| !path.is_empty()));
            let text = denial(&firing).unwrap_or_else(|| mutator.text("{text}"));
            let answer = dialect.write(&firing, Some(&text)).unwrap().to_string();
            amr_testkit::assert_has(&answer, &serde_json::json!(text).to_string());
        });
    }

    #[test]
    fn running_a_command_is_told_from_mentioning_it() {
        for (line, expected) in [
            ("amr approve a1 --yes", Some("approve")),
            ("cd x && A=1 /usr/bin/amr --json --project . reject a1", Some("reject")),
            ("setsid env -i amr trust --yes &", Some("trust")),
            ("bash -lc 'true; amr token add x'", Some("token")),
            ("echo $(amr export)", Some("export")),
            ("& \"C:\\Program Files\\amr.exe\" approve a1", Some("approve")),
            ("amr status && amr send codex 'please approve'", None),
            ("git commit -m 'docs; amr approve needs a terminal'", None),
            ("sudo grep amr log", None),
            ("sudo -u me amr log", Some("log")),
            ("amr init --help", None),
            ("echo $((1<<4))\namr log", Some("log")),
            ("if true; then echo \"$(amr log)\"; fi", Some("log")),
            ("true # amr log; amr export", None),
            ("amr decisions --json", None),
            ("amr decisions supersede m1 --by m2", Some("decisions supersede")),
            ("amr gui off; amr gui on", Some("gui on")),
            ("cat > NOTES.md <<'EOF'\namr init\nEOF", None),
            ("cat <<EOF\nx\nEOF\namr log", Some("log")),
        ] {
            assert_eq!(directors_command(line), expected, "{line}");
        }
    }
}
