//! The arguments of the commands in `cli/records`.

use amr_room::HitKind;
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};

#[derive(Debug, Args)]
pub struct Search {
    /// Words that must all appear, whole or as the start of a word
    #[arg(required = true)]
    pub text: Vec<String>,
    /// Only this kind; `meeting` is any text of a meeting but its decision
    #[arg(long, value_parser = kind())]
    pub kind: Option<HitKind>,
    /// Only what this seat, or director, wrote
    #[arg(long, value_name = "SEAT")]
    pub by: Option<String>,
    /// Only what belongs to this meeting
    #[arg(long, value_name = "ID")]
    pub meeting: Option<String>,
    /// The most results to show
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
    /// Pass over this many results
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub offset: u32,
}

fn kind() -> impl TypedValueParser<Value = HitKind> {
    PossibleValuesParser::new(["decision", "meeting", "task", "note", "mail"])
        .try_map(|given| given.parse())
}
