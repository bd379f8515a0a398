//! Spots the Director's commands in a shell line. `amr` refuses them by itself too; this stops
//! them earlier, and where the line would hide its descent.

use std::path::Path;

use amr_ide::shell;

/// `mcp` and `hook` are here because they would let a shell act as another seat.
const FORBIDDEN: [&str; 27] = [
    "approve",
    "reject",
    "answer",
    "meeting",
    "trust",
    "token",
    "fleet",
    "export",
    "import",
    "log",
    "init",
    "uninstall",
    "serve",
    "up",
    "down",
    "mute",
    "dismiss",
    "scorecard",
    "drill",
    "run",
    "wake",
    "gui-worker",
    "exec-supervisor",
    "bridges",
    "receipts",
    "mcp",
    "hook",
];
/// Programs that run the rest of their line, or a line within it.
const RUNNERS: [&str; 20] = [
    "env",
    "sudo",
    "nohup",
    "setsid",
    "exec",
    "command",
    "time",
    "timeout",
    "nice",
    "xargs",
    "eval",
    "sh",
    "bash",
    "zsh",
    "pwsh",
    "powershell",
    "cmd",
    "tmux",
    "then",
    "do",
];

/// The forbidden subcommand that the line runs, if it runs one.
pub fn directors_command(line: &str) -> Option<&'static str> {
    shell::commands(line).iter().find_map(|command| {
        // A backslash is part of a Windows path more often than it is an escape.
        let words = shlex::split(&command.replace('\\', "/"))?;
        let mut words =
            words.iter().skip_while(|word| word.contains('=') && !word.starts_with('-')).peekable();
        let is = |word: &str, names: &[&str]| {
            Path::new(word)
                .file_stem()
                .is_some_and(|stem| names.iter().any(|name| stem.eq_ignore_ascii_case(name)))
        };
        if is(words.peek()?, &RUNNERS) {
            let inner = words
                .clone()
                .filter(|word| word.contains(' '))
                .find_map(|word| directors_command(word));
            if inner.is_some() {
                return inner;
            }
            let is_setting = |word: &str| {
                word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            };
            while words.next_if(|word| is_setting(word) || is(word, &RUNNERS)).is_some() {}
        }
        words.next().filter(|program| is(program, &["amr"]))?;
        while let Some(flag) = words.next_if(|word| word.starts_with('-')) {
            words.next_if(|_| flag == "--project");
        }
        let name = words.next().filter(|_| !words.any(|word| word == "--help" || word == "-h"))?;
        FORBIDDEN.into_iter().find(|forbidden| forbidden == name)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("amr init --help", None),
            ("cat > NOTES.md <<'EOF'\namr init\nEOF", None),
            ("cat <<EOF\nx\nEOF\namr log", Some("log")),
        ] {
            assert_eq!(directors_command(line), expected, "{line}");
        }
    }
}
