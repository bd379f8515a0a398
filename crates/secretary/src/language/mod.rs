//! What a message is, judged from its words alone and always in the same way.

mod courtesy;
mod likeness;
mod phrasebook;
mod tokens;

pub use courtesy::{UNIT, features_by_clause};
pub use likeness::likeness;

use self::phrasebook::{Found, Kind};

/// Of a longer message, only this much of each end is looked at.
const END_BYTES: usize = 1_500;
/// How many kinds of cue make a rule for agents.
const PROCEDURE_CUES: usize = 2;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sense {
    /// It only acknowledges, thanks or signs off.
    pub only_acknowledges: bool,
    /// It waits for an answer, which may be as short as "ok".
    pub asks: bool,
    /// It lays down how other agents must go about their work.
    pub lays_down_procedure: bool,
}

impl Sense {
    /// `names` are the seats', which may be addressed or signed with. `previous` is the last that
    /// its recipients said to its sender.
    pub fn of(text: &str, names: &[&str], previous: &str) -> Self {
        let (start, rest) = text.split_at(text.floor_char_boundary(END_BYTES));
        let end = &rest[rest.floor_char_boundary(rest.len().saturating_sub(END_BYTES))..];
        let tokens = tokens::of(&format!("{start}\n{end}\n"));
        let found = phrasebook::find(&tokens);
        if rest.is_empty()
            && courtesy::is_all(
                &tokens,
                &found,
                names,
                &tokens::of(&previous[..previous.floor_char_boundary(END_BYTES)]),
            )
        {
            return Self { only_acknowledges: true, ..Self::default() };
        }
        Self {
            only_acknowledges: false,
            asks: text.contains(['?', '？', '¿'])
                || found.iter().any(|phrase| phrase.kind == Kind::Question),
            lays_down_procedure: is_procedure(&tokens, &found),
        }
    }
}

/// Cues count together only within a sentence, or one and the next: "From now on: …".
fn is_procedure(tokens: &[String], found: &[Found]) -> bool {
    let sentence_of = |phrase: &Found| {
        tokens[..phrase.start].iter().filter(|token| *token == tokens::STOP).count()
    };
    let cues = found.iter().filter(|phrase| {
        matches!(phrase.kind, Kind::Audience | Kind::Decree | Kind::Obligation | Kind::Ritual)
    });
    let cues: Vec<(usize, Kind)> = cues.map(|phrase| (sentence_of(phrase), phrase.kind)).collect();
    cues.iter().any(|(first, _)| {
        let has =
            |kind| cues.iter().any(|cue| cue.1 == kind && (*first..=first + 1).contains(&cue.0));
        // A rule about code names neither the agents nor their dealings with each other.
        let is_about_agents = has(Kind::Audience) || has(Kind::Ritual);
        let score = [Kind::Audience, Kind::Decree, Kind::Obligation, Kind::Ritual]
            .into_iter()
            .filter(|kind| has(*kind))
            .count();
        is_about_agents && score >= PROCEDURE_CUES
    })
}
