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
    Focusable = 11,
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

    /// The objects under `root` that have all these states, and one of these roles if any is given.
    fn matching(&self, root: &Object, states: &[State], roles: &[usize]) -> Result<Vec<Object>> {
        const ALL: i32 = 1;
        const ANY: i32 = 2;
        let states = vec![states.iter().map(|state| 1_i32 << *state as u32).sum(), 0];
        let mut role_bits = vec![0_i32; 5];
        roles.iter().for_each(|role| role_bits[role / 32] |= 1 << (role % 32));
        let (attributes, interfaces) = (HashMap::<String, String>::new(), Vec::<String>::new());
        let of_roles = if roles.is_empty() { ALL } else { ANY };
        let rule = (states, ALL, attributes, ALL, role_bits, of_roles, interfaces, ALL, false);
        let (in_order, no_limit, at_any_depth) = (1_u32, 0_i32, true);
        let body = (rule, in_order, no_limit, at_any_depth);
        self.call(root, "org.a11y.atspi.Collection", "GetMatches", &body)
    }

    /// The roles that matter, for a whole tree at once. They go by number, since their names have changed.
    pub fn roles_under(&self, root: &Object) -> Result<HashMap<Object, Role>> {
        let (entry, section, web_document) = (79, 85, 95);
        let kinds: [(&[State], &[usize], _); 4] = [
            (&[], &[entry], Role::Textbox),
            (&[State::Editable, State::Focusable], &[section], Role::Textbox),
            (&[], &[43, 62, 129], Role::Button),
            (&[], &[web_document], Role::Document),
        ];
        let mut found = HashMap::new();
        if self.call::<u32>(root, ACCESSIBLE, "GetRole", &())? == web_document as u32 {
            found.insert(root.clone(), Role::Document);
        }
        for (states, roles, role) in kinds {
            found.extend(self.matching(root, states, roles)?.into_iter().map(|it| (it, role)));
        }
        Ok(found)
    }

    pub fn describe(&self, it: &Object, role: Role) -> Result<Element> {
        let mut attributes: HashMap<String, String> =
            self.call(it, ACCESSIBLE, "GetAttributes", &())?;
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
        self.text_within(of, 32)
    }

    fn text_within(&self, of: &Object, depth: usize) -> Result<String> {
        let text: String = self.call(of, "org.a11y.atspi.Text", "GetText", &(0, -1))?;
        if !text.contains(EMBEDDED) || depth == 0 {
            return Ok(text);
        }
        // A child with no text is a picture, and that is something too.
        let inner = self.children(of)?.into_iter().map(|child| self.text_within(&child, depth - 1));
        let inner: String = inner.map(|text| text.unwrap_or_else(|_| EMBEDDED.into())).collect();
        Ok(text.replace(EMBEDDED, "") + &inner)
    }

    /// The innermost element under `root` that has the window's focus.
    pub fn focused_under(&self, root: &Object) -> Result<Option<Object>> {
        Ok(self.matching(root, &[State::Focused], &[])?.pop())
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
