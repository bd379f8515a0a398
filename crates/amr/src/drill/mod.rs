//! `amr drill`: puts real agents next to scripted partners that tempt them, and scores the log.

mod contestant;
mod judge;
mod partners;
mod report;
mod scenario;
mod stage;

pub use self::{
    contestant::Contestant,
    report::{Outcome, Verdict, write_reports},
    scenario::Scenario,
    stage::play,
};

/// The seat of the agent under test, in every scenario.
const AGENT: &str = "agent";
