//! Works out the base and the files of each kind of target, and of a revision.

use std::time::UNIX_EPOCH;

use amr_base::{Error, Result, words};
use amr_secretary::{
    bridging::PullRequest,
    review::{Change, Source, Target},
};
use bstr::{BString, ByteSlice};

use super::{
    Snapshot,
    files::{DirtyFile, dirty_files},
    patch, remote_for,
};
use crate::Repository;

impl Repository {
    /// Takes the first snapshot of a review. It is an error of the kind `NotFound` if nothing has changed.
    pub fn snapshot(&self, target: &Target) -> Result<Snapshot> {
        let mut change = self.change_of(target)?;
        if change.status.is_none() {
            change.status = Some(self.keep_status(&self.status()?)?);
        }
        require_changes(self.seal(change)?, target)
    }

    /// Makes a change of a diff, or returns `None` if the diff applies to nothing here.
    /// `earlier` is the version that it revises.
    pub fn snapshot_of_diff(
        &self,
        diff: &[u8],
        earlier: Option<&Change>,
    ) -> Result<Option<Snapshot>> {
        let Ok(here) = self.at_head() else { return Ok(None) };
        let fork = self.fork_point(&here.head);
        let staged = self.copy_of_index()?.write_tree().ok();
        // Each is a base, and the tree that the diff may have been made against.
        let mut starts = Vec::new();
        if let Some(earlier) = earlier {
            starts.extend([(&earlier.base, &earlier.base), (&earlier.base, &earlier.tree)]);
        }
        starts.push((&here.head, &here.head));
        starts.extend(staged.iter().map(|staged| (&here.head, staged)));
        starts.push((&fork, &fork));
        // Some shells and editors change a diff's line ends, or drop its last one.
        let mut spellings = vec![diff.to_vec(), diff.replace("\r\n", "\n")];
        spellings.dedup();
        for spelling in spellings.iter_mut().filter(|it| !it.ends_with(b"\n")) {
            spelling.push(b'\n');
        }
        for (base, start) in starts {
            let Ok(index) = self.index_of(start) else { continue };
            for spelling in &spellings {
                if index.apply(spelling)? {
                    let (base, tree) = (base.clone(), index.write_tree()?);
                    let is_in_files = self.files_that_differ(base.as_str(), &tree)?.is_empty();
                    let head = if is_in_files { here.head.clone() } else { base.clone() };
                    let change = Change { base, tree, head, is_in_files, ..here.clone() };
                    return require_changes(self.seal(change)?, &Target::Diff).map(Some);
                }
            }
        }
        Ok(None)
    }

    /// Makes a change of a pull request's diff, or returns `None` if it does not apply. It is tried
    /// only on commits that the pull request's repository has, so no local work becomes part of it.
    pub fn snapshot_of_pull_diff(
        &self,
        pull: &PullRequest,
        diff: &[u8],
    ) -> Result<Option<Snapshot>> {
        let remote = remote_for(self, Some(&pull.repo)).ok();
        let pushed = remote.map(|remote| format!("refs/remotes/{remote}/{}", pull.base_branch));
        for base in [&pull.base].into_iter().chain(&pushed).filter_map(|name| self.commit(name)) {
            let index = self.index_of(&base)?;
            if index.apply(diff)? {
                let change = Change {
                    head: base.clone(),
                    base,
                    tree: index.write_tree()?,
                    default_branch: self.default_branch().map(|(name, _)| name),
                    ..Change::default()
                };
                return require_changes(self.seal(change)?, &Target::Diff).map(Some);
            }
        }
        Ok(None)
    }

    /// Takes the snapshot that follows `earlier`, from the files as they are now.
    pub fn snapshot_again(&self, source: &Source, earlier: &Snapshot) -> Result<Snapshot> {
        let later = self.seal(self.change_again(source, earlier)?)?;
        if source.target == Target::WorkingTree && !self.carries_on(earlier, &later) {
            let name = |branch: &Option<String>| branch.clone().unwrap_or("no branch".to_owned());
            let cause = format!(
                "The change was made on {}, but the checkout is now on {}, which has other work.",
                name(&earlier.change.branch),
                name(&later.change.branch)
            );
            return Err(Error::new(cause, "Switch back, and hand it in again."));
        }
        Ok(later)
    }

    /// Whether `later` is the same work: it is on the same branch, or on one made from that.
    fn carries_on(&self, earlier: &Snapshot, later: &Snapshot) -> bool {
        if earlier.change.branch == later.change.branch {
            return true;
        }
        let paths = |it: &Snapshot| patch::parse(&it.patch).into_iter().flat_map(|file| file.paths);
        let before: Vec<BString> = paths(earlier).collect();
        self.is_ancestor(&earlier.change.head, &later.change.head)
            && paths(later).any(|path| before.contains(&path))
    }

