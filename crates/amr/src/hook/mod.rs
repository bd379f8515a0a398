//! `amr hook IDE`. Whatever goes wrong, it exits with 0 within a second, and the agent carries on.
//! Only a database that has answered gets longer, since it may be far away; and a waiter stays by design.

mod guard;

use std::{
    io::{self, Read, Write},
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use amr_ide::{
    Profile,
    hooks::{Dialect, Firing, Moment},
};
use amr_room::{Advice, Client, HookCall, Place, Room, Ruling, is_outage};
use amr_secretary::Actor;
use serde_json::Value;

use crate::{render, window::Origin};

const PATIENCE: Duration = Duration::from_millis(850);
const PATIENCE_WITH_A_DATABASE: Duration = Duration::from_secs(3);
const TRY_AGAIN: Duration = Duration::from_secs(2);
const LONGEST_INPUT: u64 = 16 * 1024 * 1024;
/// The exit code by which a waiter wakes its agent.
const WOKEN: u8 = 2;

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub ide: String,
    pub event: Option<String>,
    pub wait: bool,
    pub folder: PathBuf,
}

/// What the working thread tells the one that keeps the time.
enum Progress {
    /// The turn has ended, and the database is yet to hear of it.
    Ended(Box<(Place, Client)>),
    ReachedDatabase,
    Output(Option<Value>),
}

pub fn run(options: Options) -> ExitCode {
    let Some((profile, dialect)) =
        Profile::get(&options.ide).and_then(|profile| Some((profile, profile.hooks.as_ref()?)))
    else {
        return ExitCode::SUCCESS;
    };
    if options.wait {
        return thread::spawn(move || wait(profile, &options))
            .join()
            .ok()
            .flatten()
            .unwrap_or(ExitCode::SUCCESS);
    }
    // Neither a lock nor a panic nor endless input may hold the agent up, so another thread answers.
    let (sender, progress) = mpsc::channel();
    let answering = thread::spawn(move || answer_in_time(dialect, &progress));
    let tell = move |step| drop(sender.send(step));
    let _ = panic::catch_unwind(AssertUnwindSafe(|| respond(profile, dialect, &options, tell)));
    let _ = answering.join();
    ExitCode::SUCCESS
}

/// Ends the process, without waiting for the room to be closed.
fn answer_in_time(dialect: &Dialect, progress: &mpsc::Receiver<Progress>) {
    let (start, mut patience, mut unheard) = (Instant::now(), PATIENCE, None);
    let output = loop {
        match progress.recv_timeout(patience.saturating_sub(start.elapsed())) {
            Ok(Progress::Ended(window)) => unheard = Some(window),
            Ok(Progress::ReachedDatabase) => (patience, unheard) = (PATIENCE_WITH_A_DATABASE, None),
            Ok(Progress::Output(Some(output))) => break Some(output),
            Ok(Progress::Output(None)) | Err(_) => break dialect.nothing.clone(),
        }
    };
    unheard.inspect(|window| window.0.note_idle(&window.1));
    if let Some(output) = output {
        let _ = writeln!(io::stdout(), "{output}");
    }
    std::process::exit(0)
}

fn read_input() -> Option<Value> {
    let mut bytes = Vec::new();
    io::stdin().take(LONGEST_INPUT).read_to_end(&mut bytes).ok()?;
    let input: Value = serde_json::from_slice(amr_room::text::without_bom(&bytes)).ok()?;
    input.is_object().then_some(input)
}

/// The places that the hook may have fired in, likeliest first, each with the folder that led to it.
fn places(
    profile: &Profile,
    options: &Options,
    input: &Value,
) -> impl Iterator<Item = (Place, PathBuf)> {
    let reported = ["/cwd", "/workspace_roots/0", "/workspaceRoots/0"]
        .into_iter()
        .find_map(|at| input.pointer(at)?.as_str());
    // An agent's `cd` moves its hooks, but not its seat.
    let variable = profile.hooks.as_ref().and_then(|dialect| dialect.project_env.as_ref());
    let launched = variable.and_then(std::env::var_os).map(PathBuf::from);
    let folders =
        launched.into_iter().chain([options.folder.clone()]).chain(reported.map(PathBuf::from));
    folders.filter_map(|folder| Some((Place::of(&folder).ok()?, folder)))
}

/// The room, if this IDE has a seat in one here, and the window that the hook fired in.
fn enter(
    profile: &Profile,
    mut places: impl Iterator<Item = (Place, PathBuf)>,
    input: &Value,
    conversation: Option<String>,
) -> Option<(Room, Client)> {
    if profile.hooks.as_ref()?.foreign_keys.iter().any(|key| input.get(key).is_some()) {
        return None;
    }
    let (mut room, folder) =
        places.find_map(|(place, folder)| Some((Room::open(&place).ok()??, folder)))?;
    let origin = Origin::find();
    let is_ours = !origin.is_other_than(profile) && room.has_seat_for(&profile.id).ok()?;
    is_ours.then(|| (room, origin.client(&profile.id, &folder, conversation)))
}

