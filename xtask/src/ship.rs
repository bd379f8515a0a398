//! Builds this system's packages, and has `e2e/tests/ship.rs` install and use each of them.

use std::{fs, process::Command};

use anyhow::{Result, ensure};

use crate::{cargo, dist, e2e, install, run, target, workspace};

/// Where the tests serve the archive, in place of a release's page.
const MIRROR: &str = "http://127.0.0.1:8799";

/// Checks the packages for a target whose programs can run on this machine.
pub fn check(triple: &str) -> Result<()> {
    e2e::require_namespaces()?;
    let scratch = target().join("ship");
    for folder in [&scratch, &dist::output()] {
        let _ = fs::remove_dir_all(folder);
    }
    dist::binaries(triple)?;
    dist::installers(&[triple], Some(MIRROR))?;

    // The tests have no network, so the npm package's own dependency is fetched for them here.
    let package = format!("agent-meeting-room-{}.tgz", env!("CARGO_PKG_VERSION"));
    let mut fetch = Command::new("npm");
    fetch.args([
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--cache",
        "npm-cache",
        "--prefix",
        "npm",
    ]);
    fs::create_dir_all(&scratch)?;
    run(fetch.arg(dist::output().join(package)).current_dir(&scratch))?;

    let url = format!("file://{}", workspace().display());
    let mut install = Command::new(cargo());
    install.args(["install", "--locked", "--git", &url, "amr", "--root", "cargo"]);
    // It shares what dist has built, so that dependencies are not compiled again.
    install.args(["--profile", "dist", "--target", triple, "--target-dir"]).arg(target());
    forget_own_crates(triple)?;
    let installed = run(install.current_dir(&scratch));
    forget_own_crates(triple).and(installed)?;

    let mut tests = e2e::vendor_tests(&["ship"], &[])?;
    tests.env("AMR_E2E_MIRROR", MIRROR).env("AMR_E2E_PACKAGED", dist::output());
    tests.env("AMR_E2E_SHIP", scratch);
    tests.env("AMR_E2E_UV", install::python_packages("packaging")?.with_file_name("uv"));
    ensure!(e2e::count_tests(tests)?.is_a_pass(), "an installation does not work");
    println!("Every installation works.");
    Ok(())
}

/// Cargo would take what was built from the checkout for what is in git, and the other way round.
fn forget_own_crates(triple: &str) -> Result<()> {
    let mut clean = Command::new(cargo());
    clean.args(["clean", "--quiet", "--profile", "dist", "--target", triple, "--package", "amr"]);
    for folder in fs::read_dir(workspace().join("crates"))? {
        let name = folder?.file_name().display().to_string();
        clean.args((name != "amr").then(|| format!("--package=amr-{name}")));
    }
    run(clean.current_dir(workspace()))
}
