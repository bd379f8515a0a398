//! Builds a release, installs the pinned peer, and runs the benchmark in isolation.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, e2e, install, target, workspace};

pub fn run(parts: &[String]) -> Result<()> {
    install::system_programs(&[("openssl", "openssl")])?;
    let mut bench = driver()?;
    build("amr", "release")?;
    crate::run(
        bench
            .args(parts)
            .env("AMR_E2E_AMR", target().join("release/amr"))
            .env("AMR_E2E_POSTGRES", install::postgres()?)
            .env("AMR_BENCH_HCOM", install::python_packages("bench")?.with_file_name("hcom")),
    )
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
