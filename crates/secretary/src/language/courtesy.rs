//! Whether a message is nothing but courtesy. Each clause is scored by adding up a table of
//! weights for its words, and one doubtful clause makes the whole substantive: when unsure, wake.

use std::ops::Range;

use super::{
    phrasebook::{Found, Kind},
    tokens::{self, PAUSE, STOP},
};

/// Sorted, each a feature's key with its weight as the last byte. `cargo xtask weights` makes it.
const WEIGHTS: &[u8] = include_bytes!("../../language/weights.bin");
/// A weight of one, in log-odds.
pub const UNIT: i32 = 24;
/// Every clause must score at least this,
const LEAST: i32 = UNIT / 8;
/// and one of them this.
const CLEARLY: i32 = UNIT;
/// No stretch of so many words may score under this.
const STRETCH: usize = 4;
const PLAINLY_NOT: i32 = -4 * UNIT;
const STEM: usize = 5;
/// A clause of up to so many words is also a feature as a whole.
const SHORT: usize = 4;
const NAME: &str = "@";
const NUMBER: &str = "0";

/// `echoed` is what the recipient last wrote. To say that back is no news.
pub fn is_all(tokens: &[String], found: &[Found], names: &[&str], echoed: &[String]) -> bool {
    let is_in_idiom = |alarm: &Found| {
        found.iter().any(|idiom| {
            idiom.kind == Kind::Idiom && idiom.start <= alarm.start && alarm.end <= idiom.end
        })
    };
    if found.iter().any(|phrase| phrase.kind == Kind::Alarm && !is_in_idiom(phrase)) {
        return false;
    }
    // A path or a name from the code that the recipient did not give is news.
    if tokens
        .iter()
        .any(|token| token.len() > 4 && token.contains(['/', '_', '.']) && !echoed.contains(token))
    {
        return false;
    }
    let is_filler = |place: usize| {
        found.iter().any(|phrase| {
            phrase.kind == Kind::Filler && (phrase.start..phrase.end).contains(&place)
        })
    };
    let mut is_courteous = false;
    for range in clauses(tokens) {
        let fills_it = |kind| {
            found.iter().any(|phrase| {
                phrase.kind == kind
                    && phrase.start == range.start
                    && tokens[phrase.end.min(range.end)..range.end]
                        .iter()
                        .all(|token| !is_word(token))
            })
        };
        let (clause, words) = (&tokens[range.clone()], plain(&tokens[range.clone()], names));
        if fills_it(Kind::Verdict) {
            return false;
        }
        let is_echo = |word: &&String| echoed.contains(word);
        let news: Vec<String> = words
            .iter()
            .filter(|word| {
                *word != NUMBER
                    || !clause
                        .iter()
                        .filter(|word| word.contains(char::is_numeric))
                        .all(|word| is_echo(&word))
            })
            .cloned()
            .collect();
        let unknown =
            news.iter().filter(|word| *word == NUMBER || weight(key(word)).is_none()).count();
        let score = if fills_it(Kind::Courtesy) {
            CLEARLY
        } else if 2 * unknown > news.len() {
            LEAST - 1
        } else {
            features(&news).into_iter().filter_map(weight).sum()
        };
        let says_nothing = fills_it(Kind::Ornament)
            || words.iter().all(|word| word == NAME)
            || clause.iter().any(|word| is_echo(&word))
                && range.clone().all(|place| is_echo(&&tokens[place]) || is_filler(place));
        if (score < LEAST || hides_substance(&news)) && !says_nothing {
            return false;
        }
        // "Help" and "news" occur in courtesy, but alone they are none.
        let is_stray = matches!(&news[..], [word] if weight(key(&format!("^ {word} $"))).is_none_or(|weight| weight <= 0));
        is_courteous |=
            fills_it(Kind::Courtesy) || score >= CLEARLY && !fills_it(Kind::Ornament) && !is_stray;
    }
    is_courteous
}

/// Warm words can outweigh a point that shares their clause, so each stretch is also scored alone.
fn hides_substance(words: &[String]) -> bool {
    let length = if words.iter().any(|word| word.starts_with(tokens::is_unspaced)) {
        2 * STRETCH
    } else {
        STRETCH
    };
    words
        .windows(length)
        .any(|stretch| features(stretch).into_iter().filter_map(weight).sum::<i32>() < PLAINLY_NOT)
}

fn is_word(token: &str) -> bool {
    token.starts_with(char::is_alphanumeric)
}

/// Punctuation ends a clause, and so does an emoji between words.
fn clauses(tokens: &[String]) -> impl Iterator<Item = Range<usize>> {
    let (mut ranges, mut start) = (Vec::new(), 0);
    for (place, token) in tokens.iter().enumerate() {
        let is_emoji = |token: &String| !token.is_ascii() && !is_word(token);
        if token == STOP || token == PAUSE {
            ranges.push(start..place);
            start = place + 1;
        } else if is_word(token)
            && tokens[start..place].last().is_some_and(is_emoji)
            && tokens[start..place].iter().any(|token| is_word(token))
        {
            ranges.push(start..place);
            start = place;
        }
    }
    ranges.push(start..tokens.len());
    ranges.into_iter().filter(|range| !range.is_empty())
}

/// With one sign for every seat's name, and one for every number.
fn plain(clause: &[String], names: &[&str]) -> Vec<String> {
    let is_name = |word: &str| names.iter().any(|name| name.split('-').any(|part| part == word));
    let words = clause.iter().map(|word| {
        if word.contains(char::is_numeric) {
            NUMBER
        } else if is_name(word) {
            NAME
        } else {
            word
        }
    });
    words.map(str::to_owned).collect()
}

/// The features of each clause of a text, for learning the weights.
pub fn features_by_clause(text: &str, names: &[&str]) -> Vec<Vec<u32>> {
    let tokens = tokens::of(text);
    let words = clauses(&tokens).map(|range| plain(&tokens[range], names));
    words
        .filter(|words| words.iter().any(|word| word != NAME))
        .map(|words| features(&words))
        .collect()
}

/// Words, their starts and ends, and pairs of them; in Chinese and Japanese, threes too.
fn features(words: &[String]) -> Vec<u32> {
    let mut keys: Vec<u32> = words.iter().map(|word| key(word)).collect();
    for letters in words
        .iter()
        .map(|word| word.chars().collect::<Vec<_>>())
        .filter(|letters| letters.len() >= STEM)
    {
        keys.push(key(&format!("{}-", String::from_iter(&letters[..STEM]))));
        keys.push(key(&format!("-{}", String::from_iter(&letters[letters.len() - 2..]))));
    }
    let edged: Vec<&str> =
        ["^"].into_iter().chain(words.iter().map(String::as_str)).chain(["$"]).collect();
    let threes = edged.windows(3).filter(|three| three[1].starts_with(tokens::is_unspaced));
    keys.extend(edged.windows(2).chain(threes).map(|run| key(&run.join(" "))));
    keys.extend((words.len() <= SHORT).then(|| key(&edged.join(" "))));
    keys.sort_unstable();
    keys.dedup();
    keys
}

/// FNV-1a, folded to three bytes.
fn key(feature: &str) -> u32 {
    let hash = feature
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    (hash >> 24) ^ (hash & 0x00ff_ffff)
}

fn weight(key: u32) -> Option<i32> {
    let (table, _) = WEIGHTS.as_chunks::<4>();
    let place = table.binary_search_by_key(&key, |entry| u32::from_be_bytes(*entry) >> 8).ok()?;
    Some(table[place][3].cast_signed().into())
}
