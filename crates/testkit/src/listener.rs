use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::Value;

use crate::{Running, Scratch, eventually};

/// `amr serve` on a free port, with a token for it.
pub struct Listener {
    pub token: String,
    address: String,
    _server: Running,
}

impl Listener {
    /// `more` is further keys of `orchestrator`.
    pub fn start(scratch: &Scratch, more: &str) -> Self {
        scratch.configure(&format!("orchestrator: {{ webhookPort: 0, {more} }}"));
        let token = scratch.json(&["token", "add", "ci", "--scope", "inject"])["token"]
            .as_str()
            .unwrap()
            .to_owned();
        let server = Running::start(&mut scratch.amr(&["serve", "--json"]));
        let first_line: Value =
            eventually("it listens", || serde_json::from_str(&server.stdout()).ok());
        let address =
            first_line["webhook_url"].as_str().unwrap().trim_start_matches("http://").to_owned();
        assert!(address.starts_with("127.0.0.1:"));
        Self { token, address, _server: server }
    }

    pub fn inject(&self, body: &Value) -> (u16, Value) {
        self.post(&format!("Authorization: Bearer {}\r\n", self.token), &body.to_string())
    }

    pub fn post(&self, headers: &str, body: &str) -> (u16, Value) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let head = format!(
            "POST /inject HTTP/1.1\r\nHost: {}\r\nConnection: close\r\nContent-Length: {}\r\n",
            self.address,
            body.len()
        );
        // The server may answer and close before an oversize body is all sent.
        let _ = stream.write_all(format!("{head}{headers}\r\n{body}").as_bytes());
        let mut response = Vec::new();
        let _ = stream.read_to_end(&mut response);
        let response = String::from_utf8(response).unwrap();
        (
            response[9..12].parse().unwrap(),
            serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap(),
        )
    }
}
