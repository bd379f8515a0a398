//! One WebSocket to the browser, with a session on it for each page or frame.

use std::net::{SocketAddr, TcpStream};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};

use crate::{Result, backend::PATIENCE};

pub struct Wire {
    socket: WebSocket<TcpStream>,
    calls: u64,
    /// Each frame that runs in a process of its own: its parent's session, and its own.
    pub frames: Vec<(String, String)>,
}

fn broken(error: impl std::fmt::Display) -> String {
    format!("its debugging port does not answer: {error}")
}

impl Wire {
    pub fn open(address: SocketAddr) -> Result<Self> {
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0);
        let agent = config.timeout_global(Some(PATIENCE)).build().new_agent();
        let mut answer =
            agent.get(format!("http://{address}/json/version")).call().map_err(broken)?;
        let version: Value =
            serde_json::from_reader(answer.body_mut().with_config().limit(1 << 20).reader())
                .map_err(broken)?;
        // Only the path is taken, so the answer cannot lead anywhere but to the checked port.
        let url = version["webSocketDebuggerUrl"].as_str().unwrap_or_default();
        let (_, path) = url.split_once("/devtools/").ok_or("its port is no debugging port")?;
        let stream = TcpStream::connect_timeout(&address, PATIENCE).map_err(broken)?;
        stream.set_read_timeout(Some(PATIENCE)).and(stream.set_nodelay(true)).map_err(broken)?;
        let (socket, _) = tungstenite::client(format!("ws://{address}/devtools/{path}"), stream)
            .map_err(broken)?;
        Ok(Self { socket, calls: 0, frames: Vec::new() })
    }

    /// The empty session is the browser's own.
    pub fn call(&mut self, session: &str, method: &str, params: Value) -> Result<Value> {
        self.calls += 1;
        let mut call = json!({ "id": self.calls, "method": method, "params": params });
        if !session.is_empty() {
            call["sessionId"] = session.into();
        }
        self.socket.send(Message::text(call.to_string())).map_err(broken)?;
        loop {
            let Message::Text(text) = self.socket.read().map_err(broken)? else { continue };
            let mut message = parse(&text)?;
            if message["id"] == self.calls {
                return match message["error"]["message"].as_str() {
                    Some(error) => Err(format!("{method} failed: {error}")),
                    None => Ok(message["result"].take()),
                };
            }
            self.hear(&message);
        }
    }

    fn hear(&mut self, event: &Value) {
        let (params, text) = (&event["params"], |it: &Value| it.as_str().unwrap_or("").to_owned());
        if event["method"] == "Target.attachedToTarget" && params["targetInfo"]["type"] == "iframe"
        {
            self.frames.push((text(&event["sessionId"]), text(&params["sessionId"])));
        } else if event["method"] == "Target.detachedFromTarget" {
            self.frames.retain(|(_, session)| params["sessionId"] != **session);
        }
    }
}

/// A page's text can end in half an emoji, which is no valid JSON string to Rust.
fn parse(text: &str) -> Result<Value> {
    serde_json::from_str(text).or_else(|_| {
        let escapes = r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)";
        let mend = |found: &regex_lite::Captures<'_>| match found.get(1) {
            Some(_) => "\u{fffd}".to_owned(),
            None => found[0].to_owned(),
        };
        let mended = regex_lite::Regex::new(escapes).map_err(broken)?.replace_all(text, mend);
        serde_json::from_str(&mended).map_err(broken)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_an_emoji_spoils_nothing_else() {
        let read = super::parse(r#"["\ud83d", "\ud83d\ude00 \\ud83d"]"#).unwrap();
        assert_eq!(read, serde_json::json!(["\u{fffd}", "😀 \\ud83d"]));
    }
}
