//! What the listener and the dashboard share: bearer tokens, the body's limit, and errors.

use amr_secretary::Refusal;
use axum::{
    Json,
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::json;

const BODY_BYTES: usize = 1024 * 1024;

/// A request that stored nothing.
#[derive(Debug)]
pub struct Rejection {
    pub status: StatusCode,
    pub refusal: Refusal,
    pub field: Option<&'static str>,
}

impl Rejection {
    pub fn new(status: StatusCode, cause: &str, remedy: &str) -> Self {
        Self::of(status, Refusal::new(cause, remedy))
    }

    pub fn of(status: StatusCode, refusal: Refusal) -> Self {
        Self { status, refusal, field: None }
    }

    pub fn unavailable(refusal: Refusal) -> Self {
        Self::of(StatusCode::SERVICE_UNAVAILABLE, refusal)
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let Refusal { cause, remedy } = self.refusal;
        let error = json!({ "error": { "cause": cause, "remedy": remedy, "field": self.field } });
        match self.status {
            StatusCode::UNAUTHORIZED => {
                (self.status, [(header::WWW_AUTHENTICATE, "Bearer")], Json(error)).into_response()
            }
            StatusCode::TOO_MANY_REQUESTS => {
                (self.status, [(header::RETRY_AFTER, "60")], Json(error)).into_response()
            }
            status => (status, Json(error)).into_response(),
        }
    }
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The body, without the byte-order mark that Windows tools put first.
pub async fn read_body(body: Body) -> Result<Bytes, Rejection> {
    let bytes = to_bytes(body, BODY_BYTES).await.map_err(|_| {
        Rejection::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "The body is over the limit of 1 MiB.",
            "Send less.",
        )
    })?;
    Ok(if bytes.starts_with(b"\xef\xbb\xbf") { bytes.slice(3..) } else { bytes })
}
