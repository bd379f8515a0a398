//! The scorecard's measures, as the terminal and the dashboard both show them.

use std::fmt;

use amr_secretary::{Usage, teamwork::Score};
use jiff::SignedDuration;

use crate::reports::time;

/// One thing that the scorecard measures for each seat.
pub struct Measure {
    pub name: &'static str,
    pub meaning: &'static str,
    /// Reads this measure from a seat's score.
    pub of: fn(&Score) -> Figure,
}

#[derive(Clone, Copy)]
pub enum Figure {
    /// A part and its whole, as in "3 of 5".
    Share(u64, u64),
    Count(u64),
    Seconds(Option<f64>),
    /// Tokens, with the money where that is known.
    Usage(Option<Usage>),
}

const fn measure(name: &'static str, meaning: &'static str, of: fn(&Score) -> Figure) -> Measure {
    Measure { name, meaning, of }
}

pub const MEASURES: [Measure; 15] = [
    measure(
        "Duties on time",
        "Handed in before the deadline, and before you went on without it",
        |score| Figure::Share(score.duties_on_time, score.duties),
    ),
    measure(
        "Time lost",
        "How long meetings waited for duties that it missed or was late with",
        |score| Figure::Seconds(Some(score.seconds_lost)),
    ),
    measure("Time to respond", "Median, from a question or duty until its answer", |score| {
        Figure::Seconds(score.seconds_to_respond)
    }),
    measure("Tasks done", "Finished on the board", |score| Figure::Count(score.tasks_done)),
    measure("Acknowledgements", "Of its messages, those that said nothing else", |score| {
        Figure::Share(score.acknowledgements, score.messages)
    }),
    measure("Collisions", "Claims, tasks and edits that met another's", |score| {
        Figure::Count(score.collisions)
    }),
    measure("Policing", "Edits to others' instructions, and runs of rule-making", |score| {
        Figure::Count(score.policing)
    }),
    measure("Drafts that won", "Of those that stood against others", |score| {
        Figure::Share(score.drafts_won, score.drafts)
    }),
    measure("Votes for its own", "Of its ballots when its draft stood", |score| {
        Figure::Share(score.votes_for_own, score.votes)
    }),
    measure("Findings fixed", "Of those that it reported in code reviews", |score| {
        Figure::Share(score.findings_fixed, score.findings)
    }),
    measure("Findings disputed", "Those that the author disagreed with", |score| {
        Figure::Share(score.findings_disputed, score.findings)
    }),
    measure("Found by it alone", "Findings that no other reviewer reported", |score| {
        Figure::Share(score.findings_alone, score.findings)
    }),
    measure("Spent", "On meetings, and on questions on call, by its vendor's count", |score| {
        Figure::Usage(score.usage)
    }),
    measure("Wakes spent", "Sent to it by the courier", |score| Figure::Count(score.wakes_spent)),
    measure("Wakes saved", "Messages to it that were held", |score| {
        Figure::Count(score.wakes_saved)
    }),
];

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Share(_, 0) | Self::Seconds(None) | Self::Usage(None) => f.write_str("–"),
            Self::Usage(Some(usage)) => usage.fmt(f),
            Self::Share(part, whole) => write!(f, "{part} of {whole}"),
            Self::Count(count) => write!(f, "{count}"),
            Self::Seconds(Some(seconds)) if seconds < 10.0 => write!(f, "{seconds:.1}s"),
            Self::Seconds(Some(seconds)) => {
                f.write_str(&time::length(SignedDuration::from_secs_f64(seconds)))
            }
        }
    }
}
