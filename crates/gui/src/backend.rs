//! What the state machine asks of a backend. A backend reports and acts; it decides nothing.

use std::{collections::BTreeMap, thread, time::Duration};

use serde::{Deserialize, Serialize};

use crate::Result;

/// No single call waits longer on the IDE.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// A larger tree is refused, since half of one proves nothing.
pub(crate) const MOST_ELEMENTS: usize = 50_000;

/// Names a window or an element to the backend that gave it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Handle(pub usize);

#[derive(Debug, Clone, Default)]
pub struct Window {
    pub handle: Handle,
    pub title: String,
    /// The whole path, where a workbench in a browser has it in its address.
    pub folder: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Textbox,
    Button,
    Document,
    #[default]
    Other,
}

#[derive(Debug, Clone, Default)]
pub struct Element {
    pub handle: Handle,
    /// Its parent's place in the list, which is before its own.
    pub parent: Option<usize>,
    pub role: Role,
    /// Only a text box or a button has a name, or can be disabled.
    pub name: String,
    pub is_disabled: bool,
    pub is_hidden: bool,
    /// `class` and `id` from every backend; the rest of the page's own over CDP.
    pub attributes: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Key {
    SelectAll,
    Left,
    Right,
    SelectRight,
    Backspace,
    Enter,
}

pub trait Backend {
    /// The windows of the intended process.
    fn windows(&mut self) -> Result<Vec<Window>>;
    /// At least `root` and everything under it.
    fn elements(&mut self, root: Handle) -> Result<Vec<Element>>;
    /// What the tree shows in a text box. Some editors show nothing, whatever they hold.
    fn text(&mut self, textbox: Handle) -> Result<String>;
    /// Whether, within `quiet`, a person has been at the keys that taking the focus would divert.
    fn is_in_use(&mut self, window: Handle, quiet: Duration) -> Result<bool>;

    /// Gives the composer the focus, and notes what `give_back` must restore.
    fn borrow(&mut self, window: Handle, composer: Handle) -> Result<()>;
    /// Whether a key pressed now would reach that composer and nothing else.
    fn has_focus(&mut self) -> Result<bool>;
    /// Whether a person has touched anything since `borrow`.
    fn is_disturbed(&mut self) -> Result<bool>;
    fn insert(&mut self, text: &str) -> Result<()>;
    fn press(&mut self, key: Key) -> Result<()>;
    fn selected_text(&mut self) -> Result<String>;
    /// Does a button's default action.
    fn activate(&mut self, button: Handle) -> Result<()>;
    /// Restores the clipboard and the focus, except where a person has since changed them.
    fn give_back(&mut self) -> Result<()>;

    /// Returns once this process may end without taking the restored clipboard with it.
    fn linger(&mut self) {}

    fn pause(&mut self, time: Duration) {
        thread::sleep(time);
    }
}

/// What each handle stands for.
pub(crate) struct Handles<T>(Vec<T>);

impl<T: Clone> Handles<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn add(&mut self, item: T) -> Handle {
        self.0.push(item);
        Handle(self.0.len() - 1)
    }

    pub fn get(&self, handle: Handle) -> T {
        self.0[handle.0].clone()
    }
}

/// Lists a tree, parents first. `describe` gives a node as an element, and its children.
pub(crate) fn walk<T>(
    root: T,
    mut describe: impl FnMut(T) -> Result<(Element, Vec<T>)>,
) -> Result<Vec<Element>> {
    let (mut elements, mut waiting) = (Vec::new(), vec![(root, None)]);
    while let Some((node, parent)) = waiting.pop() {
        if elements.len() == MOST_ELEMENTS {
            return Err(format!("its window has more than {MOST_ELEMENTS} elements"));
        }
        let (element, children) = describe(node)?;
        waiting.extend(children.into_iter().rev().map(|child| (child, Some(elements.len()))));
        elements.push(Element { parent, ..element });
    }
    Ok(elements)
}
