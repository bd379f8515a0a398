//! What the machine reports: the checks that passed, and the one that stopped it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// In the order in which they are made.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Switch,
    Rate,
    Profile,
    Process,
    Backend,
    Window,
    Composer,
    Idle,
    Empty,
    Quiet,
    Focus,
    Entry,
    ReadBack,
    Submit,
    Confirm,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Why {
    /// The agent or the person is at work, which is nobody's trouble.
    Passing,
    /// It lasts until a person sees to it.
    Wait,
    Doubt,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub check: Check,
    pub why: Why,
    /// It goes into the log, so it never quotes a window's title or text.
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passed {
    pub check: Check,
    pub detail: String,
}

/// A window, text box or button that was weighed, described as a profile would have to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    pub kind: String,
    pub name: String,
    pub marks: String,
    /// The lists of the profile that it fits.
    pub fits: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    pub passed: Vec<Passed>,
    pub candidates: Vec<Candidate>,
}

impl Findings {
    pub fn pass(&mut self, check: Check, detail: impl Into<String>) {
        self.passed.push(Passed { check, detail: detail.into() });
    }
}

impl Check {
    pub fn doubt(self, reason: impl Into<String>) -> Stop {
        Stop { check: self, why: Why::Doubt, reason: reason.into() }
    }

    pub fn wait(self, reason: impl Into<String>) -> Stop {
        Stop { why: Why::Wait, ..self.doubt(reason) }
    }

    pub fn passing(self, reason: impl Into<String>) -> Stop {
        Stop { why: Why::Passing, ..self.doubt(reason) }
    }

    /// Puts a backend's fault down to this check.
    pub fn of<T>(self, done: crate::Result<T>) -> Result<T, Stop> {
        done.map_err(|fault| self.doubt(fault))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(serde_json::json!(self).as_str().unwrap_or_default())
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "check `{}`: {}", self.check, self.reason)
    }
}
