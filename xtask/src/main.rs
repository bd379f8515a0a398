//! Project tasks, run as `cargo xtask`.

mod bench;
mod dist;
mod e2e;
mod install;
mod lint;
mod ports;
mod ship;
mod wine;

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, bail, ensure};

fn main() -> ExitCode {
    let done = run_task().inspect_err(|error| eprintln!("error: {error:#}"));
    if done.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_task() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.split_first() {
        Some((task, rest)) if task == "e2e" => e2e::run(rest),
        Some((task, parts)) if task == "bench" => bench::run(parts),
        Some((task, [])) if task == "dist" => dist::binaries(&dist::host()?),
        Some((task, [triple])) if task == "dist" => dist::binaries(triple),
        Some((task, [])) if task == "installers" => dist::installers(&dist::RELEASED_TARGETS, None),
        Some((task, [])) if task == "ship" => ship::check(&dist::host()?),
        Some((task, [triple])) if task == "ship" => ship::check(triple),
        Some((task, [])) if task == "wine" => wine::check(),
        Some((task, [])) if task == "lint-workflows" => lint::workflows(),
        Some((task, [])) if task == "lint-js" => lint::javascript(),
        Some((task, [])) if task == "lint-ports" => ports::lint(),
        Some((task, [])) if task == "screenshot" => e2e::screenshot(),
        _ => bail!(
            "usage: cargo xtask lint-js | lint-ports | lint-workflows | dist [TARGET] | installers | ship [TARGET] | wine | screenshot | bench [PART…] | e2e [SUITE [TEST…]]; the suites are: {}",
            e2e::SUITES.join(", ")
        ),
    }
}

fn cargo() -> std::ffi::OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("")
}

fn target() -> PathBuf {
    workspace().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Cargo describes this crate to it in variables that `ring` watches, so a cargo that inherited
/// them would build half the workspace anew.
fn as_from_a_shell(command: &mut Command) -> &mut Command {
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names
        .filter(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        .fold(command, Command::env_remove)
}

fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = as_from_a_shell(command)
        .status()
        .with_context(|| format!("cannot start {program}; is it installed?"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
