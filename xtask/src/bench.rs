//! Builds a release, installs the pinned peer, and runs the benchmark in isolation.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, e2e, install, target, workspace};

pub fn run(parts: &[String]) -> Result<()> {
    build("amr", "release")?;
    let amr = target().join("release/amr");
    // This part needs a browser, so it is a script beside the browser suite.
    let (desk, others): (Vec<_>, Vec<_>) = parts.iter().partition(|part| *part == "desk");
    if parts.is_empty() || !others.is_empty() {
        install::system_programs(&[("openssl", "openssl")])?;
        crate::run(
            driver()?
                .args(others)
                .env("AMR_E2E_AMR", &amr)
                .env("AMR_E2E_POSTGRES", install::postgres()?)
                .env("AMR_BENCH_HCOM", install::python_packages("bench")?.with_file_name("hcom")),
        )?;
    }
    if parts.is_empty() || !desk.is_empty() {
        e2e::require_namespaces()?;
        crate::run(
            e2e::node_with_browser()?.arg("e2e/dashboard/first-page.js").env("AMR_E2E_AMR", amr),
        )?;
    }
    Ok(())
}

/// The benchmark's own program, ready to run.
pub fn driver() -> Result<Command> {
    e2e::require_namespaces()?;
    build("amr-bench", "driver")?;
    // On the checkout's disk: a temporary folder may be in memory, where a sync costs nothing.
    let scratch = target().join("tmp");
    std::fs::create_dir_all(&scratch)?;
    let mut driver = e2e::isolated(target().join("driver/amr-bench"));
    driver.env("TMPDIR", scratch);
    Ok(driver)
}

fn build(package: &str, profile: &str) -> Result<()> {
    let build = ["build", "--locked", "--profile", profile, "--package", package];
    crate::run(Command::new(cargo()).args(build).current_dir(workspace()))
}
