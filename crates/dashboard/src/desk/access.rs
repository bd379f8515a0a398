//! Authentication: which key a request has, and whether it comes from the desk's own pages.
//!
//! No key is ever put in a cookie. A browser sends cookies to every port of a host, so any server
//! that an agent starts would receive it. Instead the page keeps the key in local storage and sends
//! it as a bearer token.

use amr_base::{files, words::hash};
use axum::{
    extract::{Query, Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use super::{Desk, Devices, Door, Entrance, Key, frame, rooms::id_of};
use crate::{
    MaybeQuery,
    http::{self, Rejection},
};

const SECURITY_HEADERS: [(&str, &str); 6] = [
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

/// What a request's key opens.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// Every room, and the list of devices.
    Desk,
    /// Only the room with this id.
    Room(String),
    /// Every room, within the limits of `permissions.rs`.
    Device,
}

impl Entrance {
    /// Keys are read from their files each time, so that a revoked one fails at once.
    pub(super) fn access(&self, headers: &HeaderMap) -> Option<Access> {
        let given = http::bearer(headers)?;
        match self.door {
            Door::Devices(_) => {
                Devices::load(&self.desk.home).ok()?.admits(given).then_some(Access::Device)
            }
            Door::Local if self.desk.key().is_some_and(|key| key.is(given)) => Some(Access::Desk),
            Door::Local => self.desk.room_with_key(given).map(Access::Room),
        }
    }

    pub(super) fn refuse_stranger(&self, path: &str, headers: &HeaderMap) -> Response {
        if path.starts_with("/api/") {
            let remedy = match self.door {
                Door::Local => {
                    "Send `Authorization: Bearer TOKEN`, with the `token` that `amr up --json` gives."
                }
                Door::Devices(_) => "Pair this device again, at your computer.",
            };
            return Rejection::new(
                StatusCode::UNAUTHORIZED,
                "The token is missing or wrong.",
                remedy,
            )
            .into_response();
        }
        // A browser cannot add the key when it follows a link, so the loader page tries again with it.
        if headers.get("sec-fetch-mode").is_some_and(|mode| mode == "navigate") {
            return self.loader_page(None, None);
        }
        frame::error_response(self.not_signed_in())
    }

    fn not_signed_in(&self) -> Rejection {
        let (cause, remedy) = match self.door {
            Door::Local => (
                "You are not signed in.",
                "Run `amr up` in your project. It opens this page signed in, or prints a link that does.",
            ),
            Door::Devices(_) => (
                "This device is not paired.",
                "At your computer, open Devices in the dashboard, and scan the code that it shows.",
            ),
        };
        Rejection::new(StatusCode::UNAUTHORIZED, cause, remedy)
    }

    /// Responds with an empty page, whose script fetches the real one with the key.
    fn loader_page(&self, key: Option<&str>, room: Option<&str>) -> Response {
        // Another `AMR_HOME`, such as the demo's, may use the same port at another time.
        let storage_name = format!("key-{}", &hash(&self.desk.home.to_string_lossy())[..12]);
        frame::loader_page(&storage_name, key, room, &self.not_signed_in().error).into_response()
    }
}

impl Desk {
    fn key(&self) -> Option<Key> {
        Key::load(&super::folder(&self.home))
    }

    fn room_with_key(&self, given: &str) -> Option<String> {
        let others = files::entries(&self.home.join("rooms"));
        let mut folders = std::iter::once(self.own_room.clone()).chain(others);
        folders.find_map(|folder| {
            id_of(&folder).filter(|_| Key::load(&folder).is_some_and(|key| key.is(given)))
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Credentials {
    /// A room's key, and the desk's.
    token: String,
    desk: String,
    ticket: String,
}

/// Handles a sign-in link. A room's key alone never gets the desk's.
pub async fn sign_in(
    State(entrance): State<Entrance>,
    headers: HeaderMap,
    given: MaybeQuery<Credentials>,
) -> Response {
    let Query(given) = given.unwrap_or_default();
    let desk = &entrance.desk;
    let room = desk.room_with_key(&given.token);
    let key = desk
        .key()
        .filter(|key| key.is(&given.desk) || key.redeem(&given.ticket, &super::folder(&desk.home)));
    match (key, room) {
        (Some(key), room) => entrance.loader_page(Some(key.token()), room.as_deref()),
        (None, Some(room)) => entrance.loader_page(Some(&given.token), Some(&room)),
        (None, None) => entrance.refuse_stranger("/sign-in", &headers),
    }
}

/// Middleware that refuses cross-site requests and DNS rebinding, and adds the security headers to
/// every response.
pub async fn require_own_origin(
    State(door): State<Door>,
    mut request: Request,
    next: Next,
) -> Response {
    let mut public_url = None;
    if let Door::Devices(url) = &door {
        public_url = url.parse::<Uri>().ok();
        // A tunnel may put its own name in `Host`, which the page's origin then differs from.
        if request.headers().get(header::ORIGIN).is_some_and(|origin| origin == url) {
            request.headers_mut().remove(header::ORIGIN);
        }
    }
    let mut response = match http::check_origin(request.headers(), public_url.as_ref()) {
        Err(rejection) => rejection.into_response(),
        Ok(()) => next.run(request).await,
    };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
