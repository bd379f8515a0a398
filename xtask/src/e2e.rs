//! Runs the suites against real programs, in a network namespace that has only loopback.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{install, target, workspace};

pub const SUITES: &[&str] = &["clis", "terminal"];

pub fn run(arguments: &[String]) -> Result<()> {
    let (suites, filters) = match arguments.split_first() {
        Some((suite, filters)) => (vec![suite.as_str()], filters),
        None => (SUITES.to_vec(), arguments),
    };
    ensure!(
        suites.iter().all(|suite| SUITES.contains(suite)),
        "the suites are: {}",
        SUITES.join(", ")
    );
    ensure!(
        cfg!(target_os = "linux"),
        "the suites isolate vendor CLIs with Linux namespaces, so they need Linux"
    );

    install::system_programs(&[("ip", "iproute2"), ("unshare", "util-linux"), ("tmux", "tmux")])?;
    let node = install::node()?;
    let packages = install::npm_packages("e2e/clis", &node)?;
    let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let mut test = vec![
        "test",
        "--locked",
        "--workspace",
        "--no-fail-fast",
        "--features",
        "amr-e2e/real-programs",
    ];
    test.extend(suites.iter().flat_map(|suite| ["--test", suite]));
    crate::run(
        Command::new(&cargo)
            .args(["build", "--locked", "--workspace", "--bin", "amr"])
            .current_dir(workspace()),
    )?;
    crate::run(Command::new(&cargo).args(&test).arg("--no-run").current_dir(workspace()))?;

    // Its own PID namespace too, so that no daemon which a CLI starts outlives the run.
    let mut isolated = Command::new("unshare");
    isolated.args(["--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]);
    isolated.args(["sh", "-c", "ip link set lo up && \"$@\"", "sh"]);
    isolated.arg(&cargo).args(&test).args(["--offline", "--", "--test-threads=1"]).args(filters);
    isolated
        .env("RUST_BACKTRACE", "0")
        .env("AMR_E2E_AMR", target().join("debug/amr"))
        .env("AMR_E2E_NODE", node)
        .env("AMR_E2E_PACKAGES", packages);
    let mut runner = isolated
        .current_dir(workspace())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start unshare")?;

    let (mut passed, mut failed) = (0, 0);
    for line in BufReader::new(runner.stdout.take().context("no output")?).lines() {
        let line = line?;
        println!("{line}");
        if line.starts_with("test result:") {
            passed += count_before(&line, "passed;");
            failed += count_before(&line, "failed;");
        }
    }
    let status = runner.wait()?;
    println!("{passed} passed, {failed} failed");
    ensure!(status.success() && passed > 0, "the suites did not pass");
    Ok(())
}

fn count_before(line: &str, word: &str) -> u32 {
    let words: Vec<&str> = line.split(' ').collect();
    words.windows(2).find(|pair| pair[1] == word).and_then(|pair| pair[0].parse().ok()).unwrap_or(0)
}
