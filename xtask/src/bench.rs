//! Builds a release, installs the pinned peer, and runs the benchmark in isolation.

use std::process::Command;

use anyhow::Result;

use crate::{cargo, e2e, install, target, workspace};

pub fn run(parts: &[String]) -> Result<()> {
    e2e::require_namespaces()?;
    install::system_programs(&[("openssl", "openssl")])?;
    for (package, profile) in [("amr", "release"), ("amr-bench", "driver")] {
        let build = ["build", "--locked", "--profile", profile, "--package", package];
        crate::run(Command::new(cargo()).args(build).current_dir(workspace()))?;
    }
    let mut bench = e2e::isolated(target().join("driver/amr-bench"));
    bench
        .args(parts)
        .env("AMR_E2E_AMR", target().join("release/amr"))
        .env("AMR_E2E_POSTGRES", install::postgres()?)
        .env("AMR_BENCH_HCOM", install::python_packages("bench")?.with_file_name("hcom"));
    // On the checkout's disk: a temporary folder may be in memory, where a sync costs nothing.
    let scratch = target().join("tmp");
    std::fs::create_dir_all(&scratch)?;
    crate::run(bench.env("TMPDIR", scratch))
}
