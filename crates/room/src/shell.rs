//! Whose shell is this? An agent's gets no more than its seat has.

use std::collections::BTreeMap;

use amr_ide::{Profile, process::ProcessId};
use amr_secretary::{Actor, Refusal, Seat, words};

use crate::{Result, Room, Tenant, room::View};

/// The surroundings of a command line.
#[derive(Debug, Clone, Default)]
pub struct Shell {
    pub variables: BTreeMap<String, String>,
    /// Nearest first.
    pub ancestors: Vec<ProcessId>,
}

impl Shell {
    /// All that can be told with no room to ask.
    pub fn looks_like_an_agents(&self) -> bool {
        let marks = Profile::all()
            .flat_map(|ide| ide.shell_markers.iter().chain(&ide.shell_conversation_env));
        marks.map(String::as_str).chain(["AMR_SEAT"]).any(|name| self.variables.contains_key(name))
    }
}

impl Room {
    /// A seated agent, or else the Director.
    pub fn owner_of(&mut self, shell: &Shell) -> Result<Actor> {
        self.peek(|view| view.owner_of(shell))
    }
}

impl View<'_> {
    /// Takes the strongest sign first. An agent can set `AMR_SEAT`, but not its own descent.
    fn owner_of(&self, shell: &Shell) -> Result<Actor> {
        let variable = |name: &str| shell.variables.get(name).filter(|value| !value.is_empty());
        if variable("AMR_SEAT").is_some_and(|named| named.starts_with("outside:")) {
            return Err(Refusal::new(
                "Outside text set this command off, so it is neither the Director nor a seat.",
                "To send mail from it, use POST /inject with a token.",
            ));
        }
        let seats = || self.state.seats.iter().filter(|seat| self.may_have_a_window(seat));
        let in_conversation = |seat: &&Seat| {
            let name =
                Profile::get(&seat.ide).and_then(|ide| ide.shell_conversation_env.as_deref());
            name.and_then(variable).is_some_and(|id| seat.conversations.contains(id))
        };
        let is_marked = |seat: &&Seat| {
            let markers = Profile::get(&seat.ide).map(|ide| ide.shell_markers.as_slice());
            markers.unwrap_or_default().iter().any(|marker| variable(marker).is_some())
        };
        let tenants: Vec<(&Seat, Vec<Tenant>)> = self
            .state
            .seats
            .iter()
            .map(|seat| (seat, self.attendance.tenants(&seat.name)))
            .collect();
        let hosted_by = |process: &ProcessId| {
            let hosted = tenants.iter().filter(|(_, held)| {
                held.iter()
                    .any(|tenant| tenant.host.as_ref().is_some_and(|host| host.id == *process))
            });
            Some(hosted.map(|(seat, _)| *seat).collect::<Vec<_>>())
                .filter(|seats| !seats.is_empty())
        };

        let mut fitting = shell.ancestors.iter().find_map(hosted_by).unwrap_or_default();
        if fitting.is_empty() {
            fitting = seats().filter(in_conversation).collect();
        }
        if fitting.is_empty()
            && let Some(named) = variable("AMR_SEAT")
        {
            fitting = vec![self.state.find_seat(named)?];
        }
        if fitting.is_empty() {
            fitting = seats().filter(is_marked).collect();
        }
        let is_connected = |seat: &&Seat| !self.attendance.tenants(&seat.name).is_empty();
        for narrower in [&in_conversation as &dyn Fn(&&Seat) -> bool, &is_connected] {
            if fitting.iter().any(narrower) {
                fitting.retain(narrower);
            }
        }
        match fitting[..] {
            [] => Ok(Actor::Director),
            [seat] => Ok(Actor::Seat(seat.name.clone())),
            _ => {
                let names: Vec<&str> = fitting.iter().map(|seat| seat.name.as_str()).collect();
                Err(Refusal::new(
                    format!(
                        "This is an agent's shell, not the Director's, and it fits several seats: {}.",
                        words::list(&names)
                    ),
                    "Use AMR's tools instead of the command line.",
                ))
            }
        }
    }
}
