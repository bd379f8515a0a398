//! All of the room's mail as the Director sees it, with each message's delivery state.

use std::collections::BTreeSet;

use amr_base::{Result, words::plain_name};
use amr_config::Powers;
use amr_secretary::{Actor, Event, teamwork::HoldReason};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    DeliveryState, MessageView, SeatView,
    api::Views,
    log::{View, index},
};

const MAX_THREAD_MESSAGES: usize = 200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Thread {
    /// Oldest first.
    pub messages: Vec<TrackedMessage>,
    /// How many older ones are left out.
    pub earlier: usize,
}

#[derive(Debug, Clone, Default)]
pub struct MailFilter {
    /// Lists only mail to this seat, or to `director`.
    pub to: Option<String>,
    /// Lists only mail to or from this seat.
    pub with: Option<String>,
    pub only_unread: bool,
    /// Only what came before this event.
    pub before: Option<u64>,
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Correspondence")]
pub struct MailList {
    /// Newest first.
    pub messages: Vec<TrackedMessage>,
    /// Pass this as `before` to get the next page. Null on the last page.
    pub before: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Tracked")]
pub struct TrackedMessage {
    #[serde(flatten)]
    pub mail: MessageView,
    /// True if the message can wait, so that nobody is woken for it.
    pub quiet: bool,
    pub deliveries: Vec<Delivery>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Delivery {
    pub to: Actor,
    /// `queued`, `pushed`, `read` or `answered`; over a bridge, `queued`, `posted` or `failed`.
    #[schemars(with = "String")]
    pub state: DeliveryState,
    /// Why it is still queued.
    pub hold: Option<String>,
}

impl Views<'_> {
    /// Lists mail, newest first. This marks nothing as read.
    pub fn mail(&mut self, by: &Actor, filter: &MailFilter) -> Result<MailList> {
        by.require_director("read everyone's mail")?;
        if filter.with.is_some() {
            self.room.log().finish_indexing()?;
        }
        let powers = self.room.settings().powers;
        self.room.tick_then_read(|view| {
            let seats = view.seats_with_mail(&powers);
            let tag = if filter.only_unread { index::unread } else { index::received };
            let before = filter.before.unwrap_or(u64::MAX);
            let limit = filter.limit;
            let mut seqs = BTreeSet::new();
            for reader in view.readers(filter.to.as_deref().or(filter.with.as_deref()))? {
                if let Some(seat) = reader.seat().filter(|_| filter.with.is_some()) {
                    seqs.extend(view.log.tagged_before(&index::sent(seat), before, limit + 1)?);
                }
                seqs.extend(view.log.tagged_before(&tag(&reader), before, limit + 1)?);
            }
            if filter.to.is_none() && filter.with.is_none() && !filter.only_unread {
                for tag in [index::OUTSIDE_MAIL, index::SEALED_MAIL] {
                    seqs.extend(view.log.tagged_before(tag, before, limit + 1)?);
                }
            }
            let page: Vec<u64> = seqs.iter().rev().take(limit).copied().collect();
            let messages = page.iter().filter_map(|seq| view.tracked(*seq, &seats).transpose());
            Ok(MailList {
                messages: messages.collect::<Result<_>>()?,
                before: if seqs.len() > limit { page.last().copied() } else { None },
            })
        })
    }

    /// The message, what it answers, and every reply to any of those.
    pub fn thread(&mut self, by: &Actor, id: &str) -> Result<Thread> {
        by.require_director("read everyone's mail")?;
        self.room.log().finish_indexing()?;
        let powers = self.room.settings().powers;
        self.room.tick_then_read(|view| {
            let mut first = view.message(by, id)?.0.seq;
            while let Some(Event::MessageSent(message)) = view.event(first)?
                && let Some(original) = message.reply_to.filter(|original| *original < first)
            {
                first = original;
            }
            let mut seqs = BTreeSet::new();
            let mut pending = vec![first];
            while let Some(seq) = pending.pop() {
                if seqs.insert(seq) {
                    pending.extend(view.all_seqs(&index::replies(seq))?);
                }
            }
            let earlier = seqs.len().saturating_sub(MAX_THREAD_MESSAGES);
            let seats = view.seats_with_mail(&powers);
            let messages =
                seqs.iter().skip(earlier).filter_map(|seq| view.tracked(*seq, &seats).transpose());
            Ok(Thread { messages: messages.collect::<Result<_>>()?, earlier })
        })
    }
}

impl View<'_> {
    fn seats_with_mail(&self, powers: &Powers) -> Vec<SeatView> {
        let seats = self.state.seats.iter().filter(|seat| seat.unread > 0);
        seats.map(|seat| self.seat_with_presence(&Actor::Director, seat, powers)).collect()
    }

    fn readers(&self, named: Option<&str>) -> Result<Vec<Actor>> {
        let seats = self.state.seats.iter().map(|seat| Actor::Seat(seat.name.clone()));
        Ok(match named {
            None => seats.chain([Actor::Director]).collect(),
            Some(name) if plain_name(name) == Actor::Director.name() => vec![Actor::Director],
            Some(name) => vec![Actor::Seat(self.state.find_seat(name)?.name.clone())],
        })
    }

    fn tracked(&self, seq: u64, seats: &[SeatView]) -> Result<Option<TrackedMessage>> {
        let Some(record) = self.record(seq)? else { return Ok(None) };
        let Event::MessageSent(message) = &record.event else { return Ok(None) };
        let Some(mail) = self.mail(&Actor::Director, &record)? else { return Ok(None) };
        let deliveries = message.recipients.iter().map(|to| {
            let state = self.delivery(seq, message, to)?;
            if self.log.has_tag(index::SEALED_MAIL, seq)? {
                let hold = Some("It was written in a sealed phase, so it is held.".to_owned());
                return Ok(Delivery { to: to.clone(), state, hold });
            }
            let seat = seats.iter().find(|seat| to.seat() == Some(&seat.name));
            let hold = seat.and_then(|seat| {
                let why = match message.held {
                    _ if state != DeliveryState::Queued => return None,
                    Some(HoldReason::Acknowledgement) => "It only acknowledges",
                    Some(HoldReason::Muted) => "Its sender is muted",
                    Some(HoldReason::Sealed) => "It was written in a sealed phase",
                    None if message.quiet => "It can wait",
                    None => return seat.hold.clone(),
                };
                Some(format!("{why}, so it wakes nobody."))
            });
            Ok(Delivery { to: to.clone(), state, hold })
        });
        let deliveries = deliveries.collect::<Result<_>>()?;
        Ok(Some(TrackedMessage { mail, quiet: message.quiet, deliveries }))
    }
}
