//! The texts and votes of a meeting, phase by phase, latest first.

use amr_base::words;
use amr_room::{Minutes, PhaseRecord, Text};
use amr_secretary::ItemKind;
use maud::{Markup, html};

use super::votes;
use crate::{
    components::{self, Icon, name_tag},
    text,
};

pub fn all(minutes: &Minutes) -> Markup {
    let is_last_text = |text: &Text| {
        minutes.phases.last().is_some_and(|phase| phase.texts.iter().any(|last| last.id == text.id))
    };
    html! {
        // If the decision is the last phase's text, it is shown with that phase and not repeated
        // here.
        @if minutes.meeting.ending.is_some() && !minutes.decision.iter().all(is_last_text) {
            section #decision { h2 { "The decision" } @for text in &minutes.decision { (text_card(text, html! {})) } }
        }
        @for (run, phase) in minutes.phases.iter().enumerate().rev() {
            @if !phase.is_of_code_review { (self::phase(minutes, run, phase)) }
        }
    }
}

fn phase(minutes: &Minutes, run: usize, phase: &PhaseRecord) -> Markup {
    let is_current = run == minutes.meeting.run && phase.outcome.is_none();
    let was_chosen = |text: &Text| {
        let mut winners = minutes.standing_votes().flat_map(|(phase, vote)| {
            phase.table.iter().filter(|entry| votes::has_won(vote, &entry.label))
        });
        winners.any(|entry| entry.item == text.id)
    };
    html! {
        section.phase id={ "run-" (run) } {
            div.head {
                h2 { (components::phase_title(phase)) }
                @if is_current && (phase.sealed || phase.anonymous) {
                    span.muted.beside { (Icon::LOCK) "Only you see this until the phase ends" }
                }
                @else if let Some(how) = &phase.anonymity_lost { span.muted { "Not anonymous. " (how) } }
                @else if phase.anonymous { span.muted { "Written with authors hidden" } }
            }
            @if let Some(approval) = &phase.approval && let Some(approved) = approval.approved {
                div.verdict.stack.good[approved].bad[!approved] {
                    p.beside {
                        @if approved { (Icon::CHECK) b { "You approved this" } }
                        @else { (Icon::CROSS) b { "You sent this back" } }
                        @if let Some(at) = approval.at { span.muted { (components::time_ago(at)) } }
                    }
                    @if !approval.note.is_empty() { (components::collapsible(&approval.note)) }
                }
            }
            @if let Some(vote) = phase.vote.as_ref().filter(|vote| !vote.ballots.is_empty() || !is_current) {
                div.card.vote.stack { (votes::tally(minutes, run, vote)) }
            } @else if phase.texts.is_empty() {
                div.card.empty { p { "Nothing " @if is_current { "is in yet." } @else { "was handed in." } } }
            }
            div.side-by-side {
                @for text in &phase.texts {
                    div id=(text.id) .chosen[was_chosen(text)] {
                        (text_card(text, html! {
                            (revision(minutes, run, text, false).unwrap_or_default()) (components::redact_link(&text.id))
                        }))
                    }
                }
            }
            @if !phase.missing.is_empty() { p.muted { "It ended without " (words::list(&phase.missing)) "." } }
        }
    }
}

pub fn text_card(text: &Text, below: Markup) -> Markup {
    html! {
        article.card.text.stack {
            header.row {
                @if text.kind != ItemKind::Review { span.label { (text.title) } }
                (name_tag(text.author.as_deref().unwrap_or_default(), text.ide.as_deref()))
                @if text.withdrawn.is_some() { span.pill.last { "Withdrawn" } }
                span.pill.good.won.last { "Won" }
            }
            (components::collapsible(&text.in_full()))
            @if let Some(reason) = text.withdrawn.as_ref().filter(|it| !it.is_empty()) {
                p.muted { "Why it was withdrawn:" }
                (components::collapsible(reason))
            }
            (below)
        }
    }
}

/// Shows what changed since the previous version of a text, if there is one. That is the last final
/// text, or the same author's last draft.
pub fn revision(minutes: &Minutes, run: usize, new: &Text, is_open: bool) -> Option<Markup> {
    let revises = |old: &&Text| match new.kind {
        ItemKind::Final => old.kind == new.kind,
        ItemKind::Draft => old.kind == new.kind && old.author == new.author,
        ItemKind::Question | ItemKind::Review | ItemKind::Revision => false,
    };
    let mut earlier = minutes.phases.get(..run)?.iter().rev();
    let (phase, old) = earlier.find_map(|phase| {
        let old = phase.texts.iter().filter(revises).max_by_key(|old| old.author == new.author)?;
        Some((phase, old))
    })?;
    Some(html! {
        details.more.revision open[is_open] {
            summary { "Changes since " (text::inline(&phase.name)) ", round " (phase.round) }
            (text::changes(&old.in_full(), &new.in_full()))
        }
    })
}
