//! The links that lead to a room's server, and how another process stops it.

use std::{env, path::Path};

use amr_base::{Lock, Result};
use amr_dashboard::desk::{self, Key, Registry, ServerRecord};
use amr_room::Room;
use serde_json::{Value, json};
use tracing::warn;

use super::desk_port;

pub struct Address {
    port: u16,
    /// The room's id.
    room: String,
    key: Key,
    desk_key: Key,
    record: ServerRecord,
}

/// Which of the dashboard's links to print.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Link {
    /// The link contains the dashboard's keys, so only the Director may see it.
    SignIn,
    WithoutKey,
}

impl Address {
    pub(super) fn of(room: &Room, record: ServerRecord) -> Result<Self> {
        let home = room.project().home();
        let chosen = record.port.filter(|_| record.is_port_chosen);
        Ok(Self {
            port: chosen.or_else(|| desk_port::last(home)).unwrap_or_default(),
            room: room.folder().file_name().unwrap_or_default().to_string_lossy().into_owned(),
            key: Key::load_or_make(room.folder())?,
            desk_key: Key::load_or_make(&desk::folder(home))?,
            record,
        })
    }

    /// Returns the address of the room's server, if one is running that is not a guest.
    pub fn find(room: &Room) -> Result<Option<Self>> {
        let record = Registry::find(room.folder())?.filter(|record| !record.is_guest);
        record.map(|record| Self::of(room, record)).transpose()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    fn at_desk(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    pub fn page(&self, path: &str) -> String {
        self.at_desk(&format!("/rooms/{}{path}", self.room))
    }

    pub fn url(&self, link: Link) -> String {
        match link {
            Link::SignIn => self.at_desk(&format!(
                "/sign-in?token={}&desk={}",
                self.key.token(),
                self.desk_key.token()
            )),
            Link::WithoutKey => self.page("/"),
        }
    }

    pub fn webhook_url(&self) -> Option<String> {
        self.record.webhook_url.clone()
    }

    pub fn mcp_url(&self) -> Option<String> {
        self.record.public_url.clone().or(self.webhook_url()).map(|base| base + "/mcp")
    }

    pub fn report(&self, link: Link) -> Value {
        let token = (link == Link::SignIn).then(|| self.key.token());
        json!({ "url": self.url(link), "webhook_url": self.webhook_url(), "mcp_url": self.mcp_url(), "token": token })
    }

    /// Opens the page at `path` in a browser and signs it in. Returns whether a browser started.
    pub fn open_in_browser(&self, path: &str) -> bool {
        let mut link = self.at_desk(&format!("/sign-in?ticket={}", self.desk_key.ticket()));
        link.push_str(&format!("#/rooms/{}{path}", self.room));
        let opened = match env::var("BROWSER") {
            Ok(browser) if !browser.is_empty() => open::with_detached(link, browser),
            _ => open::that_detached(link),
        };
        opened.inspect_err(|error| warn!(kind = %error.kind(), "cannot start a browser")).is_ok()
    }
}

/// Asks the server of the room in this folder to stop, and returns once it has.
pub fn stop(room: &Path, server: &ServerRecord) -> Result<()> {
    // Whatever becomes of the request, the lock shows whether the server has stopped.
    if let Err(error) = post(server.inner_port, "/api/v1/shutdown", &server.secret) {
        warn!(%error, "the request to stop the server failed");
    }
    Registry::await_end(room, server)
}

pub(super) fn post(port: u16, path: &str, token: &str) -> Result<(), ureq::Error> {
    let config = ureq::Agent::config_builder().proxy(None).timeout_global(Some(Lock::TIMEOUT));
    let request = config.build().new_agent().post(format!("http://127.0.0.1:{port}{path}"));
    request.header("Authorization", format!("Bearer {token}")).send_empty().map(drop)
}
