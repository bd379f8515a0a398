//! What the Director is shown of the bridges: their health, and their receipts.

use amr_base::{Lock, Result, words::capital};
use amr_config::{Bridge, BridgeKind};
use amr_room::{DeadLetter, Receipts, Room};
use amr_secretary::Actor;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    health::{Condition, LOCK, failure_alert, load},
    shared::lease_name,
};

const POSTING_REMEDY: &str = "Its last post failed. An outage passes by itself. Otherwise check its address and what its token may do, and then retry the dead letters.";

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct BridgeHealth {
    pub name: String,
    pub kind: BridgeKind,
    pub condition: Condition,
    pub detail: String,
    pub remedy: Option<String>,
    /// How many entries wait in its outbox.
    pub queued: usize,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct BridgeReport {
    pub bridges: Vec<BridgeHealth>,
    pub dead_letters: Vec<DeadLetter>,
}

/// The health of each bridge of `amr.yaml`, trusted or not.
pub fn report(room: &mut Room, by: &Actor) -> Result<BridgeReport> {
    let mut report =
        BridgeReport { bridges: Vec::new(), dead_letters: room.outbox().dead_letters(by)? };
    let Some(file) = room.settings_file()? else { return Ok(report) };
    let health = load(room.folder());
    let is_served = Lock::is_held(&room.folder().join(LOCK));
    for Bridge { name, kind, .. } in file.settings.powers.bridges {
        let stopped = |detail: &str, remedy: &str| {
            (Condition::Stopped, detail.to_owned(), Some(remedy.to_owned()))
        };
        let state = health.bridges.get(&name);
        let runs_here = is_served && state.is_some_and(|state| !state.stands_by);
        let runs_elsewhere = !runs_here && room.fleet().is_leased(&lease_name(&name))?;
        let problem = state.and_then(|state| state.listening.clone().or(state.posting.clone()));
        let (condition, detail, remedy) = match problem {
            _ if runs_elsewhere => (Condition::Ok, "running on another machine".to_owned(), None),
            _ if !file.is_trusted => stopped(
                "amr.yaml is not trusted as it is now",
                "Run `amr trust`, then start `amr serve` again.",
            ),
            _ if !is_served => stopped("no server is running", "Run `amr up` or `amr serve`."),
            _ if state.is_none() || health.settings != file.hash => stopped(
                "the server runs an earlier amr.yaml",
                "Start it again: `amr down`, then `amr up`.",
            ),
            _ if !runs_here => {
                stopped("no machine runs it just now", "If that lasts, start `amr serve` again.")
            }
            None => (Condition::Ok, "running".to_owned(), None),
            Some((condition, clause)) => {
                let is_deaf = state.is_some_and(|state| state.listening.is_some());
                let remedy = (condition == Condition::Failing).then(|| match is_deaf {
                    true => failure_alert(&name, &clause).remedy,
                    false => POSTING_REMEDY.to_owned(),
                });
                (condition, clause, remedy)
            }
        };
        let queued = room.outbox().count(&name)?;
        let detail = if detail.starts_with("amr") { detail } else { capital(&detail) };
        report.bridges.push(BridgeHealth { name, kind, condition, detail, remedy, queued });
    }
    Ok(report)
}

/// The log's receipts, merged by time with the webhooks that were refused.
pub fn receipts(
    room: &mut Room,
    by: &Actor,
    trace: Option<&str>,
    before: Option<u64>,
    limit: usize,
) -> Result<Receipts> {
    let mut page = room.bridges().receipts(by, trace, before, limit)?;
    if before.is_some() {
        return Ok(page);
    }
    let mut refusals = load(room.folder()).refusals;
    refusals.retain(|refusal| trace.is_none_or(|trace| trace == refusal.action.trace));
    if page.before.is_some()
        && let Some(oldest) = page.receipts.last()
    {
        refusals.retain(|refusal| refusal.at >= oldest.at);
    }
    for refusal in refusals {
        let place = page.receipts.iter().position(|other| other.at < refusal.at);
        page.receipts.insert(place.unwrap_or(page.receipts.len()), refusal);
    }
    Ok(page)
}
