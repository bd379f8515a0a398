//! The machine's second half: enter, read back, submit, confirm; or take our own text out again.

use std::time::{Duration, Instant};

use crate::{
    Backend, Check, Handle, Key, Order, Result, Stop, Target,
    backend::PATIENCE,
    chat::{Chat, Tree},
};

const GLANCE: Duration = Duration::from_millis(50);
const SETTLING: Duration = Duration::from_secs(3);
/// A person could have typed a shorter start of the notice.
const SHORTEST_OWN: usize = 8;

struct Delivery<'a> {
    backend: &'a mut dyn Backend,
    order: &'a Order<'a>,
    target: Target,
    notice: &'a str,
    has_entered: bool,
    /// Why the clipboard or the focus could not be given back.
    unrestored: Option<String>,
}

/// What taking the notice out again came to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Retraction {
    TakenOut,
    FoundNothing,
    FoundOtherText,
    Unsure,
}

/// Submits the notice, once at most. On success it gives what could not be restored, if anything.
pub fn deliver(
    backend: &mut dyn Backend,
    order: &Order<'_>,
    target: Target,
    notice: &str,
) -> Result<Option<String>, Stop> {
    use Retraction::{FoundNothing, FoundOtherText, TakenOut, Unsure};
    let mut delivery =
        Delivery { backend, order, target, notice, has_entered: false, unrestored: None };
    let sent = delivery.enter().and_then(|()| delivery.submit()).and_then(|()| delivery.confirm());
    delivery.give_back();
    let retraction = (sent.is_err() && delivery.has_entered).then(|| {
        let retraction = delivery.retract().unwrap_or(Unsure);
        delivery.give_back();
        retraction
    });
    if retraction == Some(Unsure) {
        // A dying process closes its connections before it is seen to be gone.
        delivery.backend.pause(Duration::from_secs(1));
    }
    let unrestored = delivery
        .unrestored
        .map(|fault| format!("the clipboard or focus was not restored: {fault}"));
    let stop = match (sent, retraction) {
        (Ok(()), _) => return Ok(unrestored),
        // A person's next words hid that the notice had left.
        (Err(Stop { check: Check::Confirm, .. }), Some(FoundNothing | FoundOtherText)) => {
            return Ok(unrestored);
        }
        (Err(stop), _) => order.root_cause(stop),
    };
    let outcome = retraction.map(|retraction| match retraction {
        TakenOut => "the notice was taken out again",
        FoundNothing => "the composer is empty",
        FoundOtherText => "the composer holds other text, which was left as it is",
        Unsure => "the notice may still be in the composer",
    });
    let clauses = [Some(&*stop.reason), outcome, unrestored.as_deref()];
    Err(Stop { reason: clauses.into_iter().flatten().collect::<Vec<_>>().join("; "), ..stop })
}

