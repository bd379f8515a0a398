//! Takes snapshots of a project's files, and turns them into changes.

mod files;
pub mod patch;
mod pull;
mod secret_files;
mod targets;
mod weakened;
mod whole_file;
mod workspaces;

use amr_base::{Error, Result, words};
use amr_secretary::{
    limits::{CHANGED_FILES, PATCH_BYTES},
    review::{Change, FileNote},
};

use self::patch::FilePatch;
pub(crate) use self::pull::{fetch, remote_for};
pub use self::weakened::count_test_files;
use crate::Repository;

/// How many left-out files, and how many weakened tests, a change names one by one.
const NOTES_KEPT: usize = 50;

/// A change with its content.
#[derive(Debug, Clone)]
pub struct Snapshot {
    pub change: Change,
    /// The patch from the base to the tree, as `git apply` takes it.
    pub patch: Vec<u8>,
}

impl Repository {
    /// Completes a change that has its base and its tree: it leaves the secrets out, makes the
    /// patch, and counts what is in it.
    fn seal(&self, mut change: Change) -> Result<Snapshot> {
        let differences = self.differences(&change.base, &change.tree)?;
        if differences.len() > CHANGED_FILES {
            return Err(too_many_files(differences.iter().map(|it| it.path.as_slice())));
        }
        let mut patch = self.bounded_diff(&change.base, &change.tree)?;
        let secrets = secret_files::in_patch(self, &patch::parse(&patch))?;
        if !secrets.is_empty() {
            let index = self.index_of(&change.tree)?;
            let is_secret = |path: &[u8]| secrets.iter().any(|it| it.paths.contains(&path.into()));
            let undone = differences.iter().filter(|it| is_secret(&it.path));
            index.set(undone.map(|it| (&it.path, &it.old)))?;
            change.tree = index.write_tree()?;
            let committed = self.differences(&change.base, &change.head)?.into_iter();
            let committed = committed.filter(|it| is_secret(&it.path));
            change.committed_secrets = committed.map(|it| it.path.to_string()).collect();
            patch = self.bounded_diff(&change.base, &change.tree)?;
            change.left_out.extend(secrets.into_iter().map(|secret| secret.note));
        }
        let files = patch::parse(&patch);
        change.files = files.len();
        change.added = files.iter().map(FilePatch::added).sum();
        change.removed = files.iter().map(FilePatch::removed).sum();
        change.left_out = first_notes(change.left_out);
        change.weakened = first_notes(weakened::in_patch(&files));
        Ok(Snapshot { change, patch })
    }

    /// The change's tree, with its committed secrets put back as its commits have them.
    pub(crate) fn with_committed_secrets(&self, change: &Change) -> Result<String> {
        if change.committed_secrets.is_empty() {
            return Ok(change.tree.clone());
        }
        let index = self.index_of(&change.tree)?;
        let mut committed = self.differences(&change.base, &change.head)?;
        committed.retain(|it| change.committed_secrets.contains(&it.path.to_string()));
        index.set(committed.iter().map(|it| (&it.path, &it.new)))?;
        index.write_tree()
    }

    fn bounded_diff(&self, old: &str, new: &str) -> Result<Vec<u8>> {
        let patch = self.diff(old, new, PATCH_BYTES)?;
        if patch.len() <= PATCH_BYTES {
            return Ok(patch);
        }
        let files = patch::parse(&patch);
        let largest = files.iter().max_by_key(|file| file.bytes.len());
        Err(too_large(largest.map_or("", |file| &file.path)))
    }

    /// Makes sure that git has the snapshot's tree, by applying its patch to its base if need be.
    pub fn restore(&self, Snapshot { change, patch }: &Snapshot) -> Result<()> {
        if self.commit(&change.base).is_none() {
            return Err(Error::new(
                format!(
                    "This clone lacks the commit {:.12}, on which the change is based.",
                    change.base
                ),
                "Fetch it, and try again. `amr diff` prints the change even without it.",
            ));
        }
        if self.tree_of(&change.tree).is_some_and(|tree| tree == change.tree) {
            return Ok(());
        }
        let index = self.index_of(&change.base)?;
        if index.apply(patch)? && index.write_tree()? == change.tree {
            return Ok(());
        }
        Err(Error::new("The stored patch does not give the change's files.", "Run `amr verify`."))
    }

    /// The patch from one version to the next. If the base has moved between them, files that
    /// neither version changes are left out. It is `None` if the earlier version cannot be had.
    pub fn patch_between(&self, earlier: &Snapshot, later: &Snapshot) -> Option<Vec<u8>> {
        self.restore(earlier).ok()?;
        let between = self.bounded_diff(&earlier.change.tree, &later.change.tree).ok()?;
        if earlier.change.base == later.change.base {
            return Some(between);
        }
        let changed = [patch::parse(&earlier.patch), patch::parse(&later.patch)].concat();
        let mut files = patch::parse(&between);
        files.retain(|file| changed.iter().any(|it| it.path == file.path));
        Some(files.iter().flat_map(|file| &between[file.bytes.clone()]).copied().collect())
    }

    /// A commit message for a change whose author gave none.
    pub fn default_message(&self, Snapshot { change, patch }: &Snapshot) -> String {
        let range = format!("{}..{}", change.base, change.head);
        let oldest_first = ["log", "--no-show-signature", "--reverse", "--format=%B", &range];
        let of_commits = self.git().args(oldest_first).limit(16 * 1024).answer();
        if let Some(messages) = of_commits.filter(|it| !it.trim().is_empty()) {
            return amr_base::secrets::masked(messages.trim());
        }
        let paths: Vec<String> = patch::parse(patch).into_iter().map(|file| file.path).collect();
        match &paths[..] {
            [first, _, _, _, ..] => format!("Change {first} and {} other files", paths.len() - 1),
            few => format!("Change {}", words::list(few)),
        }
    }
}

fn first_notes(mut notes: Vec<FileNote>) -> Vec<FileNote> {
    if notes.len() > NOTES_KEPT {
        let file = words::count(notes.len() - NOTES_KEPT, "more file");
        notes.truncate(NOTES_KEPT);
        notes.push(FileNote { file, note: "likewise".to_owned() });
    }
    notes
}

fn too_many_files<'a>(paths: impl Iterator<Item = &'a [u8]>) -> Error {
    let mut folders = std::collections::BTreeMap::new();
    for path in paths {
        *folders.entry(path.split(|byte| *byte == b'/').next().unwrap_or(path)).or_insert(0) += 1;
    }
    let (folder, count) = folders.into_iter().max_by_key(|(_, count)| *count).unwrap_or_default();
    let folder = words::quoted(&String::from_utf8_lossy(folder));
    Error::new(
        format!("The change is over the limit of {CHANGED_FILES} files, with {count} in {folder}."),
        "Put generated files in .gitignore, or review it in parts.",
    )
    .with_steps([amr_base::NextStep::ReviewInParts])
}

fn too_large(largest: &str) -> Error {
    let limit = PATCH_BYTES >> 20;
    Error::new(
        format!(
            "The change is over the limit of {limit} MiB. Its largest file is {}.",
            words::quoted(largest)
        ),
        "Put generated files in .gitignore, or review it in parts.",
    )
    .with_steps([amr_base::NextStep::ReviewInParts])
}
