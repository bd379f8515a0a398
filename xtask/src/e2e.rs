//! Runs the suites against real programs, in a network namespace that has only loopback.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

use crate::{cargo, install, target, workspace};

pub const SUITES: &[&str] = &[
    "clis",
    "terminal",
    "on_call",
    "setup",
    "dashboard",
    "gui",
    "bridges",
    "fleet",
    "review",
    "safety",
];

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
    prepare()?;
    let (mut passed, mut failed, mut all_ran) = (0, 0, true);
    for suite in suites {
        let runner = match suite {
            "clis" | "terminal" | "on_call" => vendor_tests(&[suite], filters)?,
            "setup" => setup_tests(filters)?,
            "fleet" => fleet_tests(filters)?,
            "review" => review_tests(filters)?,
            "safety" => {
                install::system_programs(&[("faketime", "faketime"), ("strace", "strace")])?;
                vendor_tests(&[suite], filters)?
            }
            "gui" => gui_tests(filters)?,
            "bridges" => {
                install::system_programs(&[("tmux", "tmux"), ("openssl", "openssl")])?;
                node_tests(suite, filters)?
            }
            _ => dashboard_tests(filters)?,
        };
        let count = count_tests(runner)?;
        (passed, failed) = (passed + count.passed, failed + count.failed);
        all_ran &= count.is_a_pass();
    }
    println!("{passed} passed, {failed} failed");
    ensure!(all_ran, "the suites did not pass");
    Ok(())
}

pub fn screenshot() -> Result<()> {
    prepare()?;
    crate::run(node_with_browser()?.args(["e2e/dashboard/screenshot.js", "docs/dashboard.png"]))
}

pub fn require_namespaces() -> Result<()> {
    ensure!(
        cfg!(target_os = "linux"),
        "the suites isolate what they run with Linux namespaces, so they need Linux"
    );
    install::system_programs(&[("ip", "iproute2"), ("unshare", "util-linux")])
}

fn prepare() -> Result<()> {
    require_namespaces()?;
    // As `cargo test` builds it, with the same features, so that nothing is compiled twice.
    let build = ["test", "--locked", "--workspace", "--no-run"];
    crate::run(Command::new(cargo()).args(build).current_dir(workspace()))
}

