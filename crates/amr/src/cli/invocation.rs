//! What every command shares: the project, its room, and who is asking.

use std::env;

use amr_ide::process;
use amr_room::{Place, Result, Room, Shell, is_outage};
use amr_secretary::{Actor, Refusal};
use serde::Serialize;

use super::{args::Global, keyboard::Keyboard, output};

pub struct Invocation {
    pub global: Global,
    room: Option<Room>,
}

impl Invocation {
    pub fn new(global: Global) -> Self {
        Self { global, room: None }
    }

    pub fn place(&self) -> Result<Place> {
        Place::of(&self.global.project)
    }

    /// The room, created if there is none, and whose shell this is.
    pub fn create(&mut self) -> Result<(&mut Room, Actor)> {
        let room = Room::create(&self.place()?)?;
        self.enter(room)
    }

    pub fn open_if_present(&mut self) -> Result<Option<(&mut Room, Actor)>> {
        Room::open(&self.place()?)?.map(|room| self.enter(room)).transpose()
    }

    pub fn open(&mut self) -> Result<(&mut Room, Actor)> {
        let project = self.place()?.project;
        self.open_if_present()?.ok_or_else(|| {
            Refusal::new(
                format!("The project {} has no room yet.", project.display()),
                "Run `amr init` to connect your IDEs, or name another project with `--project`.",
            )
        })
    }

    fn enter(&mut self, mut room: Room) -> Result<(&mut Room, Actor)> {
        room.last_seq()?;
        amr_courier::call_roll(&mut room);
        let room = self.room.insert(room);
        let owner = room.owner_of(&this_shell())?;
        Ok((room, owner))
    }

    /// For a command that is the way back from a room that no longer opens.
    pub fn require_director_if_known(&mut self, deed: &str) -> Result<()> {
        match self.open_if_present().map(|opened| opened.map(|(_, me)| me)) {
            Ok(Some(me)) => me.require_director(deed),
            Err(refusal) if self.room.is_some() || this_shell().looks_like_an_agents() => {
                Err(refusal)
            }
            Ok(None) | Err(_) => Ok(()),
        }
    }

    /// Prints the value under `--json`, and otherwise lets `plain` speak.
    pub fn report<T: Serialize>(&self, value: &T, plain: impl FnOnce(&T)) -> Result<()> {
        if self.global.json {
            output::json(value)
        } else {
            plain(value)
        }
        Ok(())
    }

    pub fn finish<T>(self, done: Result<T>) -> Result<T> {
        let Some(mut room) = self.room else { return done };
        if done.as_ref().is_err_and(is_outage) {
            return room.answer_with(done);
        }
        if room.has_written() {
            amr_courier::hand_over(&mut room);
        }
        if let Err(refusal) = room.mirror_changes() {
            output::warn(&format!("The room is safe, but its transcript lags. {refusal}"));
        }
        done
    }
}

fn this_shell() -> Shell {
    let variables = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Shell {
        variables: variables.collect(),
        ancestors: process::ancestors().map(|process| process.id).collect(),
    }
}

/// Asks the question, unless `--yes` has answered it.
pub fn confirm(yes: bool, question: &str) -> Result<()> {
    if yes {
        return Ok(());
    }
    let Some(keyboard) = output::is_interactive().then(|| Keyboard::open(|| ())).flatten() else {
        return Err(Refusal::new(
            format!("There is no terminal to ask on: {question}"),
            "Nothing was changed. Add `--yes` to confirm.",
        ));
    };
    keyboard.ask(&format!("{question} [y/N]"));
    match keyboard.wait_for_answer().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Refusal::new("Not confirmed.", "Nothing was changed.")),
    }
}
