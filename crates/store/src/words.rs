//! Splits text into the terms that a search finds it by. Both engines use these, since their own
//! would differ, and PostgreSQL's would depend on the server's locale.

use std::collections::BTreeSet;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

const MAX_WORD_CHARS: usize = 100;

/// One word of a query. A text holds it if it has a term that starts with `start`, or that is
/// `stem`. Both have only letters and digits, so nothing in them is taken for query syntax.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Sought {
    pub start: String,
    pub stem: String,
}

/// The text's words and their English stems, each once, with spaces between them.
pub fn terms(text: &str) -> String {
    let terms = sought(text).into_iter().flat_map(|word| [word.start, word.stem]);
    Vec::from_iter(terms.collect::<BTreeSet<_>>()).join(" ")
}

/// The words of a text. In a script with no spaces, each character counts as one, and so does each
/// pair of characters, which keeps their order.
pub fn sought(text: &str) -> Vec<Sought> {
    let folded = fold(text);
    let is_letter = |c: char| (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c);
    let spaced = folded.split(|c| !is_letter(*c)).filter(|word| !word.is_empty());
    let unspaced = folded.windows(1).chain(folded.windows(2));
    let unspaced = unspaced.filter(|run| run.iter().all(|c| is_unspaced(*c)));
    let words: BTreeSet<String> =
        spaced.chain(unspaced).map(|word| word.iter().take(MAX_WORD_CHARS).collect()).collect();
    let stemmer = Stemmer::create(Algorithm::English);
    words
        .into_iter()
        .map(|start| Sought { stem: stemmer.stem(&start).into_owned(), start })
        .collect()
}

/// Removes the differences that a person does not type in a search: case, width and accents.
fn fold(text: &str) -> Vec<char> {
    let plain = text.nfkd().flat_map(char::to_lowercase).filter(|c| !is_optional_mark(*c));
    plain.collect::<String>().replace('ς', "σ").replace('ß', "ss").replace('ı', "i").nfc().collect()
}

/// Accents, the vowel points of Hebrew and Arabic, and the selectors that follow emoji.
fn is_optional_mark(c: char) -> bool {
    is_combining_mark(c)
        && matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{670}' | '\u{fe00}'..='\u{fe0f}')
}

/// Thai and Lao, Burmese, Khmer, Japanese and Chinese put no spaces between words.
fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{e00}'..='\u{eff}'
            | '\u{1000}'..='\u{109f}'
            | '\u{1780}'..='\u{17ff}'
            | '\u{3040}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}'
            | '\u{20000}'..='\u{323af}'
    )
}
