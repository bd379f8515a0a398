//! Whether two paths or globs could name one file.
//!
//! Both have `/` between their parts and are relative to the top of the project; a folder ends in
//! `/`. Case and Unicode form never tell two apart, since on macOS and Windows they do not.

use unicode_normalization::UnicodeNormalization;

use crate::{Refusal, limits, words};

const ALTERNATIVES: usize = 32;

pub fn check(paths: &[String]) -> Result<(), Refusal> {
    let remedy = "Name the folders that hold them instead.";
    if paths.len() > limits::PATHS {
        return Err(Refusal::new(
            format!("That is {} paths, over the limit of {}.", paths.len(), limits::PATHS),
            remedy,
        ));
    }
    paths.iter().try_for_each(|path| {
        limits::check_text("path", path, limits::PATH_BYTES)?;
        let too_many = || {
            Refusal::new(
                format!("{} has over {ALTERNATIVES} alternatives.", words::quoted(path)),
                remedy,
            )
        };
        words::expand(path, ALTERNATIVES).map(drop).ok_or_else(too_many)
    })
}

pub fn overlap(a: &str, b: &str) -> bool {
    // Most pairs part ways before any wildcard, and need no parsing.
    let mut plain = a.bytes().zip(b.bytes()).take_while(|(a, b)| {
        [a, b].iter().all(|byte| byte.is_ascii_alphanumeric() || b"/_-".contains(byte))
    });
    if plain.any(|(a, b)| !a.eq_ignore_ascii_case(&b)) {
        return false;
    }
    let [ours, theirs] = [a, b].map(patterns);
    let is_any_depth =
        |part: &Vec<Sign>| part.len() == 2 && part.iter().all(|sign| *sign == Sign::Many);
    let parts_meet =
        |a: &Vec<Sign>, b: &Vec<Sign>| meet(a, b, |sign| *sign == Sign::Many, Sign::meets);
    ours.iter().any(|a| theirs.iter().any(|b| meet(a, b, is_any_depth, parts_meet)))
}

#[derive(Clone, PartialEq)]
enum Sign {
    Many,
    /// One character in any of these ranges.
    One(Vec<(char, char)>),
}

impl Sign {
    fn meets(&self, other: &Self) -> bool {
        let (Self::One(ours), Self::One(theirs)) = (self, other) else { return true };
        ours.iter().any(|a| theirs.iter().any(|b| a.0 <= b.1 && b.0 <= a.1))
    }
}

/// Each thing that the text may mean, as the signs of each of its parts.
fn patterns(text: &str) -> Vec<Vec<Vec<Sign>>> {
    let text: String = text.nfc().flat_map(char::to_lowercase).collect();
    let alternatives = words::expand(&text, ALTERNATIVES).unwrap_or_else(|| vec![text]);
    let whole = |path: String| match path.rsplit_once('/') {
        // People mean `src/*` to take in subfolders, and `*.rs` to hold at any depth.
        Some((folder, "" | "*")) => format!("{folder}/**"),
        None if path.starts_with('*') => format!("**/{path}"),
        _ => path,
    };
    let readings = alternatives.into_iter().map(whole).flat_map(|path| {
        // `[id].tsx` is a file's own name more often than it is a glob.
        let has_classes = [false, true].into_iter().take(1 + usize::from(path.contains('[')));
        has_classes.map(move |has_classes| {
            path.split('/')
                .filter(|part| *part != ".")
                .map(|part| signs(part, has_classes))
                .collect()
        })
    });
    readings.collect()
}

fn signs(mut part: &str, has_classes: bool) -> Vec<Sign> {
    let (any, mut signs) = (Sign::One(vec![(char::MIN, char::MAX)]), Vec::new());
    while let Some(c) = part.chars().next() {
        part = &part[c.len_utf8()..];
        signs.push(match (c, part.split_once(']').filter(|_| has_classes)) {
            ('*', _) => Sign::Many,
            ('?', _) => any.clone(),
            ('[', Some((class, rest))) => {
                part = rest;
                let members: Vec<char> = class.chars().collect();
                let ranges = members
                    .windows(3)
                    .filter(|three| three[1] == '-')
                    .map(|three| (three[0], three[2]));
                if class.starts_with(['!', '^']) {
                    any.clone()
                } else {
                    Sign::One(ranges.chain(members.iter().map(|c| (*c, *c))).collect())
                }
            }
            _ => Sign::One(vec![(c, c)]),
        });
    }
    signs
}

/// Whether some sequence fits both patterns, in which a wildcard stands for any run of items.
fn meet<T>(
    a: &[T],
    b: &[T],
    is_wildcard: impl Fn(&T) -> bool,
    items_meet: impl Fn(&T, &T) -> bool,
) -> bool {
    let mut row = vec![false; b.len() + 1];
    for i in 0..=a.len() {
        let above = row.clone();
        for j in 0..=b.len() {
            let is_wild =
                |pattern: &[T], place: usize| pattern.get(place).is_some_and(&is_wildcard);
            row[j] = i + j == 0
                || i > 0 && above[j] && (is_wild(a, i - 1) || is_wild(b, j))
                || j > 0 && row[j - 1] && (is_wild(b, j - 1) || is_wild(a, i))
                || i > 0 && j > 0 && above[j - 1] && items_meet(&a[i - 1], &b[j - 1]);
        }
    }
    row[b.len()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_and_globs_overlap_when_one_file_could_fit_both() {
        for (a, b, expected) in [
            ("src/a.rs", "SRC/A.rs", true),
            ("café.md", "cafe\u{301}.md", true),
            ("src/", "src/db/a.rs", true),
            ("src/", "src", true),
            ("./", "a.rs", true),
            ("src/*", "src/db/a.rs", true),
            ("*.rs", "src/a.rs", true),
            ("src/**/*.rs", "**/db/*", true),
            ("src/a*.rs", "src/*b.rs", true),
            ("src/{a,b}.rs", "src/b.rs", true),
            ("src/[a-c].rs", "src/b.rs", true),
            ("app/[id]/page.tsx", "app/[id]/", true),
            ("src/", "src2/a.rs", false),
            ("a.rs", "src/a.rs", false),
            ("**/*.md", "src/a.rs", false),
            ("src/*.rs", "src/db/a.rs", false),
            ("src/**/*.rs", "src/**/*.ts", false),
            ("src/a?.rs", "src/a.rs", false),
            ("src/[a-c].rs", "src/d.rs", false),
        ] {
            assert_eq!([overlap(a, b), overlap(b, a)], [expected; 2], "{a} and {b}");
        }
    }
}
