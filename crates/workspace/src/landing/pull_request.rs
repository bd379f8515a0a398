//! Pushes a commit to a branch of its own, and opens a pull request for it with GitHub's `gh`.

use std::{
    io::{Seek, Write},
    process::Command,
};

use amr_base::{Error, Result, files::failed, secrets, text, words};

use crate::{Repository, change};

/// Branches are pushed here. In a fork, the pull request is for `upstream`.
const PUSH_REMOTE: &str = "origin";

impl Repository {
    /// The remote's tip of the branch that the pull request is for. The local branch would not do,
    /// since it may have commits that nobody has reviewed.
    pub fn pull_request_base(&self, branch: &str) -> Result<String> {
        let remote = change::remote_for(self, None)?;
        change::fetch(self, &remote, &format!("refs/heads/{branch}"))?.ok_or_else(|| {
            let cause = format!("The remote {remote} has no branch {}.", words::quoted(branch));
            Error::new(cause, "Push it first, or name another branch.")
                .with_steps([amr_base::NextStep::ChooseBranch])
        })
    }

    /// The commit that an earlier try pushed to this branch, if any.
    pub fn pushed_commit(&self, branch: &str) -> Result<Option<String>> {
        change::fetch(self, PUSH_REMOTE, &format!("refs/heads/{branch}"))
    }

    /// Returns the pull request's address. If it is open already, no second one is made.
    pub fn open_pull_request(
        &self,
        commit: &str,
        branch: &str,
        base: &str,
        message: &str,
    ) -> Result<String> {
        self.git()
            .args(["push", "--quiet", PUSH_REMOTE, &format!("{commit}:refs/heads/{branch}")])
            .bytes()?;
        let not_opened = |why: &str| {
            Error::new(
                format!("The branch {branch} is pushed, but no pull request was opened: {why}"),
                "Install GitHub's `gh`, sign in with `gh auth login`, and land it again.",
            )
        };
        let (title, body) = message.trim().split_once('\n').unwrap_or((message, ""));
        let mut input = tempfile::tempfile().map_err(failed("write", &self.top))?;
        input
            .write_all(body.trim().as_bytes())
            .and_then(|()| input.rewind())
            .map_err(failed("write", &self.top))?;
        let mut gh = Command::new(amr_base::program::locate("gh", None, &self.top));
        gh.current_dir(&self.top).args(["pr", "create", "--body-file", "-"]).stdin(input);
        gh.args(["--base", base, "--head", &self.head_name(branch), "--title", title]);
        let done =
            gh.output().map_err(|error| not_opened(&format!("gh cannot be run ({error}).")))?;
        let said = secrets::masked(&(text::lossy(&done.stdout) + &text::lossy(&done.stderr)));
        // When one is open already, `gh` fails, and prints that one's address.
        let url = said
            .split_whitespace()
            .find(|word| word.starts_with("http") && word.contains("/pull/"));
        url.map(str::to_owned).ok_or_else(|| not_opened(&words::gist(&said, 400)))
    }

    /// How `gh` names the branch: with its owner in front, if it is in a fork.
    fn head_name(&self, branch: &str) -> String {
        let is_fork = change::remote_for(self, None).is_ok_and(|remote| remote != PUSH_REMOTE);
        let origin = crate::project::identify(&self.top).ok().and_then(|it| it.origin);
        match origin.as_ref().and_then(|path| path.split_once('/')) {
            Some((owner, _)) if is_fork => format!("{owner}:{branch}"),
            _ => branch.to_owned(),
        }
    }
}
