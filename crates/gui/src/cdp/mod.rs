//! The Chrome DevTools Protocol. It needs neither the clipboard nor the window in front.

mod port;
mod snapshot;
mod wire;

use std::{collections::HashMap, time::Duration};

use serde_json::{Value, json};

pub use self::port::ports_of;
use self::{snapshot::list, wire::Wire};
use crate::{Backend, Element, Handle, Key, Result, Window, backend::Handles};

fn exported(script: &str) -> &str {
    script.split_once("export default ").map_or(script, |(_, function)| function)
}

/// A DOM node in a session; or with no id, the target that `session` then names.
#[derive(Clone)]
struct Node {
    session: String,
    id: u64,
}

/// A script's object in a session.
#[derive(Clone)]
struct Remote {
    session: String,
    object: Value,
}

struct Cdp {
    wire: Wire,
    nodes: Handles<Node>,
    /// By target.
    sessions: HashMap<String, String>,
    /// The session of the window that was last asked about.
    page: String,
    /// For the composer, then for the top document if that is another.
    loans: Vec<Remote>,
}

pub fn connect(pid: u32, port: u16) -> Result<Box<dyn Backend>> {
    Ok(Box::new(Cdp {
        wire: Wire::open(port::owned_by(pid, port)?)?,
        nodes: Handles::new(),
        sessions: HashMap::new(),
        page: String::new(),
        loans: Vec::new(),
    }))
}

impl Cdp {
    /// Makes the window the present one, if the handle is a window's.
    fn turn_to(&mut self, handle: Handle) -> Result<()> {
        let Node { session: target, id: 0 } = self.nodes.get(handle) else { return Ok(()) };
        if !self.sessions.contains_key(&target) {
            let wanted = json!({ "targetId": target, "flatten": true });
            let attached = self.wire.call("", "Target.attachToTarget", wanted)?;
            let session = attached["sessionId"].as_str().unwrap_or_default();
            self.sessions.insert(target.clone(), session.to_owned());
        }
        self.page = self.sessions[&target].clone();
        Ok(())
    }

    fn on_page(&mut self, method: &str, params: Value) -> Result<Value> {
        self.wire.call(&self.page, method, params)
    }

    fn resolve(&mut self, handle: Handle) -> Result<Remote> {
        let Node { session, id } = self.nodes.get(handle);
        let node = self.wire.call(&session, "DOM.resolveNode", json!({ "backendNodeId": id }))?;
        Ok(Remote { session, object: node["object"]["objectId"].clone() })
    }

    fn run(&mut self, this: &Remote, function: &str, arguments: &[Value]) -> Result<Value> {
        let arguments: Vec<Value> = arguments.iter().map(|it| json!({ "value": it })).collect();
        let call = json!({ "objectId": this.object, "functionDeclaration": function, "arguments": arguments });
        let mut answer = self.wire.call(&this.session, "Runtime.callFunctionOn", call)?;
        match answer.get("exceptionDetails") {
            Some(_) => Err("a script failed in its page".into()),
            None => Ok(answer["result"].take()),
        }
    }

    fn take_loan(&mut self, this: Remote) -> Result<()> {
        let function = exported(include_str!("loan.js"));
        let object = self.run(&this, function, &[])?["objectId"].take();
        self.loans.push(Remote { object, ..this });
        Ok(())
    }

    fn ask(&mut self, loan: &Remote, method: &str, argument: Value) -> Result<Value> {
        let function = "function (method, argument) { return this[method](argument); }";
        Ok(self.run(loan, function, &[method.into(), argument])?["value"].take())
    }

    fn ask_composer(&mut self, method: &str, argument: Value) -> Result<Value> {
        let loan = self.loans.first().cloned().ok_or("the focus is not borrowed")?;
        self.ask(&loan, method, argument)
    }

    /// Sends input, which the page stops should it reach anything but the composer.
    fn guarded(&mut self, method: &str, events: &[Value]) -> Result<()> {
        let has_focus = self.ask_composer("announce", events[0].clone())? == true;
        for event in events.iter().filter(|_| has_focus) {
            self.on_page(method, event.clone())?;
        }
        let has_arrived = self.ask_composer("hasArrived", Value::Null)? == true && has_focus;
        has_arrived.then_some(()).ok_or("the focus left the composer".into())
    }
}

