//! The buttons that steer a meeting, as `amr meeting` does. Each opens a small form.

use amr_base::words::capital;
use amr_room::{MeetingHistory, MeetingState, MeetingView, Status};
use amr_secretary::rules::WINNER;
use maud::{Markup, html};

use super::review::decision;
use crate::components::{form, name_tag, steer_form};

pub fn all(history: &MeetingHistory, status: &Status) -> Markup {
    let view = &history.minutes.meeting;
    let is_running = view.state == MeetingState::Open;
    let by =
        html! { label.field { "By" input name="by" value="10m" required autocomplete="off"; } };
    let choices = html! {
        fieldset.actions {
            legend.unseen { "Your choice" }
            @for choice in &view.choices {
                label.beside {
                    input type="radio" name="choice" value=(choice) required; (capital(&choice.to_string()))
                    @if *choice == amr_secretary::Choice::Reject && view.rejection_ends_it { ", and end the meeting" }
                }
            }
        }
    };
    html! {
        @if history.minutes.can_advance() {
            (control(view, "advance", "Advanced.", &format!("Finish phase {} with what is in, quorum or not.", view.phase), html! {}))
        }
        (control(view, "extend", "Extended.", "Move the deadline, by a time such as 90s, 10m or 1h.", by))
        @if is_running {
            (control(view, "pause", "Paused.", "Stop the clock. No work is taken until you resume.", html! {}))
        } @else {
            (control(view, "resume", "Resumed.", "Start the clock again, and remind the seats of their duties.", html! {}))
        }
        (control(view, "recast", "Recast.", "Add a seat by giving it a role, change a role, or drop a seat.", recast_fields(history, status)))
        @if let Some(record) = &history.minutes.review {
            @if is_running && !history.minutes.has_reached_a_gate() {
                (control(view, "decide", "Decided.", "Overrule the verdict. The checks and findings stay on record.", review_choices()))
            }
            @if is_running && view.review.as_ref().is_some_and(|review| review.author.seat().is_none()) {
                details.menu #menu-revise name="menu" {
                    summary.button { "Revise" }
                    (decision::revise_form("control", &view.id, record))
                }
            }
        } @else if is_running && !view.choices.is_empty() {
            (control(view, "decide", "Decided.", "Settle the vote yourself. The ballots stay on record.", choices))
        }
        (control(view, "cancel", "Cancelled.", "End the meeting with no decision. This cannot be undone.", html! {}))
    }
}

/// Ends the decision of a meeting that was adopted.
pub fn retire(view: &MeetingView) -> Markup {
    let fields = html! {
        p { "Agents will no longer be told of this decision. Its minutes stay." }
        label.field {
            span { "Superseded by " span.muted { "optional, such as m2" } }
            input name="superseded_by" autocomplete="off";
        }
        label.field {
            span { "Note " span.muted { "optional, for the minutes" } } input name="note" autocomplete="off";
        }
        div.actions { button.danger data-weighty { "Retire " (view.id) } }
    };
    html! {
        details.menu #menu-retire name="menu" {
            summary.button { "Retire" }
            (form("retire", &format!("/decisions/{}/retire", view.id), "Retired.", fields))
        }
    }
}

fn review_choices() -> Markup {
    html! {
        fieldset.stack {
            legend.unseen { "Your choice" }
            label.beside { input type="radio" name="choice" value="reject" required; "Send it back to the author, with your note" }
            label.beside { input type="radio" name="choice" value="approve" required; "Take it to the gate as it is" }
        }
    }
}

fn control(view: &MeetingView, verb: &str, done: &str, effect: &str, fields: Markup) -> Markup {
    let is_about_a_verdict = verb == "decide" && view.review.is_some();
    let purpose = if is_about_a_verdict {
        "for the author and the minutes"
    } else {
        "optional, for the seats and the minutes"
    };
    let fields = html! {
        p { (effect) }
        (fields)
        label.field {
            span { "Note " span.muted { (purpose) } } input name="note" autocomplete="off";
        }
        div.actions {
            button.primary[verb != "cancel"].danger[verb == "cancel"] data-weighty {
                (capital(verb)) " " (view.id)
            }
        }
    };
    // These menus have the run in their id, so they close when the phase changes. The others stay
    // open.
    let is_about_the_phase = matches!(verb, "advance" | "extend" | "decide");
    html! {
        details.menu id={ "menu-" (verb) @if is_about_the_phase { "-" (view.run) } } name="menu" {
            summary.button { (capital(verb)) }
            @if is_about_the_phase { (steer_form("control", view, verb, done, fields)) }
            @else { (form(&format!("{verb}-{}", view.id), &format!("/meetings/{}/{verb}", view.id), done, fields)) }
        }
    }
}

fn recast_fields(history: &MeetingHistory, status: &Status) -> Markup {
    let MeetingHistory { minutes, rules, .. } = history;
    html! {
        ul.recast {
            @for seat in &status.seats {
                @let role = minutes.meeting.cast.iter().find(|cast| cast.seat == seat.name).map(|cast| cast.role.as_str());
                li id={ "recast-" (seat.name) } {
                    (name_tag(&seat.name, None))
                    input name={ "roles." (seat.name) } list="roles" autocomplete="off" aria-label={ "New role of " (seat.name) } placeholder=(role.unwrap_or("not in it"));
                    label.beside {
                        input type="checkbox" name="drop[]" value=(seat.name) disabled[role.is_none()] aria-label={ "Drop " (seat.name) };
                        "Drop"
                    }
                }
            }
        }
        datalist #roles {
            @for role in &rules.roles { option value=(role.name) {} }
            @if minutes.review.is_none() { option value=(WINNER) {} }
        }
    }
}
