//! Keeps files that hold this machine's paths out of commits.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use amr_store::{Result, files};

/// What git prints in the folder of `path`, if it succeeds.
fn git(path: &Path, arguments: &[&str]) -> Option<String> {
    let mut git = Command::new("git");
    git.current_dir(path.parent()?).args(arguments).stdin(Stdio::null()).stderr(Stdio::null());
    let output = git.output().ok().filter(|output| output.status.success())?;
    String::from_utf8(output.stdout).ok()
}

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn tracks(path: &Path) -> bool {
    git(path, &["ls-files", "--error-unmatch", "--", &name(path)]).is_some()
}

/// Lists the file in git's own `info/exclude`; or, before `git init`, in a `.gitignore`.
pub fn keep_out_of_git(path: &Path) -> Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(files::failed("create", folder))?;
    }
    let (list, entry) = exclusion(path);
    let mut content = files::read_if_present(&list)?.unwrap_or_default();
    if String::from_utf8_lossy(&content).lines().any(|line| line == entry) {
        return Ok(());
    }
    if !content.is_empty() && !content.ends_with(b"\n") {
        content.push(b'\n');
    }
    content.extend(format!("{entry}\n").bytes());
    files::replace_durably(&list, &content)
}

/// The list that can hide the file, and the line that does.
fn exclusion(path: &Path) -> (PathBuf, String) {
    let answer = git(path, &["rev-parse", "--git-path", "info/exclude", "--show-prefix"]);
    match answer.as_deref().and_then(|answer| answer.split_once('\n')) {
        Some((list, prefix)) => {
            (path.with_file_name(list), format!("/{}{}", prefix.trim_end(), name(path)))
        }
        None => (path.with_file_name(".gitignore"), format!("/{}", name(path))),
    }
}
