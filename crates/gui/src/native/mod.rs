//! What the systems' own accessibility interfaces share: they need the window in front and the
//! clipboard, since Chromium's editors take text by no other way.

mod clipboard;
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(all(unix, not(target_os = "macos")), path = "linux/mod.rs")]
mod system;

use std::{
    thread,
    time::{Duration, Instant},
};

use self::clipboard::Clipboard;
pub use self::system::NAME;
use crate::{Backend, Element, Handle, Key, Result, Window};

const NOTHING_COPIED: &str = "(AMR is checking a composer)";
const COPYING: Duration = Duration::from_secs(2);
/// The system counts our own keys as input, and a little later than we do.
const CLOCK_SLACK: Duration = Duration::from_millis(60);

#[derive(Debug, Clone, Copy)]
enum Stroke {
    Key(Key),
    Paste,
    Copy,
}

/// Methods that [`Backend`] has too mean the same here.
trait System {
    fn windows(&mut self) -> Result<Vec<Window>>;
    fn elements(&mut self, root: Handle) -> Result<Vec<Element>>;
    fn text(&mut self, textbox: Handle) -> Result<String>;
    fn activate(&mut self, button: Handle) -> Result<()>;
    /// The time since any input; none while a key is held. It fails while the screen is locked.
    fn idle_for(&mut self) -> Result<Duration>;
    fn take_focus(&mut self, window: Handle, composer: Handle) -> Result<()>;
    fn has_focus(&mut self) -> Result<bool>;
    /// Whether the borrowed window is, whichever of its elements has the focus.
    fn is_in_front(&mut self) -> Result<bool>;
    fn return_focus(&mut self) -> Result<()>;
    /// Never by a letter's place on the keyboard: on another layout, Ctrl+A's is Ctrl+Q.
    fn strike(&mut self, stroke: Stroke) -> Result<()>;
    fn linger(&mut self) {}
}

struct Native<S> {
    system: S,
    clipboard: Option<Clipboard>,
    /// When we last gave input, while the focus is borrowed.
    touched: Option<Instant>,
    is_disturbed: bool,
}

pub fn connect(pid: u32) -> Result<Box<dyn Backend>> {
    let system = system::connect(pid)?;
    Ok(Box::new(Native { system, clipboard: None, touched: None, is_disturbed: false }))
}

impl<S: System> Native<S> {
    fn clipboard(&mut self) -> Result<&mut Clipboard> {
        let clipboard = self.clipboard.take().map_or_else(Clipboard::open, Ok)?;
        Ok(self.clipboard.insert(clipboard))
    }

    fn strike(&mut self, stroke: Stroke) -> Result<()> {
        // Our own key would hide the person's.
        self.is_disturbed()?;
        let struck = self.system.strike(stroke);
        self.touched = Some(Instant::now());
        struck
    }
}

impl<S: System> Backend for Native<S> {
    fn windows(&mut self) -> Result<Vec<Window>> {
        self.system.windows()
    }

    fn elements(&mut self, root: Handle) -> Result<Vec<Element>> {
        self.system.elements(root)
    }

    fn text(&mut self, textbox: Handle) -> Result<String> {
        self.system.text(textbox)
    }

    fn is_in_use(&mut self, _: Handle, quiet: Duration) -> Result<bool> {
        Ok(self.system.idle_for()? < quiet)
    }

    fn borrow(&mut self, window: Handle, composer: Handle) -> Result<()> {
        self.clipboard()?.save()?;
        let taken = self.system.take_focus(window, composer);
        // Only now, since Windows may press a key to raise a window.
        (self.touched, self.is_disturbed) = (Some(Instant::now()), false);
        taken
    }

    fn has_focus(&mut self) -> Result<bool> {
        self.system.has_focus()
    }

    fn is_disturbed(&mut self) -> Result<bool> {
        let since_ours = self.touched.map_or(Duration::ZERO, |touched| touched.elapsed());
        self.is_disturbed |= self.system.idle_for()? + CLOCK_SLACK < since_ours;
        Ok(self.is_disturbed)
    }

    fn insert(&mut self, text: &str) -> Result<()> {
        self.clipboard()?.put(text)?;
        self.strike(Stroke::Paste)
    }

    fn press(&mut self, key: Key) -> Result<()> {
        self.strike(Stroke::Key(key))
    }

    fn selected_text(&mut self) -> Result<String> {
        self.clipboard()?.put(NOTHING_COPIED)?;
        self.strike(Stroke::Copy)?;
        let start = Instant::now();
        while start.elapsed() < COPYING {
            thread::sleep(Duration::from_millis(15));
            if let Some(text) = self.clipboard()?.take_new() {
                return Ok(text);
            }
        }
        Ok(String::new())
    }

    fn activate(&mut self, button: Handle) -> Result<()> {
        self.system.activate(button)
    }

    fn give_back(&mut self) -> Result<()> {
        if self.touched.is_none() {
            return Ok(());
        }
        let is_disturbed = self.is_disturbed() != Ok(false);
        self.touched = None;
        let restored = self.clipboard.as_mut().map_or(Ok(()), |it| it.restore(is_disturbed));
        let is_owed = self.system.has_focus() == Ok(true)
            || !is_disturbed && self.system.is_in_front() == Ok(true);
        let returned = if is_owed { self.system.return_focus() } else { Ok(()) };
        restored.and(returned)
    }

    fn linger(&mut self) {
        if self.clipboard.as_ref().is_some_and(Clipboard::is_serving) {
            self.system.linger();
        }
    }
}
