//! Takes in what a bridge brings, with all that it sets off, and keeps the outbox.

use amr_base::{Error, MeetingId, Result, words};

use super::{Transaction, addresses::address_of};
use crate::{
    Actor, Cause, Event, Message, NewMeeting, NewTask, Receipt, TaskCommand,
    bridging::{
        ActionRecord, Arrival, AttemptResult, BridgeCommand, Job, MatchedRule, Origin, OutboxEntry,
        RuleActions, Settles, Status, fill_template, lanes_of, trace_of,
    },
    limits::TEXT_BYTES,
    teamwork::TeamworkSettings,
};

const TRUNCATION_NOTICE: &str = "\n(AMR cut the rest, which was over the limit.)";

impl Transaction {
    pub(super) fn handle_bridge_command(
        &mut self,
        by: &Actor,
        command: BridgeCommand,
    ) -> Result<Receipt> {
        match command {
            BridgeCommand::Receive { bridge, deliver_to, arrival, rules, updates_review } => {
                return Ok(self.receive(&bridge, deliver_to, arrival, &rules, updates_review));
            }
            BridgeCommand::Convene { seq, entry, origin, meeting, pull, replaces } => {
                let receipt = self.convene_from_outbox(seq, &entry, &origin, *meeting)?;
                if let Some(pull) = pull {
                    self.begin_pull_review(&entry, &pull, MeetingId::new(&receipt.id));
                }
                if let Some(earlier) = replaces {
                    self.cancel_if_open(&earlier, &format!("{} takes its place.", receipt.id));
                }
                return Ok(receipt);
            }
            BridgeCommand::ReviseReview { seq, entry, pull, reviewed, previous, version } => {
                let detail =
                    self.revise_pull_review(&entry, &pull, reviewed, previous, *version)?;
                self.settle_entry(seq, &entry, &detail);
            }
            BridgeCommand::CancelReview { seq, entry, pull, reviewed } => {
                let detail = self.cancel_pull_review(&entry, &pull, reviewed);
                self.settle_entry(seq, &entry, &detail);
            }
            BridgeCommand::Record { action, settles } => self.record_action(by, action, settles),
            BridgeCommand::Queue { lane, job } => {
                self.queue(&lane, &trace_of(&format!("{} {}", self.now, self.state.seq)), job);
            }
            BridgeCommand::ResolveDeadLetter { seq, entry, retry, is_last } => {
                by.require_director("retry or drop a dead letter")?;
                let name = if retry { "retry" } else { "drop" };
                let detail = format!("the dead letter r{seq}");
                let action =
                    ActionRecord::new(&entry.trace, name, Status::Ok, Some(entry.bridge()), detail);
                self.record_action(by, action, Some(Settles::DeadLetter { seq }));
                if retry {
                    self.record(by, Event::OutboxQueued { entry });
                }
                if is_last {
                    self.set_alert(Cause::DeadLetters, Vec::new(), None);
                }
            }
            BridgeCommand::Mark { bridge, name, value } => {
                self.record(by, Event::BridgeMarked { bridge, name, value });
            }
            BridgeCommand::Report { bridge, problem } => {
                self.set_alert(Cause::Bridge { bridge }, Vec::new(), problem);
            }
        }
        Ok(Receipt::new(format!("r{}", self.state.seq)))
    }

    fn record_action(&mut self, by: &Actor, action: ActionRecord, settles: Option<Settles>) {
        if matches!(settles, Some(Settles::OutboxEntry { result: AttemptResult::Dead, .. })) {
            let cause = format!(
                "AMR has given up on a job in the outbox ({}): {}.",
                action.name,
                action.detail.trim_end_matches('.')
            );
            let remedy = "See to that, then retry the dead letters.";
            self.set_alert(Cause::DeadLetters, Vec::new(), Some(Error::new(cause, remedy)));
        }
        self.record(by, Event::ActionTaken { action, settles });
    }

    /// Records that the entry with this `seq` has been carried out.
    fn settle_entry(&mut self, seq: u64, entry: &OutboxEntry, detail: &str) {
        let settles =
            Settles::OutboxEntry { seq, lane: entry.lane.clone(), result: AttemptResult::Done };
        self.record_action(&Actor::Secretary, entry.attempt(Status::Ok, detail), Some(settles));
    }

    pub(super) fn queue(&mut self, lane: &str, trace: &str, job: Job) {
        let mark = trace_of(&format!("{trace} {} {}", self.now, self.state.seq))[..10].to_owned();
        let entry = OutboxEntry { lane: lane.to_owned(), trace: trace.to_owned(), mark, job };
        self.record(&Actor::Secretary, Event::OutboxQueued { entry });
    }

