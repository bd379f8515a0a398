//! A rules file as it is written, before its defaults are filled in.

use amr_base::{Bounded, Error, Period, Result, words};
use amr_secretary::{
    limits::{NAME_BYTES, REVISIONS, SEATS},
    rules::{Collect, OnDeadline, Permission, SeatQuorum, VoteRule},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::yaml::{Entries, ShortOrLong};

/// The roles and phases of a meeting.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[serde(
    expecting = "a rules file: { name: mine, roles: { member: { can: [draft] } }, phases: [{ collect: draft }] }"
)]
#[schemars(title = "AMR rules")]
pub struct RulesFile {
    /// Default: the file's name.
    pub name: Option<Name>,
    /// One line for `amr rules list`.
    #[serde(default)]
    pub description: String,
    /// Raise `stalled` after this long without activity. Default: 30m.
    pub quiet_after: Option<Period>,
    /// Roles by name. The first is the default.
    #[schemars(extend("minProperties" = 1))]
    pub roles: Entries<Name, RoleEntry>,
    #[schemars(length(min = 1))]
    pub phases: Vec<PhaseEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a role: member: { can: [speak, draft, vote] }")]
pub struct RoleEntry {
    pub can: Vec<Permission>,
    /// Part of every duty of a seat in this role.
    #[serde(default)]
    pub brief: String,
    /// Exactly this many seats hold the role.
    pub seats: Option<Bounded<1, SEATS>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a phase: - { name: draft, collect: draft, from: member }"
)]
pub struct PhaseEntry {
    /// Default: what it collects.
    pub name: Option<Name>,
    pub collect: Collect,
    /// Each seat writes code in a workspace, and hands that in as its draft. This makes the meeting a
    /// [contest](build.md#your-own-rules).
    #[serde(default)]
    pub changes: bool,
    /// Roles, or `winner`. Default: every role with the permission; for a final after a vote, the
    /// winner.
    pub from: Option<Vec<Name>>,
    /// Replaces the built-in instruction for this phase.
    #[serde(default)]
    pub brief: String,
    /// No seat sees another's work until the phase is over.
    #[serde(default)]
    pub sealed: bool,
    /// Authors stay hidden until the vote closes.
    #[serde(default)]
    pub anonymous: bool,
    pub deadline: Option<Period>,
    /// Default: `advance_with_quorum`.
    pub on_deadline: Option<OnDeadline>,
    /// Default: `majority`.
    pub rule: Option<VoteRule>,
    /// The seats hold a runoff and combine their drafts before a tie goes to the Director. Default: true.
    pub break_ties: Option<bool>,
    /// Roles whose `reject` defeats the vote.
    pub veto: Option<Vec<Name>>,
    pub quorum: Option<ShortOrLong<Seats, QuorumEntry>>,
    /// The meeting goes on only when the Director approves this phase's result.
    pub approval: Option<ShortOrLong<bool, ApprovalEntry>>,
    /// Where the meeting goes when this phase's vote, or the Director, rejects.
    pub revise: Option<ReviseEntry>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a quorum: quorum: { seats: 3, ides: 2 }")]
pub struct QuorumEntry {
    /// How many of the seats that owe work must take part. Default: `majority`.
    #[serde(default)]
    pub seats: Seats,
    /// How many different IDEs must take part.
    pub ides: Option<Bounded<1, SEATS>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an approval: approval: { timeout: 30m }")]
pub struct ApprovalEntry {
    /// When to raise `approval_timeout`. The gate stays shut. Default: 30m.
    pub timeout: Option<Period>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`revise`: revise: { back_to: draft, times: 2 }")]
pub struct ReviseEntry {
    /// This phase or an earlier one. Default: the latest that collects a draft or a final.
    pub back_to: Option<Name>,
    /// After this many revisions, a vote that rejects closes the meeting. Default: 2.
    pub times: Option<Bounded<0, { REVISIONS as usize }>>,
}

/// A word or two, in any letter case.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Name(pub String);

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(given: String) -> Result<Self> {
        let name = words::one_line(&given).to_lowercase();
        if name.is_empty() || name.len() > NAME_BYTES {
            let cause = format!("A name takes 1 to {NAME_BYTES} bytes.");
            return Err(Error::new(cause, "Use a word or two."));
        }
        Ok(Self(name))
    }
}

/// A number of seats, `majority` or `all`.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Seats(pub SeatQuorum);

impl TryFrom<String> for Seats {
    type Error = Error;

    fn try_from(given: String) -> Result<Self> {
        match (words::keyword(&given).as_str(), given.parse()) {
            ("majority", _) => Ok(Self(SeatQuorum::Majority)),
            ("all", _) => Ok(Self(SeatQuorum::All)),
            (_, Ok(seats @ 1..=SEATS)) => Ok(Self(SeatQuorum::AtLeast(seats))),
            _ => Err(Error::new(
                format!("`{}` does not fit here.", words::gist(&given, 40)),
                format!("Write a whole number from 1 to {SEATS}, `majority` or `all`."),
            )),
        }
    }
}

impl JsonSchema for Seats {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Seats".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let number = generator.subschema_for::<Bounded<1, SEATS>>();
        json_schema!({ "anyOf": [number, { "enum": ["majority", "all"] }] })
    }
}
