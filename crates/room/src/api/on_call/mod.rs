//! Agents on call: which can be started, the Director's agreement to that, and stopping one.

mod attending;
pub(crate) mod inviting;

use std::path::PathBuf;

use amr_base::{Error, Result, SeatName, words};
use amr_ide::{Profile, agent::OnCall};
use amr_secretary::{Actor, Command};
use amr_sessions::Agreement;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::attending::{Assignment, Work};
use crate::api::OnCallApi;

/// An agent that AMR knows how to start.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CallableAgent {
    pub ide: String,
    pub name: String,
    /// Its program. Null if that is not installed.
    pub program: Option<PathBuf>,
    /// Whether the Director has agreed to have it started in this project.
    pub is_on_call: bool,
    #[serde(skip)]
    pub how: OnCall,
}

impl OnCallApi<'_> {
    /// The agents of the trusted settings, and then those that have a profile.
    pub fn agents(&self) -> Vec<CallableAgent> {
        let own = self.room.settings().powers.agents;
        let profiles = Profile::all().filter(|profile| !own.contains_key(&profile.id));
        let built_in: Vec<(String, OnCall)> =
            profiles.filter_map(|it| Some((it.id.clone(), it.on_call.clone()?))).collect();
        let listed = own.iter().map(|(ide, it)| (ide.clone(), OnCall::with_command(it.clone())));
        let agreements = self.room.attendance.agreements();
        let describe = |(ide, how): (String, OnCall)| {
            let agreement = agreements.get(&ide).filter(|it| it.command.as_ref() == own.get(&ide));
            // A process that an IDE has started may lack the PATH of the Director's terminal.
            let folder = self.room.project().main_checkout();
            let on_path = which::which_in(&how.command[0], std::env::var_os("PATH"), folder).ok();
            let as_agreed = agreement.map(|it| &it.program).filter(|program| program.exists());
            CallableAgent {
                name: Profile::get(&ide).map_or(ide.clone(), |profile| profile.name.clone()),
                program: on_path.or(as_agreed.cloned()),
                is_on_call: agreement.is_some(),
                ide,
                how,
            }
        };
        listed.chain(built_in).map(describe).collect()
    }

    /// The agent that a person means by `given`.
    pub fn find(&self, given: &str) -> Result<CallableAgent> {
        let agents = self.agents();
        let is_given = |name: &str| words::is_same_keyword(name, given);
        let found = agents.iter().find(|agent| is_given(&agent.ide) || is_given(&agent.name));
        found.cloned().ok_or_else(|| {
            let known = words::suggest(given, agents.iter().map(|agent| agent.ide.as_str()));
            Error::not_found(
                format!("AMR does not know how to start {}.", words::quoted(given)),
                format!(
                    "{known} Add any other under `on_call.agents` in amr.yaml, and run `amr trust`."
                ),
            )
        })
    }

    /// Records that the agent may be started in this project, and returns its seat.
    pub fn agree(&mut self, by: &Actor, agent: &CallableAgent) -> Result<SeatName> {
        by.require_director("put an agent on call")?;
        let command = self.room.settings().powers.agents.remove(&agent.ide);
        let agreement = Agreement { program: agent.require_program()?, command };
        let seat = self.room.seats().reserve(&agent.ide, &[])?;
        self.room
            .attendance
            .change_agreements(|all| drop(all.insert(agent.ide.clone(), agreement)))?;
        self.room.notify_listeners();
        Ok(seat)
    }

    /// Takes the agreement back. An agent of that IDE that is running is ended.
    pub fn withdraw(&mut self, by: &Actor, given: &str) -> Result<String> {
        by.require_director("take an agent off call")?;
        let ide = self.find(given).map_or_else(|_| words::plain_name(given), |agent| agent.ide);
        if !self.room.attendance.agreements().contains_key(&ide) {
            let cause = format!("{} is not on call.", words::quoted(given));
            return Err(Error::not_found(cause, "Look at who is.")
                .with_steps([amr_base::NextStep::SeeOnCall]));
        }
        self.room.attendance.change_agreements(|all| drop(all.remove(&ide)))?;
        self.room.notify_listeners();
        Ok(ide)
    }

    /// Has the seat's agent ended. It is started again only for new work, or by a wake.
    pub fn stop(&mut self, by: &Actor, given: &str) -> Result<SeatName> {
        by.require_director("stop an agent")?;
        let seat = self.room.read(|view| Ok(view.state.find_seat(given)?.name.clone()))?;
        if !self.is_attended(&seat) {
            let cause = format!("AMR is running no agent for {seat} on this machine.");
            return Err(Error::new(cause, "Nothing is needed. AMR never stops an open window."));
        }
        self.room.attendance.ask_to_stop(&seat)?;
        self.room.notify_listeners();
        Ok(seat)
    }

    /// Forgets the seat's last failure and any limit, so that it is tried again. The hourly cap
    /// then does not hold for its present work.
    pub fn try_again(&mut self, seat: &SeatName) -> Result<()> {
        if let Some(work) = self.room.read(|view| Ok(view.state.work_of(seat)))?.into_iter().max() {
            self.room.attendance.note_woken_for(seat, work)?;
        }
        let seat = seat.clone();
        self.room
            .run(&Actor::Secretary, Command::CallFailed { seat: seat.clone(), problem: None })?;
        self.room.run(&Actor::Secretary, Command::LiftLimit { seat, is_awake: false }).map(drop)
    }
}

impl CallableAgent {
    pub fn require_program(&self) -> Result<PathBuf> {
        self.program.clone().ok_or_else(|| {
            let cause = format!("`{}` is not on the PATH.", self.how.command[0]);
            Error::new(cause, format!("Install {} first.", self.name))
        })
    }
}