    /// Stores an arrival and runs its rules. It refuses nothing, since the service would not send
    /// the arrival again.
    fn receive(
        &mut self,
        bridge: &str,
        mut deliver_to: Vec<String>,
        mut arrival: Arrival,
        rules: &[MatchedRule],
        updates_review: bool,
    ) -> Receipt {
        if arrival.text.len() > TEXT_BYTES {
            let end = arrival.text.floor_char_boundary(TEXT_BYTES - TRUNCATION_NOTICE.len());
            arrival.text.replace_range(end.., TRUNCATION_NOTICE);
        }
        let origin = Origin {
            bridge: bridge.to_owned(),
            kind: arrival.plain_kind(),
            author: arrival.plain_author(),
            thread: arrival.thread.clone(),
            title: Some(words::gist(&arrival.title, 200)).filter(|title| !title.is_empty()),
            number: arrival.number,
            trace: arrival.trace(bridge),
        };
        for rule in rules.iter().filter(|rule| !rule.is_cooling_down) {
            deliver_to.extend_from_slice(&rule.actions.deliver_to);
        }
        let recipients = self.recipients_of(&deliver_to);
        let message = Message {
            key: Some(arrival.key.clone()),
            origin: Some(origin.clone()),
            ..self.new_message(address_of(&recipients), recipients, arrival.text.clone())
        };
        let receipt = self.post(&origin.sender(), message);
        let message_seq = self.state.seq;

        for MatchedRule { actions, is_cooling_down } in rules {
            let mut settles = None;
            let (status, what) = if *is_cooling_down {
                (Status::Skipped, "it is cooling down".to_owned())
            } else {
                settles = Some(Settles::Rule { name: actions.name.clone() });
                match self.run_rule(actions, message_seq, &origin, &arrival) {
                    Ok(()) => (Status::Ok, actions.describe().join(", ")),
                    Err(error) => (Status::Error, error.cause),
                }
            };
            let detail = format!("{}: {what}", actions.name);
            let action = ActionRecord::new(&origin.trace, "rule", status, Some(bridge), detail);
            self.record_action(&Actor::Secretary, action, settles);
        }
        if updates_review {
            let [_, meeting_lane, _] = lanes_of(bridge);
            self.queue(&meeting_lane, &origin.trace, Job::Follow { message: message_seq });
        }
        receipt
    }

    /// Everyone that the addresses reach. The Director stands in for an address that reaches
    /// nobody, so that the message is not lost.
    fn recipients_of(&self, addresses: &[String]) -> Vec<Actor> {
        let mut recipients = Vec::new();
        for address in addresses {
            let resolved = self.state.resolve_address(&Actor::Secretary, address);
            for recipient in resolved.map_or(vec![Actor::Director], |(_, reached)| reached) {
                if !recipients.contains(&recipient) {
                    recipients.push(recipient);
                }
            }
        }
        recipients
    }

    /// Does all that the rule says, other than delivering. `message` is the arrival's `seq`.
    fn run_rule(
        &mut self,
        rule: &RuleActions,
        message: u64,
        origin: &Origin,
        arrival: &Arrival,
    ) -> Result<()> {
        let fill = |template: &String| fill_template(template, &origin.bridge, arrival);
        let [_, meeting_lane, command_lane] = lanes_of(&origin.bridge);
        for bridge in rule.relay_to.iter().filter(|bridge| **bridge != origin.bridge) {
            let job = Job::Relay { from: origin.sender(), text: arrival.text.clone() };
            self.queue(bridge, &origin.trace, job);
        }
        if let Some(convene) = &rule.convene {
            let job = Job::Convene {
                message,
                topic: fill(&convene.topic),
                rules: convene.rules.clone(),
                with: convene.with.clone(),
                post_minutes: convene.post_minutes,
                post_findings: convene.post_findings,
            };
            self.queue(&meeting_lane, &origin.trace, job);
        }
        if let Some(command) = &rule.run {
            let command = command.iter().map(fill).collect();
            let job = Job::Run { message, window: rule.name.clone(), command };
            self.queue(&command_lane, &origin.trace, job);
        }
        if let Some(title) = &rule.task {
            let note = arrival.text.clone();
            // Titles that are made from one template look alike, but are not the same work.
            let task = NewTask { title: fill(title), note, anyway: true, ..NewTask::default() };
            let settings = TeamworkSettings::default();
            self.handle_task_command(&origin.sender(), TaskCommand::Add(task), &settings, None)?;
        }
        Ok(())
    }

    /// Convenes the meeting that an entry of the outbox asks for, and settles that entry.
    fn convene_from_outbox(
        &mut self,
        seq: u64,
        entry: &OutboxEntry,
        origin: &Origin,
        meeting: NewMeeting,
    ) -> Result<Receipt> {
        let receipt = self.convene(&origin.sender(), meeting)?;
        let meeting = self.state.meeting_id(&receipt.id)?;
        self.settle_entry(seq, entry, &receipt.id);
        if !matches!(entry.job, Job::Convene { post_minutes: true, .. }) {
            return Ok(receipt);
        }
        let Origin { bridge, trace, .. } = origin;
        if let Some(thread) = origin.thread.clone() {
            self.queue(bridge, trace, Job::Minutes { thread, meeting });
        } else {
            let detail = format!("the bridge has nowhere to post those of {meeting}");
            let action = ActionRecord::new(trace, "minutes", Status::Skipped, Some(bridge), detail);
            self.record_action(&Actor::Secretary, action, None);
        }
        Ok(receipt)
    }
}
