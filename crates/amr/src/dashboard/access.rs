//! Who gets in: the Director alone, from this machine, through the dashboard's own pages.

use std::{
    collections::BTreeSet,
    path::Path,
    sync::{Mutex, PoisonError},
};

use amr_room::{Result, files};
use amr_secretary::words::hash;
use axum::{
    extract::{Query, Request, State, rejection::QueryRejection},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use jiff::Timestamp;
use serde::Deserialize;

use super::{Shared, pages};
use crate::http::{self, Rejection};

const KEY_BYTES: usize = 32;
const TICKET_MILLISECONDS: i64 = 120_000;
const COOKIE_SECONDS: u32 = 30 * 24 * 3600;
const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

/// The Director's secret. It outlasts a restart, so that an open page stays signed in.
#[derive(Clone)]
pub struct Key(String);

impl Key {
    pub fn load_or_make(room: &Path) -> Result<Self> {
        let path = room.join("dashboard.key");
        let stored = files::read_if_present(&path)?.unwrap_or_default();
        let stored = String::from_utf8_lossy(&stored).trim().to_owned();
        if stored.len() == 2 * KEY_BYTES && stored.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(Self(stored));
        }
        let made = files::random_hex(KEY_BYTES);
        files::replace_durably(&path, made.as_bytes()).map(|()| Self(made))
    }

    pub fn token(&self) -> &str {
        &self.0
    }

    /// Signs in once, and soon. Other accounts can read a browser's command line.
    pub fn ticket(&self) -> String {
        self.ticket_until(Timestamp::now().as_millisecond() + TICKET_MILLISECONDS)
    }

    fn ticket_until(&self, expiry: i64) -> String {
        format!("{expiry}.{}", hash(&format!("{expiry} {}", self.0)))
    }
}

/// Compares hashes, so that the time taken says nothing of the secret.
fn is_same(given: &str, secret: &str) -> bool {
    hash(given) == hash(secret)
}

pub struct Door {
    key: Key,
    /// Browsers share cookies among ports, so each room's has a name of its own.
    cookie: String,
    spent_tickets: Mutex<BTreeSet<i64>>,
}

impl Door {
    pub fn new(key: Key, room: &Path) -> Self {
        let cookie = format!("amr_{}", &hash(&room.to_string_lossy())[..12]);
        Self { key, cookie, spent_tickets: Mutex::default() }
    }

    fn admits(&self, headers: &HeaderMap) -> bool {
        let cookies = headers.get_all(header::COOKIE).into_iter();
        let pairs = cookies.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let ours = pairs.filter_map(|pair| {
            str::from_utf8(pair).ok()?.trim().strip_prefix(&self.cookie)?.strip_prefix('=')
        });
        ours.chain(http::bearer(headers)).any(|given| is_same(given, self.key.token()))
    }

    fn spend(&self, ticket: &str) -> bool {
        let expiry = ticket.split('.').next().and_then(|expiry| expiry.parse::<i64>().ok());
        expiry.is_some_and(|expiry| {
            is_same(ticket, &self.key.ticket_until(expiry))
                && Timestamp::now().as_millisecond() <= expiry
                && self.spent_tickets.lock().unwrap_or_else(PoisonError::into_inner).insert(expiry)
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    token: String,
    ticket: String,
}

pub async fn sign_in(
    State(dashboard): State<Shared>,
    headers: HeaderMap,
    given: std::result::Result<Query<Credentials>, QueryRejection>,
) -> Response {
    let (door, given) = (&dashboard.door, given.map(|given| given.0).unwrap_or_default());
    if !(is_same(&given.token, door.key.token())
        || door.spend(&given.ticket)
        || door.admits(&headers))
    {
        return stranger("/sign-in");
    }
    // Lax, because the link may be clicked in a terminal that is itself a web page.
    let cookie = format!(
        "{}={}; Path=/; Max-Age={COOKIE_SECONDS}; HttpOnly; SameSite=Lax",
        door.cookie,
        door.key.token()
    );
    ([(header::SET_COOKIE, cookie)], Redirect::to("/")).into_response()
}

pub async fn require_director(
    State(dashboard): State<Shared>,
    request: Request,
    next: Next,
) -> Response {
    if !dashboard.door.admits(request.headers()) {
        return stranger(request.uri().path());
    }
    dashboard.visited.cancel();
    next.run(request).await
}

fn stranger(path: &str) -> Response {
    let status = StatusCode::UNAUTHORIZED;
    if path.starts_with("/api/") {
        let remedy =
            "Send `Authorization: Bearer TOKEN`, with the `token` that `amr up --json` gives.";
        return Rejection::new(status, "The token is missing or wrong.", remedy).into_response();
    }
    let remedy = "Run `amr up` in your project, and open the link that it prints.";
    pages::failure(Rejection::new(status, "You are not signed in.", remedy))
}

/// Refuses other sites' pages, and other sites' names that were made to resolve to this machine.
pub async fn require_own_origin(request: Request, next: Next) -> Response {
    let mut response = match http::check_origin(request.headers(), None) {
        Err(rejection) => rejection.into_response(),
        Ok(()) => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_good_once_until_it_expires_and_for_its_own_key_alone() {
        let door = Door::new(Key("a".repeat(64)), Path::new("room"));
        let ticket = door.key.ticket();
        assert_eq!([door.spend(&ticket), door.spend(&ticket)], [true, false]);
        assert!(!door.spend(&door.key.ticket_until(Timestamp::now().as_millisecond() - 1)));
        assert!(!door.spend(&Key("b".repeat(64)).ticket_until(i64::MAX)));
    }
}
