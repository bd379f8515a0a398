//! What a code review's items in "Needs you" show. Findings at their lines are only on the review's own page.

use amr_base::NextStep;
use amr_room::{AlertView, Gate, MeetingState, MeetingView, ReviewRecord};
use amr_secretary::{
    AlertKind,
    review::{self, FindingState, Severity},
};
use maud::{Markup, html};

use super::resume_form;
use crate::{
    components::{self, form, steer_form},
    pages::meeting::review::{check_pills, decision, findings, progress, warnings},
    text,
};

const FINDINGS_SHOWN: usize = 5;

pub fn approval(gate: &Gate, view: &MeetingView, record: &ReviewRecord) -> Markup {
    html! {
        (summary(view, record))
        @if let Some(change) = gate.sections.first().filter(|_| record.latest().change.is_some()) {
            details.more.patch {
                summary { "The commit message and the diff" }
                (text::source(&record.latest().message)) (text::code_block("diff", &change.text))
            }
        }
        @if view.state == MeetingState::Paused { (resume_form(&gate.id, view)) }
        @else { (decision::gate_form("need", gate, record)) }
    }
}

/// The latest version in short, with a link to all of it.
fn summary(view: &MeetingView, record: &ReviewRecord) -> Markup {
    let version = record.latest();
    let path = components::meeting_path(&view.id);
    let mut standing: Vec<_> = record.findings.iter().map(|it| &it.finding).collect();
    standing.retain(|finding| finding.stands());
    standing.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    html! {
        p.facts {
            @if let Some(review) = &view.review { (progress::verdict_pill(review)) }
            @match &version.change {
                Some(change) => {
                    span { (change.size()) ", by " (components::name_or_you(&version.by)) }
                    a href={ (path) "#files" } { "Read the diff" }
                },
                None => a href=(path) { "Read the review" },
            }
        }
        (check_pills(version))
        (warnings(version))
        @if !standing.is_empty() {
            ul.card.finding-list {
                @for finding in standing.iter().take(FINDINGS_SHOWN) {
                    (findings::entry(finding, &path, &review::place(&finding.file, None)))
                }
            }
        }
        @if !record.findings.is_empty() {
            a href={ (path) "#findings" } { "Findings that stand: " (standing.len()) " of " (record.findings.len()) }
        }
    }
}

/// The name of the alert and the buttons that resolve it, if it is one that only a review has.
pub fn obstacle(
    alert: &AlertView,
    view: &MeetingView,
    record: &ReviewRecord,
) -> Option<(&'static str, Markup)> {
    if alert.kind != AlertKind::Undecided {
        return None;
    }
    Some(match alert.next_steps.first()? {
        NextStep::AllowChecks(_) => ("Checks held", held_checks(alert, view, record)),
        NextStep::RuleOnFinding(_) => ("Dispute", disputes(alert, view, record)),
        NextStep::Revise(_) => ("Your turn", decision::revise_form(&alert.id, &view.id, record)),
        NextStep::Decide(_) => ("Undecided", undecided(alert, view, record)),
        _ => return None,
    })
}

fn held_checks(alert: &AlertView, view: &MeetingView, record: &ReviewRecord) -> Markup {
    let id = &view.id;
    let version = record.latest().number;
    let fields = html! {
        input type="hidden" name="version" value=(version) data-number;
        div.actions {
            button.primary.at-desk data-weighty { "Let the checks run" }
            (components::only_at_desk())
            a href={ (components::meeting_path(id)) "#files" } { "Read the diff" }
        }
    };
    let reports = record.findings.iter().flat_map(|finding| &finding.reports);
    let waiting =
        reports.filter(|report| report.test_runs.iter().all(|run| run.version != version));
    html! {
        @for report in waiting {
            @if let Some(test) = &report.test {
                p.muted { "This test by " (report.by) " would run too:" }
                (text::source(format!("{}\n\n{}", test.command, test.code).trim_end()))
            }
        }
        (form(&format!("{}-allow-{version}", alert.id), &format!("/reviews/{id}/allow-checks"), "The checks are starting.", fields))
    }
}

fn disputes(alert: &AlertView, view: &MeetingView, record: &ReviewRecord) -> Markup {
    let path = components::meeting_path(&view.id);
    let disputed = record.findings.iter().filter(|it| {
        it.finding.state == FindingState::Disputed && it.finding.severity == Severity::Blocker
    });
    html! {
        @for record in disputed {
            @let finding = &record.finding;
            div.card.finding id={ (alert.id) "-" (finding.id) } {
                ul.finding-list { (findings::entry(finding, &path, &review::place(&finding.file, None))) }
                div.body.stack {
                    (findings::discussion(record))
                    (findings::ruling_form(&alert.id, &view.id, finding))
                }
            }
        }
    }
}

fn undecided(alert: &AlertView, view: &MeetingView, record: &ReviewRecord) -> Markup {
    let fields = html! {
        textarea name="note" rows="1" aria-label="Note" placeholder="A note (needed to send it back)" {}
        div.actions {
            button.primary name="choice" value="reject" data-weighty data-needs="note" data-done="Sent back for revision." { "Send back" }
            button name="choice" value="approve" data-weighty { "Take it to the gate as it is" }
        }
    };
    html! {
        (summary(view, record))
        (steer_form(&alert.id, view, "decide", "It waits for your approval.", fields))
    }
}
