//! `amr status --all`.

use std::{path::PathBuf, thread};

use amr_base::{Error, Result, words};
use amr_dashboard::reports::StatusReport;
use amr_room::{Project, Room};
use amr_secretary::Actor;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use super::status;
use crate::{
    cli::invocation::{Invocation, actor_for},
    terminal::{BAD, BOLD, DIM, Line, plain, say, styled, warn},
};

/// One room's status, or the reason why it cannot be read.
#[derive(Serialize)]
struct Entry {
    name: String,
    project: PathBuf,
    status: Option<StatusReport>,
    error: Option<Error>,
    #[serde(skip)]
    is_partial: bool,
}

pub fn run(cli: &mut Invocation) -> Result<()> {
    let here = Project::on_this_machine(&cli.global.project)?;
    let mut projects: Vec<Project> =
        Project::all_under(here.home()).into_iter().map(|(project, _)| project).collect();
    if let Ok(own) = cli.project()
        && own.is_a_project()
        && own.depends_on_environment()
    {
        projects.retain(|project| project.main_checkout() != own.main_checkout());
        projects.insert(0, own);
    }
    // The rooms are read side by side, so that waits for databases that are down do not add up.
    let entries: Vec<Entry> = thread::scope(|scope| {
        let readers: Vec<_> =
            projects.iter().map(|project| scope.spawn(|| entry(project))).collect();
        readers
            .into_iter()
            .filter_map(|reader| reader.join().expect("a panic has been logged"))
            .collect()
    });
    if entries.iter().any(|entry| entry.is_partial) {
        warn(status::PARTIAL_VIEW);
    }
    cli.report(&json!({ "rooms": entries }), |_| {
        if entries.is_empty() {
            return say("This machine has no room yet. Run `amr up` in a project.");
        }
        entries.iter().for_each(print);
        styled(DIM, "A command acts on the project that it is run in, or on the one that `--project` names.").print();
    })
}

fn entry(project: &Project) -> Option<Entry> {
    let found = read(project).transpose()?;
    let is_partial = found.as_ref().is_ok_and(|(_, viewer)| viewer.is_visitor());
    let (status, error) = match found {
        Ok((report, _)) => (Some(report), None),
        Err(error) => (None, Some(error)),
    };
    Some(Entry {
        name: project.name(),
        project: project.main_checkout().to_owned(),
        status,
        error,
        is_partial,
    })
}

/// Each room decides for itself who is asking.
fn read(project: &Project) -> Result<Option<(StatusReport, Actor)>> {
    let Some(mut room) = Room::open(project)? else { return Ok(None) };
    let viewer = actor_for(&room.seats().owner_of_this_shell()?);
    let report = StatusReport::of(&mut room, &viewer)?;
    // Reading may have ended a phase whose time was up.
    if room.has_written() {
        room.log().mirror_changes()?;
    }
    Ok(Some((report, viewer)))
}

fn print(Entry { name, project, status: report, error, .. }: &Entry) {
    styled(BOLD, name).styled(DIM, format!("  {}", project.display())).print();
    if let Some(error) = error {
        styled(BAD, "  broken  ")
            .plain(&error.cause)
            .styled(DIM, format!("\n    {}", error.remedy))
            .print();
    }
    if let Some(StatusReport { status, .. }) = report {
        let needs = status::needs_director(status);
        needs.iter().chain(&status::open_meetings(status, Timestamp::now())).for_each(Line::print);
        let calm = if needs.is_empty() { "Nothing needs you. " } else { "" };
        let counts = [
            words::count(status.seats.len(), "seat"),
            words::count(status.tasks.len(), "open task"),
        ];
        styled(DIM, format!("  {calm}{}.", counts.join(", "))).print();
    }
    plain("").print();
}
