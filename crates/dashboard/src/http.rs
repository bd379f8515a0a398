//! What the listener and the dashboard share: bearer tokens, hosts and origins, the body's limit, and errors.

use std::time::Duration;

use amr_base::{Error, ErrorKind};
use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, StatusCode, Uri, header, uri::Authority},
    response::{IntoResponse, Response},
};
use serde_json::json;

const BODY_BYTES: usize = 1024 * 1024;
const BODY_TIME: Duration = Duration::from_secs(60);
pub(crate) const IDEMPOTENCY_KEY: &str = "idempotency-key";
const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// An error, with the HTTP status to answer it with. The request stored nothing.
#[derive(Debug)]
pub struct Rejection {
    pub status: StatusCode,
    pub error: Error,
    pub field: Option<&'static str>,
}

impl Rejection {
    pub fn new(status: StatusCode, cause: &str, remedy: &str) -> Self {
        Self::of(status, Error::new(cause, remedy))
    }

    /// For a route that documents a `status` of its own. A failure of the room is always 503.
    pub fn of(status: StatusCode, error: Error) -> Self {
        if error.kind.is_room_failure() {
            return error.into();
        }
        Self { status, error, field: None }
    }

    pub fn unavailable(error: Error) -> Self {
        Self::of(StatusCode::SERVICE_UNAVAILABLE, error)
    }
}

impl From<Error> for Rejection {
    fn from(error: Error) -> Self {
        Self { status: status_of(error.kind), error, field: None }
    }
}

pub fn status_of(kind: ErrorKind) -> StatusCode {
    match kind {
        ErrorKind::Invalid => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Refused => StatusCode::CONFLICT,
        ErrorKind::Storage | ErrorKind::Outage | ErrorKind::Outdated => {
            StatusCode::SERVICE_UNAVAILABLE
        }
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let controls = crate::remedy::controls(&self.error);
        let Error { cause, remedy, .. } = self.error;
        let mut error =
            json!({ "error": { "cause": cause, "remedy": remedy, "field": self.field } });
        if let Some(controls) = controls {
            error["error"]["on_page"] = controls.into();
        }
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer")]),
            StatusCode::TOO_MANY_REQUESTS => Some([(header::RETRY_AFTER, "60")]),
            _ => None,
        };
        (self.status, advice, Json(error)).into_response()
    }
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Keeps out other sites' pages, those that have rebound their name to this address included.
pub fn check_origin(headers: &HeaderMap, public_url: Option<&Uri>) -> Result<(), Rejection> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
    let host = header(header::HOST).unwrap_or_default();
    let names: Vec<&str> = public_url.and_then(Uri::host).into_iter().chain(LOOPBACK).collect();
    let is_ours = host.parse::<Authority>().is_ok_and(|given| {
        !host.contains('@') && names.iter().any(|name| given.host().eq_ignore_ascii_case(name))
    });
    let is_foreign = |origin: &str| {
        origin.strip_prefix("http://").or(origin.strip_prefix("https://")) != Some(host)
    };
    let (cause, remedy) = if !is_ours {
        ("AMR does not answer to that host name.", format!("Use {} or {}.", names[0], names[1]))
    } else if header(header::ORIGIN).is_some_and(is_foreign) {
        ("The request came from another site's page.", "Use AMR's own page, or no browser.".into())
    } else {
        return Ok(());
    };
    Err(Rejection::new(StatusCode::FORBIDDEN, cause, &remedy))
}

pub async fn read_body(body: Body) -> Result<Bytes, Rejection> {
    let Ok(read) = tokio::time::timeout(BODY_TIME, to_bytes(body, BODY_BYTES)).await else {
        let cause = "The body did not arrive in time.";
        return Err(Rejection::new(StatusCode::REQUEST_TIMEOUT, cause, "Send it again."));
    };
    let Ok(body) = read else {
        let cause = "The body is over the limit of 1 MiB.";
        return Err(Rejection::new(StatusCode::PAYLOAD_TOO_LARGE, cause, "Send less."));
    };
    if !amr_base::text::is_valid(&body) {
        let cause = "The body is not UTF-8 text.";
        return Err(Rejection::new(StatusCode::BAD_REQUEST, cause, "Send it as UTF-8."));
    }
    Ok(body)
}
