//! `amr redact`.

use amr_base::{Result, words};
use amr_room::{AffectedEvent, BEYOND_RECALL};

use crate::{
    cli::invocation::Invocation,
    terminal::{DIM, confirm, say, styled},
};

pub fn run(cli: &mut Invocation, id: &str) -> Result<()> {
    let (is_confirmed, as_json) = (cli.global.yes, cli.global.json);
    let (room, me) = cli.open()?;
    let plan = room.log().plan_redaction(&me, id)?;
    if !is_confirmed && !plan.events.is_empty() {
        if !as_json {
            plan.events.iter().for_each(print_event);
        }
        confirm(
            false,
            &format!("Remove the texts of {} for good?", words::count(plan.events.len(), "event")),
        )?;
    }
    let done = room.log().redact(&me, id)?;
    cli.report(&done, |done| {
        say(match done.events.len() {
            0 => format!("{} was redacted already. The room's files hold nothing of it.", done.id),
            count => format!("Redacted {}, in {}.", done.id, words::count(count, "event")),
        });
        if !done.repeated_in.is_empty() {
            say("These repeat some of it. `amr redact NUMBER` removes one:");
            done.repeated_in.iter().for_each(print_event);
        }
        say(BEYOND_RECALL);
    })
}

fn print_event(AffectedEvent { seq, by, what }: &AffectedEvent) {
    styled(DIM, format!("  {seq}  ")).plain(format!("{by} {what}")).print();
}
