//! The Bridges page: each bridge's health, the dead letters and the receipts.

use amr_base::{
    Result,
    words::{self, capital},
};
use amr_bridges::{BridgeHealth, Condition};
use amr_room::{ActionReceipt, DeadLetter};
use amr_secretary::bridging::Status;
use maud::{Markup, html};

use super::{Page, PageContext};
use crate::{DIRECTOR, components, text};

const PAGE_SIZE: usize = 50;

pub fn page(PageContext { room, query, .. }: &mut PageContext<'_>) -> Result<Page> {
    let report = amr_bridges::report(room, DIRECTOR);
    let trace = query.trace.as_deref();
    let found = amr_bridges::receipts(room, DIRECTOR, trace, query.before, PAGE_SIZE)?;
    let body = html! {
        h1 { "Bridges" }
        @match &report {
            Err(error) => div.card.empty { p { (text::sentence(&error.cause)) } p { (text::sentence(&error.remedy)) } },
            Ok(report) => {
                @if report.bridges.is_empty() {
                    div.card.empty {
                        p {
                            "Bridges bring in GitHub, Discord, GroupMind and webhooks. Add them under "
                            code { "bridges" } " in " code { "amr.yaml" } "."
                        }
                    }
                }
                div #bridges .checks { @for bridge in &report.bridges { (card(bridge, &report.dead_letters)) } }
                @if !report.dead_letters.is_empty() {
                    section #dead-letters {
                        h2 { "Dead letters" }
                        div.card.messages { @for entry in &report.dead_letters { (dead_letter(entry)) } }
                    }
                }
            }
        }
        section #receipts {
            div.head { h2 { "Receipts" } @if trace.is_some() { a href="/bridges" { "Show every trace" } } }
            @if found.receipts.is_empty() { (components::empty("Nothing has crossed yet.")) }
            @else { ol.card.receipts { @for it in &found.receipts { (receipt(it, trace.is_some())) } } }
            (components::older_link(&trace.map_or("/bridges?".to_owned(), |trace| format!("/bridges?trace={trace}&")), found.before))
        }
    };
    Ok(Page::new("Bridges", "/bridges", body))
}

fn card(bridge: &BridgeHealth, dead_letters: &[DeadLetter]) -> Markup {
    let given_up =
        dead_letters.iter().filter(|it| it.action.bridge.as_ref() == Some(&bridge.name)).count();
    let service = bridge.kind.title();
    let (tone, word) = match bridge.condition {
        Condition::Ok => ("good", "Running"),
        Condition::Starting => ("", "Starting"),
        Condition::Limited => ("attention", "Rate-limited"),
        Condition::Failing => ("bad", "Failing"),
        Condition::Stopped => ("attention", "Stopped"),
    };
    html! {
        div.card.bridge.stack id={ "bridge-" (bridge.name) } {
            div.head { h2 { (bridge.name) " " span.muted { (service) } } span.pill.(tone) { (word) } }
            @if ![Condition::Ok, Condition::Starting].contains(&bridge.condition) {
                p { (text::sentence(&format!("{}.", bridge.detail))) }
            }
            @if let Some(remedy) = &bridge.remedy { p.muted { (text::sentence(remedy)) } }
            p.muted { @if bridge.queued == 0 { "Its outbox is empty." } @else { (bridge.queued) " in its outbox." } }
            @if given_up > 0 { a href="#dead-letters" { "It has given up on " (given_up) "." } }
        }
    }
}

fn dead_letter(DeadLetter { id, at, action, text: words }: &DeadLetter) -> Markup {
    html! {
        article.message.stack id={ "dead-" (id) } {
            header.facts {
                b { (capital(&action.name)) @if let Some(bridge) = &action.bridge { " to " (bridge) } }
                span.muted { (text::inline(&action.detail)) }
                span.when.last { (components::time_ago(*at)) }
            }
            @if let Some(words) = words { p { (text::inline(&words::gist(words, 400))) } }
            div.actions {
                (components::button_form(&format!("retry-{id}"), &format!("/dead-letters/{id}/retry"), "Queued again.", "Retry"))
                (components::button_form(&format!("drop-{id}"), &format!("/dead-letters/{id}/drop"), "Dropped.", "Drop"))
                a href={ "/bridges?trace=" (action.trace) } { "See its trace" }
            }
        }
    }
}

fn receipt(ActionReceipt { at, by, action, .. }: &ActionReceipt, in_full: bool) -> Markup {
    let tone = match action.status {
        Status::Ok => "good",
        Status::Skipped => "",
        Status::Refused => "attention",
        Status::Error | Status::Timeout => "bad",
    };
    html! {
        li {
            span.pill.(tone) { (capital(&action.status.to_string())) }
            div {
                b { (capital(&action.name)) }
                " " span.muted { (action.bridge.as_deref().unwrap_or(components::name_or_you(by))) " · " }
                (text::inline(&action.detail))
                @if let Some(output) = &action.output && in_full && !output.is_empty() {
                    pre tabindex="0" { (text::visible(output)) }
                }
            }
            a href={ "/bridges?trace=" (action.trace) } title="Everything in this trace" {
                code { (action.trace.get(..8).unwrap_or_default()) }
            }
            span.muted { (components::time_ago(*at)) }
        }
    }
}
