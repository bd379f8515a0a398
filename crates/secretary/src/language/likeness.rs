//! How nearly two texts say the same thing.

use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};

use rust_stemmers::{Algorithm, Stemmer};

use super::{
    phrasebook::{self, Kind},
    tokens,
};

const LONGEST: usize = 4_000;

/// From 0 to 100. Order, filler and word endings count for nothing. A word that is added counts
/// less than one that is replaced, since "test login" and "test logout" are different work.
pub fn likeness(a: &str, b: &str) -> usize {
    if a == b {
        100
    } else if a.len().max(b.len()) > LONGEST {
        0
    } else {
        compare(&terms(a), &terms(b))
    }
}

/// A message is compared with the few before it, and then with the few after it.
fn terms(text: &str) -> Rc<Terms> {
    const REMEMBERED: usize = 8;
    thread_local! {
        /// The last used is last.
        static RECENT: RefCell<Vec<(String, Rc<Terms>)>> = const { RefCell::new(Vec::new()) };
    }
    RECENT.with_borrow_mut(|recent| {
        let (text, terms) = match recent.iter().position(|(known, _)| known == text) {
            Some(place) => recent.remove(place),
            None => (text.to_owned(), Rc::new(Terms::of(text))),
        };
        recent.push((text, terms.clone()));
        recent.drain(..recent.len().saturating_sub(REMEMBERED));
        terms
    })
}

fn compare(ours: &Terms, theirs: &Terms) -> usize {
    if ours.telling != theirs.telling {
        return 0;
    }
    let [our_stems, their_stems] = [ours, theirs].map(Terms::stems);
    let shared = our_stems.intersection(their_stems).count();
    let (only_ours, only_theirs) = (our_stems.len() - shared, their_stems.len() - shared);
    let is_reversed = ours
        .directions
        .iter()
        .any(|(from, to)| theirs.directions.contains(&(to.clone(), from.clone())));
    // The same sentence about another thing: "the orders table is migrated", then "the users table".
    if is_reversed || (only_ours, only_theirs) == (1, 1) {
        return 0;
    }
    let whole = shared + only_ours + only_theirs + 2 * only_ours.min(only_theirs);
    (100 * shared).checked_div(whole).unwrap_or(0)
}

#[derive(Default)]
struct Terms {
    /// Stemming is the slow part, and most comparisons end before it.
    words: Vec<String>,
    stems: OnceCell<BTreeSet<String>>,
    /// Those that alone make a difference: numbers, single letters, "not", "test", "revert".
    telling: BTreeSet<String>,
    /// The words on either side of each "to".
    directions: Vec<(String, String)>,
}

fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

impl Terms {
    fn stems(&self) -> &BTreeSet<String> {
        self.stems.get_or_init(|| self.words.iter().map(|word| stem(word)).collect())
    }

    fn of(text: &str) -> Self {
        let tokens = tokens::of(text);
        let (found, mut terms, mut place) = (phrasebook::find(&tokens), Self::default(), 0);
        while let Some(token) = tokens.get(place) {
            let listed = found.iter().rfind(|phrase| {
                phrase.start == place
                    && matches!(phrase.kind, Kind::Filler | Kind::Synonym | Kind::Telling)
            });
            // The letter in "option A" is a label, but the one in "add a test" is not.
            let is_label = token.len() == 1
                && tokens
                    .get(place + 1)
                    .is_none_or(|next| !next.starts_with(char::is_alphanumeric));
            let (term, is_telling) = match listed.filter(|_| !is_label) {
                Some(phrase) if phrase.kind == Kind::Filler => (None, false),
                Some(phrase) => (
                    Some(format!("{} {}", phrase.language, phrase.line)),
                    phrase.kind == Kind::Telling,
                ),
                None if !token.starts_with(char::is_alphanumeric) => (None, false),
                None => (Some(token.clone()), token.len() == 1 || token.contains(char::is_numeric)),
            };
            terms.telling.extend(term.as_deref().filter(|_| is_telling).map(stem));
            terms.words.extend(term);
            place = listed.map_or(place + 1, |phrase| phrase.end);
        }
        let directed = tokens.windows(3).filter(|three| three[1] == "to" && three[0] != three[2]);
        terms.directions = directed.map(|three| (three[0].clone(), three[2].clone())).collect();
        terms
    }
}
