//! Linux: AT-SPI for the tree, and X11 for the keys.

mod bus;
mod display;

use std::{env, thread, time::Duration};

use self::{
    bus::{Bus, Object, State},
    display::Display,
};
use super::{Stroke, System};
use crate::{
    Element, Handle, Result, Window,
    backend::{Handles, walk},
};

pub const NAME: &str = "AT-SPI";

struct Linux {
    pid: u32,
    bus: Bus,
    display: Display,
    objects: Handles<Object>,
    loan: Option<Loan>,
}

#[derive(Clone)]
struct Loan {
    window: u32,
    composer: Object,
    was_minimised: bool,
    window_before: Option<u32>,
    element_before: Option<Object>,
}

fn on_x11<T>(done: display::Result<T>) -> Result<T> {
    done.map_err(|error| format!("X11: {error}"))
}

pub fn connect(pid: u32) -> Result<impl System> {
    // Even an X11 window there cannot see a person typing in the others.
    if env::var_os("WAYLAND_DISPLAY").is_some_and(|display| !display.is_empty()) {
        return Err(
            "Wayland lets no program press keys; start the IDE with `amr run IDE --cdp`".into()
        );
    }
    let (display, bus) = (on_x11(Display::open())?, Bus::open()?);
    if bus.applications_of(pid)?.is_empty() {
        return Err(
            "the IDE shows no accessibility tree; quit it and start it with `amr run IDE`".into()
        );
    }
    Ok(Linux { pid, bus, display, objects: Handles::new(), loan: None })
}

impl Linux {
    fn loan(&self) -> Result<Loan> {
        self.loan.clone().ok_or("the focus is not borrowed".into())
    }
}

impl System for Linux {
    fn windows(&mut self) -> Result<Vec<Window>> {
        let mut windows = Vec::new();
        for application in self.bus.applications_of(self.pid)? {
            for frame in self.bus.children(&application)? {
                let title = self.bus.name(&frame)?;
                windows.push(Window { handle: self.objects.add(frame), title, folder: None });
            }
        }
        Ok(windows)
    }

    fn elements(&mut self, root: Handle) -> Result<Vec<Element>> {
        let root = self.objects.get(root);
        let roles = self.bus.roles_under(&root)?;
        walk(root.clone(), |object| {
            let role = roles.get(&object).copied().unwrap_or_default();
            match self
                .bus
                .describe(&object, role)
                .and_then(|it| Ok((it, self.bus.children(&object)?)))
            {
                Ok((element, children)) => {
                    Ok((Element { handle: self.objects.add(object), ..element }, children))
                }
                // It has left the page since its parent was asked, while the IDE still answers.
                Err(_) if object != root && self.bus.children(&root).is_ok() => {
                    Ok((Element { is_hidden: true, ..Element::default() }, Vec::new()))
                }
                Err(fault) => Err(fault),
            }
        })
    }

    fn text(&mut self, textbox: Handle) -> Result<String> {
        self.bus.text(&self.objects.get(textbox))
    }

    fn activate(&mut self, button: Handle) -> Result<()> {
        self.bus.activate(&self.objects.get(button))
    }

    fn idle_for(&mut self) -> Result<Duration> {
        if self.loan.is_none() {
            on_x11(self.display.require_free_keyboard())?;
        }
        on_x11(self.display.idle_for())
    }

    fn take_focus(&mut self, window: Handle, composer: Handle) -> Result<()> {
        let (frame, composer) = (self.objects.get(window), self.objects.get(composer));
        let window = on_x11(self.display.window_of(self.pid, &self.bus.name(&frame)?))?;
        self.loan = Some(Loan {
            window,
            composer: composer.clone(),
            was_minimised: on_x11(self.display.is_minimised(window))?,
            window_before: on_x11(self.display.active_window())?,
            element_before: self.bus.focused_under(&frame)?,
        });
        on_x11(self.display.bring_to_front(window))?;
        self.bus.focus(&composer)
    }

    /// An element stays "focused" while its window is behind another.
    fn has_focus(&mut self) -> Result<bool> {
        Ok(self.is_in_front()? && self.bus.is(&self.loan()?.composer, State::Focused)?)
    }

    fn is_in_front(&mut self) -> Result<bool> {
        self.loan.as_ref().map_or(Ok(false), |loan| on_x11(self.display.gets_keys(loan.window)))
    }

    fn return_focus(&mut self) -> Result<()> {
        let loan = self.loan()?;
        // The element may be gone by now; the window matters more.
        if loan.element_before.is_some_and(|it| it != loan.composer && self.bus.focus(&it).is_ok())
        {
            // That raises this window once more, which must be over before another is.
            for _ in 0..40 {
                thread::sleep(Duration::from_millis(25));
                if self.bus.is(&loan.composer, State::Focused) != Ok(true) {
                    break;
                }
            }
        }
        if loan.was_minimised {
            on_x11(self.display.minimise(loan.window))?;
        }
        on_x11(loan.window_before.map_or(Ok(()), |window| self.display.bring_to_front(window)))
    }

    fn strike(&mut self, stroke: Stroke) -> Result<()> {
        on_x11(self.display.strike(self.loan()?.window, stroke))
    }

    /// On X11 a clipboard's content lives in the process that put it there.
    fn linger(&mut self) {
        let _ = self.display.wait_for_clipboard();
    }
}
