//! Cuts text into the words that a search finds it by.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

const LONGEST_WORD: usize = 100;

/// Chinese and Japanese put no spaces between words, so each character counts as one.
fn stands_alone(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

pub fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        if stands_alone(c) {
            spaced.extend([' ', c, ' ']);
        } else {
            spaced.push(c);
        }
    }
    spaced
}

/// Stems in lower case and without accents, as SQLite makes them by itself. PostgreSQL's own would
/// depend on the server's locale. With no positions to go by, pairs keep characters in order.
pub fn stems(text: &str) -> BTreeSet<String> {
    let is_accent = |c: &char| matches!(c, '\u{300}'..='\u{36f}');
    let plain: Vec<char> = text.to_lowercase().nfd().filter(|c| !is_accent(c)).nfc().collect();
    let is_letter = |c: &char| c.is_alphanumeric() && !stands_alone(*c);
    let stemmer = Stemmer::create(Algorithm::English);
    let words = plain
        .split(|c| !is_letter(c))
        .filter(|word| !word.is_empty())
        .map(|word| stemmer.stem(&word.iter().take(LONGEST_WORD).collect::<String>()).into_owned());
    let runs = plain.windows(1).chain(plain.windows(2));
    let runs = runs.filter(|run| run.iter().all(|c| stands_alone(*c)));
    words.chain(runs.map(String::from_iter)).collect()
}
