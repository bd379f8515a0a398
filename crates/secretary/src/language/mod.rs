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
    /// It is an acknowledgement that could also be a yes.
    pub agrees: bool,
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
        let lays_down_procedure = is_procedure(&tokens, &found);
        if rest.is_empty()
            && !lays_down_procedure
            && courtesy::is_all(&tokens, &found, names, &echoes(previous))
        {
            return Self {
                only_acknowledges: true,
                agrees: has(&found, Kind::Assent),
                ..Self::default()
            };
        }
        Self {
            asks: text.contains(['?', '？', '¿']) || has(&found, Kind::Question),
            lays_down_procedure,
            ..Self::default()
        }
    }
}

/// The words of `previous` that it is no news to say back. To say back one of two is to choose it.
fn echoes(previous: &str) -> Vec<String> {
    let words = tokens::of(&previous[..previous.floor_char_boundary(END_BYTES)]);
    if has(&phrasebook::find(&words), Kind::Choice) { Vec::new() } else { words }
}

fn has(found: &[Found], kind: Kind) -> bool {
    found.iter().any(|phrase| phrase.kind == kind)
}

/// Cues count together only within a sentence, or one and the next: "From now on: …".
fn is_procedure(tokens: &[String], found: &[Found]) -> bool {
    let sentence_of = |phrase: &Found| {
        tokens[..phrase.start].iter().filter(|token| *token == tokens::STOP).count()
    };
    let cues = found.iter().filter(|phrase| {
        matches!(phrase.kind, Kind::Audience | Kind::Decree | Kind::Obligation | Kind::Ritual)
    });
    // One who refuses a rule often quotes it.
    let objections = found.iter().filter(|phrase| phrase.kind == Kind::Objection);
    let refusals: Vec<usize> = objections.map(sentence_of).collect();
    let is_greeting = |phrase: &Found| {
        phrase.kind == Kind::Audience
            && tokens.get(phrase.end).is_some_and(|next| next == tokens::PAUSE)
    };
    let cues =
        cues.filter(|phrase| !is_greeting(phrase) && !refusals.contains(&sentence_of(phrase)));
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
