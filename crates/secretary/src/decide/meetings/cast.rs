//! Convening a meeting, and giving seats their roles.

use std::collections::BTreeSet;

use amr_base::{
    Error, MeetingId, NextStep, Result,
    words::{self, count},
};

use crate::{
    Actor, Event, Meeting, MeetingEvent, NewMeeting, Participant, Receipt, Record,
    decide::Transaction,
    limits::{self, LINE_BYTES, NAME_BYTES, OPEN_MEETINGS, TEXT_BYTES},
    review::ReviewStart,
    rules::{Collect, Gate, Phase, Rules, WINNER},
};

impl Transaction {
    pub(crate) fn convene(&mut self, by: &Actor, request: NewMeeting) -> Result<Receipt> {
        let NewMeeting {
            topic,
            mut context,
            mut rules,
            mut seats,
            mut roles,
            shuffle,
            supersedes,
            review,
            contest,
        } = request;
        if rules.are_for_code() != review.is_some() {
            return Err(Error::invalid(
                "A code review needs both its rules and a change.",
                "Start it with `amr review`.",
            ));
        }
        if rules.ask_for_changes() != contest.is_some() {
            return Err(Error::invalid(
                "These rules need a project to work on.",
                "Start it with `amr build`.",
            ));
        }
        let task = contest.as_ref().and_then(|start| start.source.task.clone());
        if let Some((task, start)) = task.as_ref().zip(contest.as_ref()) {
            self.check_may_start(task, start.source.continues.as_ref())?;
        }
        limits::check_text("topic", &topic, LINE_BYTES).map_err(|error| {
            Error::new(error.cause, "Ask one short question, and attach the rest as context.")
        })?;
        for file in &mut context {
            file.name = words::gist(&file.name, 200);
        }
        let context_bytes = context.iter().map(|file| file.body.len()).sum();
        limits::check_size("context", context_bytes, TEXT_BYTES)?;
        if self.state.meetings.len() >= OPEN_MEETINGS {
            let cause = format!("The room is at its limit of {OPEN_MEETINGS} open meetings.");
            return Err(Error::new(cause, "Finish one first, or have the Director cancel one."));
        }
        let supersedes = self.standing_decisions(&supersedes)?;
        // A meeting that the Director did not convene, or that sets off work, always ends in an approval.
        if (*by != Actor::Director || rules.code_actions)
            && review.is_none()
            && contest.is_none()
            && let Some(last) = rules.phases.last_mut()
        {
            last.approval.get_or_insert(Gate::DEFAULT);
        }
        if let Some(convener) = by.seat() {
            seats.insert(0, convener.to_string());
        }
        if let Some(author) = review.as_ref().and_then(|review| review.source.author.seat()) {
            roles.extend(rules.author_role().map(|role| (author.to_string(), role.clone())));
        }
        let cast = self.initial_cast(&rules, &seats, &roles)?;

        let id = MeetingId::numbered(self.state.meetings_convened + 1);
        let topic = words::one_line(&topic);
        let convened = |review| Event::Meeting {
            meeting: id.clone(),
            event: MeetingEvent::Convened {
                topic: topic.clone(),
                context: context.clone(),
                rules: rules.clone(),
                cast: cast.clone(),
                shuffle: shuffle.clone(),
                supersedes: supersedes.clone(),
                review,
                contest: contest.clone(),
            },
        };
        let remarks = check_cast(&self.meeting_of(by, convened(None)), 0)?;

        let sent_back = review.as_ref().and_then(|review| review.sent_back.clone());
        let start = review.map(|review| {
            let version = self.store_patches(review.version);
            Box::new(ReviewStart { source: review.source, version })
        });
        let event = convened(start);
        let mut meeting = self.meeting_of(by, event.clone());
        self.record(by, event);
        if let Some(task) = &task {
            self.record_start_of_work(task, &id);
        }
        match sent_back {
            Some(reason) => {
                self.record_phase(&mut meeting, 0, Vec::new());
                self.overrule_verdict(&mut meeting, "reject", reason)?;
            }
            None => self.start_phase(&mut meeting, 0, Vec::new(), ""),
        }
        Ok(Receipt { remarks, ..Receipt::new(id) })
    }

    /// The meeting that the event would convene, if it were recorded next.
    fn meeting_of(&self, by: &Actor, event: Event) -> Meeting {
        let record = Record { seq: self.next_seq(), at: self.now, by: by.clone(), event };
        Meeting::convened(&record).expect("the record convenes a meeting")
    }

