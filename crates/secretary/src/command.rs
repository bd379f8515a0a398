//! What can be asked of the secretary. Anything that needs the log or the outside world
//! (the message being answered, a random value) is looked up by the caller and handed in.

use crate::{
    Actor, Attachment, Passage, Period, Priority, Refusal, Route, WakeResult,
    rules::{Collect, Rules},
};

#[derive(Debug, Clone)]
pub enum Command {
    /// Only lets time pass.
    Tick,
    /// Adds the seat if it is new, and records its IDE and conversation.
    Seat {
        name: String,
        ide: String,
        conversation: Option<String>,
    },
    Send(Letter),
    Ask {
        question: String,
        options: Vec<String>,
    },
    /// Marks messages, by `seq`, that the caller found unread.
    ReadMail {
        messages: Vec<u64>,
    },
    /// Marks messages, by `seq`, that the caller found not yet shown.
    ShowMail {
        messages: Vec<u64>,
    },
    Wake {
        seat: String,
        route: Route,
        result: WakeResult,
        reason: String,
    },
    /// Why the seat cannot be reached; or, with none, that it no longer matters.
    Undelivered {
        seat: String,
        trouble: Option<Refusal>,
    },
    AddToken {
        name: String,
        hash: String,
    },
    RevokeToken {
        name: String,
    },
    Note {
        body: String,
    },
    Convene(Convening),
    Read {
        meeting: String,
        passages: Vec<Passage>,
    },
    Submit(Work),
    Vote {
        meeting: Option<String>,
        choice: String,
        reason: String,
    },
    /// Refused unless `hash` is, or begins, that of the text at the gate.
    Approve {
        id: String,
        hash: String,
        note: String,
    },
    Reject {
        id: String,
        hash: String,
        note: String,
    },
    Steer {
        meeting: String,
        /// The run that the Director was looking at. It is refused in any other.
        run: Option<usize>,
        steer: Steer,
        note: String,
    },
}

#[derive(Debug, Clone)]
pub struct Letter {
    /// May be empty in a reply.
    pub to: String,
    pub body: String,
    pub priority: Priority,
    pub reply_to: Option<Original>,
    pub key: Option<String>,
}

/// The message that a letter answers.
#[derive(Debug, Clone)]
pub struct Original {
    pub seq: u64,
    pub from: Actor,
    pub unread: bool,
}

#[derive(Debug, Clone)]
pub struct Convening {
    pub topic: String,
    pub context: Vec<Attachment>,
    pub rules: Rules,
    pub seats: Vec<String>,
    /// Pairs of seat and role.
    pub roles: Vec<(String, String)>,
    pub shuffle: String,
}

#[derive(Debug, Clone)]
pub struct Work {
    pub meeting: Option<String>,
    pub kind: Collect,
    pub body: String,
    /// Each is `seat: what to do`, or just what to do.
    pub actions: Vec<String>,
}

#[derive(Debug, Clone)]
pub enum Steer {
    Advance,
    Extend { by: Option<Period> },
    Pause,
    Resume,
    Recast { roles: Vec<(String, String)>, drop: Vec<String> },
    Decide { choice: String },
    Cancel,
}

/// What an accepted command made or touched.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Receipt {
    pub id: String,
    /// Things that the caller should know, a sentence each.
    pub remarks: Vec<String>,
}

impl Receipt {
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), remarks: Vec::new() }
    }

    pub fn remark(mut self, remark: impl Into<String>) -> Self {
        self.remarks.push(remark.into());
        self
    }
}
