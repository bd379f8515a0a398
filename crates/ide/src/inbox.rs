//! The inbox socket of Claude Code or Qwen Code, through which a process that a session has started
//! can begin a turn in it.

use std::io::Write;

use amr_base::{Error, Result, files, variable};
use serde::Deserialize;
use serde_json::json;

use crate::socket;

/// The variables that name a session's socket and its token.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InboxVariables {
    socket: String,
    token: String,
    pub used_by: Sender,
}

/// Which of AMR's processes writes to the inbox.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    /// The waiting hook, because the IDE ignores what a background hook prints.
    Hook,
    /// The MCP server, in an editor's panel, where the IDE runs no hook in the background.
    Server,
}

/// The inbox of the session that started this process. Its token is never stored.
pub struct Inbox {
    path: String,
    token: String,
}

impl Inbox {
    /// There is none if the person has turned messages between sessions off.
    pub fn of_parent(names: &InboxVariables) -> Option<Self> {
        Some(Self { path: variable(&names.socket)?, token: variable(&names.token)? })
    }

    pub fn send(&self, text: &str) -> Result<()> {
        let auth = json!({ "msgV": 1, "type": "auth", "token": self.token });
        let message = json!({ "role": "user", "content": text });
        let frame = json!({ "msgV": 1, "msgId": files::random_hex(16), "type": "user", "fromName": "AMR", "message": message });
        let lines = format!("{auth}\n{frame}\n");
        socket::open(&self.path).and_then(|mut socket| socket.write_all(lines.as_bytes())).map_err(
            |error| {
                Error::new(
                    format!("The agent's inbox does not answer: {error}."),
                    "Restart the agent.",
                )
            },
        )
    }
}
