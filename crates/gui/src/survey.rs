//! The machine's first half. It changes nothing, so it is also the dry run.

use std::{path::Path, time::Duration};

use crate::{
    Backend, Candidate, Check, Findings, Handle, Result, Signs, Stop, Window,
    chat::{Chat, Tree},
    signs::Blanks,
};

/// Chromium builds its tree only once someone has asked for it.
const BARE_TREE: usize = 50;
const TREE_GROWTH: Duration = Duration::from_secs(2);

/// Whose chat is wanted.
pub struct Order<'a> {
    pub signs: &'a Signs,
    pub folder: &'a Path,
    pub conversation: Option<&'a str>,
    /// How long a person must have left the keys alone.
    pub quiet: Duration,
    /// Asked before every step: is the process still the same one, and is this still allowed?
    pub may_go_on: &'a dyn Fn() -> Result<(), Stop>,
}

/// The chat that a survey found ready.
#[derive(Debug)]
pub struct Target {
    pub(crate) window: Handle,
    pub(crate) chat: Chat,
}

impl Order<'_> {
    pub(crate) fn blanks(&self) -> Blanks<'_> {
        let name = self.folder.file_name().and_then(|name| name.to_str());
        Blanks { folder: name.unwrap_or("/"), conversation: self.conversation }
    }

    /// Whatever failed once the process had gone, that is why.
    pub(crate) fn root_cause(&self, stop: Stop) -> Stop {
        (self.may_go_on)().err().filter(|it| it.check == Check::Process).unwrap_or(stop)
    }

    fn is_shown_in(&self, window: &Window) -> bool {
        let is_ours = |folder: &String| {
            let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
            real(Path::new(folder)) == real(self.folder)
        };
        self.signs.title.matches(&window.title, self.blanks())
            && window.folder.as_ref().is_none_or(is_ours)
    }
}

pub fn survey(
    backend: &mut dyn Backend,
    order: &Order<'_>,
    findings: &mut Findings,
) -> Result<Target, Stop> {
    (order.may_go_on)()?;
    find_ready_chat(backend, order, findings).map_err(|stop| order.root_cause(stop))
}

fn find_ready_chat(
    backend: &mut dyn Backend,
    order: &Order<'_>,
    findings: &mut Findings,
) -> Result<Target, Stop> {
    let window = only_window(backend, order, findings)?;
    findings.pass(Check::Window, "exactly one shows this project");

    let mut elements = Check::Composer.of(backend.elements(window))?;
    if elements.len() < BARE_TREE {
        backend.pause(TREE_GROWTH);
        elements = Check::Composer.of(backend.elements(window))?;
    }
    let tree = Tree::new(elements, order);
    findings.candidates.extend(tree.candidates());
    let chat = tree.chat(backend)?;
    findings.pass(Check::Composer, "exactly one");

    chat.require_ready()?;
    findings.pass(Check::Idle, "the agent shows that it is idle");
    findings.pass(Check::Empty, "nothing is in the composer");

    if Check::Quiet.of(backend.is_in_use(window, order.quiet))? {
        return Err(Check::Quiet.passing("someone is at the keys"));
    }
    findings.pass(Check::Quiet, "nobody is at the keys");
    Ok(Target { window, chat })
}

fn only_window(
    backend: &mut dyn Backend,
    order: &Order<'_>,
    findings: &mut Findings,
) -> Result<Handle, Stop> {
    let mut ours = Vec::new();
    for window in Check::Window.of(backend.windows())? {
        let fits = order.is_shown_in(&window);
        ours.extend(fits.then_some(window.handle));
        findings.candidates.push(Candidate {
            kind: "window".into(),
            name: window.title,
            marks: window.folder.unwrap_or_default(),
            fits: fits.then(|| "title".to_owned()).into_iter().collect(),
        });
    }
    match ours[..] {
        [window] => Ok(window),
        [] => Err(Check::Window.doubt("no window shows this project")),
        _ => Err(Check::Window.doubt(format!("{} windows show this project", ours.len()))),
    }
}
