//! Words a remedy for the page, with the controls that carry it out.

use amr_base::{Error, NextStep};

pub fn on_page(error: &Error) -> String {
    controls(error)
        .map_or_else(|| error.remedy.clone(), |controls| format!("{} {controls}", error.remedy))
}

/// The sentence that names the controls, if the error has any next steps.
pub fn controls(error: &Error) -> Option<String> {
    let mut controls: Vec<String> = error.next_steps.iter().map(control_for).collect();
    controls.dedup();
    (!controls.is_empty()).then(|| format!("Use {}.", controls.join(", or ")))
}

fn control_for(step: &NextStep) -> String {
    match step {
        NextStep::SeeStatus => "“Needs you”".into(),
        NextStep::Advance(id) => format!("“Advance” in {id}"),
        NextStep::Extend(id) => format!("“Extend” in {id}"),
        NextStep::Resume(id) => format!("“Resume” in {id}"),
        NextStep::Recast(id)
        | NextStep::DropFrom(id)
        | NextStep::GoOnWithout(id, _)
        | NextStep::HandOver(id, _) => {
            format!("“Recast” in {id}")
        }
        NextStep::Decide(id) => format!("“Decide” in {id}"),
        NextStep::Cancel(id) => format!("“Cancel” in {id}"),
        NextStep::AllowChecks(_) => "“Let the checks run”".into(),
        NextStep::Revise(id) => format!("“Revise” in {id}"),
        NextStep::RuleOnFinding(_) => "“Uphold” or “Dismiss” on the finding".into(),
        NextStep::ApproveAndLand(_) => "“Approve and land”".into(),
        NextStep::ChooseBranch => "the “Branch” field".into(),
        NextStep::ReadGate(_) | NextStep::AnswerGate(_) => "its card under “Needs you”".into(),
        NextStep::Dismiss(_) => "“Dismiss”".into(),
        NextStep::Wake(seat) => format!("“Wake” beside {seat}"),
        NextStep::PutOnCall(_) | NextStep::ConnectIdes => "the steps on the Set-up page".into(),
        NextStep::Mute => "“Mute” on the alert".into(),
        NextStep::RetryDeadLetters => "“Retry” on the Bridges page".into(),
        NextStep::AddAnyway => "the box “Add anyway”".into(),
        NextStep::IncludeOfflineSeats => "the boxes under “Cast”".into(),
        NextStep::GiveRole => "the role field beside a seat".into(),
        NextStep::DropSeat => "the box “Drop” beside a seat".into(),
        NextStep::WriteTo(_) => "the Mail page".into(),
        NextStep::SeeBridges => "the Bridges page".into(),
        NextStep::SeeOnCall => "the table on the Room page".into(),
        NextStep::ReviewInParts | NextStep::NameCommits => {
            "the field “Branch, commit or range”".into()
        }
    }
}
