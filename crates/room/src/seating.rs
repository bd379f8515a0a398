//! Which seat is this? Answered from the connection and the client's own metadata, and never
//! from anything that a model writes.

use std::collections::BTreeMap;

use amr_ide::{Profile, process::ProcessId};
use amr_secretary::{Actor, Command, Refusal, Seat, State, words};

use crate::{
    Result, Room,
    attendance::{Tenancy, Tenant},
    room::View,
};

/// An MCP client, as its connection shows it.
#[derive(Debug, Clone, Default)]
pub struct Client {
    pub ide: String,
    /// From `--seat` or `AMR_SEAT`.
    pub named_seat: Option<String>,
    pub conversation: Option<String>,
    pub host: Option<ProcessId>,
    /// It names its conversation only when it calls a tool, and has not done so yet.
    pub provisional: bool,
}

/// The surroundings of a command line.
#[derive(Debug, Clone, Default)]
pub struct Shell {
    pub variables: BTreeMap<String, String>,
    /// Nearest first.
    pub ancestors: Vec<ProcessId>,
}

/// Whether the seat has the name that AMR would give it: `codex`, `codex-2`, …
pub fn is_named_after(seat: &str, ide: &str) -> bool {
    seat.strip_prefix(ide).is_some_and(|rest| {
        rest.is_empty()
            || rest.strip_prefix('-').is_some_and(|number| number.parse::<u32>().is_ok())
    })
}

impl Room {
    /// Seats the client, or moves it when it names a conversation that belongs elsewhere.
    pub fn take_seat<'t>(
        &mut self,
        client: &Client,
        tenancy: &'t mut Option<Tenancy>,
    ) -> Result<&'t Tenancy> {
        let is_current = |held: &mut Tenancy| {
            client.provisional || !held.provisional && held.conversation == client.conversation
        };
        if let Some(held) = tenancy.take_if(is_current) {
            return Ok(tenancy.insert(held));
        }
        let _seating = self.attendance.lock()?;
        let previous = tenancy.take().map(|held| held.seat.clone());
        let (receipt, ()) = self.act(&Actor::Secretary, |view| {
            let name = view.seat_for(client, previous.as_deref())?;
            let conversation = client.conversation.clone();
            Ok((Command::Seat { name, ide: client.ide.clone(), conversation }, ()))
        })?;
        let tenant = Tenant {
            host: client.host,
            provisional: client.provisional,
            conversation: client.conversation.clone(),
        };
        let entered = self.attendance.enter(&receipt.id, &tenant)?;
        self.store.ring();
        Ok(tenancy.insert(entered))
    }

    pub fn leave_seat(&self, tenancy: Option<Tenancy>) {
        drop(tenancy);
        self.store.ring();
    }

    /// Gives the IDE a seat if it has none, and names it.
    pub fn reserve_seat(&mut self, ide: &str) -> Result<String> {
        let (receipt, ()) = self.act(&Actor::Secretary, |view| {
            let existing = view.seats_named_after(ide).next().map(|seat| seat.name.clone());
            let name = existing.unwrap_or_else(|| view.new_seat_name(ide));
            Ok((Command::Seat { name, ide: ide.to_owned(), conversation: None }, ()))
        })?;
        Ok(receipt.id)
    }

    pub fn has_seat_for(&mut self, ide: &str) -> Result<bool> {
        self.peek(|view| Ok(view.state.seats.iter().any(|seat| seat.ide == ide)))
    }

    /// Whose shell this is: a seated agent's, or else the Director's.
    pub fn owner_of(&mut self, shell: &Shell) -> Result<Actor> {
        self.peek(|view| view.owner_of(shell))
    }
}

impl View<'_> {
    fn seat_for(&self, client: &Client, previous: Option<&str>) -> Result<String> {
        if let Some(named) = &client.named_seat {
            return self.named_seat(named, &client.ide);
        }
        let has_conversation = |seat: &&Seat| {
            seat.ide == client.ide
                && client.conversation.as_ref().is_some_and(|id| seat.conversations.contains(id))
        };
        let is_unclaimed =
            |seat: &&str| self.attendance.tenants(seat).iter().all(|tenant| tenant.provisional);
        let is_vacant = |seat: &&Seat| self.attendance.tenants(&seat.name).is_empty();
        let known = self.state.seats.iter().find(has_conversation).map(|seat| seat.name.as_str());
        let is_not_anothers = |seat: &&str| {
            let tenants = self.attendance.tenants(seat);
            tenants
                .iter()
                .all(|tenant| tenant.provisional || tenant.conversation == client.conversation)
        };
        let chosen = known
            .filter(is_not_anothers)
            .or_else(|| previous.filter(is_unclaimed))
            .or_else(|| Some(&self.seats_named_after(&client.ide).find(is_vacant)?.name));
        Ok(chosen.map_or_else(|| self.new_seat_name(&client.ide), str::to_owned))
    }

    fn named_seat(&self, named: &str, ide: &str) -> Result<String> {
        let name = State::seat_name(named)?;
        match self.state.seat(&name) {
            Some(seat) if seat.ide != ide && !self.attendance.tenants(&name).is_empty() => {
                Err(Refusal::new(
                    format!("The seat {name} is taken by {}, and this is {ide}.", seat.ide),
                    "Start this IDE with another `--seat` or AMR_SEAT, or with none.",
                ))
            }
            _ => Ok(name),
        }
    }

    /// A seat with a name of its own waits for the window that asks for it by name.
    fn seats_named_after<'s>(&'s self, ide: &'s str) -> impl Iterator<Item = &'s Seat> {
        self.state
            .seats
            .iter()
            .filter(move |seat| seat.ide == ide && is_named_after(&seat.name, ide))
    }

    fn new_seat_name(&self, ide: &str) -> String {
        let numbered = (2..).map(|number| format!("{ide}-{number}"));
        let mut names = std::iter::once(ide.to_owned()).chain(numbered);
        names.find(|name| self.state.seat(name).is_none()).unwrap_or_default()
    }

    /// Takes the strongest sign first. An agent can set `AMR_SEAT`, but not its own descent.
    fn owner_of(&self, shell: &Shell) -> Result<Actor> {
        let variable = |name: &str| shell.variables.get(name).filter(|value| !value.is_empty());
        let seats = || self.state.seats.iter();
        let in_conversation = |seat: &&Seat| {
            let name =
                Profile::get(&seat.ide).and_then(|ide| ide.shell_conversation_env.as_deref());
            name.and_then(variable).is_some_and(|id| seat.conversations.contains(id))
        };
        let is_marked = |seat: &&Seat| {
            let markers = Profile::get(&seat.ide).map(|ide| ide.shell_markers.as_slice());
            markers.unwrap_or_default().iter().any(|marker| variable(marker).is_some())
        };
        let tenants: Vec<(&Seat, Vec<Tenant>)> =
            seats().map(|seat| (seat, self.attendance.tenants(&seat.name))).collect();
        let hosted_by = |process: &ProcessId| {
            let hosted = tenants
                .iter()
                .filter(|(_, held)| held.iter().any(|tenant| tenant.host == Some(*process)));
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
