//! The checks of `amr doctor`: the room, each seat and each bridge.

use std::{
    io::{Seek, Write},
    process::Command,
    time::{Duration, Instant},
};

use amr_base::{Error, Result, words};
use amr_bridges::{BridgeReport, Condition};
use amr_ide::{
    Profile,
    setup::{Effect, Site},
};
use amr_room::{Project, Room, SeatView};
use amr_secretary::{Actor, WakeResult};
use amr_sessions::Presence;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Ok,
    /// It works, but the Director sometimes has to step in.
    Warning,
    Problem,
}

#[derive(Serialize, JsonSchema)]
pub struct Finding {
    /// What was checked: `room`, a seat's name, or `bridge NAME`.
    pub subject: String,
    pub check: &'static str,
    pub level: Level,
    pub detail: String,
    pub remedy: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Checkup")]
pub struct DoctorReport {
    /// False if any finding is a problem.
    pub ok: bool,
    pub findings: Vec<Finding>,
    seats: Vec<SeatView>,
}

/// Collects findings. Each is about whatever `subject` is set to when it is added.
struct Findings {
    subject: String,
    list: Vec<Finding>,
}

impl Findings {
    fn add(&mut self, check: &'static str, level_on_error: Level, outcome: Result<String>) {
        let (level, detail, remedy) = match outcome {
            Ok(detail) => (Level::Ok, detail, None),
            Err(Error { cause, remedy, .. }) => (level_on_error, cause, Some(remedy)),
        };
        self.list.push(Finding { subject: self.subject.clone(), check, level, detail, remedy });
    }
}

/// Runs every check. `opened` is the room and who is asking, or the error from opening the room,
/// which then becomes a finding. Asking the IDEs themselves takes some seconds.
pub fn run(
    project: &Project,
    opened: Result<(&mut Room, Actor)>,
    asks_ides: bool,
) -> Result<DoctorReport> {
    let site = Site::new(&project.root, project.home(), project.last_known_folder())?;
    let mut findings = Findings { subject: "room".into(), list: Vec::new() };
    let mut seats = Vec::new();
    let mut bridges = BridgeReport::default();
    let opened = opened
        .and_then(|(room, viewer)| Ok((room.tick_then_view().status(&viewer)?, room, viewer)));
    match opened {
        Err(error) => findings.add("store", Level::Problem, Err(error)),
        Ok((status, room, viewer)) => {
            findings.add("store", Level::Problem, Ok(room.folder().display().to_string()));
            if room.is_shared() {
                match project.require_usable_database() {
                    Ok(()) => findings.add("fleet", Level::Warning, check_fleet(room)),
                    Err(error) => findings.add("fleet", Level::Problem, Err(error)),
                }
            }
            if let Err(loss) = room.log().check_for_losses() {
                findings.add("log", Level::Problem, Err(loss));
            }
            if let Err(clock_jump) = room.log().check_clock() {
                findings.add("clock", Level::Warning, Err(clock_jump));
            }
            findings.add("signal", Level::Problem, check_signal(room));
            findings.add("settings", Level::Problem, check_settings(room));
            findings.add("server", Level::Problem, check_server(&site));
            seats = status.seats;
            // This fails if the viewer is a seat, or if amr.yaml has a mistake, which was reported
            // above.
            bridges = amr_bridges::report(room, &viewer).unwrap_or_default();
            if !bridges.dead_letters.is_empty() {
                let letters = words::count(bridges.dead_letters.len(), "dead letter");
                let error = Error::new(format!("It has {letters}."), "`amr bridges` lists them.");
                findings.add("outbox", Level::Problem, Err(error));
            }
        }
    }
    for seat in &seats {
        findings.subject = seat.name.to_string();
        check_seat(&mut findings, seat, &site, asks_ides);
    }
    for bridge in bridges.bridges {
        findings.subject = format!("bridge {}", bridge.name);
        let level =
            if bridge.condition == Condition::Failing { Level::Problem } else { Level::Warning };
        let health = match bridge.remedy {
            Some(remedy) => Err(Error::new(format!("{}.", bridge.detail), remedy)),
            None => Ok(format!("{}; {} queued", bridge.detail, bridge.queued)),
        };
        findings.add("health", level, health);
    }
    let ok = findings.list.iter().all(|finding| finding.level != Level::Problem);
    Ok(DoctorReport { ok, findings: findings.list, seats })
}

fn check_fleet(room: &mut Room) -> Result<String> {
    if room.project().depends_on_environment() {
        let cause = "Only this shell's environment names the database, so an IDE that lacks it gets another room.";
        return Err(Error::new(cause, "Run `amr fleet join`."));
    }
    let fleet = room.tick_then_view().fleet()?;
    Ok(format!("{} in {}", fleet.room.unwrap_or_default(), fleet.database.unwrap_or_default()))
}

/// Checks that a process that waits on the room is woken when it is signalled.
fn check_signal(room: &Room) -> Result<String> {
    const SIGNAL_TIMEOUT: Duration = Duration::from_secs(3);
    let listener = room.listen()?;
    let start = Instant::now();
    listener.waker()();
    listener.wait(Some(SIGNAL_TIMEOUT));
    if start.elapsed() < SIGNAL_TIMEOUT {
        return Ok("changes wake waiters".into());
    }
    let remedy = "Let amr use loopback in your firewall, and keep AMR_HOME on a local disk.";
    Err(Error::new("A change does not wake a waiter.", remedy))
}

fn check_settings(room: &Room) -> Result<String> {
    match room.settings_file()? {
        None => Ok("defaults".into()),
        Some(file) if file.is_trusted => Ok("amr.yaml".into()),
        Some(_) => Err(Error::new(
            "amr.yaml asks for a port, a command or a bridge, and is not trusted as it is now.",
            "Run `amr trust`.",
        )),
    }
}

/// Starts `amr mcp` as an IDE would, and checks that it answers. The request names no client, so it
/// takes no seat.
fn check_server(site: &Site) -> Result<String> {
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": { "_meta": meta } });
    let temp_dir = std::env::temp_dir();
    let failed = || amr_base::files::failed("write in", &temp_dir);
    let mut input = tempfile::tempfile().map_err(failed())?;
    writeln!(input, "{request}").and_then(|()| input.rewind()).map_err(failed())?;
    // Before the first `amr init`, AMR's own copy of the program may not have been made.
    let own = amr_base::files::own_path().unwrap_or_default();
    let mut server = Command::new(if site.program.exists() { &site.program } else { &own });
    let answer =
        amr_base::program::output(server.arg("mcp").current_dir(&site.project).stdin(input));
    if answer.is_ok_and(|answer| answer.contains("\"instructions\"")) {
        return Ok("`amr mcp` answers".into());
    }
    let cause = format!("{} does not answer as an MCP server.", site.program.display());
    Err(Error::new(cause, "Install amr again."))
}

fn check_seat(findings: &mut Findings, seat: &SeatView, site: &Site, asks_ides: bool) {
    let (Some(presence), Some(reach)) = (seat.presence, &seat.reach) else { return };
    // Of a remote seat, only its presence can be checked from here.
    if (seat.elsewhere || seat.http)
        && let Some(place) = seat.whereabouts()
    {
        let description = format!("{presence}, {place}");
        let outcome = match &reach.remedy {
            Some(remedy) if presence == Presence::Offline => {
                Err(Error::new(format!("It is {description}."), remedy))
            }
            _ => Ok(description),
        };
        return findings.add("presence", Level::Warning, outcome);
    }
    if seat.on_call.is_some() {
        let remedy = format!("See to that, then run `amr wake {}`.", seat.name);
        let outcome =
            seat.hold.as_ref().map_or(Ok("on call".to_owned()), |it| Err(Error::new(it, remedy)));
        return findings.add("presence", Level::Warning, outcome);
    }
    let profile = Profile::get(&seat.ide);
    if let Some(profile) = profile {
        let name = &profile.name;
        let outcome = check_settings_of(profile, site).and_then(|remark| {
            if presence != Presence::Offline || asks_ides && profile.confirm_server(site)? {
                return Ok(format!("{name} is connected{remark}"));
            }
            Ok(format!("{name} has AMR's entries, but has not shown that it loads them{remark}"))
        });
        findings.add("set-up", Level::Problem, outcome);
    }
    let ide = profile.map_or(&seat.ide, |profile| &profile.name);
    let remedy = format!("Start {ide} in this project, and trust the folder if it asks.");
    let connected = match presence {
        Presence::Offline => Err(Error::new("It is offline.", remedy)),
        presence => Ok(presence.to_string()),
    };
    findings.add("presence", Level::Warning, connected);
    if presence != Presence::Offline && profile.is_some_and(|profile| profile.hooks.is_some()) {
        let remedy = "Some fire only from the first prompt; if it has had one, restart it.";
        let silent = Error::new("None has fired yet.", remedy);
        let firing = if reach.hooks { Ok("firing".into()) } else { Err(silent) };
        findings.add("hooks", Level::Warning, firing);
    }
    let failure = seat.wake.as_ref().filter(|wake| {
        let has_not_worked = matches!(wake.result, WakeResult::Held | WakeResult::Unanswered);
        wake.result == WakeResult::Failed || has_not_worked && seat.unread > 0
    });
    let routes: Vec<String> = reach.routes.iter().map(ToString::to_string).collect();
    let route = match (&reach.remedy, failure) {
        (Some(_), _) if presence == Presence::Offline => return,
        (Some(remedy), _) => Err(Error::new("Nothing can wake it when it is idle.", remedy)),
        (None, Some(wake)) => Err(Error::new(
            format!("{} {}: {}.", wake.route, wake.result, wake.reason),
            format!("See to that, then run `amr wake {}`.", seat.name),
        )),
        (None, None) => Ok(routes.join(", then ")),
    };
    findings.add("route", Level::Warning, route);
}

/// Checks an IDE's settings files, and returns any remark about them.
fn check_settings_of(profile: &Profile, site: &Site) -> Result<String> {
    let id = &profile.id;
    let changes = profile.plan(site)?;
    let first_with = |effects: &[Effect]| changes.iter().find(|it| effects.contains(&it.effect));
    if let Some(stale) = first_with(&[Effect::Create, Effect::Update]) {
        let cause =
            format!("{} lacks AMR's entries, or names another copy of amr.", stale.path.display());
        return Err(Error::new(cause, format!("Run `amr init {id}`.")));
    }
    if let Some(shared) = first_with(&[Effect::AddByHand]) {
        let cause = format!("Git tracks {}, and it lacks AMR's entries.", shared.path.display());
        let remedy = format!("Add these, with amr on the PATH: {}", shared.entries);
        return Err(Error::new(cause, remedy));
    }
    match profile.plan_trust(site) {
        Ok(Some(_)) => Err(Error::new(
            format!("{} does not trust AMR's {} yet.", profile.name, profile.needs_trust_in()),
            format!("Run `amr init {id} --yes`."),
        )),
        Ok(None) => Ok(String::new()),
        Err(unknown) => Ok(format!(". {}", unknown.cause)),
    }
}
