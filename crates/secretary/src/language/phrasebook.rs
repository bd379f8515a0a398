//! The phrases of each language, from `language/phrases`, and where they occur in a text.

use std::sync::LazyLock;

use super::tokens;
use crate::{Keyword, keyword::keywords, words};

const LANGUAGES: [&str; 5] = [
    include_str!("../../language/phrases/en.txt"),
    include_str!("../../language/phrases/zh.txt"),
    include_str!("../../language/phrases/ja.txt"),
    include_str!("../../language/phrases/es.txt"),
    include_str!("../../language/phrases/de.txt"),
];

keywords!(
    /// The sections of a file. `language/README.md` says what belongs in each.
    Kind {
        Courtesy = "courtesy",
        Ornament = "ornament",
        Verdict = "verdict",
        Alarm = "alarm",
        Idiom = "idiom",
        Question = "question",
        Assent = "assent",
        Choice = "choice",
        Audience = "audience",
        Decree = "decree",
        Obligation = "obligation",
        Ritual = "ritual",
        Objection = "objection",
        Filler = "filler",
        Synonym = "synonym",
        Telling = "telling",
    }
);

/// A phrase that takes up the tokens from `start` to before `end`.
pub struct Found {
    pub start: usize,
    pub end: usize,
    pub kind: Kind,
    pub language: usize,
    /// Phrases of one line have the same.
    pub line: usize,
}

#[derive(Default)]
struct Branch {
    /// Sorted. Most have one entry, for which a map would take many times the room.
    next: Vec<(String, Branch)>,
    /// The kind, language and line of each phrase that ends here.
    ends: Vec<(Kind, usize, usize)>,
}

impl Branch {
    fn place_of(&self, token: &str) -> Result<usize, usize> {
        self.next.binary_search_by(|(known, _)| known.as_str().cmp(token))
    }

    fn grow(&mut self, token: String) -> &mut Self {
        let place = self.place_of(&token).unwrap_or_else(|place| {
            self.next.reserve_exact(1);
            self.next.insert(place, (token, Self::default()));
            place
        });
        &mut self.next[place].1
    }
}

/// Builds the book now, for a caller who would rather not do so while others wait.
pub fn prepare() {
    LazyLock::force(&BOOK);
}

static BOOK: LazyLock<Branch> = LazyLock::new(|| {
    let mut root = Branch::default();
    for (language, file) in LANGUAGES.iter().enumerate() {
        let mut kind = Kind::Courtesy;
        for (number, line) in file.lines().enumerate() {
            if let Some(section) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
                kind = Kind::from_word(section).expect("the phrase files are tested");
                continue;
            }
            for phrase in line
                .split('|')
                .flat_map(|entry| words::expand(entry, usize::MAX).unwrap_or_default())
            {
                let end = tokens::of(&phrase).into_iter().fold(&mut root, Branch::grow);
                end.ends.reserve_exact(1);
                end.ends.push((kind, language, number));
            }
        }
    }
    root
});

/// In the order of their starts, and the shorter first.
pub fn find(tokens: &[String]) -> Vec<Found> {
    let mut found = Vec::new();
    for start in 0..tokens.len() {
        let mut branch = &*BOOK;
        for (token, end) in tokens[start..].iter().zip(start + 1..) {
            let Ok(place) = branch.place_of(token) else { break };
            branch = &branch.next[place].1;
            found.extend(branch.ends.iter().map(|&(kind, language, line)| Found {
                start,
                end,
                kind,
                language,
                line,
            }));
        }
    }
    found
}
