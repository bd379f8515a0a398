//! Builds the minutes from a meeting's events, leaving out what the viewer may not see.

use std::collections::BTreeMap;

use amr_base::{Error, MeetingId, RefersTo, Result, SeatName, words};
use amr_secretary::{
    Actor, Choice, Event, Item, ItemKind, Meeting, MeetingEvent, Record, Run, Tally, language,
    review::ReviewEvent, rules::Collect,
};

use super::{
    AmendmentRecord, ApprovalRecord, BallotRecord, Count, Minutes, PhaseRecord, Step, Text,
    VoteRecord, markdown,
};
use crate::{
    ContestRecord, ReviewRecord,
    api::Views,
    badge,
    log::{
        View,
        index::{self, text_of},
    },
};

impl Views<'_> {
    pub fn minutes(&mut self, viewer: &Actor, id: impl RefersTo<MeetingId>) -> Result<Minutes> {
        self.room.tick_then_read(|view| view.minutes(viewer, id))
    }
}

/// A meeting with its events, as one viewer may see them.
struct MinutesBuilder<'a> {
    viewer: &'a Actor,
    meeting: &'a Meeting,
    records: BTreeMap<u64, Record>,
}

impl View<'_> {
    pub fn minutes(&self, viewer: &Actor, given: impl RefersTo<MeetingId>) -> Result<Minutes> {
        let meeting = &*self.meeting(given)?;
        if viewer.seat().is_some() && meeting.ending.is_none() {
            return Err(Error::new(
                format!("{} is still open, so only the Director has its minutes.", meeting.id),
                "The read tool shows what you may see of it.",
            ));
        }
        let mut minutes = self.minutes_from(viewer, meeting, self.meeting_records(&meeting.id)?);
        // The Director can also have it supersede a decision after it has ended.
        for record in self.all_tagged(&index::superseded_by(&meeting.id))? {
            if let Event::Meeting { meeting: earlier, .. } = record.event
                && !minutes.meeting.supersedes.contains(&earlier)
            {
                minutes.meeting.supersedes.push(earlier);
            }
        }
        Ok(minutes)
    }

    /// Builds the minutes from `records`, of which `meeting` must be the replayed state.
    pub fn minutes_from(&self, viewer: &Actor, meeting: &Meeting, records: Vec<Record>) -> Minutes {
        let records = records.into_iter().map(|record| (record.seq, record));
        let builder = MinutesBuilder { viewer, meeting, records: records.collect() };
        let context = match builder.event(meeting.question.seq) {
            Some(MeetingEvent::Convened { context, .. }) => context.clone(),
            _ => Vec::new(),
        };
        let run = meeting.run();
        let is_at_last_gate =
            meeting.gate().is_some() && run.phase + 1 == meeting.rules.phases.len();
        let decision = if is_at_last_gate {
            meeting.items_on(&run.result).collect()
        } else {
            meeting.adopted_items()
        };
        Minutes {
            meeting: self.meeting_view_for(viewer, meeting),
            dropped: meeting.dropped.clone(),
            convener: meeting.convener.clone(),
            convened_at: meeting.convened_at,
            context,
            decision: decision.into_iter().filter_map(|item| builder.text(item)).collect(),
            table: meeting.items_on(&run.table).filter_map(|item| builder.text(item)).collect(),
            phases: (0..meeting.runs.len()).map(|run| builder.phase(run)).collect(),
            amendments: builder.amendments(),
            steps: builder.steps(),
            contest: ContestRecord::of(viewer, meeting),
            review: meeting
                .review
                .as_ref()
                .map(|it| ReviewRecord::of(viewer, meeting, it, &builder.records)),
        }
    }
}