impl Delivery<'_> {
    fn enter(&mut self) -> Result<(), Stop> {
        (self.order.may_go_on)()?;
        if Check::Quiet.of(self.backend.is_in_use(self.target.window, self.order.quiet))? {
            return Err(Check::Quiet.wait("someone came to the keys"));
        }
        self.borrow()?;
        // A window in the background may have had a stale tree.
        self.look_under(self.target.window)?.require_ready()?;
        (self.order.may_go_on)()?;
        self.require_focus()?;
        self.has_entered = true;
        Check::Entry.of(self.backend.insert(self.notice))
    }

    fn submit(&mut self) -> Result<(), Stop> {
        let has_button = !self.order.signs.send.is_empty();
        let is_shown = |chat: &Chat| chat.has_draft && (!has_button || !chat.send.is_empty());
        let has_landed =
            |it: &mut Self| it.look().is_ok_and(|chat| chat.is_busy || is_shown(&chat));
        // A paste reads the clipboard when it lands, so even a wake that is to stop waits a little.
        if !self.wait_until(SETTLING, has_landed) {
            self.wait_until(PATIENCE - SETTLING, |it| {
                it.require_focus().is_err() || has_landed(it)
            });
        }
        self.require_focus()?;
        let chat = self.look()?;
        chat.require_unoccupied()?;
        if self.read_back()? != self.notice {
            return Err(Check::ReadBack.doubt("the composer did not hold exactly the notice"));
        }
        // A button goes when work begins, but Enter would still reach the agent.
        if !has_button {
            self.look()?.require_unoccupied()?;
        }
        (self.order.may_go_on)()?;
        self.require_focus()?;
        Check::Submit.of(match chat.send[..] {
            [button] => self.backend.activate(button),
            [] if !has_button => self.backend.press(Key::Enter),
            _ => Err(format!("it has {} buttons that send", chat.send.len())),
        })
    }

    fn confirm(&mut self) -> Result<(), Stop> {
        let has_left = |chat: Chat| (chat.is_busy || chat.is_idle) && !chat.has_draft;
        let is_confirmed = self.wait_until(PATIENCE, |it| {
            if it.backend.is_disturbed() == Ok(true) {
                it.give_back();
            }
            // A first prompt can replace the panel.
            it.look().or_else(|_| it.look_under(it.target.window)).is_ok_and(has_left)
        });
        is_confirmed.then_some(()).ok_or(Check::Confirm.doubt("the composer did not empty"))
    }

    fn give_back(&mut self) {
        self.unrestored = self.backend.give_back().err().or(self.unrestored.take());
    }

    /// Deletes the notice, and only after seeing that it alone is selected. `None` if it may remain.
    fn retract(&mut self) -> Option<Retraction> {
        // Our own keys count too, so a long quiet would hold the courier up for as long.
        let (window, quiet) = (self.target.window, self.order.quiet.min(PATIENCE / 2));
        let mut is_in_use = Ok(true);
        self.wait_until(quiet + PATIENCE, |it| {
            is_in_use = it.backend.is_in_use(window, quiet);
            is_in_use != Ok(true)
        });
        (is_in_use == Ok(false)).then_some(())?;
        self.borrow().ok()?;
        let held = self.read_back().ok()?;
        let is_cut_short = held.len() >= SHORTEST_OWN && self.notice.starts_with(&held);
        let own = if is_cut_short { &held } else { self.notice };
        let Some((before, _)) = held.split_once(own) else {
            return Some(if held.trim().is_empty() {
                Retraction::FoundNothing
            } else {
                Retraction::FoundOtherText
            });
        };
        self.press(Key::SelectAll, 1).ok()?;
        if held != own {
            self.press(Key::Left, 1).ok()?;
            self.press(Key::Right, before.replace("\r\n", "\n").chars().count()).ok()?;
            self.press(Key::SelectRight, own.chars().count()).ok()?;
        }
        let is_own = self.selected_text().is_ok_and(|selected| selected == own);
        if !(is_own && self.press(Key::Backspace, 1).is_ok()) {
            self.deselect();
            return None;
        }
        (!self.read_back().ok()?.contains(own)).then_some(Retraction::TakenOut)
    }

    fn borrow(&mut self) -> Result<(), Stop> {
        Check::Focus.of(self.backend.borrow(self.target.window, self.target.chat.composer))?;
        self.wait_until(SETTLING, |it| {
            it.backend.has_focus() != Ok(false) || it.backend.is_disturbed() != Ok(false)
        });
        self.require_focus()
    }

    fn require_focus(&mut self) -> Result<(), Stop> {
        if !Check::Focus.of(self.backend.has_focus())? {
            return Err(Check::Focus.doubt("the focus was not in the composer"));
        }
        if Check::Quiet.of(self.backend.is_disturbed())? {
            return Err(Check::Quiet.wait("someone came to the keys"));
        }
        Ok(())
    }

    fn press(&mut self, key: Key, times: usize) -> Result<(), Stop> {
        (0..times).try_for_each(|_| {
            self.require_focus()?;
            Check::ReadBack.of(self.backend.press(key))
        })
    }

    fn selected_text(&mut self) -> Result<String, Stop> {
        self.require_focus()?;
        Check::ReadBack.of(self.backend.selected_text())
    }

    fn read_back(&mut self) -> Result<String, Stop> {
        self.press(Key::SelectAll, 1)?;
        let held = self.selected_text();
        self.deselect();
        held
    }

    /// Even with a person at the keys, since their next one would replace what is selected.
    fn deselect(&mut self) {
        if self.backend.has_focus() == Ok(true) {
            let _ = self.backend.press(Key::Right);
        }
    }

    fn look(&mut self) -> Result<Chat, Stop> {
        self.look_under(self.target.chat.panel)
    }

    fn look_under(&mut self, root: Handle) -> Result<Chat, Stop> {
        Tree::new(Check::Composer.of(self.backend.elements(root))?, self.order).chat(self.backend)
    }

    fn wait_until(&mut self, most: Duration, mut is_so: impl FnMut(&mut Self) -> bool) -> bool {
        let start = Instant::now();
        for _ in 0..most.div_duration_f32(GLANCE) as usize {
            if is_so(self) {
                return true;
            }
            if start.elapsed() > most {
                break;
            }
            self.backend.pause(GLANCE);
        }
        false
    }
}
