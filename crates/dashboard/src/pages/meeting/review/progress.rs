//! A review's progress: its steps, its verdict and whose turn it is.

use amr_base::words;
use amr_room::{MeetingState, Minutes, ReviewView};
use amr_secretary::{Ending, review::Verdict};
use maud::{Markup, html};

use crate::components::{self, Icon};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Step {
    Review,
    Revision,
    Approval,
    Landing,
    Done,
}

fn current_step(minutes: &Minutes, review: &ReviewView) -> Step {
    if minutes.meeting.ending == Some(Ending::Adopted) {
        let can_land = review.landings.is_empty() && review.change.is_some();
        return if can_land { Step::Landing } else { Step::Done };
    }
    if review.awaits_revision {
        Step::Revision
    } else if minutes.has_reached_a_gate() {
        Step::Approval
    } else {
        Step::Review
    }
}

pub fn steps(minutes: &Minutes, review: &ReviewView) -> Markup {
    let view = &minutes.meeting;
    let current = current_step(minutes, review);
    let is_stopped = view.ending.is_some_and(|ending| ending != Ending::Adopted);
    let (delivered, outstanding) =
        minutes.phases.last().map_or((0, 0), |phase| (phase.delivered.len(), phase.outstanding));
    let detail = |step: Step| match step {
        _ if step == current && is_stopped => String::new(),
        Step::Review if step == current => {
            format!("{delivered} of {} in", delivered + outstanding)
        }
        Step::Review => words::count(review.findings.len(), "finding"),
        Step::Revision if step == current && review.needs_director => "your turn".to_owned(),
        Step::Revision if step == current => {
            format!("by {}", components::name_or_you(&review.author))
        }
        Step::Revision if review.version > 1 => words::count(review.version - 1, "revision"),
        Step::Revision if step < current => "none needed".to_owned(),
        _ if step == current => "your turn".to_owned(),
        _ if step < current => "by you".to_owned(),
        _ => String::new(),
    };
    let mut steps =
        vec![(Step::Review, "Review"), (Step::Revision, "Revision"), (Step::Approval, "Approval")];
    if review.change.is_some() {
        steps.push((Step::Landing, "Landing"));
    }
    html! {
        ol.stepper.of-review {
            @for (step, name) in steps {
                li.done[step < current].current[step == current].stopped[step == current && is_stopped] aria-current=[(step == current).then_some("step")] {
                    b.row { @if step < current { (Icon::CHECK) } (name) }
                    span { (detail(step)) }
                }
            }
        }
    }
}

pub fn verdict_pill(review: &ReviewView) -> Markup {
    let (class, words) = match review.verdict {
        Some(Verdict::Ready) => ("pill good", "is ready"),
        Some(Verdict::NeedsWork) => ("pill bad", "needs work"),
        Some(Verdict::Pending) => ("pill", "has no verdict yet"),
        None => ("pill attention", "is only text: no code was checked"),
    };
    html! { span class=(class) { "Version " (review.version) " " (words) } }
}

/// Whose turn it is, or `None` where the words for any meeting serve.
pub fn turn(minutes: &Minutes, review: &ReviewView) -> Option<String> {
    let view = &minutes.meeting;
    if view.ending.is_some_and(|it| it != Ending::Adopted) || view.state == MeetingState::Paused {
        return None;
    }
    Some(match current_step(minutes, review) {
        Step::Done if review.landings.is_empty() => "Approved.".to_owned(),
        Step::Done => "Approved and landed.".to_owned(),
        Step::Landing => "Approved. Waiting for you to land it.".to_owned(),
        Step::Approval => return None,
        _ if review.needs_director && view.next.is_empty() => "Waiting for you.".to_owned(),
        Step::Revision => format!("Waiting for a revision by {}.", review.author),
        Step::Review if view.next.is_empty() => {
            "The reviews are in, and the checks are running.".to_owned()
        }
        Step::Review => format!("Waiting for a review by {}.", words::list(&view.next)),
    })
}
