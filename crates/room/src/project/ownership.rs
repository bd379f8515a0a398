//! Tells a project from copies of it, so that a copy does not use the original's room.
//!
//! A copy has the same marker, and therefore the same room id. So `AMR_HOME/projects` records, for
//! each id, where the marker that owns it is.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use amr_base::{Error, Lock, Result, files, words};

use crate::Project;

/// How long hooks and other short commands get to finish before the room is switched.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

impl Project {
    /// Whether this project owns the room with this id, as opposed to being a copy of its owner. If
    /// the project has moved, this writes its new path to the record.
    pub(crate) fn owns(&self, id: &str) -> bool {
        let recorded = fs::read_to_string(self.ownership_file(id, "path")).ok();
        if recorded.as_deref() == Some(&self.marker.to_string_lossy()) {
            // The user may have put a retired id back into the marker by hand.
            let _ = fs::remove_file(self.ownership_file(id, "retired"));
            return true;
        }
        if let Some(original) = recorded.map(PathBuf::from) {
            // One folder can have two paths, as under a bind mount.
            let folders = [&original, &self.marker].map(|marker| marker.with_file_name(""));
            if same_file::is_same_file(&folders[0], &folders[1]).unwrap_or(false) {
                return true;
            }
            if self.is_copy(id, &original) {
                return false;
            }
        }
        // The room must still be found when `AMR_HOME` is read-only.
        if let Err(error) = self.record_ownership(id) {
            tracing::warn!(cause = error.cause, "could not record which project owns the room");
        }
        true
    }

    /// Whether this project's marker was copied from `original`, as opposed to moved. A copy that
    /// is seen while its original exists is recorded as such, because nothing tells them apart once
    /// the original has gone.
    fn is_copy(&self, id: &str, original: &Path) -> bool {
        let link = self.ownership_file(id, "link");
        let hash = words::hash(&self.marker.to_string_lossy());
        let seen = self.ownership_file(id, &format!("copy-{}", &hash[..16]));
        if holds_id(original, id) || is_link_to_another_file(&link, &self.marker) {
            let _ = fs::write(seen, "");
            return true;
        }
        if self.ownership_file(id, "retired").exists() {
            return true;
        }
        match same_file::is_same_file(&link, &self.marker) {
            Ok(true) => false,
            Ok(false) => seen.exists() || is_project_still_there(original),
            Err(_) => seen.exists(),
        }
    }

    /// Records that the project has left this room for another, so that a copy is not mistaken for
    /// the project after a move.
    pub(crate) fn retire(&self, id: &str) -> Result<()> {
        files::replace_durably(&self.ownership_file(id, "retired"), b"")
    }

    pub(crate) fn record_ownership(&self, id: &str) -> Result<()> {
        files::create_private_dir(&self.home.join("projects"))?;
        // A hard link follows the marker through a move. It can be made only on the same disk.
        let link = self.ownership_file(id, "link");
        let _ = fs::remove_file(&link);
        let _ = fs::hard_link(&self.marker, &link);
        // The marker of a submodule, or of a bare repository's worktree, does not show where its files are.
        if super::checkout_holding(&self.marker).is_none() {
            files::replace(
                &self.ownership_file(id, "root"),
                self.root.to_string_lossy().as_bytes(),
            )?;
        }
        files::replace(&self.ownership_file(id, "path"), self.marker.to_string_lossy().as_bytes())
    }

    /// Takes the shared lock that keeps the project from being switched to another room. Every open
    /// `Room` holds it.
    pub(crate) fn keep_in_place(&self) -> Option<Lock> {
        Lock::acquire_shared(&self.ownership_file(&self.id().ok()??, "lock")).ok()
    }

    /// Takes the exclusive lock for switching the project to another room. This is refused while
    /// any process has the old room open, because that process would keep writing to it.
    pub(crate) fn require_closed(&self) -> Result<Option<Lock>> {
        let Ok(Some(id)) = self.id() else { return Ok(None) };
        let lock = Lock::acquire_within(&self.ownership_file(&id, "lock"), CLOSE_TIMEOUT)?;
        lock.map(Some).ok_or_else(|| {
            Error::new(
                "Agents or the dashboard have this project's room open, and would go on writing to it. Nothing was changed.",
                "Close the agents, run `amr down`, and end any `--wait` or `log --follow`; then try again.",
            )
        })
    }

    fn ownership_file(&self, id: &str, kind: &str) -> PathBuf {
        self.home.join("projects").join(format!("{id}.{kind}"))
    }
}

fn holds_id(marker: &Path, id: &str) -> bool {
    fs::read(marker)
        .is_ok_and(|content| amr_base::text::lossy(&content).trim_start().starts_with(id))
}

/// Whether the folder that had the marker still holds files, as after `rm -rf .git`.
fn is_project_still_there(marker: &Path) -> bool {
    let files = super::checkout_holding(marker).and_then(|checkout| fs::read_dir(checkout).ok());
    files.is_some_and(|mut files| files.next().is_some())
}

/// Whether the original marker still exists somewhere, and is not `marker`.
#[cfg(unix)]
fn is_link_to_another_file(link: &Path, marker: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(link).is_ok_and(|link| link.nlink() > 1)
        && same_file::is_same_file(link, marker).is_ok_and(|is_same| !is_same)
}

/// The standard library can count a file's hard links only on Unix.
#[cfg(not(unix))]
fn is_link_to_another_file(_: &Path, _: &Path) -> bool {
    false
}
