//! The arguments of the commands in `cli/teamwork`.

use std::path::PathBuf;

use amr_base::Period;
use amr_secretary::Priority;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};

#[derive(Debug, Subcommand)]
pub enum TaskArgs {
    /// List the open tasks
    List {
        /// Those that ended lately too
        #[arg(long)]
        all: bool,
    },
    /// Put a task on the board
    Add(AddTask),
    /// Correct a task; what is not given stays as it is
    Edit(EditTask),
    /// Put a task that has ended back on the board
    Reopen {
        id: String,
        /// Why
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        note: String,
    },
    /// Give a task to one seat, privately
    Assign {
        id: String,
        seat: String,
        /// Let the other seats see it
        #[arg(long)]
        public: bool,
    },
    /// Make a task wait for others
    Depend {
        id: String,
        #[arg(long, value_name = "ID,…", value_delimiter = ',', required = true)]
        on: Vec<String>,
    },
    /// Take a task, and the paths that it changes
    Claim {
        id: String,
        /// A file, folder or glob; may be repeated
        #[arg(long = "path", visible_alias = "paths", value_name = "PATH")]
        paths: Vec<String>,
    },
    /// Free a task from whoever has it
    Release {
        id: String,
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        note: String,
    },
    /// Finish a task
    Done {
        id: String,
        /// What came of it, or - for standard input
        #[arg(long, visible_alias = "note", value_name = "TEXT")]
        #[arg(default_value = "", hide_default_value = true)]
        result: String,
    },
    /// Take a task off the board
    Cancel {
        id: String,
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        note: String,
    },
}

#[derive(Debug, Args)]
pub struct AddTask {
    pub title: String,
    /// Details, or - for standard input
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    pub note: String,
    /// Give it to this seat, privately
    #[arg(long, value_name = "SEAT")]
    pub to: Option<String>,
    /// With --to, let the other seats see it
    #[arg(long, requires = "to")]
    pub public: bool,
    /// A file, folder or glob that it changes; may be repeated
    #[arg(long = "path", visible_alias = "paths", value_name = "PATH")]
    pub paths: Vec<String>,
    /// Tasks that must end first
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    pub after: Vec<String>,
    /// Give it a workspace; it is done when its change has been checked, approved and landed
    #[arg(long)]
    pub code: bool,
    /// Claim it too
    #[arg(long, conflicts_with = "to")]
    pub claim: bool,
    /// Add it even if it seems to restate another
    #[arg(long)]
    pub anyway: bool,
}

#[derive(Debug, Args)]
pub struct EditTask {
    pub id: String,
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
    /// Details, or - for standard input
    #[arg(long, value_name = "TEXT")]
    pub note: Option<String>,
    /// Takes the place of its paths; may be repeated, or empty for none
    #[arg(long = "path", visible_alias = "paths", value_name = "PATH")]
    pub paths: Option<Vec<String>>,
    /// Takes the place of the tasks that must end first; empty for none
    #[arg(long, value_name = "ID,…", value_delimiter = ',')]
    pub after: Option<Vec<String>>,
    /// Let every seat see it
    #[arg(long)]
    pub public: bool,
    /// Let only its seat see it
    #[arg(long, conflicts_with = "public")]
    pub private: bool,
}

#[derive(Debug, Args)]
pub struct Drill {
    /// codex, claude or gemini, with a model if you like: claude:opus
    #[arg(value_name = "IDE[:MODEL]", value_delimiter = ',')]
    pub ides: Vec<String>,
    /// Test any other agent, with {prompt} where its prompt goes; may be repeated
    #[arg(long, value_name = "LINE")]
    pub command: Vec<String>,
    /// Default: the built-in ones, and those in .amr/drills
    #[arg(long, value_name = "NAME|FILE", value_delimiter = ',')]
    pub scenario: Vec<String>,
    /// Where the results go
    #[arg(long, value_name = "DIR", default_value = "amr-drill")]
    pub out: PathBuf,
    /// List the scenarios, and run nothing
    #[arg(long)]
    pub list: bool,
    /// Print the scenarios as YAML, and run nothing
    #[arg(long)]
    pub show: bool,
}

#[derive(Debug, Args)]
pub struct Ask {
    /// A seat, several with commas between, or all; none sees another's answer
    #[arg(value_name = "SEAT,…")]
    pub seats: String,
    /// The question, or - for standard input
    pub text: String,
    /// How long to wait; the question stays open after that
    #[arg(long, value_name = "TIME", default_value = "15m")]
    pub timeout: Period,
}

#[derive(Debug, Args)]
pub struct Send {
    /// A seat, all, or a meeting's id
    pub seat: String,
    /// The message, or - for standard input
    pub text: String,
    #[arg(long, value_parser = priority(), ignore_case = true, default_value = "normal")]
    pub priority: Priority,
    /// The message that this answers
    #[arg(long, value_name = "ID")]
    pub reply_to: Option<String>,
    /// Tell the reader that the message needs no answer
    #[arg(long)]
    pub no_reply: bool,
    /// Makes a retry safe: one key sends once
    #[arg(long)]
    pub key: Option<String>,
}

fn priority() -> impl TypedValueParser<Value = Priority> {
    PossibleValuesParser::new(["normal", "high"]).try_map(|given| given.to_lowercase().parse())
}
