use serde_json::{Value, json};

use crate::{Response, Running, Scratch, ToolResult, eventually};

/// `amr serve` on a free port, with a token for it.
pub struct Listener {
    pub token: String,
    pub address: String,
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
        let server = Running::start(&mut scratch.amr(&["serve", "--json", "--port", "0"]));
        let first_line: Value =
            eventually("it listens", || serde_json::from_str(&server.stdout()).ok());
        let address =
            first_line["webhook_url"].as_str().unwrap().split('/').nth(2).unwrap().to_owned();
        assert!(address.starts_with("127.0.0.1:"));
        Self { token, address, _server: server }
    }

    pub fn inject(&self, body: &Value) -> (u16, Value) {
        self.post(&format!("Authorization: Bearer {}\r\n", self.token), &body.to_string())
    }

    /// Headers for `/mcp`.
    pub fn as_bearer(token: &str) -> String {
        format!(
            "Authorization: Bearer {token}\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
        )
    }

    pub fn rpc(&self, headers: &str, method: &str, params: Value) -> Response {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        Response::to(&self.address, "POST /mcp", headers, &request.to_string())
    }

    #[track_caller]
    pub fn call(&self, token: &str, tool: &str, arguments: Value) -> ToolResult {
        let params = json!({ "name": tool, "arguments": arguments });
        ToolResult::of(&self.rpc(&Self::as_bearer(token), "tools/call", params).json()["result"])
    }

    pub fn post(&self, headers: &str, body: &str) -> (u16, Value) {
        let response = Response::to(&self.address, "POST /inject", headers, body);
        (response.status, response.json())
    }
}
