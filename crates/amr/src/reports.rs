//! Reports that the command line's `--json` and the API both give.

use amr_room::{Result, Room, Status};
use amr_secretary::{Actor, Refusal, Route, WakeResult, words};
use schemars::JsonSchema;
use serde::Serialize;

#[derive(Default, Serialize, JsonSchema)]
pub struct StatusReport {
    #[serde(flatten)]
    pub status: Status,
    /// The folder that holds the room's data.
    room: Option<String>,
}

impl StatusReport {
    pub fn of(room: &mut Room, viewer: &Actor) -> Result<Self> {
        Ok(Self {
            status: room.status(viewer)?,
            room: Some(room.folder().to_string_lossy().into_owned()),
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct WakeReport {
    seat: String,
    /// Each route that was tried, in order.
    steps: Vec<WakeStep>,
}

#[derive(Serialize, JsonSchema)]
struct WakeStep {
    route: Route,
    /// Null for a dry run that found the route ready.
    result: Option<WakeResult>,
    reason: String,
}

impl WakeReport {
    /// Refuses unless a wake was sent, or it is a dry run.
    pub fn wake(room: &mut Room, seat: &str, dry_run: bool) -> Result<Self> {
        let steps = amr_courier::wake_now(room, seat, dry_run)?.into_iter();
        let steps = steps.map(|step| WakeStep {
            route: step.route,
            result: step.result,
            reason: step.reason,
        });
        let report = Self { seat: words::plain_name(seat), steps: steps.collect() };
        if !dry_run && report.steps.last().is_none_or(|step| step.result != Some(WakeResult::Sent))
        {
            return Err(Refusal::new(
                format!("{seat} was not woken ({}).", report.lines().join("; ")),
                "See to that, or tell it \"check the AMR room\".",
            ));
        }
        Ok(report)
    }

    pub fn lines(&self) -> Vec<String> {
        let describe = |step: &WakeStep| match step.result {
            None => format!("{}: ready", step.route),
            Some(WakeResult::Sent) => {
                format!("{}: sent; `amr status` shows when the agent has answered", step.route)
            }
            Some(result) => format!("{}: {result}, {}", step.route, step.reason),
        };
        self.steps.iter().map(describe).collect()
    }
}
