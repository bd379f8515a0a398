//! `amr search`, `amr show` and `amr minutes`.

use amr_base::{
    Result,
    words::{self, plain_name},
};
use amr_room::{Hits, ReadRequest, Search, TrackedMessage};
use serde_json::json;

use crate::{
    cli::{args, invocation::Invocation, meetings::approve, reviews},
    render::DEFAULT_PAGE_BYTES,
    terminal::{self, BOLD, DIM, say, styled},
};

pub fn search(cli: &mut Invocation, given: args::Search) -> Result<()> {
    let args::Search { text, kind, by, meeting, limit, offset } = given;
    let search = Search {
        words: text.join(" "),
        kind,
        by,
        meeting,
        offset: offset as usize,
        limit: limit as usize,
    };
    let (room, me) = cli.open()?;
    let found = room.tick_then_view().search(&me, &search)?;
    cli.report(&found, |Hits { hits, next_offset }| {
        for hit in hits {
            let date = hit.at.strftime("  %Y-%m-%d  ");
            styled(BOLD, &hit.id).styled(DIM, date).plain(&hit.title).print();
            terminal::quote(&hit.excerpt);
        }
        let hint = match next_offset {
            _ if hits.is_empty() => "Nothing holds all of those words.".to_owned(),
            Some(offset) => {
                format!("`amr show ID` prints one in full. Add `--offset {offset}` for more.")
            }
            None => "`amr show ID` prints one in full.".to_owned(),
        };
        styled(DIM, hint).print();
    })
}

pub fn thread(cli: &mut Invocation, id: &str) -> Result<()> {
    let (room, me) = cli.open()?;
    let thread = room.tick_then_view().thread(&me, id)?;
    cli.report(&thread, |thread| {
        if thread.earlier > 0 {
            styled(
                DIM,
                format!(
                    "It has {}, which a search can find.",
                    words::count(thread.earlier, "earlier message")
                ),
            )
            .print();
        }
        for TrackedMessage { mail, .. } in &thread.messages {
            let original =
                mail.reply_to.as_ref().map(|id| format!(", re {id}")).unwrap_or_default();
            terminal::section(
                format!("{} from {} to {}{original}", mail.id, mail.from, mail.to),
                &mail.body,
            );
        }
    })
}

pub fn show(cli: &mut Invocation, id: String) -> Result<()> {
    let as_json = cli.global.json;
    let (room, me) = cli.open()?;
    let is_approval =
        plain_name(&id).strip_prefix('a').is_some_and(|number| number.parse::<u64>().is_ok());
    if is_approval {
        cli.refuse_if_shared_terminal()?;
        let (room, me) = cli.open()?;
        let approval = room.tick_then_view().gate(&me, &id)?;
        return cli.report(&approval, approve::show);
    }
    let request = ReadRequest { id: Some(id), ..ReadRequest::default() };
    let page = room.tick_then_view().read(&me, &request, usize::MAX)?;
    if let Some(meeting) = &page.meeting {
        let meeting = room.tick_then_view().meeting(meeting)?;
        room.meetings().note_seen(&me, [&meeting]);
    }
    let print = || {
        terminal::report(as_json, &json!({ "sections": page.sections }), |_| {
            for section in &page.sections {
                terminal::section(&section.heading, &section.text);
            }
        });
        Ok(())
    };
    // An agent's shell tool truncates long output, so long text is not recorded as read.
    let bytes: usize = page.sections.iter().map(|section| section.text.len()).sum();
    if me.is_visitor() || bytes > DEFAULT_PAGE_BYTES {
        print()
    } else {
        room.mail().deliver_then_mark(&me, page.read_marks.clone(), print)
    }
}

pub fn minutes(cli: &mut Invocation, id: &str) -> Result<()> {
    let (room, me) = cli.open()?;
    let minutes = room.tick_then_view().minutes(&me, id)?;
    room.meetings().note_seen(&me, [&minutes.meeting]);
    let markdown = minutes.markdown();
    let mut report = json!(minutes);
    report["markdown"] = markdown.as_str().into();
    cli.report(&report, |_| say(markdown.trim_end()))
}

pub fn adr(cli: &mut Invocation, id: &str) -> Result<()> {
    let (room, me) = cli.open()?;
    let markdown = room.tick_then_view().minutes(&me, id)?.adr()?;
    cli.report(&json!({ "markdown": markdown }), |_| say(markdown.trim_end()))
}

pub fn sarif(cli: &mut Invocation, id: &str) -> Result<()> {
    let (room, me) = cli.open()?;
    terminal::json(&reviews::sarif::log(&room.tick_then_view().review(&me, id)?));
    Ok(())
}
