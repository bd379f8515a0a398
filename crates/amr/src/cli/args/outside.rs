//! The grammar of what reaches outside the room.

use amr_secretary::Period;
use clap::{Args, Subcommand};

#[derive(Debug, Subcommand)]
pub enum BridgesCommand {
    /// Put a dead letter back in the outbox
    Retry {
        /// Such as r12, or all
        id: String,
    },
    /// Give a dead letter up
    Drop {
        /// Such as r12, or all
        id: String,
    },
}

#[derive(Debug, Args)]
pub struct Exec {
    /// The tmux window to run it in
    #[arg(long, value_name = "NAME", default_value = "exec")]
    pub window: String,
    /// End it sooner than `commands.timeout` would, such as 90s
    #[arg(long, value_name = "TIME")]
    pub timeout: Option<Period>,
    /// The program, then its arguments; no shell reads them
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Receipts {
    /// Only what followed from one arrival or command
    #[arg(long, value_name = "ID")]
    pub trace: Option<String>,
    /// How many of the latest to show; 0 for all
    #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
    pub last: usize,
}