    /// Gives each seat its role: the one named, or else a role with places to fill, or else the default.
    fn initial_cast(
        &self,
        rules: &Rules,
        seats: &[String],
        roles: &[(String, String)],
    ) -> Result<Vec<Participant>> {
        let mut cast = Vec::new();
        for seat in seats {
            self.give_role(&mut cast, seat, String::new())?;
        }
        for (seat, role) in roles {
            self.give_role(&mut cast, seat, role_name(rules, role)?)?;
        }
        if cast.is_empty() {
            let cause = "No seat is online, and none was named.";
            if self.state.seats.is_empty() {
                let remedy = "Connect your IDEs, then start your agents in this project.";
                return Err(Error::new(cause, remedy).with_steps([NextStep::ConnectIdes]));
            }
            let remedy = "Start your agents in this project first, or include the offline seats.";
            return Err(Error::new(cause, remedy).with_steps([NextStep::IncludeOfflineSeats]));
        }
        for role in &rules.roles {
            let held = cast.iter().filter(|participant| participant.role == role.name).count();
            let uncast = cast.iter_mut().filter(|participant| participant.role.is_empty());
            for participant in uncast.take(role.seats.unwrap_or(0).saturating_sub(held)) {
                participant.role.clone_from(&role.name);
            }
        }
        let default =
            rules.roles.iter().find(|role| role.seats.is_none()).unwrap_or(&rules.roles[0]);
        for participant in cast.iter_mut().filter(|participant| participant.role.is_empty()) {
            participant.role.clone_from(&default.name);
        }
        Ok(cast)
    }

    fn give_role(&self, cast: &mut Vec<Participant>, seat: &str, role: String) -> Result<()> {
        let seat = self.state.find_seat(seat)?;
        match cast.iter_mut().find(|participant| participant.seat == seat.name) {
            Some(participant) => participant.role = role,
            None => cast.push(Participant { seat: seat.name.clone(), ide: seat.ide.clone(), role }),
        }
        Ok(())
    }

    pub(super) fn recast(
        &mut self,
        meeting: &mut Meeting,
        by: &Actor,
        roles: &[(String, String)],
        drop: &[String],
        note: String,
    ) -> Result<Vec<String>> {
        if roles.is_empty() && drop.is_empty() {
            let remedy = "Give a seat a role, or drop one.";
            return Err(Error::new("Nothing was named to change.", remedy)
                .with_steps([NextStep::GiveRole, NextStep::DropSeat]));
        }
        let mut changed = meeting.clone();
        let mut dropped = Vec::new();
        for seat in drop {
            let seat = &self.state.find_seat(seat)?.name;
            if changed.participant(seat).is_none() {
                let cause = format!("{seat} is not in {}.", meeting.id);
                let error = Error::new(cause, "Check who takes part in it.");
                return Err(error.with_steps([NextStep::SeeStatus]));
            }
            changed.cast.retain(|participant| participant.seat != *seat);
            dropped.push(seat.clone());
        }
        for (seat, role) in roles {
            if words::keyword(role) == WINNER {
                self.appoint_writer(&mut changed, seat)?;
            } else {
                self.give_role(&mut changed.cast, seat, role_name(&changed.rules, role)?)?;
            }
        }
        // At a gate, the current phase has finished, and needs nobody.
        let next_phase = changed.run().phase + usize::from(changed.gate().is_some());
        let first_phase =
            if changed.review.is_some() { changed.review_phase() } else { next_phase };
        if let Some(author) = meeting.author().seat().filter(|it| changed.reviewers().contains(it))
        {
            let cause = format!("{author} wrote the change, so it cannot review it.");
            return Err(Error::new(cause, "Drop it, or make it an observer."));
        }
        let remarks = check_cast(&changed, first_phase)?;

        let owed = meeting.waiting_for();
        let event = MeetingEvent::Recast { cast: changed.cast, writer: changed.writer, note };
        self.record_in(meeting, by, event);
        self.follow_writer_of(meeting);
        for seat in dropped {
            if meeting.participant(&seat).is_none() {
                self.announce_drop(meeting, seat);
            }
        }
        let mut with_new_duty = meeting.waiting_for();
        with_new_duty.retain(|seat| {
            !owed.contains(seat)
                || roles.iter().any(|(named, _)| *seat == *words::plain_name(named))
        });
        self.announce_duties(meeting, &with_new_duty, "The meeting was recast. ");
        Ok(remarks)
    }

    /// Drops the seat `from`, and gives its part to `to`.
    pub(super) fn hand_over(
        &mut self,
        meeting: &mut Meeting,
        by: &Actor,
        from: &str,
        to: &str,
        note: String,
    ) -> Result<Vec<String>> {
        let from = self.state.find_seat(from)?.name.clone();
        let to = self.state.find_seat(to)?.name.clone();
        let Some(role) = meeting.participant(&from).map(|it| it.role.clone()) else {
            let error = Error::new(
                format!("{from} is not in {}.", meeting.id),
                "Check who takes part in it.",
            );
            return Err(error.with_steps([NextStep::SeeStatus]));
        };
        let is_writing = meeting.waiting_for().contains(&from)
            && meeting.phase().from.iter().any(|name| name == WINNER);
        let mut roles = Vec::new();
        if meeting.participant(&to).is_none() {
            roles.push((to.to_string(), role));
        } else if !is_writing || to == from {
            let cause = format!("{to} has a part of its own in {}.", meeting.id);
            return Err(Error::new(cause, format!("Name another seat, or go on without {from}."))
                .with_steps([NextStep::DropFrom(meeting.id.clone())]));
        }
        if is_writing {
            roles.push((to.to_string(), WINNER.to_owned()));
        }
        self.recast(meeting, by, &roles, &[from.to_string()], note)
    }

