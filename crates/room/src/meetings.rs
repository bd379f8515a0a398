//! Convening, working in and steering meetings.

use amr_secretary::{Actor, Attachment, Command, Convening, Receipt, Steer, Work, rules::Rules};
use amr_store::files;
use serde::Serialize;

use crate::{Presence, Result, Room, Section, badge, rulebook};

/// What a meeting is to be about, and with whom.
#[derive(Debug, Clone, Default)]
pub struct Agenda {
    pub topic: String,
    pub context: Vec<Attachment>,
    /// A name; the Director may also give a file.
    pub rules: Option<String>,
    /// When empty, every seat that is online.
    pub with: Vec<String>,
    /// Pairs of seat and role.
    pub roles: Vec<(String, String)>,
    /// What shuffles the labels. Random, unless a simulation must repeat itself.
    pub shuffle: Option<String>,
}

/// What the Director is asked to approve.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Gate {
    pub id: String,
    pub meeting: String,
    pub summary: String,
    pub hash: String,
    pub sections: Vec<Section>,
}

impl Room {
    pub fn convene(&mut self, by: &Actor, agenda: Agenda) -> Result<Receipt> {
        let Agenda { topic, context, rules, with, roles, shuffle } = agenda;
        let rules: Rules = match (&rules, by) {
            (Some(given), Actor::Director) => {
                rulebook::by_name_or_path(&self.place.project, given)?
            }
            (name, _) => rulebook::by_name(&self.place.project, name.as_deref())?,
        }
        .rules;
        let (receipt, ()) = self.act(by, |view| {
            let everyone = view.state.seats.iter().map(|seat| seat.name.clone());
            let seats = match &with[..] {
                [] => everyone
                    .filter(|seat| view.attendance.presence(seat) != Presence::Offline)
                    .collect(),
                [all] if all.trim().eq_ignore_ascii_case("all") => everyone.collect(),
                _ => with,
            };
            let shuffle = shuffle.unwrap_or_else(|| files::random_hex(16));
            Ok((Command::Convene(Convening { topic, context, rules, seats, roles, shuffle }), ()))
        })?;
        Ok(receipt)
    }

    pub fn submit(&mut self, by: &Actor, work: Work) -> Result<Receipt> {
        self.run(by, Command::Submit(work))
    }

    pub fn vote(
        &mut self,
        by: &Actor,
        meeting: Option<String>,
        choice: String,
        reason: String,
    ) -> Result<Receipt> {
        self.run(by, Command::Vote { meeting, choice, reason })
    }

    pub fn steer(
        &mut self,
        by: &Actor,
        meeting: &str,
        steer: Steer,
        note: String,
    ) -> Result<Receipt> {
        self.run(by, Command::Steer { meeting: meeting.to_owned(), steer, note })
    }

    /// The text at a shut gate, by the approval's id or the meeting's.
    pub fn gate(&mut self, by: &Actor, id: &str) -> Result<Gate> {
        by.require_director("approve or reject")?;
        self.look(|view| {
            let meeting = view.state.find_gate(id)?;
            let approval = meeting.gate().expect("find_gate gives a meeting at its gate");
            let sections = meeting.gated_items().into_iter().map(|item| {
                let heading =
                    format!("{} by {}", meeting.title(item), badge(item.author.name(), &item.ide));
                Ok(Section { heading, text: view.text(item.seq)? })
            });
            let vote = meeting.run().vote_result().map(|result| format!(" This vote: {result}."));
            Ok(Gate {
                id: approval.id.clone(),
                meeting: meeting.id.clone(),
                summary: meeting.summary() + &vote.unwrap_or_default(),
                hash: approval.hash.clone(),
                sections: sections.collect::<Result<_>>()?,
            })
        })
    }

    /// Opens the gate, if `hash` is still that of its text.
    pub fn approve(&mut self, by: &Actor, id: &str, hash: &str, note: String) -> Result<Receipt> {
        self.run(by, Command::Approve { id: id.to_owned(), hash: hash.to_owned(), note })
    }

    pub fn reject(&mut self, by: &Actor, id: &str, hash: &str, note: String) -> Result<Receipt> {
        self.run(by, Command::Reject { id: id.to_owned(), hash: hash.to_owned(), note })
    }
}
