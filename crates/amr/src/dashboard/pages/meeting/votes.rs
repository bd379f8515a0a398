//! A vote as a chart, with each ballot's reason and the dissent first.

use amr_room::{BallotRecord, Text, VoteRecord};
use amr_secretary::Choice;
use maud::{Markup, html};

use crate::dashboard::pages::parts::{self, capital, who};

/// The label that prevailed.
pub fn winner(vote: &VoteRecord) -> Option<String> {
    vote.prevailing.as_ref().map(Choice::to_string)
}

pub fn tally(vote: &VoteRecord, options: &[Text]) -> Markup {
    let mut counts: Vec<(String, usize)> =
        vote.tally.iter().map(|count| (count.choice.to_string(), count.votes)).collect();
    let is_choice_of_drafts =
        vote.tally.iter().any(|count| matches!(count.choice, Choice::Label(_)));
    for label in
        options.iter().filter(|_| is_choice_of_drafts).filter_map(|text| text.label.clone())
    {
        if counts.iter().all(|(counted, _)| *counted != label) {
            counts.push((label, 0));
        }
    }
    let total = counts.iter().map(|(_, votes)| votes).sum::<usize>().max(1);
    let author = |label: &str| {
        options.iter().find(|text| text.label.as_deref() == Some(label))?.author.as_deref()
    };
    let mut ballots: Vec<&BallotRecord> = vote.ballots.iter().collect();
    ballots.sort_by_key(|ballot| !ballot.dissent);
    html! {
        p.summary {
            b { (vote.result.as_deref().map_or("No result yet".to_owned(), capital)) }
            span.muted { "Rule: " (vote.rule.to_string().replace('_', " ")) }
            @if vote.void { span.pill { "Void: a later round replaced it" } }
        }
        dl.tally {
            @for (choice, votes) in &counts {
                div.won[winner(vote).as_ref() == Some(choice)] {
                    dt { b { (capital(choice)) } @if let Some(author) = author(choice) { " " span.muted { "by " (author) } } }
                    dd { svg.bar aria-hidden="true" { rect width={ (100 * votes / total) "%" } height="100%" rx="3" {} } b { (votes) } }
                }
            }
        }
        @for cast in ballots { (ballot(cast)) }
    }
}

pub fn ballot(ballot: &BallotRecord) -> Markup {
    html! {
        div.ballot.dissent[ballot.dissent] {
            p.beside {
                (who(ballot.seat.as_deref().unwrap_or_default(), None))
                span.muted { @if ballot.choice == Choice::Abstain { "abstained" } @else { "voted " (ballot.choice) } }
                @if ballot.dissent { span.pill.attention { "Dissent" } }
                @if !ballot.counted { span.pill { "Not counted" } }
            }
            (parts::folded(&ballot.reason))
        }
    }
}
