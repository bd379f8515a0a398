//! `amr search`, `amr show` and `amr minutes`.

use amr_room::{Reading, Result};
use amr_secretary::words::plain_name;
use serde_json::json;

use super::{
    gate,
    invocation::Invocation,
    output::{self, BOLD, DIM, Line, say},
};

pub fn search(cli: &mut Invocation, query: &str, limit: usize) -> Result<()> {
    let (room, me) = cli.open()?;
    let hits = room.search(&me, query, limit)?;
    cli.report(&json!({ "hits": hits }), |_| {
        for hit in &hits {
            Line::new()
                .styled(BOLD, &hit.id)
                .styled(DIM, hit.at.strftime("  %Y-%m-%d  "))
                .plain(&hit.title)
                .print();
            output::quote(&hit.excerpt);
        }
        let hint = if hits.is_empty() {
            "Nothing holds all of those words."
        } else {
            "`amr show ID` prints one in full."
        };
        Line::new().styled(DIM, hint).print();
    })
}

pub fn show(cli: &mut Invocation, id: String) -> Result<()> {
    let (room, me) = cli.open()?;
    if plain_name(&id).strip_prefix('a').is_some_and(|number| number.parse::<u64>().is_ok()) {
        let shut = room.gate(&me, &id)?;
        return cli.report(&shut, gate::show);
    }
    let page = room.read(&me, &Reading { id: Some(id), ..Reading::default() }, usize::MAX)?;
    cli.report(&json!({ "sections": page.sections }), |_| {
        page.sections.iter().for_each(output::section)
    })
}

pub fn minutes(cli: &mut Invocation, id: &str) -> Result<()> {
    let (room, me) = cli.open()?;
    let minutes = room.minutes(&me, id)?;
    let markdown = minutes.markdown();
    let mut report = json!(minutes);
    report["markdown"] = markdown.as_str().into();
    cli.report(&report, |_| say(markdown.trim_end()))
}
