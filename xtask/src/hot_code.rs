//! Lists the functions that hooks and servers run, for `crates/amr/build.rs` to put side by side.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::{bench, cargo, install, run, target, workspace};

/// The subcommands that are traced. A function goes with the first that runs it.
const COMMANDS: [&str; 3] = ["hook", "mcp", "status"];

pub fn list() -> Result<()> {
    install::system_programs(&[("valgrind", "valgrind")])?;
    let mut workload = bench::driver()?;
    run(Command::new(cargo())
        .args(["rustc", "--locked", "--release", "--package", "amr", "--bin", "amr"])
        .args(["--", "-Cstrip=none"])
        // Valgrind cannot name a function that the present list has moved out of `.text`.
        .env("AMR_BUILD_UNORDERED", "1")
        .current_dir(workspace()))?;
    let (amr, traces) = (target().join("release/amr").canonicalize()?, target().join("traces"));
    let _ = fs::remove_dir_all(&traces);
    fs::create_dir(&traces)?;
    let traced = traces.join("amr");
    let callgrind = "--quiet --tool=callgrind --demangle=no --compress-strings=no";
    let script = format!(
        "#!/bin/sh\nexec {:?} {callgrind} --callgrind-out-file={traces:?}/\"$1\".%p {amr:?} \"$@\"\n",
        which::which("valgrind")?
    );
    fs::write(&traced, script)?;
    run(Command::new("chmod").arg("+x").arg(&traced))?;
    run(workload.arg("workload").env("AMR_E2E_AMR", traced))?;

    let mut list =
        String::from("# `cargo xtask hot-code` makes this file, and build.rs reads it.\n");
    let mut listed = BTreeSet::new();
    for command in COMMANDS {
        let patterns = patterns_of(command, &traces, &amr)?;
        ensure!(
            patterns.contains("main"),
            "no whole trace of `amr {command}` is in {}, so the list was left as it is",
            traces.display()
        );
        list += &format!("\n# amr {command}\n");
        list.extend(patterns.difference(&listed).map(|pattern| format!("{pattern}\n")));
        listed.extend(patterns);
    }
    Ok(fs::write(workspace().join("crates/amr/hot-code.txt"), list)?)
}

fn patterns_of(command: &str, traces: &Path, amr: &Path) -> Result<BTreeSet<String>> {
    let mut patterns = BTreeSet::new();
    for trace in fs::read_dir(traces)? {
        let trace = trace?.path();
        if trace.file_stem().is_none_or(|stem| stem != command) {
            continue;
        }
        let mut is_ours = false;
        for line in fs::read_to_string(trace)?.lines() {
            match line.split_once('=') {
                Some(("ob", object)) => is_ours = Path::new(object) == amr,
                Some(("fn", symbol)) if is_ours => patterns.extend(pattern(symbol)),
                _ => {}
            }
        }
    }
    Ok(patterns)
}

/// The symbol without its hashes and numbers, so that it still matches after the next change.
fn pattern(symbol: &str) -> Option<String> {
    let symbol = symbol.split('\'').next()?;
    if symbol.starts_with("_ZN") {
        return Some(format!("{}17h*", symbol.rsplit_once("17h")?.0));
    }
    let name = symbol.split('.').next()?;
    let is_a_name = name.starts_with(|c: char| c == '_' || c.is_ascii_alphabetic());
    // Rust's own libraries name each crate as `Cs`, a hash of about 11 characters, and `_`.
    let parts = name.split_inclusive('_').map(|part| match part.rfind("Cs") {
        Some(at) if name.starts_with("_R") && (12..=14).contains(&(part.len() - at)) => {
            format!("{}Cs*_", &part[..at])
        }
        _ => part.to_owned(),
    });
    is_a_name.then(|| parts.chain((name != symbol).then(|| "*".to_owned())).collect())
}

#[cfg(test)]
mod tests {
    use super::pattern;

    #[test]
    fn a_pattern_keeps_only_what_lasts() {
        for (symbol, expected) in [
            ("_ZN3amr4hook3run17h0123456789abcdefE'2", Some("_ZN3amr4hook3run17h*")),
            ("_RNvNtCsjrHSEGnQ3l9_3std2fs8read_dir", Some("_RNvNtCs*_3std2fs8read_dir")),
            ("sqlite3_step", Some("sqlite3_step")),
            ("posixUnlock.constprop.0", Some("posixUnlock*")),
            ("(below main)", None),
            ("0x000000000065d9b0", None),
        ] {
            assert_eq!(pattern(symbol).as_deref(), expected);
        }
    }
}
