//! The accessibility tree, over AT-SPI's D-Bus interfaces.

use std::collections::HashMap;

use serde::{Serialize, de::DeserializeOwned};
use zbus::{
    blocking::{Connection, connection::Builder},
    zvariant::{DynamicType, ObjectPath, OwnedObjectPath, OwnedValue, Type},
};

use crate::{Element, Result, Role, backend::PATIENCE};

const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
/// Stands for a child in its parent's text.
const EMBEDDED: char = '\u{fffc}';

/// Bits of AT-SPI's set of states.
#[derive(Clone, Copy)]
pub enum State {
    Editable = 7,
    Enabled = 8,
    Focused = 12,
}

/// An application's name on the bus, and a path in it.
pub type Object = (String, OwnedObjectPath);

pub struct Bus(Connection);

fn failed(error: impl std::fmt::Display) -> String {
    format!("AT-SPI failed: {error}")
}

fn object(name: &str, path: &'static str) -> Object {
    (name.to_owned(), ObjectPath::from_static_str_unchecked(path).into())
}

impl Bus {
    pub fn open() -> Result<Self> {
        let connect = |builder: zbus::Result<Builder<'_>>| {
            builder.and_then(|it| it.method_timeout(PATIENCE).build()).map(Self).map_err(failed)
        };
        let launcher = object("org.a11y.Bus", "/org/a11y/bus");
        let address: String =
            connect(Builder::session())?.call(&launcher, "org.a11y.Bus", "GetAddress", &())?;
        connect(Builder::address(address.as_str()))
    }

    fn call<T: DeserializeOwned + Type>(
        &self,
        (name, path): &Object,
        interface: &str,
        method: &str,
        body: &(impl Serialize + DynamicType),
    ) -> Result<T> {
        let answer = self.0.call_method(Some(name.as_str()), path, Some(interface), method, body);
        answer.and_then(|answer| answer.body().deserialize()).map_err(failed)
    }

    pub fn applications_of(&self, pid: u32) -> Result<Vec<Object>> {
        let root = object("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root");
        let daemon = object("org.freedesktop.DBus", "/org/freedesktop/DBus");
        let mut applications = self.children(&root)?;
        applications.retain(|(name, _)| {
            self.call(&daemon, "org.freedesktop.DBus", "GetConnectionUnixProcessID", name)
                == Ok(pid)
        });
        Ok(applications)
    }

    pub fn children(&self, parent: &Object) -> Result<Vec<Object>> {
        self.call(parent, ACCESSIBLE, "GetChildren", &())
    }

    pub fn name(&self, of: &Object) -> Result<String> {
        let name: OwnedValue =
            self.call(of, "org.freedesktop.DBus.Properties", "Get", &(ACCESSIBLE, "Name"))?;
        name.try_into().map_err(failed)
    }

    pub fn is(&self, it: &Object, state: State) -> Result<bool> {
        let states: Vec<u32> = self.call(it, ACCESSIBLE, "GetState", &())?;
        Ok(states.first().is_some_and(|bits| bits >> state as u32 & 1 == 1))
    }

    /// Roles go by number, since their names have changed.
    pub fn describe(&self, it: &Object) -> Result<Element> {
        const BUTTONS: [u32; 3] = [43, 62, 129];
        const ENTRY: u32 = 79;
        const SECTION: u32 = 85;
        const WEB_DOCUMENT: u32 = 95;
        let mut attributes: HashMap<String, String> =
            self.call(it, ACCESSIBLE, "GetAttributes", &())?;
        let role = match self.call(it, ACCESSIBLE, "GetRole", &())? {
            ENTRY => Role::Textbox,
            SECTION if attributes.contains_key("text-model") && self.is(it, State::Editable)? => {
                Role::Textbox
            }
            WEB_DOCUMENT => Role::Document,
            role if BUTTONS.contains(&role) => Role::Button,
            _ => Role::Other,
        };
        let is_control = matches!(role, Role::Textbox | Role::Button);
        Ok(Element {
            role,
            name: if is_control { self.name(it)? } else { String::new() },
            is_disabled: is_control && !self.is(it, State::Enabled)?,
            attributes: ["class", "id"]
                .iter()
                .filter_map(|it| attributes.remove_entry(*it))
                .collect(),
            ..Element::default()
        })
    }

    pub fn text(&self, of: &Object) -> Result<String> {
        let text: String = self.call(of, "org.a11y.atspi.Text", "GetText", &(0, -1))?;
        if !text.contains(EMBEDDED) {
            return Ok(text);
        }
        // A child with no text is a picture, and that is something too.
        let inner = self.children(of)?.into_iter().map(|child| self.text(&child));
        let inner: String = inner.map(|text| text.unwrap_or_else(|_| EMBEDDED.into())).collect();
        Ok(text.replace(EMBEDDED, "") + &inner)
    }

    /// The innermost element under `root` that has the window's focus.
    pub fn focused_under(&self, root: &Object) -> Result<Option<Object>> {
        const ALL: i32 = 1;
        let states = vec![1_i32 << State::Focused as u32, 0];
        let (attributes, interfaces) = (HashMap::<String, String>::new(), Vec::<String>::new());
        let rule = (states, ALL, attributes, ALL, vec![0_i32; 4], ALL, interfaces, ALL, false);
        let (in_order, no_limit, at_any_depth) = (1_u32, 0_i32, true);
        let body = (rule, in_order, no_limit, at_any_depth);
        Ok(self.call::<Vec<Object>>(root, "org.a11y.atspi.Collection", "GetMatches", &body)?.pop())
    }

    pub fn focus(&self, on: &Object) -> Result<()> {
        let is_done = self.call::<bool>(on, "org.a11y.atspi.Component", "GrabFocus", &())?;
        is_done.then_some(()).ok_or("it takes no focus".into())
    }

    pub fn activate(&self, button: &Object) -> Result<()> {
        let is_done = self.call::<bool>(button, "org.a11y.atspi.Action", "DoAction", &0_i32)?;
        is_done.then_some(()).ok_or("its button cannot be pressed".into())
    }
}
