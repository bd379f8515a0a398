//! Keeps files that hold this machine's paths out of commits.

use std::{
    path::Path,
    process::{Command, Stdio},
};

use amr_store::{Result, files};

fn git_says(path: &Path, question: &[&str]) -> bool {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
    let mut git = Command::new("git");
    git.current_dir(folder).args(question).arg("--").arg(name);
    git.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    git.status().is_ok_and(|status| status.success())
}

pub fn tracks(path: &Path) -> bool {
    git_says(path, &["ls-files", "--error-unmatch"])
}

/// Lists the file in a `.gitignore` beside it, which also works before `git init`.
pub fn keep_out_of_git(path: &Path) -> Result<()> {
    let ignore = path.with_file_name(".gitignore");
    let entry = format!("/{}", path.file_name().unwrap_or_default().display());
    let old = files::read_if_present(&ignore)?;
    let is_listed = old
        .as_ref()
        .is_some_and(|old| String::from_utf8_lossy(old).lines().any(|line| line == entry));
    if is_listed || git_says(path, &["check-ignore", "--quiet"]) {
        return Ok(());
    }
    let mut new = old.unwrap_or_else(|| {
        b"# Added by amr: these belong to this machine.\n/.gitignore\n".to_vec()
    });
    if !new.is_empty() && !new.ends_with(b"\n") {
        new.push(b'\n');
    }
    new.extend(format!("{entry}\n").bytes());
    files::replace_durably(&ignore, &new)
}
