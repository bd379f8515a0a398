//! As much of a shell line as can be told without running it.

use std::path::Path;

/// The files that the line plainly changes: by a redirection, `tee`, `sed -i`, `cp`, `mv` or `rm`.
/// One that ends in `/` may be a folder that goes whole.
pub fn written_paths(line: &str) -> Vec<String> {
    let (mut written, mut folder) = (Vec::new(), String::new());
    for command in commands(line) {
        // There a backslash is part of a path, and no escape.
        let command = if cfg!(windows) { command.replace('\\', "/") } else { command };
        let Some(mut words) = shlex::split(&mark_redirections(&command)) else { continue };
        let mut targets = Vec::new();
        while let Some(place) = words.iter().position(|word| word == REDIRECTION) {
            targets.extend(words.drain(place..words.len().min(place + 2)).nth(1));
        }
        let operands: Vec<&String> =
            words.iter().skip(1).filter(|word| !word.starts_with('-')).collect();
        let is_in_place = words.iter().any(|word| word.starts_with("-i") || word == "--in-place");
        let has_option = |letter: char| {
            words.iter().any(|word| {
                word.starts_with('-') && !word.starts_with("--") && word.contains(letter)
            })
        };
        let (owned, whole) = (
            |path: &&String| (*path).clone(),
            |path: &&String| format!("{}/", path.trim_end_matches('/')),
        );
        let program = words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
        let changed: Vec<String> = match (program, &operands[..]) {
            ("sh" | "bash" | "zsh", [script, ..]) if has_option('c') => written_paths(script),
            ("tee", files) => files.iter().map(owned).collect(),
            ("rm", paths) if has_option('r') || has_option('R') => {
                paths.iter().map(whole).collect()
            }
            ("rm", files) => files.iter().map(owned).collect(),
            ("cp", [sources @ .., target]) => copies(sources, target),
            ("mv", [sources @ .., target]) => {
                sources.iter().map(whole).chain(copies(sources, target)).collect()
            }
            ("sed", all) if is_in_place => {
                all.iter().skip_while(|word| word.is_empty()).skip(1).map(owned).collect()
            }
            _ => Vec::new(),
        };
        let within = |path: &String| {
            if path.starts_with('~') {
                path.clone()
            } else {
                Path::new(&folder).join(path).to_string_lossy().into_owned()
            }
        };
        let known = changed.iter().chain(&targets).filter(|path| !path.starts_with("/dev/"));
        written.extend(known.map(within).filter(|path| !path.contains('$')));
        if let ("cd", [target]) = (program, &operands[..]) {
            folder = within(target);
        }
    }
    written
}

/// What is put into a folder changes only the files of those names.
fn copies(sources: &[&String], target: &str) -> Vec<String> {
    if !target.ends_with('/') {
        return vec![target.to_owned()];
    }
    let names = sources.iter().filter_map(|source| Path::new(source).file_name()?.to_str());
    names.map(|name| format!("{target}{name}")).collect()
}

const REDIRECTION: &str = "\u{1}";

/// Makes each `>` or `>>` that is not in quotes a word of its own.
fn mark_redirections(command: &str) -> String {
    let (mut marked, mut quote) = (String::new(), None);
    for c in command.replace(">>", ">").replace("2>", ">").chars() {
        match quote {
            Some(open) if c == open => quote = None,
            None if c == '\'' || c == '"' => quote = Some(c),
            _ => {}
        }
        if c == '>' && quote.is_none() {
            marked.push_str(&format!(" {REDIRECTION} "))
        } else {
            marked.push(c)
        }
    }
    marked
}

/// The body of `<<END` is a file's text, not commands.
fn without_here_documents(script: &str) -> String {
    let mut end: Option<&str> = None;
    let lines = script.lines().filter(|line| {
        if let Some(word) = end {
            end = end.filter(|_| line.trim() != word);
            return false;
        }
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let opened =
            line.split_once("<<").map(|(_, rest)| rest.trim_start_matches(['-', ' ', '\'', '"']));
        end = opened
            .and_then(|rest| rest.split(|c| !is_word(c)).next())
            .filter(|word| !word.is_empty());
        true
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Splits a line where a shell would start another command, leaving quoted text whole.
pub fn commands(line: &str) -> Vec<String> {
    let mut quote = None;
    without_here_documents(line)
        .split(|c: char| {
            match quote {
                Some(open) if c == open => quote = None,
                None if c == '\'' || c == '"' => quote = Some(c),
                _ => {}
            }
            quote.is_none() && ";&|\n(){}`".contains(c)
        })
        .map(str::to_owned)
        .collect()
}
