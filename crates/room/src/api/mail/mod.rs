//! Sending, reading and answering mail.

mod questions;
mod read_marks;

use amr_base::{
    Error, MessageId, NoteId, RefersTo, Result, SeatName,
    words::{self, plain_name, quoted},
};
use amr_ide::{
    Profile,
    hooks::{Dialect, Moment},
};
use amr_secretary::{
    Actor, Command, Event, Message, Priority, Receipt, Record, RepliedTo, SendMessage,
    teamwork::{HoldReason, RecentMessage},
};
use amr_store::Order;
use schemars::JsonSchema;
use serde::Serialize;

pub use self::{questions::Answer, read_marks::ReadMarks};
use crate::{
    MessageView,
    api::MailApi,
    log::{View, index},
    views::messages::{Batch, MAX_BATCH, seq_in},
};

/// A message up to this size is never cut short, by a hook or by `inbox`.
const ALWAYS_WHOLE_BYTES: usize = 5_500;

#[derive(Debug, Clone, Default)]
pub struct NewMessage {
    pub to: String,
    pub body: String,
    pub priority: Priority,
    pub reply_to: Option<String>,
    /// An idempotency key. Sending again with the same key sends nothing new.
    pub key: Option<String>,
    /// The message needs no answer. Its readers are told so, and are woken as usual.
    pub no_reply: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Sent")]
pub struct SendReceipt {
    pub id: MessageId,
    pub to: Vec<Actor>,
    /// The recipients that are offline. They get the message when they return.
    pub offline: Vec<Actor>,
    /// True if the key was used before, so that nothing new was sent.
    pub repeated: bool,
    /// Why the message wakes nobody, if that is so.
    pub held: Option<HoldReason>,
    pub remarks: Vec<String>,
}

impl NewMessage {
    pub fn new(to: impl Into<String>, body: impl Into<String>) -> Self {
        Self { to: to.into(), body: body.into(), ..Self::default() }
    }
}

impl MailApi<'_> {
    pub fn send(&mut self, by: &Actor, new_message: NewMessage) -> Result<SendReceipt> {
        let settings = self.room.settings().teamwork;
        let (recent, offline) = self.room.read(|view| {
            let recipients = view.recipients(by, &new_message)?;
            Ok((view.recent_messages(by, &recipients)?, view.offline_among(recipients)))
        })?;
        // This is slow, so it is done before taking the write lock, which other senders wait for.
        let analysis = self.room.state().analyse(by, &new_message.body, &recent);
        let mut earlier = None;
        let receipt = self.room.write(by, |view| {
            earlier = view.sent_with_key(by, &new_message)?;
            if earlier.is_some() {
                return Ok(Command::Tick);
            }
            let NewMessage { to, body, priority, reply_to, key, no_reply } = new_message;
            let reply_to = reply_to.map(|id| view.replied_to(by, &id)).transpose()?;
            let message = SendMessage { to, body, priority, reply_to, key, no_reply, analysis };
            Ok(Command::Send(message, settings))
        })?;
        let repeated = earlier.is_some();
        let receipt = earlier.map_or(receipt, Receipt::new);
        Ok(SendReceipt { repeated, ..self.send_receipt(by, receipt, offline)? })
    }

    fn send_receipt(
        &mut self,
        by: &Actor,
        receipt: Receipt,
        mut offline: Vec<Actor>,
    ) -> Result<SendReceipt> {
        let Message { id, recipients, held, .. } = match receipt.message {
            Some(message) => *message,
            None => self.room.read(|view| view.message(by, &receipt.id))?.1,
        };
        offline.retain(|actor| recipients.contains(actor));
        let remarks = receipt.remarks;
        Ok(SendReceipt { id, to: recipients, offline, repeated: false, held, remarks })
    }

    /// Checks that mail to this address would reach someone. The inner error is a bad address, and
    /// the outer one a failure of the room.
    pub fn check_address(&mut self, by: &Actor, to: &str) -> Result<Result<()>> {
        self.room.read(|view| Ok(view.state.resolve_address(by, to).map(drop)))
    }

    /// Whether the actor has already sent a message with this idempotency key.
    pub fn has_sent(&mut self, by: &Actor, key: &str) -> Result<bool> {
        self.room.read(|view| Ok(!view.all_seqs(&index::key(by, key))?.is_empty()))
    }

    /// Puts a seat's question to the Director.
    pub fn ask(
        &mut self,
        by: &Actor,
        question: String,
        options: Vec<String>,
    ) -> Result<Receipt<MessageId>> {
        Ok(self.room.run(by, Command::Ask { question, options })?.typed(MessageId::new))
    }

