//! A client of the dashboard's API.

use std::{io::Write, net::TcpStream};

use serde_json::{Value, json};

use crate::{Response, Running, Scratch, eventually};

/// A running dashboard, and the token that signs in to it.
pub struct Dashboard {
    pub address: String,
    /// The path and query of the sign-in link.
    pub link: String,
    pub authorization: String,
    server: Option<Running>,
}

impl Dashboard {
    /// Starts `amr serve` on a free port.
    pub fn start(scratch: &Scratch) -> Self {
        let server = Running::start(&mut scratch.amr(&["serve", "--json", "--port", "0"]));
        let report = eventually("it listens", || serde_json::from_str(&server.stdout()).ok());
        Self { server: Some(server), ..Self::at(&report) }
    }

    /// Connects to the dashboard that `amr serve --json` or `amr up --json` reported.
    pub fn at(report: &Value) -> Self {
        let url = report["url"].as_str().unwrap().strip_prefix("http://").unwrap();
        let (address, link) = url.split_at(url.find('/').unwrap());
        let authorization =
            format!("Authorization: Bearer {}\r\n", report["token"].as_str().unwrap());
        Self { address: address.into(), link: link.into(), authorization, server: None }
    }

    /// The key to every room, which the link gives a browser.
    pub fn desk_key(&self) -> &str {
        self.link.split_once("desk=").unwrap().1
    }

    /// The dashboard as the browser that opened its link has it.
    pub fn as_browser(&self) -> Self {
        Self::at(&json!({ "url": format!("http://{}/", self.address), "token": self.desk_key() }))
    }

    pub fn kill(&mut self) {
        self.server = None;
    }

    /// Subscribes to changes, as an open page does, for as long as the result is kept.
    pub fn open_page(&self) -> TcpStream {
        let Self { address, authorization, .. } = self;
        let mut page = TcpStream::connect(address).unwrap();
        write!(page, "GET /api/v1/events HTTP/1.1\r\nHost: {address}\r\n{authorization}\r\n")
            .unwrap();
        page
    }

    pub fn get(&self, path: &str) -> Response {
        Response::to(&self.address, &format!("GET {path}"), &self.authorization, "")
    }

    pub fn post(&self, path: &str, body: &Value) -> Response {
        Response::to(&self.address, &format!("POST {path}"), &self.authorization, &body.to_string())
    }
}