fn respond(
    profile: &Profile,
    dialect: &Dialect,
    options: &Options,
    tell: impl Fn(Progress),
) -> Option<()> {
    let input = read_input().or_else(|| options.event.as_ref().map(|_| Value::Null))?;
    let firing = dialect.read(&input, options.event.as_deref())?;
    let denial = denial(dialect, &firing);
    let mut places = places(profile, options, &input).peekable();
    // What must hold during an outage too comes before the database is asked.
    if let Some((place, folder)) =
        places.peek().filter(|(place, _)| place.last_known_folder().is_some())
    {
        if let Some(denial) = denial {
            tell(Progress::Output(Some(denial)));
            return Some(());
        }
        if matches!(firing.moment, Moment::Stop | Moment::Interrupted) && !firing.is_subagent {
            let client = Origin::find().client(&profile.id, folder, firing.conversation.clone());
            tell(Progress::Ended(Box::new((place.clone(), client))));
        }
    }
    let (mut room, client) = enter(profile, places, &input, firing.conversation.clone())?;
    if room.is_shared() {
        tell(Progress::ReachedDatabase);
    }
    if firing.moment == Moment::Start
        && client.tenant.host.as_ref().is_some_and(|host| host.is_shared)
    {
        // This may be a restart, whose seat the closed window still seems to hold.
        amr_courier::call_roll(&mut room);
    }
    let folder = PathBuf::from(input["cwd"].as_str().unwrap_or(&client.tenant.folder));
    tell(Progress::Output(denial.or_else(|| answer(&mut room, dialect, client, &firing, &folder))));
    Some(())
}

fn denial(dialect: &Dialect, firing: &Firing) -> Option<Value> {
    let line = firing.command.as_deref().filter(|_| firing.moment == Moment::BeforeTool)?;
    let denial = format!(
        "AMR: `amr {}` is the Director's alone, so this was not run. Use AMR's ask tool to reach the Director.",
        guard::directors_command(line)?
    );
    dialect.write(firing, Some(&denial))
}

fn answer(
    room: &mut Room,
    dialect: &Dialect,
    client: Client,
    firing: &Firing,
    folder: &Path,
) -> Option<Value> {
    let is_before = firing.moment == Moment::BeforeTool;
    let call = HookCall { client, moment: firing.moment, own_tool: firing.own_tool.clone() };
    let advice = (!firing.is_subagent).then(|| room.hook(&call).ok().flatten()).flatten();
    let advice = advice.map(|advice| describe(advice, firing.moment));
    // A tool that is denied for the sake of mail edits nothing.
    let is_edit = !firing.edits.is_empty()
        && (firing.moment == Moment::AfterTool || is_before && advice.is_none());
    match is_edit
        .then(|| room.edit(&call.client, &firing.edits, folder, !is_before).ok().flatten())
        .flatten()
    {
        None => dialect.write(firing, advice.as_deref()),
        Some(Ruling::Deny(reason)) => dialect.write(firing, Some(&format!("AMR: {reason}"))),
        Some(Ruling::Warn(warning)) => {
            let text = format!("AMR: {warning}\n{}", advice.unwrap_or_default());
            dialect.warn(firing, text.trim_end()).or_else(|| {
                let _ = room.warn_later(&call.client, warning);
                dialect.write(firing, None)
            })
        }
    }
}

fn describe(advice: Advice, moment: Moment) -> String {
    let Advice { seat, introduce, warnings, mail, unread, duties } = advice;
    let introduction = introduce.then(|| format!("AMR: you hold the seat {seat} in this project's meeting room. Its status tool tells you more."));
    let lead = match moment {
        Moment::BeforeTool => Some(
            "AMR: high-priority mail came first, so this call was not run. Read it; then repeat the call if it still stands.",
        ),
        _ if !mail.is_empty() => {
            Some("AMR: new mail. It stays unread until you call the amr inbox tool or reply.")
        }
        Moment::Stop => Some(
            "AMR: your meeting is waiting for you. Do this with the amr tools before you stop.",
        ),
        _ => None,
    };
    let body = render::mail(&Actor::Seat(seat), mail).render(unread, &duties);
    let parts = introduction
        .into_iter()
        .chain(warnings.iter().map(|warning| format!("AMR: {warning}")))
        .chain(lead.map(str::to_owned))
        .chain([body]);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

fn wait(profile: &Profile, options: &Options) -> Option<ExitCode> {
    let origin = Origin::find();
    let input = read_input().filter(|_| !origin.is_headless(profile))?;
    // With no waiter, the seat could not be woken once its database is back.
    let found = || Place::of(&options.folder).and_then(|place| place.existing());
    while origin.is_alive() && found().is_err_and(|refusal| is_outage(&refusal)) {
        thread::sleep(TRY_AGAIN);
    }
    let (mut room, client) = enter(
        profile,
        places(profile, options, &input),
        &input,
        input["session_id"].as_str().map(str::to_owned),
    )?;
    let wake = room.await_wake(&client).ok()??;
    eprintln!("{}", amr_courier::notice(&wake));
    Some(ExitCode::from(WOKEN))
}
