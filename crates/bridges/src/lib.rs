//! Bridges carry messages between the room and outside services.
//!
//! Each service is one module behind the `Service` trait. All else is shared: [`Bridges`] runs a
//! listener and an outbox for each, on threads of their own, so that one's fault holds up no other.

mod client;
mod discord;
pub mod exec;
mod footer;
#[cfg(test)]
mod fuzz;
mod github;
mod groupmind;
mod health;
mod intake;
pub mod kit;
mod outbox;
mod report;
mod runner;
mod secrets;
mod service;
mod signatures;
mod webhook;

pub use health::Condition;
pub use report::{BridgeHealth, BridgeReport, receipts, report};
pub use runner::Bridges;
pub use service::Denial;
