//! Reads a tree of elements by a profile's signs.

use crate::{
    Backend, Candidate, Check, Element, Handle, Order, Result, Role, Stop, signs::Selector,
};

pub struct Tree<'a> {
    elements: Vec<Element>,
    order: &'a Order<'a>,
}

/// One look at the chat's panel.
#[derive(Debug, Clone)]
pub struct Chat {
    pub panel: Handle,
    pub composer: Handle,
    pub send: Vec<Handle>,
    pub has_dialog: bool,
    pub is_busy: bool,
    pub is_idle: bool,
    pub has_draft: bool,
}

impl<'a> Tree<'a> {
    pub fn new(elements: Vec<Element>, order: &'a Order<'a>) -> Self {
        Self { elements, order }
    }

    /// The places of the element and of each ancestor.
    fn line(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |at| self.elements[*at].parent)
    }

    /// With a `top`, the element must be under it, and nothing above it counts.
    fn fits(&self, selectors: &[Selector], at: usize, top: Option<usize>) -> bool {
        let line: Vec<usize> = self.line(at).take_while(|at| Some(*at) >= top).collect();
        let lineage: Vec<&Element> = line.iter().map(|at| &self.elements[*at]).collect();
        top.is_none_or(|top| line.last() == Some(&top))
            && selectors.iter().any(|selector| selector.matches(&lineage, self.order.blanks()))
    }

    fn shown(&self) -> impl Iterator<Item = usize> {
        (0..self.elements.len()).filter(|at| !self.elements[*at].is_hidden)
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        self.shown().filter(move |at| self.elements[*at].role == role)
    }

    fn panel_of(&self, at: usize) -> Option<usize> {
        self.line(at).find(|outer| self.fits(&self.order.signs.panel, *outer, None))
    }

    pub fn chat(&self, backend: &mut dyn Backend) -> Result<Chat, Stop> {
        let signs = self.order.signs;
        let in_panels =
            self.with_role(Role::Textbox).filter_map(|at| Some((at, self.panel_of(at)?)));
        let composers: Vec<(usize, usize)> =
            in_panels.filter(|(at, panel)| self.fits(&signs.composer, *at, Some(*panel))).collect();
        let [(composer, panel)] = composers[..] else {
            return Err(Check::Composer.doubt(match composers.len() {
                0 => "no chat is open, or its profile no longer fits".to_owned(),
                count => format!("{count} chats are open"),
            }));
        };
        let is_proof = |at| self.fits(&signs.conversation, at, Some(panel));
        if !signs.conversation.is_empty() && !(0..self.elements.len()).any(is_proof) {
            return Err(Check::Composer.doubt("the open chat is not known to be this seat's"));
        }
        let find = |selectors: &[Selector], top| -> Vec<Handle> {
            let found = self.shown().filter(|at| self.fits(selectors, *at, top));
            found.map(|at| self.elements[at].handle).collect()
        };
        let has = |selectors: &[Selector]| !find(selectors, Some(panel)).is_empty();
        let text = Check::Empty.of(backend.text(self.elements[composer].handle))?;
        let is_placeholder = signs
            .placeholder
            .as_ref()
            .is_some_and(|it| it.matches(text.trim(), self.order.blanks()));
        Ok(Chat {
            panel: self.elements[panel].handle,
            composer: self.elements[composer].handle,
            send: find(&signs.send, Some(panel)),
            has_dialog: !find(&signs.dialog, None).is_empty(),
            is_busy: has(&signs.busy),
            is_idle: has(&signs.idle),
            has_draft: has(&signs.draft) || !(text.trim().is_empty() || is_placeholder),
        })
    }

    /// Every text box, and the buttons that share a panel with one.
    pub fn candidates(&self) -> Vec<Candidate> {
        let signs = self.order.signs;
        let panels: Vec<usize> =
            self.with_role(Role::Textbox).filter_map(|at| self.panel_of(at)).collect();
        let buttons = self
            .with_role(Role::Button)
            .filter(|at| self.panel_of(*at).is_some_and(|panel| panels.contains(&panel)));
        let lists = [
            ("composer", &signs.composer),
            ("idle", &signs.idle),
            ("busy", &signs.busy),
            ("draft", &signs.draft),
            ("send", &signs.send),
        ];
        let describe = |at: usize| {
            let (element, panel) = (&self.elements[at], self.panel_of(at));
            let marks = self.line(at).map(|at| marks_of(&self.elements[at]));
            let depth = if element.role == Role::Textbox { 9 } else { 1 };
            let marks: Vec<String> = marks.filter(|marks| !marks.is_empty()).take(depth).collect();
            let fitted =
                lists.iter().filter(|(_, list)| panel.is_some() && self.fits(list, at, panel));
            Candidate {
                kind: format!("{:?}", element.role).to_lowercase(),
                name: element.name.clone(),
                marks: marks.join(" within "),
                fits: fitted.map(|(name, _)| (*name).to_owned()).collect(),
            }
        };
        self.with_role(Role::Textbox).chain(buttons).map(describe).collect()
    }
}

fn marks_of(element: &Element) -> String {
    let is_telling = |name: &str| name == "class" || name == "id" || name.starts_with("data-");
    let marks = element.attributes.iter().filter(|(name, _)| is_telling(name));
    let marks = marks.filter(|(name, value)| !value.is_empty() || name.starts_with("data-"));
    let marks = marks.map(|(name, value)| format!("{name}={value:?}"));
    let state = element.is_disabled.then(|| "enabled=false".to_owned());
    marks.chain(state).collect::<Vec<_>>().join(" ")
}

impl Chat {
    pub fn require_unoccupied(&self) -> Result<(), Stop> {
        if self.has_dialog {
            return Err(Check::Idle.wait("it is asking you something"));
        }
        if self.is_busy {
            return Err(Check::Idle.passing("the agent is busy"));
        }
        Ok(())
    }

    /// A missing sign of work proves nothing: VS Code hides its Cancel button behind a draft.
    pub fn require_ready(&self) -> Result<(), Stop> {
        self.require_unoccupied()?;
        if self.has_draft {
            return Err(Check::Empty.wait("there is a draft in its composer"));
        }
        if !self.is_idle {
            return Err(Check::Idle.doubt("nothing shows that the agent is idle"));
        }
        Ok(())
    }
}
