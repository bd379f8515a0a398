//! The `[gui]` part of a profile: how to recognise an IDE's process, window and chat.

use std::collections::BTreeMap;

use regex_lite::Regex;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::{Element, Role};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// Seen to work against the real thing.
    Run,
    /// Taken from documentation and public reports.
    Docs,
}

/// Each list is of alternatives. From `composer` on, they are looked for inside `panel`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signs {
    pub evidence: Evidence,
    /// The names of its main process.
    pub programs: Vec<String>,
    /// The commands that open a folder in it.
    #[serde(default)]
    pub launchers: Vec<String>,
    #[serde(deserialize_with = "read_title")]
    pub(crate) title: Pattern,
    /// A question to the person, anywhere in the window.
    #[serde(default)]
    pub(crate) dialog: Vec<Selector>,
    pub(crate) panel: Vec<Selector>,
    pub(crate) composer: Vec<Selector>,
    /// Where the title names no project: proof, shown or not, that the chat is the seat's own.
    #[serde(default)]
    pub(crate) conversation: Vec<Selector>,
    pub(crate) idle: Vec<Selector>,
    pub(crate) busy: Vec<Selector>,
    /// Proof of something in the composer, besides its text.
    #[serde(default)]
    pub(crate) draft: Vec<Selector>,
    /// What an empty composer reads as, besides nothing.
    pub(crate) placeholder: Option<Pattern>,
    /// The button that submits; without one, Enter does.
    #[serde(default)]
    pub(crate) send: Vec<Selector>,
}

/// An element with all that is given.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(remote = "Self", default, deny_unknown_fields)]
pub(crate) struct Selector {
    role: Option<Role>,
    name: Option<Pattern>,
    enabled: Option<bool>,
    /// With spaces between; `!` before one that it must lack.
    class: String,
    id: Option<String>,
    attributes: BTreeMap<String, Pattern>,
    within: Option<Box<Selector>>,
    not_within: Option<Box<Selector>>,
}

/// A regular expression, in which `{folder}` and `{conversation}` stand for the seat's own.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(String);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Blanks<'a> {
    pub folder: &'a str,
    pub conversation: Option<&'a str>,
}

fn read_title<'de, D: Deserializer<'de>>(source: D) -> Result<Pattern, D::Error> {
    let title = Some(Pattern::deserialize(source)?).filter(|title| !title.0.is_empty());
    title.ok_or_else(|| de::Error::custom("an empty title would match any window"))
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let selector = Self::deserialize(source)?;
        if selector == Self::default() {
            return Err(de::Error::custom("an empty selector would match anything"));
        }
        Ok(selector)
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let pattern = Self(source);
        let any = Blanks { folder: "a", conversation: Some("a") };
        pattern.compile(any).map_err(|error| format!("not a regular expression: {error}"))?;
        Ok(pattern)
    }
}

impl Pattern {
    fn compile(&self, blanks: Blanks<'_>) -> Result<Regex, regex_lite::Error> {
        const NOTHING: &str = r"(?:\b\B)";
        let conversation = blanks.conversation.map_or(NOTHING.to_owned(), regex_lite::escape);
        let filled = self.0.replace("{conversation}", &conversation);
        Regex::new(&filled.replace("{folder}", &regex_lite::escape(blanks.folder)))
    }

    pub fn matches(&self, text: &str, blanks: Blanks<'_>) -> bool {
        self.compile(blanks).is_ok_and(|regex| regex.is_match(text))
    }
}

impl Selector {
    /// `lineage` is the element, then the ancestors that count.
    pub fn matches(&self, lineage: &[&Element], blanks: Blanks<'_>) -> bool {
        let Some(element) = lineage.first() else { return false };
        let attribute = |name: &str| element.attributes.get(name).map(String::as_str);
        let has_class = |wanted: &str| {
            attribute("class").is_some_and(|all| all.split_whitespace().any(|one| one == wanted))
        };
        let is_within =
            |outer: &Selector| (1..lineage.len()).any(|at| outer.matches(&lineage[at..], blanks));
        self.role.is_none_or(|role| role == element.role)
            && self.enabled.is_none_or(|enabled| enabled != element.is_disabled)
            && self.id.as_deref().is_none_or(|id| attribute("id") == Some(id))
            && self.class.split_whitespace().all(|class| match class.strip_prefix('!') {
                Some(unwanted) => !has_class(unwanted),
                None => has_class(class),
            })
            && self.attributes.iter().all(|(name, wanted)| {
                attribute(name).is_some_and(|value| wanted.matches(value, blanks))
            })
            && self.name.as_ref().is_none_or(|name| name.matches(&element.name, blanks))
            && self.within.as_deref().is_none_or(is_within)
            && !self.not_within.as_deref().is_some_and(is_within)
    }
}
