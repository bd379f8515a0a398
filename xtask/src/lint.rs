//! Lints what is not Rust: the workflows, and all JavaScript and CSS, with the types of what ships.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::{install, run, workspace};

pub fn javascript() -> Result<()> {
    let node = install::node()?;
    let packages = install::npm_packages("xtask/js", &node)?;
    let listed = Command::new("git")
        .args(["ls-files", "--cached", "--others", "--exclude-standard", "*.js", "*.css"])
        .current_dir(workspace())
        .output()?;
    let listed = String::from_utf8(listed.stdout)?;
    ensure!(!listed.is_empty(), "git lists no JavaScript");
    let tool = |name: &str| {
        let mut command = Command::new(node.join("node"));
        command.arg(packages.join(".bin").join(name)).current_dir(workspace());
        command
    };
    run(tool("biome").args(["ci", "--error-on-warnings"]).args(listed.lines()))?;
    let mut tsc = tool("tsc");
    tsc.args([
        "--allowJs",
        "--checkJs",
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--target",
        "es2022",
        "--module",
        "preserve",
    ]);
    run(tsc
        .args(["--types", "node", "--typeRoots"])
        .arg(packages.join("@types"))
        .args(listed.lines().filter(|path| path.starts_with("crates/") && path.ends_with(".js"))))
}

pub fn workflows() -> Result<()> {
    let actionlint = install::conda("actionlint", "1.7.12")?.join("bin/actionlint");
    run(Command::new(actionlint).arg(".github/workflows/release.yml").current_dir(workspace()))
}