/// In its own PID namespace too, so that no daemon which it starts outlives the run.
pub fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut isolated = Command::new("unshare");
    isolated.args(["--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]);
    isolated.args(["sh", "-c", "ip link set lo up && \"$@\"", "sh"]).arg(program);
    isolated.env("AMR_E2E_AMR", target().join("debug/amr")).current_dir(workspace());
    isolated
}

pub fn vendor_tests(targets: &[&str], filters: &[String]) -> Result<Command> {
    install::system_programs(&[("tmux", "tmux")])?;
    let node = install::node()?;
    let packages = install::npm_packages("e2e/clis", &node)?;
    let mut test = vec!["test", "--locked", "--workspace", "--no-fail-fast"];
    test.extend(["--features", "amr-e2e/real-programs"]);
    test.extend(targets.iter().flat_map(|target| ["--test", target]));
    crate::run(Command::new(cargo()).args(&test).arg("--no-run").current_dir(workspace()))?;
    let mut runner = isolated(cargo());
    runner.args(&test).args(["--offline", "--", "--test-threads=1"]).args(filters);
    runner.env("RUST_BACKTRACE", "0").env("AMR_E2E_NODE", node).env("AMR_E2E_PACKAGES", packages);
    Ok(runner)
}

fn setup_tests(filters: &[String]) -> Result<Command> {
    let mut runner = vendor_tests(&["setup"], filters)?;
    runner
        .env("AMR_E2E_POWERSHELL", install::conda("powershell", "7.6.6")?.join("bin/pwsh"))
        .env("AMR_E2E_PYTHON", install::python_packages("e2e/setup")?);
    Ok(runner)
}

/// With the store's contract and the room's own tests, this time on PostgreSQL.
fn fleet_tests(filters: &[String]) -> Result<Command> {
    install::system_programs(&[
        ("openssl", "openssl"),
        ("faketime", "faketime"),
        ("/usr/sbin/pgbouncer", "pgbouncer"),
    ])?;
    let mut runner = vendor_tests(&["contract", "room", "fleet"], filters)?;
    runner
        .env("AMR_E2E_POSTGRES", install::postgres()?)
        .env("AMR_E2E_MCP_PACKAGES", install::npm_packages("e2e/fleet", &install::node()?)?)
        .env("AMR_E2E_PYTHON", install::python_packages("e2e/fleet")?);
    Ok(runner)
}

fn review_tests(filters: &[String]) -> Result<Command> {
    install::system_programs(&[("git-lfs", "git-lfs"), ("/usr/bin/python3", "python3")])?;
    let default_rustup_home = env::home_dir().unwrap_or_default().join(".rustup");
    // The sandbox has a writable `/tmp` of its own, so a project there would be an easier case.
    let scratch = target().join("tmp");
    fs::create_dir_all(&scratch)?;
    let mut runner = vendor_tests(&["review"], filters)?;
    runner
        .env("TMPDIR", scratch)
        .env("AMR_E2E_CARGO", which::which("cargo")?.with_file_name(""))
        .env(
            "AMR_E2E_RUSTUP_HOME",
            env::var_os("RUSTUP_HOME").unwrap_or(default_rustup_home.into()),
        )
        .env("AMR_E2E_PYTHON", install::python_packages("e2e/review")?)
        .env("AMR_E2E_WHEELS", install::python_wheels("e2e/review")?);
    Ok(runner)
}

fn dashboard_tests(filters: &[String]) -> Result<Command> {
    install::system_programs(&[("zbarimg", "zbar-tools"), ("openssl", "openssl")])?;
    let mut runner = node_tests("dashboard", filters)?;
    runner.env("AMR_E2E_FIREFOX", install::conda("firefox", "157.0")?.join("bin/firefox"));
    Ok(runner)
}

fn gui_tests(filters: &[String]) -> Result<Command> {
    install::system_programs(&[
        ("Xvfb", "xvfb xkb-data"),
        ("dbus-daemon", "dbus"),
        ("/usr/libexec/at-spi-bus-launcher", "at-spi2-core"),
        ("openbox", "openbox"),
        ("xclip", "xclip"),
        ("xdotool", "xdotool"),
        ("xmessage", "x11-utils"),
    ])?;
    let mut runner = node_tests("gui", filters)?;
    runner.env("AMR_E2E_CODE_SERVER", install::conda("code-server", "4.114.0")?.join("bin"));
    Ok(runner)
}

fn node_tests(suite: &str, filters: &[String]) -> Result<Command> {
    let mut runner = node_with_browser()?;
    runner.args(["--test", "--test-concurrency=1", "--test-reporter=tap"]);
    runner.args(filters.iter().map(|filter| format!("--test-name-pattern={filter}")));
    runner.arg(format!("e2e/{suite}/*.test.js"));
    Ok(runner)
}

pub fn node_with_browser() -> Result<Command> {
    install::system_programs(&[("chromium", "chromium fonts-inter fonts-dejavu-core")])?;
    let (node, screens) = (install::node()?, target().join("e2e/screens"));
    let packages = install::npm_packages("e2e/harness", &node)?;
    fs::create_dir_all(&screens)?;
    let mut command = isolated(node.join("node"));
    command
        .env("AMR_E2E_BROWSER_PACKAGES", packages)
        .env("AMR_E2E_SCREENS", screens)
        .env("AMR_E2E_CHROMIUM", which::which("chromium")?);
    Ok(command)
}

#[derive(Default)]
pub struct Count {
    passed: u32,
    failed: u32,
    exited_well: bool,
}

impl Count {
    pub fn is_a_pass(&self) -> bool {
        self.exited_well && self.passed > 0
    }
}

/// Passes the runner's output on, and reads its own count from it.
pub fn count_tests(mut runner: Command) -> Result<Count> {
    let mut runner = crate::as_from_a_shell(&mut runner)
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot start unshare")?;
    let mut count = Count::default();
    for line in BufReader::new(runner.stdout.take().context("no output")?).lines() {
        let line = line?;
        println!("{line}");
        let (passed, failed) = match line.split(' ').collect::<Vec<_>>()[..] {
            ["test", "result:", _, passed, "passed;", failed, "failed;", ..] => (passed, failed),
            ["#", "pass", passed] => (passed, "0"),
            ["#", "fail", failed] => ("0", failed),
            _ => continue,
        };
        count.passed += passed.parse::<u32>()?;
        count.failed += failed.parse::<u32>()?;
    }
    Ok(Count { exited_well: runner.wait()?.success(), ..count })
}