impl MinutesBuilder<'_> {
    fn event(&self, seq: u64) -> Option<&MeetingEvent> {
        match &self.records.get(&seq)?.event {
            Event::Meeting { event, .. } => Some(event),
            _ => None,
        }
    }

    fn text(&self, item: &Item) -> Option<Text> {
        let meeting = self.meeting;
        let MeetingEvent::Submitted { body, actions, .. } = self.event(item.seq)? else {
            return None;
        };
        let shows_names = meeting.may_see_author(self.viewer, item);
        let entry = meeting.runs[item.run].result.iter().find(|entry| entry.item == item.id);
        meeting.may_see(self.viewer, item).then(|| Text {
            id: item.id.clone(),
            kind: item.kind,
            title: meeting.title(item),
            label: entry.map(|entry| entry.label.clone()),
            author: shows_names.then(|| item.author.to_string()),
            ide: shows_names.then(|| item.ide.clone()),
            body: body.clone(),
            actions: actions.clone(),
            supersedes: item.supersedes.clone(),
            hash: item.hash.clone(),
            withdrawn: item.withdrawn.and_then(|seq| self.records.get(&seq)).map(text_of),
        })
    }

    fn amendments(&self) -> Vec<AmendmentRecord> {
        let meeting = self.meeting;
        let is_final =
            |item: &&Item| item.kind == ItemKind::Final && meeting.may_see(self.viewer, item);
        let latest_final = meeting.items().filter(is_final).last();
        let mut records = Vec::new();
        for amendment in meeting.amendments() {
            let ballot = amendment.ballot;
            if let Some(MeetingEvent::Voted { amendment: text, .. }) = self.event(ballot.seq)
                && meeting.may_see_ballots(self.viewer, amendment.run)
            {
                let answer = latest_final.filter(|item| item.run > amendment.run);
                records.push(AmendmentRecord {
                    number: amendment.number,
                    seat: meeting
                        .may_see_names(self.viewer, amendment.run)
                        .then(|| ballot.seat.clone()),
                    text: text.clone(),
                    taken: answer
                        .and_then(|item| Some(item.took.as_ref()?.contains(&amendment.number))),
                });
            }
        }
        records
    }

    /// How the seats could tell whose the drafts were, in a run that was meant to hide that.
    fn anonymity_lost(&self, index: usize, texts: &[Text]) -> Option<String> {
        let meeting = self.meeting;
        if !meeting.phase_of(&meeting.runs[index]).anonymous {
            return None;
        }
        if meeting.has_too_few_authors_to_hide(index) {
            return Some("With so few authors, each knew who wrote what.".to_owned());
        }
        let mut reviews = texts.iter().filter(|text| text.kind == ItemKind::Review);
        let is_given_away = reviews.any(|review| language::claims_a_draft(&review.body));
        is_given_away.then(|| "A review seems to say which draft was its writer's.".to_owned())
    }

    fn phase(&self, index: usize) -> PhaseRecord {
        let meeting = self.meeting;
        let run = &meeting.runs[index];
        let phase = meeting.phase_of(run);
        let is_unsealed = meeting.may_see_ballots(self.viewer, index);
        let mut texts: Vec<Text> = run.items.iter().filter_map(|item| self.text(item)).collect();
        texts.sort_by(|a, b| {
            (a.title.len(), &a.title, &a.author).cmp(&(b.title.len(), &b.title, &b.author))
        });
        let authors = run.items.iter().filter_map(|item| item.author.seat().cloned());
        let mut delivered: Vec<SeatName> =
            authors.chain(run.ballots.iter().map(|ballot| ballot.seat.clone())).collect();
        delivered.sort();
        let is_awaited = run.outcome.is_none() && index == meeting.run_index();
        let outstanding = if is_awaited {
            meeting.owing().iter().filter(|it| !delivered.contains(&it.seat)).count()
        } else {
            run.missing.len()
        };
        let anonymity_lost = self.anonymity_lost(index, &texts);
        PhaseRecord {
            name: phase.name.clone(),
            round: meeting.round(index),
            collect: phase.collect,
            is_of_code_review: meeting
                .review
                .as_ref()
                .is_some_and(|it| index >= it.versions[0].run),
            breaks_tie: run.tie_break.is_some(),
            sealed: phase.sealed,
            anonymous: phase.anonymous && anonymity_lost.is_none(),
            anonymity_lost,
            outcome: if is_unsealed { run.outcome } else { None },
            delivered,
            outstanding,
            missing: run.missing.clone(),
            table: run.table.clone(),
            texts,
            vote: (phase.collect == Collect::Vote && is_unsealed).then(|| self.vote(index)),
            approval: if is_unsealed { self.approval(index) } else { None },
        }
    }

    fn approval(&self, index: usize) -> Option<ApprovalRecord> {
        let approval = self.meeting.runs[index].approval.as_ref()?;
        let verdict = approval.verdict.as_ref();
        let record = verdict.and_then(|verdict| self.records.get(&verdict.seq));
        Some(ApprovalRecord {
            id: approval.id.clone(),
            hash: approval.hash.clone(),
            approved: verdict.map(|verdict| verdict.approved),
            at: record.map(|record| record.at),
            note: record.map(text_of).unwrap_or_default(),
        })
    }

    fn vote(&self, index: usize) -> VoteRecord {
        let meeting = self.meeting;
        let run = &meeting.runs[index];
        let shows_names = meeting.may_see_names(self.viewer, index);
        let prevailing = run.prevailing();
        let end = meeting.runs.get(index + 1).map_or(u64::MAX, |next| next.started);
        let withdrawals = meeting.items().filter_map(|item| item.withdrawn);
        let withdrawals: Vec<u64> = withdrawals.filter(|seq| *seq < end).collect();
        let ballots = run.ballots.iter().chain(&run.struck).filter_map(|ballot| {
            let MeetingEvent::Voted { reason, hash, amendment, .. } = self.event(ballot.seq)?
            else {
                return None;
            };
            let counted = run.ballots.contains(ballot);
            let restarted = !counted && withdrawals.iter().any(|seq| *seq > ballot.seq);
            Some(BallotRecord {
                seat: shows_names.then(|| ballot.seat.clone()),
                ide: shows_names.then(|| ballot.ide.clone()),
                choice: ballot.choice.clone(),
                reason: reason.clone(),
                amendment: amendment.clone(),
                hash: hash.clone(),
                counted,
                restarted,
                dissent: ballot.choice != Choice::Abstain
                    && !restarted
                    && prevailing.as_ref().is_some_and(|won| *won != ballot.choice),
            })
        });
        let Tally { counts, abstentions } = Tally::of(&run.ballots);
        let mut tally: Vec<Count> =
            counts.into_iter().map(|(choice, votes)| Count { choice, votes }).collect();
        if abstentions > 0 {
            tally.push(Count { choice: Choice::Abstain, votes: abstentions });
        }
        let is_revision = |later: &Run| later.phase <= run.phase && later.tie_break.is_none();
        VoteRecord {
            rule: meeting.phase_of(run).rule,
            result: run.vote_result(),
            tally,
            ballots: ballots.collect(),
            prevailing,
            void: meeting.runs[index + 1..].iter().any(is_revision),
        }
    }

    fn steps(&self) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut runs = 0_usize;
        for record in self.records.values() {
            let Event::Meeting { event, .. } = &record.event else { continue };
            runs += usize::from(matches!(event, MeetingEvent::PhaseStarted { .. }));
            let run = runs.saturating_sub(1);
            let phase = &self.meeting.phase_of(&self.meeting.runs[run]).name;
            let is_ending = matches!(event, MeetingEvent::Closed { .. });
            if let Some(what) = describe_step(event, phase)
                && (is_ending || self.meeting.may_see_ballots(self.viewer, run))
            {
                let note = text_of(record);
                steps.push(Step { at: record.at, by: record.by.clone(), what, note });
            }
        }
        steps
    }
}

