//! Makes the index of stored lines again, after a migration or a redaction.

use std::collections::BTreeSet;

use amr_base::Result;
use amr_secretary::{Event, MeetingEvent};
use amr_store::{Commit, Index, Line, Order, Reader, UNINDEXED, Writer};

use crate::{
    api::LogApi,
    log::{index, ledger::BATCH},
};

impl LogApi<'_> {
    /// Indexes what a migration has left unindexed. Only searches and threads need that, so it waits
    /// for the first of them. Each batch is a transaction, so that other writers get their turns.
    pub(crate) fn finish_indexing(&mut self) -> Result<()> {
        let last_unindexed =
            |log: &dyn Reader| log.tagged_before(UNINDEXED, u64::MAX, 1).map(|mut it| it.pop());
        while last_unindexed(&*self.room.store.read()?)?.is_some() {
            let log = self.room.store.write()?;
            let Some(last) = last_unindexed(&*log)? else { break };
            let before = last.saturating_sub(BATCH as u64);
            let mut lines = with_indexes(log.after(before, (last - before) as usize)?, &*log)?;
            let Some((_, index)) = lines.first_mut() else { break };
            index.untag.push((UNINDEXED.to_owned(), last));
            index.tag_earlier.extend((before > 0).then(|| (UNINDEXED.to_owned(), before)));
            lines.retain(|(_, index)| *index != Index::default());
            log.replace(&lines)?;
            if let Commit::Unknown(outage) = log.commit()? {
                return Err(outage);
            }
        }
        Ok(())
    }
}

/// Stores redacted lines in the place of their originals, and takes their words out of the index.
pub(crate) fn store_redacted(lines: Vec<Line>, log: &dyn Writer) -> Result<()> {
    let mut meetings = BTreeSet::new();
    for line in &lines {
        if let Event::Meeting { meeting, .. } = line.record()?.event {
            meetings.insert(meeting);
        }
    }
    log.replace(&with_indexes(lines, log)?)?;
    // A decision is found by the words of its meeting's other events.
    for id in meetings {
        let mut ends = log.tagged(&index::meeting(&id), Order::OldestFirst, usize::MAX)?;
        ends.retain(|line| {
            line.record().is_ok_and(|it| {
                matches!(it.event, Event::Meeting { event: MeetingEvent::Closed { .. }, .. })
            })
        });
        log.replace(&with_indexes(ends, log)?)?;
    }
    Ok(())
}

fn with_indexes(lines: Vec<Line>, log: &dyn Reader) -> Result<Vec<(Line, Index)>> {
    lines
        .into_iter()
        .map(|line| index::for_lookup(&line.record()?, log).map(|index| (line, index)))
        .collect()
}
