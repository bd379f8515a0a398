//! The secretary applies the rules. It has no model, no clock and no I/O.
//!
//! [`decide`] turns a state, a command and the time into events or a refusal, and
//! [`State::apply`] folds events into the next state.

mod alert;
pub mod bridging;
mod command;
mod decide;
mod event;
pub mod language;
pub mod limits;
mod meeting;
mod questions;
pub mod rules;
mod seats;
mod state;
pub mod teamwork;
mod usage;
mod wake;

pub use alert::{Alert, AlertKind, Cause};
pub use command::{
    Command, Edit, NewMeeting, NewReview, NewTask, NewVote, Receipt, RepliedTo, SendMessage, Steer,
    StoredTask, Submission, TaskCommand, TaskEdit,
};
pub use decide::{Decision, decide};
pub use event::{
    Action, Actor, Attachment, Event, MeetingEvent, Message, Passage, Priority, Record, SealedMail,
    UnreadMail,
};
pub use meeting::{
    Amendment, Approval, Ballot, Choice, Duty, Ending, Entry, Item, ItemKind, Meeting, Outcome,
    Participant, Retirement, Run, Tally, TieBreak, Verdict, contest, item_text, question_text,
    review,
};
pub use questions::OpenQuestion;
pub use state::{Machine, Question, Scope, Seat, State, Token};
pub use usage::{Limit, TokenCount, Usage};
pub use wake::{Attempt, Route, WakeResult, Wakes};
