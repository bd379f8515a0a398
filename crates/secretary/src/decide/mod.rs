//! The one entry point: `(state, command, now) -> events or a refusal`.

mod addresses;
mod alerts;
mod availability;
mod bridging;
mod housekeeping;
mod mail;
mod meetings;
mod pull_requests;
mod questions;
mod seats;
mod tasks;
mod teamwork;
mod tokens;

use amr_base::{Error, Result, SeatName, secrets, words};
use jiff::Timestamp;

pub(crate) use self::{
    alerts::NewAlert,
    meetings::{Remedy, remedy_for_no_result},
    tasks::TAKE_OTHER_WORK,
};
use crate::{Actor, Command, Event, Receipt, Record, State};

#[derive(Debug, Clone)]
pub struct Decision {
    /// The events to append. Even a refusal may have some, since time has passed.
    pub records: Vec<Record>,
    /// The state with those records applied.
    pub state: State,
    pub result: Result<Receipt>,
}

pub fn decide(state: &State, by: &Actor, command: Command, now: Timestamp) -> Decision {
    let mut tx = Transaction { state: state.clone(), records: Vec::new(), now };
    // A hook shows mail even to an agent that is out of quota.
    let actor_at_work = by.seat().filter(|_| !matches!(command, Command::ShowMail { .. }));
    tx.lift_ended_limits();
    tx.advance_meetings();
    let result = tx.handle(by, command);
    if result.is_ok() {
        if let Some(seat) = actor_at_work {
            tx.lift_limit(seat, true);
        }
        tx.advance_meetings();
    }
    tx.update_availability();
    tx.clear_passed_teamwork_alerts();
    Decision { records: tx.records, state: tx.state, result }
}

/// A working copy of the state, and the events that have been applied to it.
///
/// A handler checks everything before it records, so a refusal records at most a flag or an alert.
pub(crate) struct Transaction {
    pub state: State,
    pub now: Timestamp,
    records: Vec<Record>,
}