    /// Gives the winner's duties to the seat.
    fn appoint_writer(&self, meeting: &mut Meeting, seat: &str) -> Result<()> {
        let seat = &self.state.find_seat(seat)?.name;
        if meeting.participant(seat).is_none() {
            self.give_role(&mut meeting.cast, seat, meeting.rules.roles[0].name.clone())?;
        }
        meeting.writer = Some(seat.clone());
        let phases = meeting.rules.phases.iter();
        let winners_phases: Vec<&Phase> =
            phases.filter(|phase| phase.from.iter().any(|name| name == WINNER)).collect();
        let has_part =
            |phase: &Phase| meeting.owing_in(phase).iter().any(|owes| owes.seat == *seat);
        if !winners_phases.is_empty() && winners_phases.into_iter().all(has_part) {
            return Ok(());
        }
        let cause = format!("These rules give the winner no duty that {seat}'s role may do.");
        Err(Error::new(cause, "Give the seat another role first.").with_steps([NextStep::GiveRole]))
    }
}

fn role_name(rules: &Rules, given: &str) -> Result<String> {
    let name = words::one_line(given);
    if name.is_empty() || name.len() > NAME_BYTES || words::keyword(&name) == WINNER {
        return Err(Error::new(
            format!("{} cannot be a role here.", words::quoted(given)),
            format!("Use one of the rules' roles, or a description of up to {NAME_BYTES} bytes."),
        ));
    }
    Ok(rules.listed_role(&name).map_or(name, |role| role.name.clone()))
}

/// Refuses a cast that leaves nobody for one of the phases from `first` on. It returns remarks
/// about a cast that can go ahead, but may be a mistake.
fn check_cast(meeting: &Meeting, first: usize) -> Result<Vec<String>> {
    let rules = &meeting.rules;
    for role in &rules.roles {
        let held = meeting.cast.iter().filter(|cast| rules.acting_role(&cast.role) == role).count();
        if let Some(seats) = role.seats
            && seats != held
        {
            let takes = count(seats, "seat");
            let name = &role.name;
            let cause = format!("The role `{name}` takes {takes}, and this cast gives it {held}.");
            return Err(Error::new(cause, "Change the seats or their roles."));
        }
    }
    let mut remarks = Vec::new();
    for phase in &rules.phases[first..] {
        let name = &phase.name;
        let owing = meeting.owing_in(phase);
        // A change has at most one author, who need not have a seat.
        if phase.collect == Collect::Revision {
            if owing.len() > 1 {
                let remedy = "Give the other seats another role.";
                return Err(Error::new("A change has only one author.", remedy));
            }
            continue;
        }
        // The work of a contest or a task may go to the Director with its checks alone.
        if meeting.review.is_some() && meeting.contest.is_some() {
            continue;
        }
        if owing.is_empty() && rules.are_for_code() {
            let remedy =
                "Start another agent in this project, or name a seat other than the author.";
            let error = Error::new("There is nobody to review the change.", remedy);
            return Err(error.with_steps([NextStep::IncludeOfflineSeats]));
        }
        if owing.is_empty() {
            let needs = words::list(&phase.from);
            let cause =
                format!("Nobody in this cast can finish phase `{name}`, which needs: {needs}.");
            let remedy = "Add a seat, or give one that role.";
            return Err(Error::new(cause, remedy).with_steps([NextStep::GiveRole]));
        }
        let ides: BTreeSet<&String> = owing.iter().map(|participant| &participant.ide).collect();
        if owing.len() < phase.quorum.seats_needed(owing.len()) || ides.len() < phase.quorum.ides {
            remarks.push(format!(
                "This cast cannot meet the quorum of phase `{name}`, so it will fall to the Director."
            ));
        }
    }
    for unlisted in meeting.cast.iter().filter(|cast| rules.listed_role(&cast.role).is_none()) {
        let listed = rules.roles.iter().map(|role| role.name.as_str());
        let role = &unlisted.role;
        if let Some(near) = words::nearest(role, listed)
            && !role.contains(near)
        {
            let default = &rules.roles[0].name;
            remarks.push(format!(
                "`{role}` is not a listed role, so it acts as `{default}`. Did you mean `{near}`?"
            ));
        }
    }
    Ok(remarks)
}