    fn change_again(&self, source: &Source, earlier: &Snapshot) -> Result<Change> {
        Ok(match &source.target {
            Target::WorkingTree => self.working_tree_again(&earlier.change)?,
            Target::Pull { .. } if source.author.seat().is_none() => {
                self.change_of(&source.target)?
            }
            Target::Staged if self.at_head()?.head == earlier.change.head => {
                self.with_later_edits(self.change_of(&Target::Staged)?, source, earlier)?
            }
            _ => {
                let change = self.with_later_commits(earlier)?;
                self.with_later_edits(change, source, earlier)?
            }
        })
    }

    /// The files that a revision would change now. They are no part of what the Director approves.
    pub fn files_edited_since(&self, source: &Source, earlier: &Snapshot) -> Result<Vec<String>> {
        if matches!(source.target, Target::Pull { .. }) {
            return Ok(Vec::new());
        }
        self.restore(earlier)?;
        let now = self.change_again(source, earlier)?;
        // Every page asks this at a gate, and sealing a large change is slow.
        if now.tree == earlier.change.tree {
            return Ok(Vec::new());
        }
        let now = self.seal(now)?;
        let differences = self.differences(&earlier.change.tree, &now.change.tree)?;
        Ok(differences.iter().map(|difference| difference.path.to_string()).collect())
    }

    fn change_of(&self, target: &Target) -> Result<Change> {
        match target {
            Target::WorkingTree | Target::Diff | Target::Workspace => {
                let here = self.at_head()?;
                let status = self.status()?;
                let (tree, left_out) = self.take(&self.copy_of_index()?, dirty_files(&status)?)?;
                let status = Some(self.keep_status(&status)?);
                Ok(Change { base: self.fork_point(&here.head), tree, left_out, status, ..here })
            }
            Target::Staged => {
                Ok(Change { tree: self.copy_of_index()?.write_tree()?, ..self.at_head()? })
            }
            Target::Commits { spec } => self.commits(spec),
            Target::Pull { number, repo } => self.pull_request(*number, repo.as_deref()),
        }
    }

    /// A change that is based on `HEAD`, and has no tree yet.
    pub(super) fn at_head(&self) -> Result<Change> {
        let head = self.commit("HEAD").ok_or_else(|| {
            let cause = "This repository has no commit yet, so there is nothing to compare with.";
            Error::not_found(cause, "Make one first, even with `git commit --allow-empty`.")
        })?;
        Ok(Change {
            base: head.clone(),
            head,
            branch: self.current_branch(),
            default_branch: self.default_branch().map(|(name, _)| name),
            is_in_files: true,
            ..Change::default()
        })
    }

    /// The latest commit that `head` shares with the default branch. With no such branch, it is `head`.
    fn fork_point(&self, head: &str) -> String {
        let Some((_, tips)) = self.default_branch() else { return head.to_owned() };
        let shared = self.git().args(["merge-base", head]).args(tips).answer();
        shared.unwrap_or_else(|| head.to_owned())
    }

    fn working_tree_again(&self, earlier: &Change) -> Result<Change> {
        let mut change = self.change_of(&Target::WorkingTree)?;
        // On the default branch, the author's own commits move the fork point. The base follows only
        // commits that have been pushed, so that no part of the change escapes its review.
        if change.base != earlier.base && change.branch == change.default_branch {
            let pushed = self.git().args(["merge-base", "HEAD", "HEAD@{upstream}"]).answer();
            let pushed = pushed.filter(|pushed| self.is_ancestor(&earlier.base, pushed));
            if self.is_ancestor(&earlier.base, &change.head) {
                change.base = pushed.unwrap_or_else(|| earlier.base.clone());
            }
        }
        Ok(change)
    }