    /// Answers an open question. `text` may be the number of one of its options.
    pub fn answer(
        &mut self,
        by: &Actor,
        id: impl RefersTo<MessageId>,
        text: &str,
    ) -> Result<SendReceipt> {
        let id = id.as_ref();
        by.require_director("answer a question")?;
        let mut offline = Vec::new();
        let receipt = self.room.write(by, |view| {
            let open = &view.state.questions;
            let seq = seq_in(id, &["q"]);
            let Some(question) = open.iter().find(|question| Some(question.seq) == seq) else {
                let ids: Vec<_> = open.iter().map(|open| MessageId::question(open.seq)).collect();
                let cause = format!("No question {} is open.", quoted(id));
                if ids.is_empty() {
                    let remedy = "None is waiting, but you can write to a seat at any time.";
                    return Err(
                        Error::new(cause, remedy).with_steps([amr_base::NextStep::WriteTo(None)])
                    );
                }
                return Err(Error::new(cause, format!("Waiting for you: {}.", words::list(&ids))));
            };
            let options = view.message(by, id)?.1.options.unwrap_or_default();
            // An option may itself be a number, and then the text means that option.
            let numbered = match text.trim().parse::<usize>() {
                Ok(number @ 1..) if options.iter().all(|option| option != text.trim()) => {
                    options.get(number - 1)
                }
                _ => None,
            };
            let answer = SendMessage {
                to: question.seat.to_string(),
                body: numbered.map_or(text, String::as_str).to_owned(),
                reply_to: Some(view.replied_to(by, id)?),
                ..SendMessage::default()
            };
            offline = view.offline_among(vec![Actor::Seat(question.seat.clone())]);
            Ok(Command::Send(answer, Default::default()))
        })?;
        self.send_receipt(by, receipt, offline)
    }

    pub fn note(&mut self, by: &Actor, body: String) -> Result<Receipt<NoteId>> {
        Ok(self.room.run(by, Command::Note { body })?.typed(NoteId::new))
    }

    /// Marks the reader's mail as read up to and including this message, and returns how many
    /// remain unread.
    pub fn mark_read(&mut self, reader: &Actor, last: impl RefersTo<MessageId>) -> Result<usize> {
        self.room.write(reader, |view| {
            let end = view.message(reader, last.as_ref())?.0.seq + 1;
            let messages = view.log.tagged_before(&index::unread(reader), end, usize::MAX)?;
            Ok(Command::ReadMail { messages })
        })?;
        Ok(self.room.state().unread(reader))
    }

    /// Returns the high-priority and outside mail to put at the top of a tool result. It is empty
    /// if a hook is about to show that mail anyway.
    pub fn urgent_mail(
        &mut self,
        seat: &SeatName,
        budget: usize,
    ) -> Result<(Vec<MessageView>, ReadMarks)> {
        let fires_after_tools =
            |dialect: &Dialect| dialect.events.values().any(|moment| *moment == Moment::AfterTool);
        if self.has_working_hooks(seat, fires_after_tools) {
            return Ok(Default::default());
        }
        let reader = &Actor::Seat(seat.clone());
        self.room.read(|view| {
            // This runs for every tool result, so the index is checked first, to avoid reading a
            // backlog of ordinary mail.
            let newest =
                |tag: &str| Ok::<_, Error>(view.log.tagged_before(tag, u64::MAX, 1)?.pop());
            let oldest =
                view.log.tagged_before(&index::unshown(reader), u64::MAX, MAX_BATCH)?.pop();
            if newest(&index::urgent(reader))?.max(newest(index::FROM_OUTSIDE)?) < oldest {
                return Ok(Default::default());
            }
            let progress = view.progress(reader);
            let mut unshown = view.to_show(reader, &index::unshown(reader), Order::NewestFirst)?;
            unshown.retain(|record| is_urgent(record) && !progress.contains_key(&record.seq));
            unshown.reverse();
            let Batch { mail, whole, cut } = view.fit(reader, &unshown, budget, &progress)?;
            let begun = Vec::from_iter(cut);
            Ok((mail, ReadMarks { shown: whole, begun, ..ReadMarks::default() }))
        })
    }

    /// Whether the seat's IDE has hooks whose dialect passes `test`, and one of them has fired.
    fn has_working_hooks(&self, seat: &SeatName, test: impl FnOnce(&Dialect) -> bool) -> bool {
        let profile = self.room.state().seat(seat).and_then(|seat| Profile::get(&seat.ide));
        let dialect = profile.and_then(|profile| profile.hooks.as_ref());
        dialect.is_some_and(test) && self.room.attendance.hook_state(seat).is_some()
    }

