//! What every command shares: the project, its room, and who is asking.

use std::path::Path;

use amr_base::{Error, Result, text};
use amr_room::{Project, Room};
use amr_secretary::{Actor, limits};
use amr_sessions::ShellOwner;
use serde::Serialize;

use super::{args::Global, confirmation};
use crate::terminal;

pub struct Invocation {
    pub global: Global,
    room: Option<Room>,
    /// Whose shell this is. It is known once the room has been opened, and a confirmation changes
    /// it to the Director.
    owner: Option<ShellOwner>,
    is_open_to_visitors: bool,
    /// Input that the command acts on but that is not on its command line. The Director sees it
    /// when asked to confirm the command.
    pub evidence: String,
}

/// Whom a command from this shell acts as.
pub fn actor_for(owner: &ShellOwner) -> Actor {
    match owner {
        ShellOwner::Director => Actor::Director,
        ShellOwner::Seat(seat) => Actor::Seat(seat.clone()),
        ShellOwner::Either(_) => Actor::visitor(),
    }
}

impl Invocation {
    pub fn new(global: Global, is_open_to_visitors: bool) -> Self {
        Self { global, room: None, owner: None, is_open_to_visitors, evidence: String::new() }
    }

    pub fn project(&self) -> Result<Project> {
        Project::of(&self.global.project)
    }

    /// Opens the room, or creates it if there is none. Also returns who is running the command.
    pub fn create(&mut self) -> Result<(&mut Room, Actor)> {
        let room = Room::create(&self.project()?)?;
        self.enter(room)
    }

    pub fn open_if_present(&mut self) -> Result<Option<(&mut Room, Actor)>> {
        Room::open(&self.project()?)?.map(|room| self.enter(room)).transpose()
    }

    pub fn open(&mut self) -> Result<(&mut Room, Actor)> {
        let project = self.project()?.root;
        self.open_if_present()?.ok_or_else(|| {
            Error::new(
                format!("The project {} has no room yet.", project.display()),
                "Run `amr init` to connect your IDEs, or name another project with `--project`.",
            )
        })
    }

    fn enter(&mut self, mut room: Room) -> Result<(&mut Room, Actor)> {
        room.last_seq()?;
        amr_courier::discover_windows(&mut room);
        if self.owner.is_none() {
            self.owner = Some(room.seats().owner_of_this_shell()?);
        }
        self.room = Some(room);
        if !self.is_open_to_visitors {
            self.confirm_if_shared_terminal()?;
        }
        let me = self.owner.as_ref().map_or_else(Actor::visitor, actor_for);
        Ok((self.room.as_mut().expect("it has just been opened"), me))
    }

    /// If agents can use this terminal too, asks the Director to confirm the command in the
    /// dashboard. After that, the command runs as the Director.
    pub fn confirm_if_shared_terminal(&mut self) -> Result<()> {
        if let (Some(room), Some(ShellOwner::Either(host))) = (&self.room, &self.owner) {
            confirmation::ask(room, host, &self.evidence)?;
            self.owner = Some(ShellOwner::Director);
        }
        Ok(())
    }

    /// If agents can use this terminal too, opens the dashboard and returns an error.
    pub fn refuse_if_shared_terminal(&self) -> Result<()> {
        if let (Some(room), Some(ShellOwner::Either(host))) = (&self.room, &self.owner) {
            return Err(confirmation::refer_to_dashboard(room, host));
        }
        Ok(())
    }

    /// Refuses an agent, even if the room cannot be opened. It is for commands that repair a broken
    /// room or give the project another one, so the room is closed again afterwards.
    pub fn require_director_if_known(&mut self, action: &str) -> Result<()> {
        let project = Project::on_this_machine(&self.global.project)?;
        let open_and_read = || -> Result<Option<Room>> {
            let Some(mut room) = Room::open(&self.project()?)? else { return Ok(None) };
            room.last_seq()?;
            Ok(Some(room))
        };
        match open_and_read() {
            Ok(Some(room)) => {
                self.enter(room)?;
                self.confirm_if_shared_terminal()?;
                let allowed = self.open()?.1.require_director(action);
                self.room = None;
                allowed
            }
            Err(error) if let Some(host) = project.hosts().current_shell().suspected_host() => {
                let remedy = format!("The Director can {action} in a terminal outside {host}.");
                Err(Error::new(error.cause, remedy))
            }
            Ok(None) | Err(_) => Ok(()),
        }
    }

    /// Returns the text itself, or reads standard input if the text is `-`.
    pub fn text_or_input(&mut self, text: String) -> Result<String> {
        if text != "-" {
            return Ok(text);
        }
        self.evidence = text::read_path(Path::new("-"), limits::TEXT_BYTES)?;
        Ok(self.evidence.clone())
    }

    /// Prints the value as JSON under `--json`, and otherwise calls `plain` to print it.
    pub fn report<T: Serialize>(&self, value: &T, plain: impl FnOnce(&T)) -> Result<()> {
        terminal::report(self.global.json, value, plain);
        Ok(())
    }

    /// Ends the command. It makes sure that a courier delivers what the command wrote and that pending checks run, and updates
    /// the transcript.
    pub fn finish<T>(self, done: Result<T>) -> Result<T> {
        let Some(mut room) = self.room else { return done };
        if done.as_ref().is_err_and(amr_base::Error::is_outage) {
            return room.answer_with(done);
        }
        if let Err(error) = amr_ide::setup::follow_upgrade(room.project().home()) {
            terminal::warn(format!("Your IDEs still start an earlier amr. {error}"));
        }
        if room.has_written() {
            amr_courier::call_agents(&mut room);
            amr_courier::hand_over(&mut room);
        }
        amr_courier::start_checker(&mut room);
        if let Err(error) = room.log().mirror_changes() {
            terminal::warn(format!("The room is safe, but its transcript lags. {error}"));
        }
        done
    }
}