impl Transaction {
    fn handle(&mut self, by: &Actor, command: Command) -> Result<Receipt> {
        if let Some(seat) = by.seat() {
            self.state.find_seat(seat)?;
        }
        secrets::check(&command.texts())?;
        match command {
            Command::Tick => Ok(Receipt::default()),
            Command::Seat { name, ide, conversation, machine } => {
                self.seat(&name, ide, conversation, machine)
            }
            Command::RemoveSeat { seat, mail } => {
                by.require_director("remove a seat")?;
                self.remove_seat(&seat, mail)
            }
            Command::RenameSeat { seat, name, mail } => {
                by.require_director("rename a seat")?;
                self.rename_seat(&seat, &name, mail)
            }
            Command::ReachLimit { seat, until } => self.reach_limit(&seat, until),
            Command::LiftLimit { seat, is_awake } => {
                self.lift_limit(&seat, is_awake);
                Ok(Receipt::new(seat))
            }
            Command::ReplaceLimited { meeting, seat, with } => {
                self.replace_limited(&meeting, &seat, with.as_ref())
            }
            Command::ReportUsage { seat, meeting, usage } => {
                self.report_usage(&seat, meeting, usage)
            }
            Command::CallFailed { seat, problem } => {
                self.set_call_failure(&seat, problem);
                Ok(Receipt::new(seat))
            }
            Command::AnswerPermission { seat, request, is_allowed } => {
                let request = words::gist(&secrets::masked(&request), 400);
                self.record(by, Event::PermissionAnswered { seat, request, is_allowed });
                Ok(Receipt::default())
            }
            Command::Send(message, settings) => self.send(by, message, &settings),
            Command::Task(command, settings, stored) => {
                self.handle_task_command(by, command, &settings, stored.as_deref())
            }
            Command::Redact { id, events } => {
                by.require_director("redact a text")?;
                self.record(by, Event::Redacted { id, events });
                Ok(Receipt::default())
            }
            Command::LapseClaims { seats } => {
                self.lapse_claims(&seats);
                Ok(Receipt::default())
            }
            Command::Edit { edits, is_done, settings } => {
                self.review_edit(require_seat(by)?, &edits, is_done, &settings)
            }
            Command::Dismiss { alert } => {
                by.require_director("dismiss an alert")?;
                self.dismiss(&alert)
            }
            Command::Mute { seat, period } => {
                by.require_director("mute a seat")?;
                self.mute(&seat, period)
            }
            Command::Ask { question, options } => self.ask(require_seat(by)?, question, options),
            Command::AskSeats { to, question } => self.ask_seats(by, &to, question),
            Command::ChaseQuestions { seat, questions } => {
                self.chase_questions(&seat, &questions);
                Ok(Receipt::default())
            }
            Command::ReadMail { messages } => {
                self.mark_read(by, messages);
                Ok(Receipt::default())
            }
            Command::ShowMail { messages } => {
                if !messages.is_empty() {
                    self.record(by, Event::MailShown { messages });
                }
                Ok(Receipt::default())
            }
            Command::Wake { seat, route, result, reason } => {
                self.record_wake(&seat, route, result, &reason)
            }
            Command::Undelivered { seat, problem } => {
                self.set_undelivered_alert(&seat, problem);
                Ok(Receipt::new(seat))
            }
            Command::AddToken { name, scope, hash, ide } => {
                by.require_director("add a token")?;
                self.add_token(&name, scope, hash, ide)
            }
            Command::RevokeToken { name } => {
                by.require_director("revoke a token")?;
                self.revoke_token(&name)
            }
            Command::Bridge(command) => self.handle_bridge_command(by, *command),
            Command::TrustSettings { hash, machine } => {
                by.require_director("trust amr.yaml")?;
                self.record(by, Event::SettingsTrusted { hash, machine });
                self.release_held_checks();
                Ok(Receipt::default())
            }
            Command::Note { body } => self.add_note(by, body),
            Command::Convene(meeting) => self.convene(by, meeting),
            Command::Review { meeting, command } => {
                self.handle_review_command(by, &meeting, *command)
            }
            Command::Contest { meeting, run, command } => {
                self.handle_contest_command(&meeting, run, *command)
            }
            Command::Read { meeting, passages } => {
                self.record_reading(require_seat(by)?, &meeting, passages)
            }
            Command::Submit(submission) => self.submit(require_seat(by)?, submission),
            Command::Vote(vote) => self.vote(require_seat(by)?, vote),
            Command::Withdraw { meeting, reason } => {
                self.withdraw(require_seat(by)?, meeting.as_deref(), reason)
            }
            Command::RetireDecision { meeting, superseded_by, note } => {
                by.require_director("retire a decision")?;
                self.retire_decision(&meeting, superseded_by.as_deref(), note)
            }
            Command::Approve { id, hash, note } => {
                by.require_director("approve")?;
                self.approve(&id, &hash, note)
            }
            Command::Reject { id, hash, note } => {
                by.require_director("reject")?;
                self.reject(&id, &hash, note)
            }
            Command::Steer { meeting, run, steer, note } => {
                by.require_director("steer a meeting")?;
                self.steer(&meeting, run, steer, note)
            }
        }
    }

    /// The `seq` of the event that will be recorded next.
    fn next_seq(&self) -> u64 {
        self.state.seq + 1
    }

    fn record(&mut self, by: &Actor, event: Event) {
        let record = Record { seq: self.next_seq(), at: self.now, by: by.clone(), event };
        self.state.apply(&record);
        self.records.push(record);
    }
}

fn require_seat(by: &Actor) -> Result<&SeatName> {
    by.seat().ok_or_else(|| {
        Error::new("Only a seat can do that.", "The Director steers with `amr meeting`.")
    })
}

impl Actor {
    /// Whoever is at a terminal that the Director shares with agents. A visitor sees what a seat in
    /// no meeting sees. It can do nothing, because no seat can have its name.
    pub fn visitor() -> Self {
        Self::Seat(SeatName::new("(visitor)"))
    }

    pub fn is_visitor(&self) -> bool {
        *self == Self::visitor()
    }

    /// Who the actor is on the record. An unconfirmed terminal may be an agent's, so what a visitor
    /// starts is not in the Director's name.
    pub fn or_terminal(&self) -> Self {
        if self.is_visitor() { Self::Outside("outside:terminal".to_owned()) } else { self.clone() }
    }

    /// Refuses anyone else. `action` completes the sentence "Only the Director can…".
    pub fn require_director(&self, action: &str) -> Result<()> {
        if *self == Self::Director {
            return Ok(());
        }
        if self.is_visitor() {
            return Err(Error::new(
                format!("Only the Director can {action}, and this terminal could be an agent's."),
                "Use the dashboard, which `amr up` opens, or a terminal outside your editor.",
            ));
        }
        let cause = format!("Only the Director can {action}, and this is the seat {self}.");
        Err(Error::new(cause, "Ask the Director, who can do it from a terminal of their own."))
    }
}