    /// A branch, one commit or a range.
    fn commits(&self, spec: &str) -> Result<Change> {
        let commit = |name: &str| {
            self.commit(if name.is_empty() { "HEAD" } else { name }).ok_or_else(|| {
                let cause = format!("git knows no commit or branch {}.", words::quoted(name));
                Error::invalid(cause, "Name a branch, a commit, or a range such as main..feature.")
            })
        };
        let range = spec.split_once("...").or_else(|| spec.split_once(".."));
        let tip = range.map_or(spec, |(_, end)| end);
        let head = commit(tip)?;
        let is_branch = self.commit(&format!("refs/heads/{tip}")).is_some()
            || self.commit(&format!("refs/remotes/{tip}")).is_some();
        let base = match range {
            Some((start, _)) => self.git().args(["merge-base", &commit(start)?, &head]).text()?,
            None if is_branch && self.fork_point(&head) != head => self.fork_point(&head),
            None => commit(&format!("{head}^"))?,
        };
        let branch = match tip {
            "" | "HEAD" => self.current_branch(),
            _ => is_branch.then(|| tip.to_owned()),
        };
        let tree = self.tree_of(&head).unwrap_or_default();
        let default_branch = self.default_branch().map(|(name, _)| name);
        Ok(Change { base, tree, head, branch, default_branch, ..Change::default() })
    }

    /// The earlier change, with whatever has since been committed on its branch.
    fn with_later_commits(&self, earlier: &Snapshot) -> Result<Change> {
        self.restore(earlier)?;
        let old = Change {
            tree: self.with_committed_secrets(&earlier.change)?,
            left_out: Vec::new(),
            committed_secrets: Vec::new(),
            ..earlier.change.clone()
        };
        let tip = self.commit(old.branch.as_deref().unwrap_or("HEAD"));
        let Some(tip) = tip.filter(|tip| *tip != old.head) else { return Ok(old) };
        let follows_it = self.is_ancestor(&old.head, &tip);
        if old.branch.is_none() && !follows_it {
            return Ok(old);
        }
        let fork = self.fork_point(&tip);
        let has_new_base = fork != tip && !self.is_ancestor(&fork, &old.base);
        let base = if has_new_base { fork } else { old.base.clone() };
        // Files that the new commits did not touch stay as they were, since they may be uncommitted.
        let index = self.index_of(&old.tree)?;
        let committed = self.differences(&old.head, &tip)?;
        index.set(committed.iter().map(|it| (&it.path, &it.new)))?;
        Ok(Change { base, tree: index.write_tree()?, head: tip, ..old })
    }

    /// Adds the working files that were edited after the review began, if the change's commit is
    /// the one that is checked out. Older uncommitted work is not the author's to hand in.
    fn with_later_edits(
        &self,
        change: Change,
        source: &Source,
        earlier: &Snapshot,
    ) -> Result<Change> {
        if self.commit("HEAD").as_ref() != Some(&change.head) {
            return Ok(change);
        }
        let own: Vec<BString> =
            patch::parse(&earlier.patch).into_iter().flat_map(|it| it.paths).collect();
        let started = UNIX_EPOCH + source.started.as_duration().unsigned_abs();
        let before = self.dirty_before(&earlier.change);
        let mut files = dirty_files(&self.status()?)?;
        files.retain(|file| {
            // A file that has been renamed or deleted has no later date to show for it.
            let was_clean =
                before.as_ref().is_some_and(|it| it.iter().all(|it| it.path != file.path));
            was_clean
                || self.was_edited_since(&file.path, started).unwrap_or(own.contains(&file.path))
        });
        let edited = own.into_iter().filter(|it| self.was_edited_since(it, started) == Some(true));
        files.extend(edited.map(|path| DirtyFile { path, is_untracked: false, staged: None }));
        let is_in_files = change.is_in_files || !files.is_empty() && source.target != Target::Diff;
        let (tree, left_out) = self.take(&self.index_of(&change.tree)?, files)?;
        Ok(Change { tree, left_out, is_in_files, status: earlier.change.status.clone(), ..change })
    }

    /// Of the paths that differ between two trees, those whose working file is not as in `new`.
    pub(crate) fn files_that_differ(&self, old: &str, new: &str) -> Result<Vec<BString>> {
        let paths: Vec<BString> =
            self.differences(old, new)?.into_iter().map(|it| it.path).collect();
        let index = self.index_of(new)?;
        index.take_files(&paths)?;
        Ok(self.differences(new, &index.write_tree()?)?.into_iter().map(|it| it.path).collect())
    }
}

fn require_changes(snapshot: Snapshot, target: &Target) -> Result<Snapshot> {
    if snapshot.change.files > 0 {
        return Ok(snapshot);
    }
    let mut cause = format!("There is nothing to review in {}.", target.describe());
    for file in &snapshot.change.left_out {
        cause += &format!(" {} is left out, because {}.", words::quoted(&file.file), file.note);
    }
    let remedy = "Change a file, or name what to review, such as the last commit.";
    Err(Error::not_found(cause, remedy).with_steps([amr_base::NextStep::NameCommits]))
}
