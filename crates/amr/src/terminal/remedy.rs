//! Words a remedy for the command line, with the commands and flags that carry it out.

use amr_base::NextStep;

pub fn with_commands(remedy: &str, next_steps: &[NextStep]) -> String {
    if next_steps.is_empty() {
        return remedy.to_owned();
    }
    let commands: Vec<String> = next_steps.iter().map(command_for).collect();
    format!("{remedy} Use `{}`.", commands.join("` or `"))
}

fn command_for(step: &NextStep) -> String {
    match step {
        NextStep::SeeStatus => "amr status".into(),
        NextStep::Advance(id) => format!("amr meeting advance {id}"),
        NextStep::Extend(id) => format!("amr meeting extend {id}"),
        NextStep::Resume(id) => format!("amr meeting resume {id}"),
        NextStep::Recast(id) => format!("amr meeting recast {id} --role SEAT=ROLE"),
        NextStep::DropFrom(id) => format!("amr meeting recast {id} --drop SEAT"),
        NextStep::GoOnWithout(id, seat) => format!("amr meeting recast {id} --drop {seat}"),
        NextStep::HandOver(id, seat) => format!("amr meeting hand-over {id} {seat} SEAT"),
        NextStep::PutOnCall(ides) => format!("amr on-call add {}", ides.join(" ")),
        NextStep::Decide(id) => format!("amr meeting decide {id} CHOICE"),
        NextStep::Cancel(id) => format!("amr meeting cancel {id}"),
        NextStep::AllowChecks(id) => format!("amr diff {id}`, then `amr meeting allow {id}"),
        NextStep::Revise(id) => format!("amr revise {id}"),
        NextStep::RuleOnFinding(id) => {
            format!("amr finding uphold {id} FINDING` or `amr finding dismiss {id} FINDING")
        }
        NextStep::ApproveAndLand(id) => format!("amr approve {id} --land"),
        NextStep::ChooseBranch => "--into BRANCH".into(),
        NextStep::ReadGate(id) => format!("amr show {id}"),
        NextStep::AnswerGate(id) => format!("amr approve {id}` or `amr reject {id} --note TEXT"),
        NextStep::Dismiss(id) => format!("amr dismiss {id}"),
        NextStep::Wake(seat) => format!("amr wake {seat}"),
        NextStep::Mute => "amr mute SEAT".into(),
        NextStep::RetryDeadLetters => "amr bridges retry all".into(),
        NextStep::AddAnyway => "--anyway".into(),
        NextStep::IncludeOfflineSeats => "--with all".into(),
        NextStep::GiveRole => "--role SEAT=ROLE".into(),
        NextStep::DropSeat => "--drop SEAT".into(),
        NextStep::ConnectIdes => "amr init".into(),
        NextStep::WriteTo(Some(seat)) => format!("amr ask {seat} TEXT"),
        NextStep::WriteTo(None) => "amr send SEAT TEXT".into(),
        NextStep::SeeBridges => "amr bridges".into(),
        NextStep::SeeOnCall => "amr on-call".into(),
        NextStep::ReviewInParts => "--staged".into(),
        NextStep::NameCommits => "amr review HEAD".into(),
    }
}
