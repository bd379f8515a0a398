//! Gathers the texts of an open meeting that a seat needs for its duty, or one text by name.

use amr_base::{Error, Result, SeatName, words};
use amr_secretary::{Actor, Ballot, Duty, Event, Item, ItemKind, Meeting, MeetingEvent, Passage};

use super::{Material, contest, page::Part, unknown};
use crate::{badge, log::View};

impl View<'_> {
    /// `workspace` is a sentence about the seat's workspace, if it has one.
    pub(super) fn duty_material(
        &self,
        seat: &SeatName,
        meeting: &Meeting,
        workspace: &str,
    ) -> Result<Material> {
        let viewer = &Actor::Seat(seat.clone());
        let duty = meeting.duty(seat);
        let mut parts = Vec::new();
        if let Some(Duty { role, brief, .. }) = &duty {
            let topic = words::quoted(&words::gist(&meeting.topic, 60));
            let heading = format!(
                "{} {topic}: {} Your role: {role}. {brief}{workspace}",
                meeting.id,
                meeting.stage()
            );
            parts.push(Part { key: None, ..Part::new(heading, "") });
            parts.extend(self.decisions_part()?);
        }
        parts.push(self.part(viewer, meeting, &meeting.question)?);

        let order = meeting.table_for(seat);
        let table: Vec<&Item> = meeting.items_on(&order).collect();
        for item in &table {
            parts.push(self.part(viewer, meeting, item)?);
            if item.author != *viewer {
                parts.extend(self.patch_parts(meeting, item, false)?);
            }
        }
        parts.extend(contest::table_part(viewer, meeting));
        // Add everything that was said about these proposals since they last changed. While a duty
        // is open the current run is left out, so that page offsets do not shift as others hand in
        // work.
        let since = table.iter().map(|item| meeting.first_run_behind(item)).max().unwrap_or(0);
        let until = meeting.runs.len() - usize::from(duty.is_some());
        let mut passed_over = Vec::new();
        for index in since..until {
            let unlisted = meeting.runs[index].items.iter().filter(|item| !table.contains(item));
            for item in unlisted.filter(|item| meeting.may_see(viewer, item)) {
                if item.withdrawn.is_some() {
                    parts.extend(self.withdrawal(meeting, item)?);
                } else if item.kind == ItemKind::Draft && index < meeting.run_index() {
                    passed_over.push(format!("{} is {}", meeting.title(item), item.id));
                } else {
                    parts.push(self.part(viewer, meeting, item)?);
                }
            }
            for ballot in &meeting.runs[index].ballots {
                parts.extend(self.ballot(viewer, meeting, index, ballot)?);
            }
        }
        if duty.as_ref().is_some_and(|duty| duty.kind.is_proposal()) {
            parts.extend(self.amendments(viewer, meeting)?);
        }
        parts.extend(self.directors_notes(viewer, meeting)?);
        if !passed_over.is_empty() {
            let ids = words::list(&passed_over);
            parts.push(Part::new(format!("Not chosen, but you can read them by id: {ids}."), ""));
        }
        Ok(Material { duty, ..Material::of_meeting(&meeting.id, parts) })
    }

    /// Says why a draft left the table. One that was withdrawn before it got there is not mentioned.
    fn withdrawal(&self, meeting: &Meeting, item: &Item) -> Result<Option<Part>> {
        let was_on_table = meeting.runs[item.run].result.iter().any(|entry| entry.item == item.id);
        let Some(seq) = item.withdrawn.filter(|_| was_on_table) else { return Ok(None) };
        let mut heading = format!("{} was withdrawn by its author", meeting.title(item));
        if meeting.run().struck.iter().any(|ballot| ballot.seq < seq) {
            heading.push_str(
                ", so the vote starts again, and earlier ballots and amendments are void",
            );
        }
        Ok(Some(Part::new(heading, self.text(seq)?)))
    }

    /// A ballot of the run, with its reason, if the viewer may see it.
    fn ballot(
        &self,
        viewer: &Actor,
        meeting: &Meeting,
        run: usize,
        ballot: &Ballot,
    ) -> Result<Option<Part>> {
        if viewer.seat() != Some(&ballot.seat) && !meeting.may_see_ballots(viewer, run) {
            return Ok(None);
        }
        let heading = format!("Vote{}: {}", voter(viewer, meeting, run, ballot), ballot.choice);
        Ok(Some(Part::of_event(ballot.seq, heading, self.words_of(ballot)?.0)))
    }

    /// The amendments that the viewer may see. Its own are included, since it must answer them by number.
    fn amendments(&self, viewer: &Actor, meeting: &Meeting) -> Result<Vec<Part>> {
        let mut parts = Vec::new();
        for amendment in meeting.amendments() {
            if meeting.may_see_ballots(viewer, amendment.run) {
                let name = format!("Amendment {}", amendment.number);
                let heading =
                    format!("{name}{}", voter(viewer, meeting, amendment.run, amendment.ballot));
                parts.push(Part::new(heading, self.words_of(amendment.ballot)?.1).named(name));
            }
        }
        Ok(parts)
    }

    /// A ballot's reason and its amendment.
    fn words_of(&self, ballot: &Ballot) -> Result<(String, String)> {
        Ok(match self.event(ballot.seq)? {
            Some(Event::Meeting {
                event: MeetingEvent::Voted { reason, amendment, .. }, ..
            }) => (reason, amendment),
            _ => Default::default(),
        })
    }

    /// What the Director wrote in steering the meeting and at its gates. A note in a sealed run
    /// could tell of that run's work, so it waits until the run is over.
    fn directors_notes(&self, viewer: &Actor, meeting: &Meeting) -> Result<Vec<Part>> {
        let runs = meeting.runs.iter().enumerate();
        let open_runs = runs.filter(|(index, run)| {
            !meeting.phase_of(run).sealed || meeting.may_see_ballots(viewer, *index)
        });
        let mut parts = Vec::new();
        for seq in open_runs.flat_map(|(_, run)| &run.notes) {
            let Some(Event::Meeting { event, .. }) = self.event(*seq)? else { continue };
            let heading = match &event {
                MeetingEvent::Approved { .. } => "The Director approved this".to_owned(),
                MeetingEvent::Rejected { .. } => "The Director sent it back".to_owned(),
                MeetingEvent::Decided { choice, .. } => format!("The Director chose {choice}"),
                _ => "The Director's note".to_owned(),
            };
            let note = event.note().cloned().unwrap_or_default();
            parts.push(Part::of_event(*seq, heading, note).named("the Director's note"));
        }
        Ok(parts)
    }

    /// Finds one text of a meeting, by the part of its id after the dot or by its label.
    pub(super) fn one_item(
        &self,
        viewer: &Actor,
        meeting: &Meeting,
        name: &str,
    ) -> Result<Material> {
        if let Some(material) = self.review_part(viewer, meeting, name)? {
            return Ok(material);
        }
        let name = &*words::plain_name(name);
        if name == "decision" {
            return self.decision_material(viewer, meeting);
        }
        if name == "failures" && meeting.contest.is_some() {
            return Ok(Material::of_meeting(&meeting.id, self.failed_trials(viewer, meeting)?));
        }
        let item = self.item_named(viewer, meeting, name).ok_or_else(|| unknown(name))?;
        if !meeting.may_see(viewer, item) {
            let cause = format!("That {} is sealed.", item.kind);
            return Err(Error::new(cause, "It can be read once its phase is over."));
        }
        let mut parts = vec![self.part(viewer, meeting, item)?];
        parts.extend(self.patch_parts(meeting, item, true)?);
        Ok(Material::of_meeting(&meeting.id, parts))
    }

    /// The text that has this id, label or title in the meeting. `name` is in lower case.
    pub(crate) fn item_named<'m>(
        &self,
        viewer: &Actor,
        meeting: &'m Meeting,
        name: &str,
    ) -> Option<&'m Item> {
        let name = if name == "context" { "question" } else { name };
        let title = words::keyword(name);
        let titles = [
            format!("draft_{title}"),
            format!("final_text_{title}"),
            format!("{title}_text"),
            title,
        ];
        let by_title = || {
            let newest_first = meeting.runs.iter().rev().flat_map(|run| &run.items);
            let proposals = newest_first
                .filter(|item| item.kind != ItemKind::Review && meeting.may_see(viewer, item));
            let mut candidates = meeting.items_on(&meeting.run().table).chain(proposals);
            candidates.find(|item| titles.contains(&words::keyword(&meeting.title(item))))
        };
        let by_id = meeting.item(&format!("{}.{name}", meeting.id));
        by_id.or_else(by_title)
    }

    /// The adopted text alone, which is far shorter than the minutes.
    fn decision_material(&self, viewer: &Actor, meeting: &Meeting) -> Result<Material> {
        let id = &meeting.id;
        if !meeting.is_decision() {
            let cause = format!("{id} has adopted no decision.");
            return Err(Error::not_found(
                cause,
                format!("read(id=\"{id}\") shows where it stands."),
            ));
        }
        let mut parts = vec![Part::new(meeting.summary(), "")];
        for item in meeting.adopted_items() {
            parts.push(self.part(viewer, meeting, item)?);
        }
        Ok(Material::of_meeting(id, parts))
    }

    fn part(&self, viewer: &Actor, meeting: &Meeting, item: &Item) -> Result<Part> {
        let mut heading = meeting.title(item);
        if *viewer == item.author && viewer.seat().is_some() {
            heading.push_str(" (yours)");
        } else if meeting.may_see_author(viewer, item) {
            heading.push_str(&format!(" by {}", badge(item.author.name(), &item.ide)));
        }
        // Reading is tracked for the texts that a vote can depend on, which reviews are not.
        let so_far = match viewer.seat() {
            Some(seat) if item.kind != ItemKind::Review => {
                Some(Passage { hash: item.hash.clone(), bytes: meeting.bytes_read(seat, item) })
            }
            _ => None,
        };
        let is_anothers_review = item.kind == ItemKind::Review && *viewer != item.author;
        let name = if is_anothers_review { "the others' reviews" } else { &heading }.to_owned();
        let part = Part::of_event(item.seq, heading, self.text(item.seq)?).named(name);
        Ok(Part { tracked: so_far, ..part })
    }
}

/// Says who cast the ballot, after a space, if the viewer may know.
fn voter(viewer: &Actor, meeting: &Meeting, run: usize, ballot: &Ballot) -> String {
    if viewer.seat() == Some(&ballot.seat) {
        " (yours)".to_owned()
    } else if meeting.may_see_names(viewer, run) {
        format!(" by {}", badge(&ballot.seat, &ballot.ide))
    } else {
        String::new()
    }
}
