//! Where on GitHub an answer goes. Its text form is stored.

use std::{fmt, str::FromStr};

use crate::service::Fault;

pub enum Thread {
    Issue {
        repo: String,
        number: u64,
        is_pull: bool,
    },
    /// Under the first comment of a review's thread.
    Review {
        repo: String,
        number: u64,
        comment: u64,
    },
    Commit {
        repo: String,
        sha: String,
    },
    /// By node ids.
    Discussion {
        id: String,
        comment: Option<String>,
    },
}

impl fmt::Display for Thread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Issue { repo, number, is_pull: false } => write!(f, "issue {repo} {number}"),
            Self::Issue { repo, number, is_pull: true } => write!(f, "pull {repo} {number}"),
            Self::Review { repo, number, comment } => write!(f, "review {repo} {number} {comment}"),
            Self::Commit { repo, sha } => write!(f, "commit {repo} {sha}"),
            Self::Discussion { id, comment: None } => write!(f, "discussion {id}"),
            Self::Discussion { id, comment: Some(comment) } => {
                write!(f, "discussion {id} {comment}")
            }
        }
    }
}

impl FromStr for Thread {
    type Err = Fault;

    /// Its parts came in a payload, and go into an address that gets the token.
    fn from_str(text: &str) -> Result<Self, Fault> {
        let is_name = |it: &str| {
            it.contains(|c| c != '.')
                && it.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let repo = |it: &str| {
            it.split_once('/')
                .filter(|(owner, name)| is_name(owner) && is_name(name))
                .map(|_| it.to_owned())
        };
        let parsed = || match text.split(' ').collect::<Vec<_>>()[..] {
            [kind @ ("issue" | "pull"), it, number] => Some(Self::Issue {
                repo: repo(it)?,
                number: number.parse().ok()?,
                is_pull: kind == "pull",
            }),
            ["review", it, number, comment] => Some(Self::Review {
                repo: repo(it)?,
                number: number.parse().ok()?,
                comment: comment.parse().ok()?,
            }),
            ["commit", it, sha] if is_name(sha) => {
                Some(Self::Commit { repo: repo(it)?, sha: sha.to_owned() })
            }
            ["discussion", id] => Some(Self::Discussion { id: id.to_owned(), comment: None }),
            ["discussion", id, comment] => {
                Some(Self::Discussion { id: id.to_owned(), comment: Some(comment.to_owned()) })
            }
            _ => None,
        };
        parsed().ok_or_else(|| Fault::Lasting("its thread is no place on GitHub".into()))
    }
}
