//! Operations on the room as a whole: its status, search, redaction, wakes, confirmations and shutdown.

use amr_base::Error;
use amr_config::rules;
use amr_secretary::rules::Rules;
use axum::{
    Json,
    extract::State,
    routing::{get, post},
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

use super::{PAGE_SIZE, requests::*, table::Table};
use crate::{
    DIRECTOR, Shared,
    desk::Registry,
    live,
    reports::{StatusReport, WakeReport, doctor},
};

#[derive(Serialize, JsonSchema)]
struct Confirmations {
    confirmations: Vec<amr_room::Confirmation>,
}

#[derive(Serialize, JsonSchema)]
struct Stopping {
    seat: amr_base::SeatName,
}

#[derive(Serialize, JsonSchema)]
struct Rulebook {
    rules: Vec<Rules>,
}

pub fn add(api: &mut Table) {
    let summary = "The room at a glance, as `amr status --json` prints it";
    api.get("/status", summary, |room, _, NoParams {}| StatusReport::of(room, DIRECTOR));
    let summary = "A `change` event, with the last `seq`, at once and at every change";
    api.add("get", "/events", summary, json!({ "text/event-stream": {} }), get(live::events));
    let summary = "Check the room and each seat, as `amr doctor --json` does";
    api.get("/doctor", summary, |room, _, NoParams {}| {
        doctor::run(&room.project().clone(), Ok((room, DIRECTOR.clone())), false)
    });
    api.get("/search", "Search decisions, tasks, notes and mail", |room, _, query| {
        let Search { q, kind, by, meeting, offset } = query;
        let search = amr_room::Search { words: q, kind, by, meeting, offset, limit: PAGE_SIZE };
        room.tick_then_view().search(DIRECTOR, &search)
    });
    api.get("/redactions/{id}", "What redacting this would remove", |room, id, NoParams {}| {
        room.log().plan_redaction(DIRECTOR, id)
    });
    api.post(
        "/redactions/{id}",
        "Remove a text for good, as `amr redact` does",
        |room, id, NoParams {}| room.log().redact(DIRECTOR, id),
    );
    let summary = "The built-in rules, and the project's own that can be read";
    api.get("/rules", summary, |room, _, NoParams {}| {
        let valid =
            rules::all(&room.project().root).into_iter().filter_map(|(_, found)| found.ok());
        Ok(Rulebook { rules: valid.map(|found| found.rules).collect() })
    });
    api.post("/seats/{id}/wake", "Wake a seat now", |room, seat, WakeRequest { dry_run }| {
        WakeReport::wake(room, seat, dry_run)
    });
    api.post(
        "/seats/{id}/stop",
        "End the agent that AMR is running for a seat",
        |room, seat, NoParams {}| Ok(Stopping { seat: room.on_call().stop(DIRECTOR, seat)? }),
    );
    let summary = "Commands from editors' terminals, and steps of agents on call, that wait for your confirmation";
    api.get("/confirmations", summary, |room, _, NoParams {}| {
        Ok(Confirmations { confirmations: room.confirmations().list(DIRECTOR)? })
    });
    let summary = "Allow that one command or step";
    api.post("/confirmations/{id}/allow", summary, |room, id, NoParams {}| {
        room.confirmations().answer(DIRECTOR, id, true)
    });
    let summary = "Allow a step of an agent on call, but never a terminal's command";
    api.post("/permissions/{id}/allow", summary, |room, id, NoParams {}| {
        let requests = room.confirmations().list(DIRECTOR)?;
        if requests.iter().any(|request| request.id == id && request.seat.is_none()) {
            return Err(Error::new("That is a terminal's command.", "Allow it as a confirmation."));
        }
        room.confirmations().answer(DIRECTOR, id, true)
    });
    api.post("/confirmations/{id}/refuse", "Refuse it", |room, id, NoParams {}| {
        room.confirmations().answer(DIRECTOR, id, false)
    });
    let shut_down = |State(dashboard): State<Shared>| async move {
        if let Err(error) = Registry::turn_off(&dashboard.folder) {
            tracing::warn!(%error, "the desk may start this room's server again");
        }
        dashboard.stop.cancel();
        Json(json!({}))
    };
    let summary = "Stop the server, as `amr down` does";
    api.add("post", "/shutdown", summary, json!({ "application/json": {} }), post(shut_down));
}
