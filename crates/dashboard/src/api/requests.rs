//! The query parameters and request bodies of the API. The doc comments on their fields are
//! published in the OpenAPI description.

use std::{collections::BTreeMap, num::NonZeroUsize};

use amr_secretary::{Attachment, Priority, review::Severity};
use schemars::JsonSchema;
use serde::Deserialize;

/// Adds the derives to each request type. Unknown fields are refused, so that a misspelt field is
/// not mistaken for one that was left out.
macro_rules! requests {
    ($($shape:item)+) => {
        $(#[derive(Deserialize, JsonSchema)] #[serde(deny_unknown_fields)] $shape)+
    };
}

requests! {
    pub struct NoParams {}

    pub struct Search {
        /// Words that must all appear, whole or as the start of a word.
        pub q: String,
        pub kind: Option<amr_room::HitKind>,
        /// Only what this seat, or `director`, wrote.
        pub by: Option<String>,
        /// Only what belongs to this meeting.
        pub meeting: Option<String>,
        /// The `next_offset` that the previous page returned.
        #[serde(default)]
        pub offset: usize,
    }

    pub struct Paging {
        /// The `before` that the previous page returned.
        pub before: Option<u64>,
    }

    pub struct ReceiptQuery {
        /// Lists only the receipts that followed from one incoming message or command.
        pub trace: Option<String>,
        /// The `before` that the previous page returned.
        pub before: Option<u64>,
    }

    pub struct AsOf {
        /// Shows the meeting as it stood after the event with this `seq`.
        pub as_of: Option<u64>,
    }

    pub struct MailQuery {
        /// Lists only mail to this seat, or to `director`.
        pub to: Option<String>,
        /// Lists only mail to or from this seat.
        pub with: Option<String>,
        #[serde(default)]
        pub unread: bool,
        /// The `before` that the previous page returned.
        pub before: Option<u64>,
    }

    pub struct WakeRequest {
        /// Checks the seat's wake routes without sending anything.
        #[serde(default)]
        pub dry_run: bool,
    }

    pub struct NewMeeting {
        /// It may be empty in a code review.
        pub topic: String,
        #[serde(default)]
        pub context: Vec<Attachment>,
        /// The name of the rules to follow. The default is `standard`.
        pub rules: Option<String>,
        /// The seats to invite, or `["all"]`. The default is every seat that is online.
        pub with: Option<Vec<String>>,
        /// Maps a seat to its role.
        #[serde(default)]
        pub roles: BTreeMap<String, String>,
        /// In a code review, the seat that revises the change, or `director`. The default is the
        /// seat that edited its files.
        pub author: Option<String>,
        /// In a code review, a branch, commit or range to review in place of the working tree.
        pub commits: Option<String>,
        /// The decisions that end if the meeting is adopted.
        #[serde(default)]
        pub supersedes: Vec<String>,
    }

    pub struct RetireRequest {
        /// The decision that takes its place, such as `m2`.
        pub superseded_by: Option<String>,
        #[serde(default)]
        pub note: String,
    }

    pub struct Approval {
        /// The hash of the text that you read.
        pub hash: String,
        #[serde(default)]
        pub note: String,
        /// Also lands the change of a code review, on the branch that it was made on.
        #[serde(default)]
        pub land: bool,
    }

    pub struct PatchQuery {
        /// The default is the latest.
        pub version: Option<usize>,
        /// Compares it with the version before, and not with the base.
        #[serde(default)]
        pub since_previous: bool,
    }

    pub struct FindingRequest {
        /// The version that you read. The request is refused if there is a later one.
        pub version: Option<usize>,
        /// Leave it out for a finding about the change as a whole.
        #[serde(default)]
        pub file: String,
        /// The line's number after the change.
        pub line: Option<NonZeroUsize>,
        pub severity: Severity,
        pub title: String,
        #[serde(default)]
        pub body: String,
    }

    pub struct Ruling {
        /// The finding's id, such as `f1`.
        pub finding: String,
        #[serde(default)]
        pub note: String,
    }

    pub struct AllowRequest {
        /// The version that you read. The request is refused if there is a later one.
        pub version: Option<usize>,
    }

    pub struct ReviseRequest {
        /// The commit message. By default, it stays as it is.
        pub message: Option<String>,
        /// The ids of the findings that are fixed.
        #[serde(default)]
        pub fixed: Vec<String>,
        /// Each is `f2: the reason`.
        #[serde(default)]
        pub disputed: Vec<String>,
    }

    pub struct Destination {
        /// The branch to land on. The default is the one that the change was made on.
        pub into: Option<String>,
        /// Pushes a new branch, and opens a pull request for it.
        #[serde(default)]
        pub pull_request: bool,
        /// A commit message to use in place of the author's.
        pub message: Option<String>,
        /// Where there is no sandbox, lets the checks run on the merged result with all of your rights.
        #[serde(default)]
        pub without_sandbox: bool,
    }

    pub struct Verdict {
        /// The hash of the text that you read.
        pub hash: String,
        #[serde(default)]
        pub note: String,
    }

    pub struct SteerRequest {
        /// The meeting's `run` when you last looked. The request is refused if the meeting has
        /// moved on since.
        pub run: Option<usize>,
        /// Your reason, for the minutes.
        #[serde(default)]
        pub note: String,
    }

    pub struct HandOverRequest {
        pub run: Option<usize>,
        #[serde(default)]
        pub note: String,
        /// The seat that leaves the meeting.
        pub from: String,
        /// The seat that takes its part.
        pub to: String,
    }

    pub struct ExtendRequest {
        pub run: Option<usize>,
        #[serde(default)]
        pub note: String,
        /// How much time to add, such as `90s` or `10m`. The default is the phase's own time limit.
        pub by: Option<String>,
    }

    pub struct RecastRequest {
        pub run: Option<usize>,
        #[serde(default)]
        pub note: String,
        /// Maps a seat to its new role, or to `winner` to give it the winner's duties.
        #[serde(default)]
        pub roles: BTreeMap<String, String>,
        /// The seats to remove from the meeting.
        #[serde(default)]
        pub drop: Vec<String>,
    }

    pub struct DecideRequest {
        pub run: Option<usize>,
        #[serde(default)]
        pub note: String,
        /// One of the meeting's `choices`.
        pub choice: String,
    }

    pub struct MessageRequest {
        /// Comma-separated seats, `all`, or a meeting's id. A reply may leave it out.
        #[serde(default)]
        pub to: String,
        pub body: String,
        #[serde(default)]
        pub priority: Priority,
        pub reply_to: Option<String>,
        /// An idempotency key. Repeating a request with the same key does not send the message
        /// again.
        pub key: Option<String>,
        /// The message needs no answer. Its readers are told so, and are woken as usual.
        #[serde(default)]
        pub no_reply: bool,
    }

    pub struct MarkReadRequest {
        /// The newest message to mark, such as `msg12`.
        pub through: String,
    }

    pub struct TaskRequest {
        pub title: String,
        #[serde(default)]
        pub note: String,
        /// Files, folders or globs, relative to the project's root.
        #[serde(default)]
        pub paths: Vec<String>,
        /// Tasks that must end first.
        #[serde(default)]
        pub after: Vec<String>,
        /// The seat to assign it to. Only that seat sees the task, unless it is `public`.
        pub to: Option<String>,
        #[serde(default)]
        pub public: bool,
        /// Adds the task even if it looks like a duplicate.
        #[serde(default)]
        pub anyway: bool,
        /// Gives it a workspace. It is then done when its change has landed.
        #[serde(default)]
        pub code: bool,
    }

    /// A field that is left out stays as it is.
    pub struct TaskEditRequest {
        pub title: Option<String>,
        pub note: Option<String>,
        pub paths: Option<Vec<String>>,
        pub after: Option<Vec<String>>,
        pub public: Option<bool>,
    }

    pub struct Assignment {
        pub to: String,
        #[serde(default)]
        pub public: bool,
    }

    pub struct Dependency {
        pub on: Vec<String>,
    }

    pub struct Claim {
        #[serde(default)]
        pub paths: Vec<String>,
    }

    pub struct Note {
        #[serde(default)]
        pub note: String,
    }

    pub struct Completion {
        #[serde(default)]
        pub result: String,
    }

    pub struct MuteRequest {
        /// How long the mute lasts, such as `90s` or `2h`. The default is `30m`.
        pub r#for: Option<String>,
    }

    pub struct Answer {
        /// The answer, or an option's number. With `option`, it may be empty.
        pub text: String,
        /// The text of an option, which the answer then begins with.
        pub option: Option<String>,
    }
}
