//! Looking back: the list of meetings, a meeting as it stood at any of its events, and the whole
//! log.

use amr_base::{Error, MeetingId, RefersTo, Result};
use amr_secretary::{Actor, Meeting, Record, rules::Rules};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    MeetingView, Minutes, Timeline,
    api::Views,
    log::{View, ledger::each_line},
};

const DECISION_CHARS: usize = 500;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Docket")]
pub struct MeetingList {
    /// Newest first.
    pub meetings: Vec<MeetingListEntry>,
    /// Pass this as `before` to get the next page. Null on the last page.
    pub before: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "DocketEntry")]
pub struct MeetingListEntry {
    #[serde(flatten)]
    pub meeting: MeetingView,
    #[schemars(with = "String")]
    pub convened_at: Timestamp,
    /// The start of the adopted text.
    pub decision: Option<String>,
}

/// A meeting's minutes, rules and timeline at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Account")]
pub struct MeetingHistory {
    pub minutes: Minutes,
    pub rules: Rules,
    pub timeline: Timeline,
    /// The `seq` of the last event included, if the meeting has later ones.
    pub as_of: Option<u64>,
}

impl Views<'_> {
    /// Calls `visit` with each event after `seq` and its line of JSON. Sealed texts are included.
    pub fn export(
        &mut self,
        by: &Actor,
        seq: u64,
        mut visit: impl FnMut(&Record, &str) -> Result<()>,
    ) -> Result<()> {
        by.require_director("read the whole log")?;
        self.room.tick_then_read(|view| {
            each_line(view.log, seq, |line| visit(&line.record()?, &line.json))
        })
    }

    /// Lists the meetings whose number is below `before`, newest first.
    pub fn meetings(
        &mut self,
        by: &Actor,
        before: Option<u64>,
        limit: usize,
    ) -> Result<MeetingList> {
        by.require_director("list every meeting")?;
        self.room.tick_then_read(|view| {
            let end = before.unwrap_or(u64::MAX).min(view.state.meetings_convened + 1);
            let numbers: Vec<u64> = (1..end).rev().take(limit).collect();
            let entries =
                numbers.iter().map(|number| view.list_entry(&MeetingId::numbered(*number)));
            Ok(MeetingList {
                meetings: entries.collect::<Result<_>>()?,
                before: numbers.last().copied().filter(|oldest| *oldest > 1),
            })
        })
    }

    /// Lists the meetings that ended last, the latest to end first.
    pub fn lately_ended(&mut self, by: &Actor, limit: usize) -> Result<Vec<MeetingListEntry>> {
        by.require_director("list every meeting")?;
        self.room.tick_then_read(|view| {
            view.state.recent.iter().rev().take(limit).map(|id| view.list_entry(id)).collect()
        })
    }

    /// Returns the meeting as it is now, or as it was right after the event `as_of` and its
    /// consequences.
    pub fn history(
        &mut self,
        by: &Actor,
        meeting: impl RefersTo<MeetingId>,
        as_of: Option<u64>,
    ) -> Result<MeetingHistory> {
        by.require_director("look back through a meeting")?;
        let now = self.room.now();
        self.room.tick_then_read(|view| {
            let id = view.state.meeting_id(meeting)?;
            let mut records = view.meeting_records(&id)?;
            let taken = as_of.map_or(records.len(), |seq| count_through_transaction(&records, seq));
            let later = records.split_off(taken);
            let meeting = Meeting::replay(&records).ok_or_else(|| {
                let first = later.first().map_or(0, |record| record.seq);
                let cause = format!("{id} had not been convened by then.");
                Error::not_found(cause, format!("Its first event is {first}."))
            })?;
            let last = if later.is_empty() { None } else { records.last() };
            Ok(MeetingHistory {
                timeline: Timeline::of(&records, &later, last.map_or(now, |last| last.at)),
                as_of: last.map(|last| last.seq),
                rules: meeting.rules.clone(),
                minutes: view.minutes_from(by, &meeting, records),
            })
        })
    }
}

impl View<'_> {
    fn list_entry(&self, id: &MeetingId) -> Result<MeetingListEntry> {
        let meeting = self.meeting(id)?;
        let first_text = meeting.adopted_items().first().map(|item| self.text(item.seq));
        let start = |text: String| text.chars().take(DECISION_CHARS).collect();
        let decision = first_text.transpose()?.map(start);
        Ok(MeetingListEntry {
            meeting: self.meeting_view(&meeting),
            convened_at: meeting.convened_at,
            decision,
        })
    }
}

/// Counts the records up to `seq`, and those that the secretary added in the same transaction.
/// Stopping between them would show a state that nobody ever saw.
fn count_through_transaction(records: &[Record], seq: u64) -> usize {
    let (taken, later) = records.split_at(records.partition_point(|record| record.seq <= seq));
    let follows = |record: &&Record| {
        record.by == Actor::Secretary && taken.last().is_some_and(|last| last.at == record.at)
    };
    taken.len() + later.iter().take_while(follows).count()
}
