//! The outside services that a bridge can connect to.
//!
//! Each is one module in [`kinds`], with its own keys of `amr.yaml` ([`ServiceSettings`]) and its
//! protocol ([`Service`]). A service knows nothing of the room: it hands what it reads to an
//! [`Intake`]. Storing, retries and receipts are in `amr_bridges`.

mod client;
pub mod footer;
mod json;
pub mod kinds;
pub mod push;
mod service;
mod settings;
mod signatures;

pub use json::LenientJson;
pub use kinds::{AnySettings, BridgeKind};
pub use service::{Denial, Fault, Inbound, Intake, MIB, Post, Service, is_of_kind};
pub use settings::{ServiceSettings, Summary, Variable, read_secret};
pub use ureq::http::HeaderMap;
