//! The `teamwork` part of `amr.yaml`.

use crate::{
    Period,
    keyword::keywords,
    settings::shapes::{CLAIMS, DUPLICATES, LOOPS, POLICING, TEAMWORK},
    yaml::{Fields, Mistake, Node, Shape},
};

keywords!(
    /// What becomes of an edit to a path that is another seat's.
    OnCollision { Warn = "warn", Deny = "deny", Allow = "allow" }
);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Detectors {
    /// A claim lapses once its holder has shown no sign of life for this long, and is offline;
    pub offline_for: Period,
    /// or for this long, wherever it is.
    pub silent_for: Period,
    pub duplicate_work: DuplicateWork,
    pub ack_loop: AckLoop,
    pub policing: Policing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DuplicateWork {
    pub enabled: bool,
    pub likeness: usize,
    pub finished_within: Period,
    pub edits: OnCollision,
    pub edited_within: Period,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AckLoop {
    pub enabled: bool,
    pub in_a_row: usize,
    pub likeness: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Policing {
    pub enabled: bool,
    pub in_a_row: usize,
    pub within: Period,
    pub edits: bool,
}

impl Default for Detectors {
    fn default() -> Self {
        Self {
            offline_for: Period::seconds(30),
            silent_for: Period::minutes(120),
            duplicate_work: DuplicateWork {
                enabled: true,
                likeness: 70,
                finished_within: Period::minutes(60),
                edits: OnCollision::Warn,
                edited_within: Period::minutes(10),
            },
            ack_loop: AckLoop { enabled: true, in_a_row: 3, likeness: 70 },
            policing: Policing {
                enabled: true,
                in_a_row: 3,
                within: Period::minutes(30),
                edits: true,
            },
        }
    }
}

impl Detectors {
    pub(crate) fn read(node: &Node) -> Result<Self, Mistake> {
        let (teamwork, mut all) = (node.fields(&TEAMWORK)?, Self::default());
        let (percent, run) = (|node: &Node| node.number(1, 100), |node: &Node| node.number(2, 20));
        if let Some(fields) = teamwork.read("claims", |node| node.fields(&CLAIMS))? {
            fields.set("offline_for", &mut all.offline_for, Node::period)?;
            fields.set("silent_for", &mut all.silent_for, Node::period)?;
        }
        let Self { duplicate_work, ack_loop, policing, .. } = &mut all;
        if let Some(fields) =
            detector(teamwork.get("duplicate_work"), &DUPLICATES, &mut duplicate_work.enabled)?
        {
            fields.set("likeness", &mut duplicate_work.likeness, percent)?;
            fields.set("finished_within", &mut duplicate_work.finished_within, Node::period)?;
            fields.set("edits", &mut duplicate_work.edits, |node| {
                node.keyword("way to treat such an edit")
            })?;
            fields.set("edited_within", &mut duplicate_work.edited_within, Node::period)?;
        }
        if let Some(fields) = detector(teamwork.get("ack_loop"), &LOOPS, &mut ack_loop.enabled)? {
            fields.set("in_a_row", &mut ack_loop.in_a_row, run)?;
            fields.set("likeness", &mut ack_loop.likeness, percent)?;
        }
        if let Some(fields) = detector(teamwork.get("policing"), &POLICING, &mut policing.enabled)?
        {
            fields.set("in_a_row", &mut policing.in_a_row, run)?;
            fields.set("within", &mut policing.within, Node::period)?;
            fields.set("edits", &mut policing.edits, Node::flag)?;
        }
        Ok(all)
    }
}

/// A detector is `on`, `off`, or a map of its thresholds.
fn detector<'a>(
    node: Option<&'a Node>,
    shape: &'static Shape,
    enabled: &mut bool,
) -> Result<Option<Fields<'a>>, Mistake> {
    let Some(node) = node else { return Ok(None) };
    if !node.is_map() {
        *enabled = node.flag()?;
        return Ok(None);
    }
    let fields = node.fields(shape)?;
    fields.set("enabled", enabled, Node::flag)?;
    Ok(Some(fields))
}