    /// Whether the reader has mail that should end a wait.
    pub fn has_news(&mut self, reader: &Actor) -> Result<bool> {
        self.room.read(|view| {
            let tag = index::unread(reader);
            let mut before = u64::MAX;
            while let Some(seq) = view.log.tagged_before(&tag, before, 1)?.pop() {
                if !view.log.has_tag(index::HELD, seq)? {
                    return Ok(true);
                }
                before = seq;
            }
            Ok(false)
        })
    }
}

/// Whether `given` names only recipients in `stored`. An empty address matches, because a reply may
/// leave it out.
fn is_same_address(given: &str, stored: &str) -> bool {
    let is_stored = |name: String| {
        name.is_empty()
            || stored.split(',').any(|stored| {
                stored.to_lowercase() == name.replace("everyone", "all")
                    || stored.starts_with(&format!("outside:{name}/"))
            })
    };
    given.split(',').map(plain_name).all(is_stored)
}

impl View<'_> {
    /// Resolves the message's address. A bad address gives an empty list; the secretary refuses it
    /// later.
    fn recipients(&self, by: &Actor, new_message: &NewMessage) -> Result<Vec<Actor>> {
        let to = match &new_message.reply_to {
            Some(id) if new_message.to.trim().is_empty() => {
                self.replied_to(by, id)?.from.name().to_owned()
            }
            _ => new_message.to.clone(),
        };
        let (_, recipients) = self.state.resolve_address(by, &to).unwrap_or_default();
        Ok(recipients)
    }

    fn offline_among(&self, mut actors: Vec<Actor>) -> Vec<Actor> {
        actors.retain(|actor| actor.seat().is_some_and(|seat| !self.is_online(seat)));
        actors
    }

    /// The earlier messages that the secretary compares a new one with.
    fn recent_messages(&self, by: &Actor, recipients: &[Actor]) -> Result<Vec<RecentMessage>> {
        let mut recent = Vec::new();
        for record in self.records(self.state.recent_messages(by, recipients))? {
            let Event::MessageSent(message) = record.event else { continue };
            recent.push(RecentMessage { from: record.by, body: message.body });
        }
        Ok(recent)
    }

    /// Looks up the message that a reply answers.
    fn replied_to(&self, by: &Actor, id: &str) -> Result<RepliedTo> {
        let (record, message) = self.message(by, id)?;
        // Replying marks the original as read, unless the replier may have seen only its start.
        let may_be_cut = by.seat().is_some()
            && (message.body.len() > ALWAYS_WHOLE_BYTES
                || self.progress(by).contains_key(&record.seq));
        let unread = !may_be_cut && self.log.has_tag(&index::unread(by), record.seq)?;
        let asks = message.traits.asks;
        Ok(RepliedTo { seq: record.seq, from: record.by, unread, asks, origin: message.origin })
    }

    /// Returns the id of the message that was already sent with the same key. It is an error to
    /// reuse a key for a different message.
    fn sent_with_key(&self, by: &Actor, new_message: &NewMessage) -> Result<Option<MessageId>> {
        let NewMessage { key: Some(key), to, body, .. } = new_message else { return Ok(None) };
        let Some(&seq) = self.all_seqs(&index::key(by, key))?.last() else { return Ok(None) };
        let Some(Event::MessageSent(earlier)) = self.event(seq)? else { return Ok(None) };
        if earlier.body == *body && is_same_address(to, &earlier.to) {
            return Ok(Some(earlier.id));
        }
        let cause = format!(
            "The key {} already sent {}, with another text or recipient; this one was not sent.",
            quoted(key),
            earlier.id
        );
        Err(Error::new(cause, "Give each new message a new key, or none."))
    }
}

impl std::fmt::Display for SendReceipt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let names =
            |actors: &[Actor]| words::list(&actors.iter().map(Actor::name).collect::<Vec<_>>());
        let verb = if self.repeated { "Already sent" } else { "Sent" };
        write!(f, "{verb} {} to {}.", self.id, names(&self.to))?;
        self.remarks.iter().try_for_each(|remark| write!(f, " {remark}"))?;
        match self.offline.len() {
            0 => Ok(()),
            1 => write!(f, " {} is offline; it is kept until read.", names(&self.offline)),
            _ => write!(f, " {} are offline; it is kept until read.", names(&self.offline)),
        }
    }
}

/// Whether the message is of high priority, or from outside.
fn is_urgent(record: &Record) -> bool {
    matches!(record.by, Actor::Outside(_))
        || matches!(&record.event, Event::MessageSent(message) if message.priority == Priority::High)
}
