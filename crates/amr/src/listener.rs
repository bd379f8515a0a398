//! The listener: on loopback, `POST /inject` for programs that steer a running agent, and the bridges' webhooks.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use amr_bridges::{Bridges, Denial};
use amr_room::{Outgoing, Room};
use amr_secretary::{Actor, Priority, limits, rules::Keyword, words};
use axum::{
    Json, Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use serde_json::{Value, json};

use crate::http::{self, Rejection};

const MINUTE: Duration = Duration::from_secs(60);

struct Desk {
    room: Room,
    /// By token: when its present minute began, and its requests since.
    spent: HashMap<String, (Instant, usize)>,
}

type Shared = Arc<Mutex<Desk>>;

pub fn router(room: Room, bridges: Arc<Bridges>) -> Router {
    let unknown = || async {
        Rejection::new(
            StatusCode::NOT_FOUND,
            "There is no such route.",
            "Use POST /inject or POST /hooks/NAME.",
        )
    };
    Router::new()
        .route("/inject", post(inject))
        .route("/hooks/{name}", post(webhook).with_state(bridges))
        .fallback(unknown)
        .with_state(Arc::new(Mutex::new(Desk { room, spent: HashMap::new() })))
}

async fn inject(
    State(desk): State<Shared>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Rejection> {
    let key = headers.get("idempotency-key").map(|key| key.as_bytes().escape_ascii().to_string());
    // Read even for a stranger, so that the client sees the refusal and not a reset.
    let body = http::read_body(body).await;
    let stored = tokio::task::spawn_blocking(move || {
        let mut desk = desk.lock().unwrap_or_else(PoisonError::into_inner);
        let sender = desk.admit(http::bearer(&headers).unwrap_or_default())?;
        desk.store(&sender, Outgoing { key, ..parse(&body?)? })
    });
    accepted(stored.await.map(|stored| stored.map(Some)))
}

async fn webhook(
    State(bridges): State<Arc<Bridges>>,
    Path(name): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Rejection> {
    // As it came, since the signature is of these very bytes.
    let body = axum::body::to_bytes(body, bridges.largest_webhook(&name)).await.ok();
    let stored = tokio::task::spawn_blocking(move || {
        bridges.webhook(&name, &headers, body.as_deref()).map_err(|denial| {
            let refused = |status, why: &str, remedy| {
                Rejection::new(status, &format!("Nothing was stored: {why}."), remedy)
            };
            match denial {
                Denial::NoRoute => refused(
                    StatusCode::NOT_FOUND,
                    "there is no such route",
                    "A bridge has one while its `webhook_secret_env` holds a secret.",
                ),
                Denial::Unsigned(why) => refused(
                    StatusCode::UNAUTHORIZED,
                    why,
                    "Sign it afresh, with the bridge's secret.",
                ),
                Denial::Malformed(why) => {
                    refused(StatusCode::BAD_REQUEST, why, "Mend it, and send it again.")
                }
                Denial::TooLarge(limit) => refused(
                    StatusCode::PAYLOAD_TOO_LARGE,
                    &format!("the body is over the limit of {} MiB", limit >> 20),
                    "Send less.",
                ),
                Denial::Unavailable(refusal) => Rejection::unavailable(refusal),
            }
        })
    });
    accepted(stored.await)
}

fn accepted(
    stored: Result<Result<Option<String>, Rejection>, tokio::task::JoinError>,
) -> Result<Response, Rejection> {
    let id = stored.map_err(|_| {
        Rejection::new(StatusCode::INTERNAL_SERVER_ERROR, "The request failed.", "Try again.")
    })??;
    Ok((StatusCode::ACCEPTED, Json(json!({ "id": id }))).into_response())
}

impl Desk {
    fn admit(&mut self, token: &str) -> Result<Actor, Rejection> {
        let sender = self.room.bearer(token).map_err(Rejection::unavailable)?.ok_or_else(|| {
            let remedy = "Send `Authorization: Bearer TOKEN`, with one from `amr token add NAME --scope inject`.";
            Rejection::new(StatusCode::UNAUTHORIZED, "The token is missing, wrong or revoked.", remedy)
        })?;
        let limit = self.room.settings().requests_per_minute;
        let (since, count) = self.spent.entry(sender.to_string()).or_insert((Instant::now(), 0));
        if since.elapsed() >= MINUTE {
            (*since, *count) = (Instant::now(), 0);
        }
        *count += 1;
        if *count > limit {
            let cause = format!("This token has made its {limit} requests for this minute.");
            return Err(Rejection::new(
                StatusCode::TOO_MANY_REQUESTS,
                &cause,
                "Wait, or raise `orchestrator.requests_per_minute`.",
            ));
        }
        Ok(sender)
    }

    fn store(&mut self, sender: &Actor, outgoing: Outgoing) -> Result<String, Rejection> {
        let wrong =
            |status, field| move |refusal| Rejection { status, refusal, field: Some(field) };
        let key = outgoing
            .key
            .iter()
            .try_for_each(|key| limits::check_text("key", key, limits::LINE_BYTES));
        key.map_err(wrong(StatusCode::BAD_REQUEST, "Idempotency-Key"))?;
        self.room
            .check_address(sender, &outgoing.to)
            .map_err(Rejection::unavailable)?
            .map_err(wrong(StatusCode::NOT_FOUND, "to"))?;
        let is_repeat = outgoing
            .key
            .as_ref()
            .map_or(Ok(false), |key| self.room.has_sent(sender, key))
            .map_err(Rejection::unavailable)?;
        let sent = self.room.send(sender, outgoing);
        Ok(sent
            .map_err(|refusal| {
                if is_repeat {
                    wrong(StatusCode::CONFLICT, "Idempotency-Key")(refusal)
                } else {
                    Rejection::unavailable(refusal)
                }
            })?
            .id)
    }
}

fn parse(body: &[u8]) -> Result<Outgoing, Rejection> {
    let wrong = |field, wanted: &str| Rejection {
        field: Some(field),
        ..Rejection::new(
            StatusCode::BAD_REQUEST,
            &format!("`{field}` must be {wanted}."),
            r#"For example: {"message": "…", "priority": "high", "to": "codex"}."#,
        )
    };
    let json = serde_json::from_slice::<Value>(body);
    let json = json
        .ok()
        .filter(Value::is_object)
        .ok_or_else(|| wrong("body", "a JSON object, in UTF-8"))?;
    // Other fields are ignored, but a misspelt `to` must not send the message to everyone.
    for given in json.as_object().into_iter().flat_map(|fields| fields.keys()) {
        if let Some(meant) = words::nearest(given, ["message", "priority", "to"]).filter(|meant| {
            meant != given && json[meant].is_null() && given.len() <= meant.len() + 1
        }) {
            return Err(wrong(meant, &format!("spelt so, not {}", words::quoted(given))));
        }
    }
    let text = |field| json[field].as_str().filter(|text| !text.trim().is_empty());
    let optional = |field, default| if json[field].is_null() { Some(default) } else { text(field) };
    let message = text("message").ok_or_else(|| wrong("message", "text that is not empty"))?;
    let priority = optional("priority", "normal")
        .and_then(Priority::from_word)
        .ok_or_else(|| wrong("priority", "\"normal\" or \"high\""))?;
    let to = optional("to", "all").ok_or_else(|| wrong("to", "a seat's name or \"all\""))?;
    limits::check_size("message", message.len(), limits::TEXT_BYTES).map_err(|refusal| {
        Rejection { status: StatusCode::PAYLOAD_TOO_LARGE, refusal, field: Some("message") }
    })?;
    Ok(Outgoing { priority, ..Outgoing::new(to, message) })
}
