//! The arguments of the commands in `cli/setup`.

use std::{net::SocketAddr, path::PathBuf};

use clap::{Args, Subcommand};

#[derive(Debug, Args)]
pub struct Page {
    /// The dashboard's port; 0 picks a free one
    #[arg(long, value_name = "N")]
    pub port: Option<u16>,
    /// Print the link, and start no browser
    #[arg(long)]
    pub no_open: bool,
}

#[derive(Debug, Args)]
pub struct Init {
    /// Such as codex, claude or gemini; default: those that are installed
    #[arg(value_name = "IDE", value_delimiter = ',')]
    pub ides: Vec<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Print the settings for any other MCP client, and change nothing
    #[arg(long)]
    pub print: bool,
    /// Instead, make amr.yaml from IDE Agent Kit's settings
    #[arg(long, value_name = "FILE", conflicts_with_all = ["ides", "print"])]
    pub from: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub enum FleetCommand {
    /// Keep this project's room in a database, for every amr of yours on this machine
    Join {
        /// postgres://USER:PASSWORD@HOST/DATABASE, or - for standard input [default: AMR_DATABASE_URL]
        url: Option<String>,
        /// The room's name there [default: the project's room, known by its git history]
        #[arg(long, value_name = "NAME")]
        room: Option<String>,
        /// What this machine is called [default: its host name]
        #[arg(long, value_name = "NAME")]
        machine: Option<String>,
    },
    /// Go back to this machine's own room; the database keeps the shared one
    Leave,
}

#[derive(Debug, Subcommand)]
pub enum DeviceCommand {
    /// Open a port for paired devices
    On(OpenToDevices),
    /// Close that port; the devices stay paired
    Off,
    /// Show a code that pairs one device, once
    Pair {
        /// What the device is called, such as phone
        name: String,
    },
    /// List the paired devices
    List,
    /// End a device's key at once
    Revoke { name: String },
    /// Have an ntfy topic told when something needs you, but not what
    Push {
        /// Such as https://ntfy.sh/TOPIC, or - for standard input
        #[arg(required_unless_present = "off")]
        url: Option<String>,
        /// Send no more notifications
        #[arg(long, conflicts_with = "url")]
        off: bool,
    },
}

#[derive(Debug, Args)]
pub struct OpenToDevices {
    /// The address that a device opens, such as https://desk.example.ts.net
    pub url: String,
    /// Where to listen; anywhere but on this machine it needs TLS
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:7419")]
    pub listen: SocketAddr,
    /// Serve TLS with this certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
}
