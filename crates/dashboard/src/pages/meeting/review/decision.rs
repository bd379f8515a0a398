//! What the Director does with a version: approve it, send it back, revise it or land it.

use amr_base::{MeetingId, words};
use amr_room::{Gate, MeetingHistory, MeetingState, ReviewGate, ReviewRecord};
use amr_secretary::{
    Ending,
    review::{Landing, Severity},
};
use maud::{Markup, html};

use super::screen::Screen;
use crate::{
    components::{self, Icon, form, hidden_input},
    landings::Attempt,
    pages::PageContext,
    text,
};

/// The buttons are shown only with the latest version, so that nobody approves one while reading another.
pub fn section(context: &PageContext<'_>, history: &MeetingHistory, screen: &Screen<'_>) -> Markup {
    let view = &history.minutes.meeting;
    let latest = screen.record.latest().number;
    if !screen.is_latest() {
        return html! {
            p #superseded .banner {
                "This is version " (screen.version.number) ". The verdict above is on "
                a href=(screen.link(latest, false)) { "the latest, version " (latest) } "."
            }
        };
    }
    if history.as_of.is_some() {
        return html! {};
    }
    if view.ending == Some(Ending::Adopted) && screen.version.change.is_some() {
        let landings = view.review.as_ref().map(|review| &review.landings[..]).unwrap_or_default();
        return landing(screen, landings, context.dashboard.landing_attempt(screen.id));
    }
    html! {
        @if view.state == MeetingState::Open && let Some(gate) = context.gates.iter().find(|gate| gate.meeting == *screen.id) {
            section #decision .card.text.stack {
                h2 { "Your decision on version " (latest) }
                (gate_form("page", gate, screen.record))
            }
        }
    }
}

/// `id_prefix` keeps the form's HTML id unique when a page has it twice.
pub fn gate_form(id_prefix: &str, gate: &Gate, record: &ReviewRecord) -> Markup {
    let id = &gate.id;
    let version = record.latest();
    let findings = record.findings.iter().map(|record| &record.finding);
    let blockers = findings.filter(|it| it.stands() && it.severity == Severity::Blocker);
    let blockers: Vec<&str> = blockers.map(|finding| finding.id.as_str()).collect();
    let is_blocked = !blockers.is_empty() && !version.is_overruled;
    let fields = html! {
        (hidden_input("hash", &gate.hash))
        textarea name="note" rows="1" aria-label="Note" placeholder="A note (needed to send it back)" {}
        @if let Some(warning) = gate.review.as_ref().and_then(ReviewGate::warning) {
            p.banner id={ (id_prefix) "-edited-" (id) } { (text::visible(&warning)) }
        }
        @if is_blocked {
            p.banner id={ (id_prefix) "-blocked-" (id) } {
                "It cannot be approved because of " (words::list(&blockers)) ". Send it back to be fixed, or dismiss that."
            }
        }
        div.actions {
            @if record.branch.is_some() {
                button.good name="land" data-flag data-weighty disabled[is_blocked] data-then=(components::meeting_path(&gate.meeting)) {
                    (Icon::CHECK) "Approve and land"
                }
            }
            button.good[record.branch.is_none()] data-weighty disabled[is_blocked] { "Approve" }
            button data-weighty formaction={ "/api/v1/approvals/" (id) "/reject" } data-needs="note" data-done="Sent back for revision." {
                "Send back"
            }
            @if let Some(branch) = &record.branch { span.muted { "It lands on " code { (text::inline(branch)) } } }
            span.hash.muted.last title={ "SHA-256 " (gate.hash) } { (id) " · " (format!("{:.12}", gate.hash)) }
        }
    };
    form(
        &format!("{id_prefix}-verdict-{id}"),
        &format!("/approvals/{id}/approve"),
        "Approved.",
        fields,
    )
}

/// The form with which the Director hands in their own edits.
pub fn revise_form(id_prefix: &str, id: &MeetingId, record: &ReviewRecord) -> Markup {
    let findings = record.findings.iter().map(|record| &record.finding);
    let fields = html! {
        p { "Edit the files first. AMR takes them as they are now, then checks them and wakes the reviewers." }
        @for finding in findings.filter(|finding| finding.stands()) {
            label.beside id={ (id_prefix) "-fixed-" (finding.id) } {
                input type="checkbox" name="fixed[]" value=(finding.id);
                span { "I have fixed " (finding.id) ": " (text::inline(&finding.title)) }
            }
        }
        textarea name="message" rows="1" aria-label="New commit message" placeholder="A new commit message (optional)" {}
        div.actions { button.primary data-weighty { "Hand in my edits" } }
    };
    form(
        &format!("{id_prefix}-revise-{id}"),
        &format!("/reviews/{id}/revise"),
        "Handed in.",
        fields,
    )
}

fn landing(screen: &Screen<'_>, landings: &[Landing], attempt: Option<Attempt>) -> Markup {
    html! {
        section #landing .card.text.stack aria-label="Landing" {
            @for landing in landings { (landed(landing)) }
            @match attempt {
                Some(Attempt::Running { check }) => p.beside role="status" {
                    (Icon::CLOCK) b { "Landing…" }
                    @if let Some(check) = check {
                        span { "The branch has moved, so the check " (text::inline(&check)) " runs on the merged result." }
                    }
                },
                Some(Attempt::Failed { error, lacks_sandbox }) => {
                    div.verdict.bad.stack {
                        p.beside { (Icon::CROSS) b { "It did not land" } }
                        p.raw { (text::visible(error.cause.trim_end())) }
                        p { (text::sentence(&crate::remedy::on_page(&error))) }
                    }
                    (land_form(screen, lacks_sandbox))
                },
                None if landings.is_empty() => {
                    h2 { "Approved, and not landed yet" }
                    (land_form(screen, false))
                },
                None => {},
            }
        }
    }
}

fn landed(Landing { branch, commit, url, rechecked }: &Landing) -> Markup {
    html! {
        p.beside.landed {
            (Icon::CHECK)
            b {
                @if url.is_some() { "Pushed to " } @else { "Landed on " }
                code { (text::inline(branch)) } " as " code title=(commit) { (format!("{commit:.7}")) }
            }
            @match url {
                Some(url) if url.starts_with("https://") => a href=(url) rel="noreferrer" { (text::inline(url)) },
                Some(url) => (text::inline(url)),
                None => {},
            }
            @if !rechecked.is_empty() {
                span.muted { "The branch had moved, and the merged result passed " (text::inline(&words::list(rechecked))) "." }
            }
        }
    }
}

fn land_form(Screen { id, record, .. }: &Screen<'_>, lacks_sandbox: bool) -> Markup {
    let fields = html! {
        @if lacks_sandbox {
            (components::only_at_desk())
            label.beside.at-desk {
                input type="checkbox" name="without_sandbox" data-flag;
                "Run the checks without a sandbox, with all of my rights"
            }
        }
        div.actions {
            input.branch name="into" autocomplete="off" aria-label="Branch" placeholder=(text::visible(record.branch.as_deref().unwrap_or("Branch")));
            button.good data-weighty { "Land" }
            button name="pull_request" data-flag data-weighty { "Open a pull request" }
        }
    };
    form(&format!("land-{id}"), &format!("/reviews/{id}/land"), "", fields)
}
