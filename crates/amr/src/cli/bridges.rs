//! `amr bridges`, `amr receipts` and `amr init --from`.

use std::path::Path;

use amr_bridges::{BridgeReport, kit};
use amr_room::{Result, files, text};
use amr_secretary::{Refusal, limits, words};
use serde_json::json;

use super::{
    args::{BridgesCommand, Receipts},
    invocation::Invocation,
    output::{self, BOLD, DIM, Line, say},
};

pub fn run(cli: &mut Invocation, command: Option<BridgesCommand>) -> Result<()> {
    let (room, me) = cli.open()?;
    let (id, again, done) = match command {
        Some(BridgesCommand::Retry { id }) => (id, true, "Queued again"),
        Some(BridgesCommand::Drop { id }) => (id, false, "Dropped"),
        None => {
            let report = amr_bridges::report(room, &me)?;
            return cli.report(&report, show);
        }
    };
    let ids = room.revive(&me, &id, again)?;
    cli.report(&json!({ "ids": ids }), |_| say(format!("{done}: {}.", words::list(&ids))))
}

fn show(BridgeReport { bridges, dead_letters }: &BridgeReport) {
    if bridges.is_empty() {
        say("amr.yaml has no `bridges`.");
    }
    let rows = bridges.iter().map(|bridge| {
        let queued =
            if bridge.queued == 0 { String::new() } else { format!(" {} queued.", bridge.queued) };
        let remedy = bridge.remedy.as_ref().map(|remedy| format!(" {remedy}")).unwrap_or_default();
        vec![
            bridge.name.clone(),
            bridge.kind.to_string(),
            format!("{}.{queued}{remedy}", bridge.detail),
        ]
    });
    output::table(Default::default(), &rows.collect::<Vec<_>>());
    for letter in dead_letters {
        let (slip, to) =
            (&letter.slip, letter.slip.bridge.as_ref().map(|bridge| format!(" to {bridge}")));
        Line::new()
            .styled(BOLD, format!("\nDead letter {}", letter.id))
            .plain(format!(", {}{}: {}", slip.action, to.unwrap_or_default(), slip.detail))
            .print();
        letter.text.iter().for_each(|text| output::quote(&words::gist(text, 300)));
    }
    if !dead_letters.is_empty() {
        say(
            "\n`amr bridges retry ID` sends one again, and `amr bridges drop ID` gives it up; ID may be `all`.",
        );
    }
}

pub fn receipts(cli: &mut Invocation, Receipts { trace, last }: &Receipts) -> Result<()> {
    let (room, me) = cli.open()?;
    let page = amr_bridges::receipts(
        room,
        &me,
        trace.as_deref(),
        None,
        if *last == 0 { usize::MAX } else { *last },
    )?;
    cli.report(&page, |page| {
        if page.receipts.is_empty() {
            say("No receipts.");
        }
        for receipt in page.receipts.iter().rev() {
            let (slip, at) = (&receipt.slip, receipt.at.strftime("%m-%d %H:%M:%SZ"));
            let place = slip.bridge.as_deref().unwrap_or(receipt.by.name());
            Line::new()
                .styled(DIM, format!("{at}  {}  ", slip.trace))
                .plain(format!("{:<8} {:<7} {place}: {}", slip.action, slip.status, slip.detail))
                .print();
            slip.output
                .iter()
                .filter(|output| trace.is_some() && !output.is_empty())
                .for_each(|output| output::quote(output));
        }
    })
}

pub fn convert(cli: &mut Invocation, file: &Path, dry_run: bool) -> Result<()> {
    let conversion = kit::convert(&text::read_path(file, limits::YAML_BYTES)?)?;
    let path = cli.place()?.main_checkout().join("amr.yaml");
    if !dry_run {
        cli.create()?.1.require_director("write amr.yaml")?;
        if files::read_if_present(&path)?.is_some_and(|old| old != conversion.yaml.as_bytes()) {
            let remedy = "It was left as it is. Add `--dry-run` to print the settings, and merge them by hand.";
            return Err(Refusal::new(format!("{} already exists.", path.display()), remedy));
        }
        std::fs::write(&path, &conversion.yaml).map_err(files::failed("write", &path))?;
    }
    let mut report = json!(conversion);
    (report["path"], report["dry_run"]) = (json!(path), json!(dry_run));
    cli.report(&report, |_| {
        Line::new()
            .styled(
                BOLD,
                format!("{} {}", if dry_run { "Would write" } else { "Wrote" }, path.display()),
            )
            .print();
        conversion.yaml.lines().for_each(say);
        for (heading, lines) in [
            ("Set these where `amr serve` runs; no secret was copied", &conversion.variables),
            ("Not carried over", &conversion.left_out),
        ] {
            if !lines.is_empty() {
                Line::new().styled(BOLD, format!("\n{heading}")).print();
                lines.iter().for_each(|(key, said)| say(format!("  {key}: {said}")));
            }
        }
        say("\nThen: amr trust, and amr up. A webhook's address is now /hooks/BRIDGE.");
    })
}
