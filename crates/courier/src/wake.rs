//! One try at waking a seat. Each route is checked, the wake is recorded, and only then is the
//! notice sent, so that a crash cannot send it twice.

use amr_base::{Error, Lock, Result, SeatName};
use amr_gui::Findings;
use amr_ide::Profile;
use amr_room::{Reachability, Room, Watch};
use amr_secretary::{Attempt, Route, WakeResult};
use amr_sessions::Presence;

use crate::{
    notice,
    routes::{self, Hold},
};

/// What became of one route.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub route: Route,
    /// `None` for a dry run that found the route ready.
    pub result: Option<WakeResult>,
    pub reason: String,
    /// What a dry run of the GUI route saw.
    pub findings: Findings,
    /// Whether the route was held by something that will pass by itself.
    pub is_brief_hold: bool,
}

/// Takes the lock that is held from reading a seat's state until its wake is recorded.
pub fn lock(room: &Room) -> Result<Lock> {
    Lock::acquire(&room.folder().join("wake.lock"))
}

/// Tries the routes in order, until one sends the notice or finds that the agent is occupied.
pub fn try_routes(
    room: &mut Room,
    watch: &Watch,
    routes: &[Route],
    dry_run: bool,
) -> Result<Vec<Step>> {
    let mut steps = Vec::new();
    for &route in routes {
        let mut findings = Findings::default();
        let mut is_brief_hold = false;
        let mut tries_next = false;
        let prepared = routes::prepare(route, room, watch, dry_run.then_some(&mut findings));
        let (result, reason) = match prepared {
            Ok(_) if dry_run => (None, String::new()),
            Ok(send) => {
                let id = record(room, watch, route, WakeResult::Sent, "")?;
                if let Err(reason) = send(&notice(&id)) {
                    record(room, watch, route, WakeResult::Failed, &reason)?;
                    tries_next = true;
                    (Some(WakeResult::Failed), reason)
                } else {
                    (Some(WakeResult::Sent), String::new())
                }
            }
            Err(hold) => {
                tries_next = matches!(hold, Hold::Unusable(_));
                is_brief_hold = matches!(hold, Hold::Brief(_));
                let reason = hold.into_reason();
                // A held route is checked every second, so only a new reason is recorded.
                let is_same = |held: &Attempt| held.route == route && held.reason == reason;
                if !dry_run && !watch.wakes.held.iter().any(is_same) {
                    room.wakes().record(&watch.seat, route, WakeResult::Held, &reason)?;
                }
                (Some(WakeResult::Held), reason)
            }
        };
        steps.push(Step { route, result, reason, findings, is_brief_hold });
        if !tries_next {
            break;
        }
    }
    Ok(steps)
}

/// Records a wake or its result, in the room and in the log file. Returns the record's id.
pub fn record(
    room: &mut Room,
    watch: &Watch,
    route: Route,
    result: WakeResult,
    reason: &str,
) -> Result<String> {
    let id = room.wakes().record(&watch.seat, route, result, reason)?;
    tracing::info!(%route, %result, reason, "wake");
    Ok(id)
}

/// Wakes a seat for the Director. This needs no new mail and ignores the hourly cap and a usage limit, but each
/// route still makes its checks.
pub fn wake_now(room: &mut Room, seat: &str, dry_run: bool) -> Result<Vec<Step>> {
    let _wake_lock = lock(room)?;
    let watch = room.wakes().watch(seat)?;
    let seat = &watch.seat;
    let _span = tracing::info_span!("wake_now", %seat).entered();
    if let Some(machine) = &watch.elsewhere {
        let cause = format!("{seat} is on {machine}, and only that machine's courier wakes it.");
        return Err(Error::new(cause, "Send it mail, or run this there."));
    }
    let presence = watch.window.presence;
    let reach = Reachability::of(seat, &watch.ide, &watch.window, &room.settings().powers);
    if !dry_run {
        room.on_call().try_again(seat)?;
    }
    if reach.is_by_call() {
        return call_now(room, seat, dry_run);
    }
    // A dry run tries the GUI route even if it is off or a better one is ready, so that the user
    // can test a profile first.
    let is_open_desktop_ide = presence != Presence::Offline
        && Profile::get(&watch.ide).is_some_and(|ide| ide.has_gui() && ide.programs.is_empty());
    let tries_gui = dry_run && (reach.routes.contains(&Route::Gui) || is_open_desktop_ide);
    if !tries_gui && let Some(remedy) = reach.remedy {
        let cause = format!("{seat} is {presence}, and has no route to be woken by.");
        return Err(Error::new(cause, remedy));
    }
    let mut steps = try_routes(room, &watch, &reach.routes, dry_run)?;
    if tries_gui && steps.iter().all(|step| step.route != Route::Gui) {
        steps.extend(try_routes(room, &watch, &[Route::Gui], true)?);
    }
    Ok(steps)
}

fn call_now(room: &mut Room, seat: &SeatName, dry_run: bool) -> Result<Vec<Step>> {
    if !dry_run {
        if room.on_call().assignment(seat)?.work.is_empty() {
            let cause =
                format!("{seat} is on call, and has no duty or question to be started for.");
            return Err(Error::new(cause, "Ask it something.")
                .with_steps([amr_base::NextStep::WriteTo(Some(seat.clone()))]));
        }
        crate::call_agents(room);
    }
    let result = (!dry_run).then_some(WakeResult::Sent);
    let findings = Findings::default();
    Ok(vec![Step {
        route: Route::Call,
        result,
        reason: String::new(),
        findings,
        is_brief_hold: false,
    }])
}
