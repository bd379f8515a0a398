//! What the room does at each moment of an agent's turn.

use amr_ide::{Profile, hooks::Moment};
use amr_secretary::{Duty, Route, words};
use amr_store::{Order, files::Lock};
use jiff::Timestamp;

use crate::{
    Client, Host, Mail, Place, Presence, Result, Room,
    attendance::{Attendance, Hooked},
    index,
};

/// Vendors cut injected text at 10,000 characters.
const BUDGET: usize = 6_000;
/// Claude Code ends the turn by itself after eight.
const MOST_CONTINUATIONS: u32 = 5;
const MOST_REMINDERS: u32 = 2;

#[derive(Debug, Clone)]
pub struct HookCall {
    pub client: Client,
    pub moment: Moment,
    /// The name of AMR's tool, when the hook is about one.
    pub own_tool: Option<String>,
}

/// What to put before the agent. Before a tool it denies the tool; at a stop it continues the turn.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Advice {
    pub seat: String,
    /// The agent may not know where it is.
    pub introduce: bool,
    pub warnings: Vec<String>,
    pub mail: Vec<Mail>,
    pub unread: usize,
    pub duties: Vec<Duty>,
}

impl Room {
    pub fn hook(&mut self, call: &HookCall) -> Result<Option<Advice>> {
        let Some(seat) = self.seat_of_hook(&call.client)? else { return Ok(None) };
        let before = self.attendance.hooked(&seat).unwrap_or_default();
        let mut hooked = observed(before.clone(), call, self.attendance.now());
        if call.moment == Moment::End
            && call.client.tenant.host.as_ref().is_some_and(|host| host.is_shared)
        {
            self.attendance.evict(&seat, call.client.tenant.conversation.as_deref());
            let ended: Vec<String> =
                self.attendance.ended().into_iter().chain(hooked.conversation).collect();
            self.attendance.set_ended(&ended)?;
            self.store.ring();
            return Ok(None);
        }
        // Saved first, in case the hook is cut short: even between marking mail and printing it.
        let mut saved = hooked.clone();
        if self.is_shared() && self.ledger.state.seat(&seat).is_some_and(|seat| seat.unread > 0) {
            saved.last_shown = Some((self.ledger.state.seq, hooked.at));
        }
        self.attendance.set_hooked(&seat, &saved)?;
        let advice = self.advise(&seat, call, &mut hooked);
        if call.moment == Moment::Stop && !matches!(advice, Ok(Some(_))) {
            // Only now, after looking for mail: whatever came since is the courier's to wake for.
            (hooked.presence, hooked.continued) = (Presence::Idle, 0);
        }
        if hooked != saved {
            self.attendance.set_hooked(&seat, &hooked)?;
        }
        if hooked.presence != before.presence || call.moment == Moment::Start {
            self.store.ring();
        }
        advice
    }