impl Backend for Cdp {
    fn windows(&mut self) -> Result<Vec<Window>> {
        let targets = self.wire.call("", "Target.getTargets", json!({}))?;
        let pages = list(&targets["targetInfos"]).iter().filter(|it| it["type"] == "page");
        let windows = pages.map(|page| {
            let text = |key: &str| page[key].as_str().unwrap_or_default();
            let query = text("url").split_once('?').unwrap_or_default().1;
            let folder = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "folder");
            Window {
                handle: self.nodes.add(Node { session: text("targetId").to_owned(), id: 0 }),
                title: text("title").to_owned(),
                folder: folder.map(|(_, path)| path.into_owned()),
            }
        });
        Ok(windows.collect())
    }

    fn elements(&mut self, root: Handle) -> Result<Vec<Element>> {
        self.turn_to(root)?;
        let (mut elements, mut waiting) = (Vec::new(), vec![self.page.clone()]);
        while let Some(session) = waiting.pop() {
            let frames = json!({
                "autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true,
                "filter": [{ "type": "iframe" }],
            });
            self.wire.call(&session, "Target.setAutoAttach", frames)?;
            snapshot::add(&mut self.wire, &session, &mut self.nodes, &mut elements)?;
            let inner = self.wire.frames.iter().filter(|(parent, _)| *parent == session);
            waiting.extend(inner.map(|(_, frame)| frame.clone()));
        }
        Ok(elements)
    }

    fn text(&mut self, textbox: Handle) -> Result<String> {
        let textbox = self.resolve(textbox)?;
        let text =
            self.run(&textbox, "function () { return this.value ?? this.innerText; }", &[])?;
        text["value"].as_str().map(str::to_owned).ok_or("its text cannot be read".into())
    }

    fn is_in_use(&mut self, window: Handle, quiet: Duration) -> Result<bool> {
        self.turn_to(window)?;
        let function = exported(include_str!("in-use.js"));
        let asked = json!({ "expression": format!("({function})({})", quiet.as_millis()), "awaitPromise": true });
        Ok(self.on_page("Runtime.evaluate", asked)?["result"]["value"] != false)
    }

    fn borrow(&mut self, window: Handle, composer: Handle) -> Result<()> {
        self.turn_to(window)?;
        let (remote, node) = (self.resolve(composer)?, self.nodes.get(composer));
        let is_framed = self.run(&remote, "function () { return window !== top; }", &[])?;
        self.take_loan(remote)?;
        if is_framed["value"] == true {
            let top = self.on_page("Runtime.evaluate", json!({ "expression": "document" }))?;
            let object = top["result"]["objectId"].clone();
            self.take_loan(Remote { session: self.page.clone(), object })?;
        }
        // A window that is behind another would tell its editors of no change of focus.
        self.on_page("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }))?;
        self.wire.call(&node.session, "DOM.focus", json!({ "backendNodeId": node.id })).map(drop)
    }

    fn has_focus(&mut self) -> Result<bool> {
        Ok(self.ask_composer("hasFocus", Value::Null)? == true)
    }

    fn is_disturbed(&mut self) -> Result<bool> {
        Ok(self.ask_composer("isDisturbed", Value::Null)? != false)
    }

    fn insert(&mut self, text: &str) -> Result<()> {
        self.guarded("Input.insertText", &[json!({ "text": text })])
    }

    fn press(&mut self, key: Key) -> Result<()> {
        const SHIFT: u8 = 8;
        const SHORTCUT: u8 = if cfg!(target_os = "macos") { 4 } else { 2 };
        // macOS leaves editing keys to the system, so each names its command too.
        let (name, code, number, modifiers, command) = match key {
            Key::SelectAll => ("a", "KeyA", 65, SHORTCUT, "selectAll"),
            Key::Left => ("ArrowLeft", "ArrowLeft", 37, 0, "moveLeft"),
            Key::Right => ("ArrowRight", "ArrowRight", 39, 0, "moveRight"),
            Key::SelectRight => {
                ("ArrowRight", "ArrowRight", 39, SHIFT, "moveRightAndModifySelection")
            }
            Key::Backspace => ("Backspace", "Backspace", 8, 0, "deleteBackward"),
            Key::Enter => ("Enter", "Enter", 13, 0, ""),
        };
        let commands = if command.is_empty() { json!([]) } else { json!([command]) };
        let events = ["rawKeyDown", "keyUp"].map(|kind| {
            json!({
                "type": kind, "key": name, "code": code, "windowsVirtualKeyCode": number,
                "modifiers": modifiers, "commands": commands,
            })
        });
        self.guarded("Input.dispatchKeyEvent", &events)
    }

    fn selected_text(&mut self) -> Result<String> {
        let text = self.ask_composer("selectedText", Value::Null)?;
        Ok(text.as_str().unwrap_or_default().to_owned())
    }

    fn activate(&mut self, button: Handle) -> Result<()> {
        let button = self.resolve(button)?;
        self.run(&button, "function () { if (this.isConnected) this.click(); }", &[]).map(drop)
    }

    fn give_back(&mut self) -> Result<()> {
        if self.loans.is_empty() {
            return Ok(());
        }
        let is_ours = self.ask_composer("owesFocus", Value::Null)? == true;
        for loan in std::mem::take(&mut self.loans) {
            self.ask(&loan, "giveBack", is_ours.into())?;
        }
        self.on_page("Emulation.setFocusEmulationEnabled", json!({ "enabled": false })).map(drop)
    }
}
