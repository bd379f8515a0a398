//! `amr wake`, and how a seat's routes are put into words.

use amr_courier::Step;
use amr_room::{Result, SeatView};
use amr_secretary::{Refusal, WakeResult, words};
use serde_json::json;

use super::{invocation::Invocation, output::say};

pub fn run(cli: &mut Invocation, seat: &str, dry_run: bool) -> Result<()> {
    let (room, me) = cli.open()?;
    me.require_director("wake a seat")?;
    let steps = amr_courier::wake_now(room, seat, dry_run)?;
    let describe = |step: &Step| match step.result {
        None => format!("{}: ready", step.route),
        Some(WakeResult::Sent) => {
            format!("{}: sent; `amr status` shows when the agent has answered", step.route)
        }
        Some(result) => format!("{}: {result}, {}", step.route, step.reason),
    };
    let lines: Vec<String> = steps.iter().map(describe).collect();
    if !dry_run && steps.last().is_none_or(|step| step.result != Some(WakeResult::Sent)) {
        return Err(Refusal::new(
            format!("{seat} was not woken ({}).", lines.join("; ")),
            "See to that, or tell it \"check the AMR room\".",
        ));
    }
    let steps: Vec<_> = steps
        .iter()
        .map(|step| json!({ "route": step.route, "result": step.result, "reason": step.reason }))
        .collect();
    cli.report(&json!({ "seat": words::plain_name(seat), "steps": steps }), |_| {
        lines.iter().for_each(say)
    })
}

/// The seat's best route, or what to do for want of one.
pub fn route_or_remedy(seat: &SeatView) -> String {
    match seat.reach.as_ref().map(|reach| (reach.routes.first(), &reach.remedy)) {
        Some((Some(route), _)) => format!("wakes by {route}"),
        Some((None, Some(remedy))) => format!("no route. {remedy}"),
        _ => String::new(),
    }
}

/// Why a seat with unread mail has not answered, as far as the courier knows.
pub fn why_silent(seat: &SeatView) -> Option<String> {
    let has_route = seat.reach.as_ref().is_some_and(|reach| !reach.routes.is_empty());
    match seat.wake.as_ref().filter(|wake| has_route && wake.result != WakeResult::Confirmed) {
        _ if seat.unread == 0 => None,
        Some(wake) if wake.result == WakeResult::Sent => {
            Some(format!("woken by {}; no sign of it yet", wake.route))
        }
        Some(wake) => Some(format!("{} {}: {}", wake.route, wake.result, wake.reason)),
        None => (!has_route).then(|| route_or_remedy(seat)),
    }
}