    fn advise(
        &mut self,
        seat: &str,
        call: &HookCall,
        hooked: &mut Hooked,
    ) -> Result<Option<Advice>> {
        let unshown = |view: &crate::room::View<'_>, me: &_| {
            view.to_show(me, &index::unshown(me), Order::OldestFirst)
        };
        let (mut introduce, mut remind, mut warnings) = (false, false, Vec::new());
        let mail = match call.moment {
            Moment::Start | Moment::Prompt | Moment::AfterTool => {
                introduce = std::mem::take(&mut hooked.needs_briefing);
                warnings = std::mem::take(&mut hooked.warnings);
                // At a start no turn may follow; and a wake or `inbox` already leads to the mail.
                let was_woken =
                    call.moment == Moment::Prompt && self.watch(seat)?.wakes.outstanding.is_some();
                let can_wait = call.moment == Moment::Start
                    || was_woken
                    || call.own_tool.as_deref() == Some("inbox");
                if can_wait { Vec::new() } else { self.show_mail(seat, BUDGET, unshown)? }
            }
            Moment::BeforeTool if call.own_tool.is_none() => {
                self.show_mail(seat, BUDGET, |view, me| {
                    view.to_show(me, &index::urgent(me), Order::OldestFirst)
                })?
            }
            Moment::Stop if hooked.continued < MOST_CONTINUATIONS => {
                let mail = self.show_mail(seat, BUDGET, unshown)?;
                remind = mail.is_empty() && self.is_reminder_due(seat, hooked)?;
                hooked.continued += 1;
                mail
            }
            _ => Vec::new(),
        };
        if !mail.is_empty() {
            hooked.last_shown = Some((self.ledger.state.seq, hooked.at));
        }
        if mail.is_empty() && warnings.is_empty() && !introduce && !remind {
            return Ok(None);
        }
        let (unread, duties) = self.due_as_last_seen(seat);
        Ok(Some(Advice { seat: seat.to_owned(), introduce, warnings, mail, unread, duties }))
    }

    /// A duty that the agent will not do must not take over every later turn.
    fn is_reminder_due(&mut self, seat: &str, hooked: &mut Hooked) -> Result<bool> {
        let owed = self.peek(|view| {
            let owing = view.state.meetings.iter().filter(|meeting| meeting.duty(seat).is_some());
            Ok(words::list(
                &owing
                    .map(|meeting| format!("{} {}", meeting.id, meeting.run_index()))
                    .collect::<Vec<_>>(),
            ))
        })?;
        let times = if hooked.reminded.0 == owed { hooked.reminded.1.saturating_add(1) } else { 1 };
        hooked.reminded = (owed, times);
        Ok(!hooked.reminded.0.is_empty() && times <= MOST_REMINDERS)
    }

    /// Sleeps until the courier wakes the seat through this waiter, and gives that wake's id.
    /// Gives none at once if the seat has a waiter, and later if its window closes.
    pub fn await_wake(&mut self, client: &Client) -> Result<Option<String>> {
        let Some(seat) = self.seat_of_hook(client)? else { return Ok(None) };
        let route: Option<Route> = Profile::get(&client.ide).and_then(|profile| profile.wake);
        let (listener, host) = (self.listen()?, client.tenant.host.as_ref());
        let start = self.patiently(&*listener, |_| (), Self::last_seq)?;
        let Some(_only_waiter) = Lock::if_free(&self.attendance.waiter_lock(&seat, host)) else {
            return Ok(None);
        };
        self.store.ring();
        let mut was_online = false;
        loop {
            let is_orphan = || Host::own_id(host).is_some_and(|id| !id.is_alive());
            let look = |room: &mut Self| (!is_orphan()).then(|| room.watch(&seat)).transpose();
            let Some(watch) = self.patiently(&*listener, |_| (), look)? else { return Ok(None) };
            let is_ours = watch.window.presence != Presence::Offline
                && watch.window.tenant.host.as_ref() == host;
            let has_closed = was_online && !is_ours;
            match watch
                .wakes
                .outstanding
                .filter(|wake| wake.seq > start && Some(wake.route) == route)
            {
                _ if has_closed => return Ok(None),
                Some(wake) if is_ours => return Ok(Some(format!("w{}", wake.seq))),
                _ => was_online = is_ours,
            }
            listener.wait(None);
        }
    }
}

impl Place {
    /// For a turn that ended while the database could not be reached. The courier would wake no seat that seems busy.
    pub fn note_idle(&self, client: &Client) {
        if let Some(folder) = self.last_known_folder() {
            Attendance::new(&folder, Default::default()).note_idle(&client.tenant);
        }
    }
}

/// What the hook's firing says of the seat.
fn observed(mut hooked: Hooked, call: &HookCall, now: Timestamp) -> Hooked {
    let tenant = &call.client.tenant;
    hooked.at = now;
    hooked.host.clone_from(&tenant.host);
    hooked.conversation = tenant.conversation.clone().or(hooked.conversation);
    hooked.presence = match call.moment {
        Moment::Prompt | Moment::BeforeTool | Moment::AfterTool | Moment::Stop => Presence::Working,
        Moment::Blocked => Presence::Blocked,
        Moment::Interrupted | Moment::End => Presence::Idle,
        Moment::Start | Moment::Forgot => hooked.presence,
    };
    // A prompt is no sign of life: it is also seen when the model is out of quota.
    if matches!(call.moment, Moment::BeforeTool | Moment::AfterTool | Moment::Stop) {
        hooked.active_at = Some(hooked.at);
    }
    if hooked.presence == Presence::Idle {
        hooked.continued = 0;
    }
    hooked.needs_briefing |= matches!(call.moment, Moment::Start | Moment::Forgot);
    hooked
}
