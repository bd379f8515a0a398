//! Builds for Windows, and runs the core tests and the demo under Wine.

use std::{fs, process::Command};

use anyhow::Result;

use crate::{cargo, e2e, install, ports, run, target, workspace};

const TRIPLE: &str = "x86_64-pc-windows-gnu";
const GCC: &str = "x86_64-w64-mingw32-gcc";
/// Rust needs this function, and Debian 12's Wine lacks its library.
const RANDOM_BYTES: &str = "
unsigned char __stdcall SystemFunction036(void *, unsigned long);
__declspec(dllexport) int __stdcall ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }";

pub fn check() -> Result<()> {
    e2e::require_namespaces()?;
    install::system_programs(&[(GCC, "gcc-mingw-w64-x86-64"), ("wine", "wine wine64")])?;
    let folder = target().join("wine");
    let in_wine = |program: &str| {
        let mut command = e2e::isolated(program);
        command.env("WINEPREFIX", folder.join("prefix")).env("WINEDEBUG", "-all");
        command
            .env("WINEDLLOVERRIDES", "mscoree,mshtml=")
            .env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER", "wine");
        command
    };
    let library = folder.join("prefix/drive_c/windows/system32/bcryptprimitives.dll");
    if !library.exists() {
        fs::create_dir_all(&folder)?;
        run(in_wine("sh").args(["-c", "wineboot -i && wineserver -w"]))?;
        fs::write(folder.join("random.c"), RANDOM_BYTES)?;
        run(Command::new(GCC)
            .args(["-shared", "random.c", "-ladvapi32", "-o"])
            .arg(library)
            .current_dir(&folder))?;
    }
    // The binary's own tests and the demo's review need git and a shell, which Wine lacks.
    let tests = ["test", "--locked", "--workspace", "--no-fail-fast", "--lib", "--bin", "amr"];
    let core = ["secretary", "contract", "room"].into_iter().flat_map(|name| ["--test", name]);
    let tests: Vec<&str> = tests.into_iter().chain(core).collect();
    let for_windows = |mut cargo: Command, arguments: &[&str], last: &[&str]| {
        ports::aim(cargo.args(arguments), TRIPLE)?;
        run(cargo
            .args(last)
            .env("CARGO_TARGET_DIR", &folder)
            .env("INSTA_WORKSPACE_ROOT", workspace())
            .current_dir(workspace()))
    };
    for_windows(
        Command::new(cargo()),
        &[&tests[..], &["--test", "amr", "--no-run"]].concat(),
        &[],
    )?;
    // Wine does not say which process owns a port, and has no git for worktrees and restrictions.
    for_windows(
        in_wine(&cargo().to_string_lossy()),
        &[&tests[..], &["--offline"]].concat(),
        &["--", "--skip", "cdp::port", "--skip", "worktree::", "--skip", "restrictions::tests::"],
    )?;
    let mut demo = in_wine("wine");
    demo.arg(folder.join(TRIPLE).join("debug/amr.exe")).args(["demo", "--meeting", "--headless"]);
    run(demo.current_dir(&folder))
}