fn describe_step(event: &MeetingEvent, phase: &str) -> Option<String> {
    Some(match event {
        MeetingEvent::Approved { id, .. } => format!("approved {id}"),
        MeetingEvent::Rejected { id, .. } => format!("rejected {id}"),
        MeetingEvent::Advanced { .. } => format!("advanced phase {phase}"),
        MeetingEvent::Extended { deadline, .. } => {
            format!("extended phase {phase} to {}", markdown::time(*deadline))
        }
        MeetingEvent::Paused { .. } => format!("paused phase {phase}"),
        MeetingEvent::Resumed { .. } => format!("resumed phase {phase}"),
        MeetingEvent::Recast { cast, writer, .. } => {
            let roles =
                cast.iter().map(|who| format!("{} as {}", badge(&who.seat, &who.ide), who.role));
            let writer = writer.iter().map(|seat| format!("{seat} for the winner"));
            let changes: Vec<String> = roles.chain(writer).collect();
            format!("recast in phase {phase}: {}", words::list(&changes))
        }
        MeetingEvent::Decided { choice, .. } => format!("decided phase {phase}: {choice}"),
        MeetingEvent::Closed { ending, .. } => format!("ended the meeting: {ending}"),
        MeetingEvent::Retired { superseded_by: None, .. } => "retired the decision".to_owned(),
        MeetingEvent::Retired { superseded_by: Some(later), .. } => {
            format!("marked the decision as superseded by {later}")
        }
        MeetingEvent::MailNoted { message, to } => {
            format!(
                "wrote privately to {} during the sealed phase {phase} ({message})",
                words::list(to)
            )
        }
        MeetingEvent::Review(ReviewEvent::Landed { landing }) => {
            format!("landed it on {} as {}", markdown::inline(&landing.branch), landing.commit)
        }
        MeetingEvent::ClockStopped => {
            format!("stopped the clock of phase {phase}, for a seat at its usage limit")
        }
        MeetingEvent::Review(_)
        | MeetingEvent::Contest(_)
        | MeetingEvent::ClockStarted { .. }
        | MeetingEvent::Convened { .. }
        | MeetingEvent::PhaseStarted { .. }
        | MeetingEvent::Submitted { .. }
        | MeetingEvent::TextRead { .. }
        | MeetingEvent::Withdrawn { .. }
        | MeetingEvent::Voted { .. }
        | MeetingEvent::PhaseFinished { .. }
        | MeetingEvent::ApprovalRequested { .. } => return None,
    })
}
