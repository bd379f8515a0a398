//! `amr demo`: scripted agents review a change, or hold a meeting, in a throwaway room.

mod agent;
mod meeting;
mod review;
mod team;

use std::{thread, time::Duration};

use amr_base::{Error, Result};
use amr_room::{Project, Room};
use amr_secretary::Actor;
use serde_json::json;

use self::{agent::agent_failed, meeting::Narrator, team::Team};
use crate::{
    cli::setup::serve,
    server::{Claim, Server},
    signals::terminal_closed,
    terminal::{self, BOLD, DIM, say, styled},
};

const DIRECTOR: &Actor = &Actor::Director;
const PROJECT: &str = "demo";
/// How long an agent seems to think.
const THINKING_TIME: Duration = Duration::from_millis(1_400);
/// How long the demo waits for someone to open the dashboard before it starts.
const FIRST_VISIT_TIMEOUT: Duration = Duration::from_secs(20);
const POLL_INTERVAL: Duration = Duration::from_millis(20);
const INTRODUCTION: &str =
    "Three scripted agents work in a throwaway project. No model is called; all else is real.";
const FAREWELL: &str = "Those agents were scripted, and their room is gone. For your own, run `amr up` in your project.";

/// What the demo shows.
#[derive(Clone, Copy)]
pub enum Story {
    Review,
    Meeting,
}

/// Plays the whole story in the terminal, including the Director's part.
pub fn play_headless(story: Story, as_json: bool) -> Result<()> {
    let narrator = Narrator::new(as_json);
    let minutes = in_throwaway_room(story, Duration::ZERO, &narrator, async |room| {
        if !as_json {
            say(format!("{INTRODUCTION} The demo plays you, the Director, too.\n"));
        }
        let directed = async {
            match story {
                Story::Review => review::direct(room, as_json).await,
                Story::Meeting => meeting::direct(room, &narrator).await,
            }
        };
        let id = tokio::select! {
            id = directed => id?,
            _ = tokio::signal::ctrl_c() => return Err(Error::new("The demo was interrupted.", "Its room has been removed.")),
        };
        room.tick_then_view().minutes(DIRECTOR, &id)
    })?;
    if as_json {
        terminal::json(&json!({ "scripted": true, "minutes": minutes }));
    } else {
        say(format!("\n{FAREWELL}"));
    }
    Ok(())
}

/// Plays the story on the dashboard until the server is stopped. Whoever opens it is the Director.
pub fn play_on_page(story: Story, port: Option<u16>, opens_browser: bool) -> Result<()> {
    in_throwaway_room(story, THINKING_TIME, &Narrator::new(true), async |room| {
        let Claim::Started(server, address) = Server::claim(room, port.or(Some(0)))? else {
            return Err(agent_failed("its room has a server already."));
        };
        say(INTRODUCTION);
        serve::announce(&address, crate::server::Link::SignIn, "stop it with Ctrl-C");
        say("You are the Director: the approval is yours to give, on that page.");
        if opens_browser && !address.open_in_browser("/") {
            terminal::warn(
                "No browser could be started. Open that link yourself, or run `amr demo --headless`.",
            );
        }
        let visited = server.dashboard.visited.clone();
        let mut serving = std::pin::pin!(server.run());
        let ready = async {
            let _ = tokio::time::timeout(FIRST_VISIT_TIMEOUT, visited.cancelled()).await;
            tokio::time::sleep(THINKING_TIME).await;
        };
        tokio::select! {
            stopped = &mut serving => return stopped,
            () = ready => match story {
                Story::Review => review::convene(room)?,
                Story::Meeting => meeting::convene(room)?,
            },
        };
        tokio::select! {
            stopped = serving => stopped,
            () = terminal_closed() => Ok(()),
        }
    })?;
    say(format!("\n{FAREWELL}"));
    Ok(())
}

/// Creates a temporary room, and runs the scripted agents in it for as long as `direct` runs.
fn in_throwaway_room<T>(
    story: Story,
    pace: Duration,
    narrator: &Narrator,
    direct: impl AsyncFnOnce(&mut Room) -> Result<T>,
) -> Result<T> {
    let scratch = tempfile::Builder::new().prefix("amr-demo-").tempdir().map_err(agent_failed)?;
    let mut room = match story {
        Story::Review => review::create_room(scratch.path())?,
        Story::Meeting => Room::create(&Project::throwaway(scratch.path(), PROJECT)?)?,
    };
    let runtime = crate::runtime::start()?;
    let played = runtime.block_on(async {
        let team = Team::seat(&room, pace, narrator).await?;
        let played = tokio::select! {
            biased;
            directed = direct(&mut room) => directed,
            error = team.play() => Err(error),
        };
        team.leave().await;
        played
    });
    // Waits for the dashboard's threads and the checker, so that the room's files can be removed.
    runtime.shutdown_timeout(Duration::from_secs(1));
    while room.reviews().is_checker_running() {
        thread::sleep(POLL_INTERVAL);
    }
    played
}

/// Prints a command as if the Director had typed it.
fn print_command(line: &str) {
    styled(DIM, "$ ").styled(BOLD, line).print();
}
