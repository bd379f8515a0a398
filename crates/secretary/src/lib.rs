//! The secretary applies the rules. It has no model, no clock and no I/O.
//!
//! [`decide`] turns a state, a command and the time into events or a refusal, and
//! [`State::apply`] folds events into the next state.

mod alert;
mod command;
mod decide;
mod event;
pub mod limits;
mod meeting;
mod period;
mod refusal;
pub mod rules;
mod state;
pub mod words;

pub use alert::{Alert, AlertKind, Cause};
pub use command::{Command, Convening, Letter, Original, Receipt, Steer, Work};
pub use decide::{Decision, decide};
pub use event::{
    Action, Actor, Attachment, Event, MeetingEvent, Message, Passage, Priority, Record,
};
pub use meeting::{
    Approval, Ballot, Choice, Duty, Ending, Entry, Item, ItemKind, Meeting, Outcome, Participant,
    Run, Tally, Verdict, item_text, question_text,
};
pub use period::Period;
pub use refusal::Refusal;
pub use state::{Question, Seat, State};
