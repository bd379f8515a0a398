//! The commands and their arguments. The doc comments in this folder are the help text. A command's
//! arguments are in the file that is named for its group, except those of `amr mcp` and `amr hook`,
//! which are in those modules.

mod agents;
mod meetings;
mod outside;
mod records;
mod reviews;
mod setup;
mod teamwork;

use std::path::PathBuf;

use amr_base::Period;
use clap::{Args, Parser, Subcommand};

pub use self::{agents::*, meetings::*, outside::*, records::*, reviews::*, setup::*, teamwork::*};

/// The Agent IDE Meeting Room: your coding agents in one room, with you as the Director.
#[derive(Debug, Parser)]
#[command(
    name = "amr",
    version,
    after_help = "New here? Run `amr demo`, then `amr up` in your project."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Answer yes to a confirmation
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Act on the project in this folder
    #[arg(long, global = true, value_name = "DIR", default_value = ".", hide_default_value = true)]
    pub project: PathBuf,
}

#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Connect your IDEs, start the dashboard in the background, and open it
    Up {
        /// Such as codex, claude or gemini; default: those that are installed
        #[arg(value_name = "IDE", value_delimiter = ',')]
        ides: Vec<String>,
        #[command(flatten)]
        page: Page,
    },
    /// Stop this project's part of the dashboard
    Down {
        /// Stop it for every project
        #[arg(long)]
        all: bool,
    },
    /// Pair a phone with the dashboard; by itself, it lists the devices
    Device {
        #[command(subcommand)]
        command: Option<DeviceCommand>,
    },
    /// Watch scripted agents review, fix and land a change in a throwaway project
    Demo {
        /// Show a meeting about a question instead, with drafts and a vote
        #[arg(long)]
        meeting: bool,
        /// Play the Director too, in the terminal and without pauses, and exit
        #[arg(long)]
        headless: bool,
        #[command(flatten)]
        page: Page,
    },
    /// Connect IDEs to this project's room
    Init(Init),
    /// Undo `amr init`; the room is kept
    Uninstall {
        /// Default: all that are connected
        #[arg(value_name = "IDE", value_delimiter = ',')]
        ides: Vec<String>,
        /// Show what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Check the room and each seat, and say what is missing
    Doctor,
    /// Start agents: a team in tmux or else on call, or a desktop IDE that can be woken
    Run(Run),
    /// Choose the agents that AMR may start in the background; by itself, it lists them
    OnCall {
        #[command(subcommand)]
        command: Option<OnCallCommand>,
    },
    /// Remove or rename a seat; its history stays
    #[command(subcommand)]
    Seat(SeatCommand),
    /// Have a change checked, reviewed and fixed
    Review(Review),
    /// Have several agents write the code, and evidence pick the best
    Build(Build),
    /// Hand in the next version of a change under review
    Revise(Revise),
    /// Print a review's change, as a patch that `git apply` takes
    Diff(Diff),
    /// Add a finding to a review, or rule on one
    #[command(subcommand)]
    Finding(FindingCommand),
    /// Commit a review's approved change
    Land {
        /// The review, such as m1
        id: String,
        #[command(flatten)]
        destination: Destination,
    },
    /// Convene a meeting
    Meet(Meet),
    /// Follow or steer a meeting
    #[command(subcommand)]
    Meeting(MeetingCommand),
    /// Open an approval gate, after seeing its text
    Approve {
        #[command(flatten)]
        approval: ApprovalArgs,
        /// A remark for the minutes
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        note: String,
        /// Then land the change, as `amr land` does
        #[arg(long)]
        land: bool,
        #[command(flatten)]
        destination: Destination,
    },
    /// Send the text at an approval gate back for revision
    Reject {
        #[command(flatten)]
        approval: ApprovalArgs,
        /// What must change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: String,
    },
    /// Ask one or more seats, wait, and print their answers
    Ask(Ask),
    /// Answer a seat's question
    Answer {
        /// The question, such as q12
        id: String,
        /// The answer, an option's number, or - for standard input
        text: String,
    },
    /// Send a message
    Send(Send),
    /// The task board; by itself, it lists the open tasks
    Task {
        #[command(subcommand)]
        command: Option<TaskArgs>,
    },
    /// Show how well each seat and IDE has worked with the others
    Scorecard,
    /// Test agents' teamwork against scripted partners; it spends your model quota
    Drill(Drill),
    /// Keep a seat's mail from waking other seats for a while
    Mute {
        seat: String,
        /// Such as 90s or 2h
        #[arg(long = "for", value_name = "TIME", default_value = "30m")]
        period: Period,
        /// End the mute
        #[arg(long, conflicts_with = "period")]
        off: bool,
    },
    /// Clear an alert about teamwork that you have seen
    Dismiss {
        /// Such as alert12
        alert: String,
    },
    /// Wake a seat now
    Wake {
        seat: String,
        /// Check its routes, and send nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Stop or allow waking IDEs through their windows; by itself, it says which holds
    Gui {
        #[command(subcommand)]
        command: Option<GuiCommand>,
    },
    /// Read your unread mail
    Inbox,
    /// Add a note to the room's memory
    Note {
        /// The note, or - for standard input
        text: String,
    },
    /// Show what needs you, the meetings and the seats
    Status {
        /// For every room of this machine
        #[arg(long)]
        all: bool,
    },
    /// Show the room's events
    Log {
        /// Keep printing events as they happen
        #[arg(long, short)]
        follow: bool,
        /// How many of the latest events to show; 0 for all
        #[arg(long, short = 'n', value_name = "N", default_value_t = 200)]
        last: u64,
    },
    /// Search decisions, tasks, notes and mail
    Search(Search),
    /// Show one message, note, task, draft or approval in full
    Show {
        /// Such as msg12, note7, t3, a1 or m1.B
        id: String,
        /// Show the message's whole thread
        #[arg(long)]
        thread: bool,
    },
    /// Remove a text from the room for good, such as a pasted secret
    Redact {
        /// Such as msg12, note7, t3, m1 (its question), m1.B, m1.f2, m1.change, or an event's number
        id: String,
    },
    /// List the decisions that stand; retire or supersede one
    Decisions {
        #[command(subcommand)]
        command: Option<DecisionsCommand>,
    },
    /// Print a meeting's record, in Markdown
    Minutes {
        /// The meeting, such as m1
        id: String,
        /// Print a code review's standing findings as SARIF instead
        #[arg(long)]
        sarif: bool,
        /// Print a short decision record in MADR's shape instead
        #[arg(long, conflicts_with = "sarif")]
        adr: bool,
    },
    /// List, show and check rules
    #[command(subcommand)]
    Rules(RulesCommand),
    /// Run the dashboard, the bridges and the listener in this terminal
    Serve {
        /// The dashboard's port; 0 picks a free one [default: the last one, or a free one from 7420]
        #[arg(long, value_name = "N")]
        port: Option<u16>,
    },
    /// Let amr.yaml, exactly as it is now, open its port, run its checks and commands, and bridge its services
    Trust,
    /// Add, list and revoke tokens for the listener
    #[command(subcommand)]
    Token(TokenCommand),
    /// Share the room among machines through PostgreSQL; by itself, it shows them
    Fleet {
        #[command(subcommand)]
        command: Option<FleetCommand>,
    },
    /// Show each bridge's health and the dead letters; retry or drop one
    Bridges {
        #[command(subcommand)]
        command: Option<BridgesCommand>,
    },
    /// Run a command that amr.yaml allows, in a tmux window
    Exec(Exec),
    /// Show what was done outside the room, and what came from there
    Receipts {
        /// Only what followed from one arrival or command
        #[arg(long, value_name = "ID")]
        trace: Option<String>,
        /// How many of the latest to show; 0 for all
        #[arg(long, short = 'n', value_name = "N", default_value_t = 50)]
        last: usize,
    },
    /// Print the whole log as JSON Lines
    Export,
    /// Restore a log that `amr export` printed
    Import {
        /// The file, or - for standard input
        file: PathBuf,
        /// Put it in place of the project's present room, which is kept
        #[arg(long)]
        replace: bool,
    },
    /// Check the log's hash chain, in the room or in a file
    Verify {
        /// An export or a transcript, or - for standard input
        file: Option<PathBuf>,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as roff
    Man {
        /// Instead, write it and a page for each command into this folder
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Serve the room's tools over standard input and output (IDEs start this)
    Mcp(crate::mcp::Options),
    /// Answer one of an IDE's hooks (IDEs start this)
    Hook(crate::hook::Options),
    #[command(hide = true)]
    ServeGuest,
    #[command(hide = true)]
    Courier,
    #[command(hide = true)]
    Checker,
    #[command(hide = true)]
    Attend { seat: String },
    #[command(hide = true)]
    EndAgent { mark: String },
    #[command(hide = true)]
    StartAgent { socket: PathBuf },
    #[command(hide = true)]
    GuiWorker,
    #[command(hide = true)]
    ExecSupervisor { folder: PathBuf },
}

impl Command {
    /// Whether the command usually runs with nobody watching, so that its error belongs in the log.
    pub fn is_unattended(&self) -> bool {
        matches!(
            self,
            Self::Mcp(_)
                | Self::Serve { .. }
                | Self::ServeGuest
                | Self::Courier
                | Self::Checker
                | Self::Attend { .. }
                | Self::StartAgent { .. }
                | Self::ExecSupervisor { .. }
        )
    }

    /// Whether the command may start unconfirmed in a terminal that agents can use too. Such a
    /// command shows only what any seat may see, or asks for the Director's confirmation by itself.
    pub fn is_open_to_visitors(&self) -> bool {
        matches!(
            self,
            Self::Up { .. }
                | Self::Down { .. }
                | Self::Device { command: Some(DeviceCommand::Pair { .. }) }
                | Self::Serve { .. }
                | Self::Init(Init { from: None, .. })
                | Self::Doctor
                | Self::Review(_)
                | Self::Build(_)
                | Self::Revise(_)
                | Self::Diff(_)
                | Self::Meet(_)
                | Self::Meeting(MeetingCommand::Wait { .. })
                | Self::Approve { .. }
                | Self::Trust
                | Self::Status { .. }
                | Self::OnCall { command: None }
                | Self::Search(Search { by: None, .. })
                | Self::Show { thread: false, .. }
                | Self::Minutes { .. }
                | Self::Decisions { command: None }
                | Self::Verify { .. }
                | Self::Task { command: None | Some(TaskArgs::List { .. }) }
                | Self::Fleet { command: None }
        )
    }
}
