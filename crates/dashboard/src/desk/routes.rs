//! Answers a request that needs a key: by itself under `/desk`, and otherwise through a room's server.
//!
//! A path names its room by starting with `/rooms/ID`. One that does not is for the room of its key.

use std::{convert::Infallible, sync::Arc};

use amr_base::Error;
use axum::{
    Json,
    body::{Body, Bytes},
    extract::{Request, State},
    http::{HeaderMap, Method, StatusCode, request::Parts},
    response::{IntoResponse, Response, Sse, sse},
};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::{
    Desk, Entrance, Registry, ServerRecord, access::Access, devices, frame::Frame, overview,
    permissions, proxy, rooms,
};
use crate::{
    http::{self, Rejection},
    pages::RenderedPage,
};

pub async fn answer(State(entrance): State<Entrance>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let (named_room, target) = split_room(head.uri.path_and_query().map_or("/", |it| it.as_str()));
    let Some(access) = entrance.access(&head.headers) else {
        return entrance.refuse_stranger(target, &head.headers);
    };
    let room = match (&access, named_room) {
        (Access::Room(own), Some(named)) if own != named => {
            return entrance.refuse_stranger(target, &head.headers);
        }
        (_, Some(named)) => named.to_owned(),
        (Access::Room(own), None) => own.clone(),
        (_, None) => rooms::id_of(&entrance.desk.own_room).unwrap_or_default(),
    };
    let call = Call { desk: entrance.desk.clone(), access, room, target: target.to_owned() };
    let answered = match call.path() {
        "/desk/events" => call.events(entrance, head.headers).await,
        _ if head.method == Method::GET && !call.path().starts_with("/api/") => {
            return call.page().await;
        }
        _ => call.operation(head, body).await,
    };
    answered.unwrap_or_else(IntoResponse::into_response)
}

/// Splits `/rooms/ID/mail?to=a` into the id and `/mail?to=a`.
fn split_room(target: &str) -> (Option<&str>, &str) {
    let named = target.strip_prefix("/rooms/").and_then(|rest| rest.split_at_checked(16));
    match named.filter(|(id, _)| rooms::is_id(id)) {
        Some((id, "")) => (Some(id), "/"),
        Some((id, rest)) if rest.starts_with('/') => (Some(id), rest),
        _ => (None, target),
    }
}

/// A request whose key has been accepted for its room.
struct Call {
    desk: Arc<Desk>,
    access: Access,
    room: String,
    /// The path within the room, and the query.
    target: String,
}

impl Call {
    fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// A room's own key starts no server, so that a script sees when it has been stopped.
    async fn server(&self) -> Result<ServerRecord, Rejection> {
        if !matches!(self.access, Access::Room(_)) {
            return self.desk.server_of(&self.room).await;
        }
        let folder = self.desk.home.join("rooms").join(&self.room);
        let found =
            spawn_blocking(move || Registry::find(&folder)).await.map_err(proxy::no_answer)?;
        found?.ok_or_else(overview::stopped)
    }

    async fn page(&self) -> Response {
        let others = async {
            match self.access {
                Access::Room(_) => Vec::new(),
                Access::Desk | Access::Device => self.desk.summaries(&self.room).await,
            }
        };
        let (page, summaries) = tokio::join!(self.page_of_room(), others);
        let frame = Frame { room: &self.room, access: &self.access, summaries: &summaries };
        match page {
            Ok((status, page)) => (status, frame.around(&page)).into_response(),
            Err(failure) => (failure.status, frame.around_error(&failure.error)).into_response(),
        }
    }

    async fn page_of_room(&self) -> Result<(StatusCode, RenderedPage), Rejection> {
        let server = self.server().await?;
        if self.path() != "/devices" {
            return proxy::get_json(&server, &self.target).await;
        }
        self.require_desk()?;
        let (status, needs) = proxy::get_json(&server, "/needs").await?;
        let project = server.project.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok((status, RenderedPage { project, needs, ..devices::page(&self.desk)? }))
    }

    fn require_desk(&self) -> Result<(), Rejection> {
        match self.access {
            Access::Desk => Ok(()),
            Access::Device => Err(Rejection::new(
                StatusCode::FORBIDDEN,
                "A paired device cannot do that.",
                "Do it at your computer.",
            )),
            Access::Room(_) => Err(Rejection::new(
                StatusCode::FORBIDDEN,
                "That key opens only one room.",
                "Sign in with the whole link that `amr up` prints.",
            )),
        }
    }

    async fn operation(&self, head: Parts, body: Body) -> Result<Response, Rejection> {
        let body = http::read_body(body).await?;
        if self.path().starts_with("/desk/") && head.method == Method::POST {
            self.own_operation(&body).await?;
            self.desk.overview.announce(None);
            return Ok(Json(json!({})).into_response());
        }
        let is_for_devices = match head.method {
            // That stream would outlast the device's key. Its page follows `/desk/events`.
            Method::GET => self.path() != "/api/v1/events",
            _ => permissions::device_may_post(self.path(), &body),
        };
        if self.access == Access::Device && !is_for_devices {
            self.require_desk()?;
        }
        let mut request = Request::builder().method(head.method).uri(&self.target);
        if let Some(key) = head.headers.get(http::IDEMPOTENCY_KEY) {
            request = request.header(http::IDEMPOTENCY_KEY, key);
        }
        proxy::send(&self.server().await?, request.body(body.into()).map_err(proxy::no_answer)?)
            .await
    }

    async fn own_operation(&self, body: &Bytes) -> Result<(), Rejection> {
        self.require_desk()?;
        let steps: Vec<&str> = self.path().split('/').skip(2).collect();
        match steps[..] {
            ["start", room] if rooms::is_id(room) => {
                Registry::turn_on(&self.desk.home.join("rooms").join(room));
                self.desk.server_of(room).await.map(drop)
            }
            ["devices", "invite"] => Ok(devices::invite(&self.desk, body)?),
            ["devices", "revoke"] => Ok(devices::revoke(&self.desk, body)?),
            ["devices", "reload"] => {
                let (reload, outcome) = tokio::sync::oneshot::channel();
                self.desk.reloads.send(reload).map_err(proxy::no_answer)?;
                Ok(outcome.await.map_err(proxy::no_answer)??)
            }
            _ => {
                Err(Error::not_found("The desk has no such operation.", "Reload the page.").into())
            }
        }
    }

    /// Streams an event at once, and another at every change. Each holds a room's id, or `all`.
    async fn events(&self, entrance: Entrance, headers: HeaderMap) -> Result<Response, Rejection> {
        if matches!(self.access, Access::Room(_)) {
            return proxy::get(&self.server().await?, "/api/v1/events").await;
        }
        let changes = self.desk.overview.changes.subscribe();
        self.desk.keep_following();
        let later = stream::unfold(
            (changes, entrance, headers),
            |(mut changes, entrance, headers)| async {
                // A page that has fallen behind is told of a change to all.
                let change =
                    entrance.desk.stop.run_until_cancelled(changes.recv()).await?.ok().flatten();
                entrance.access(&headers)?;
                Some((change, (changes, entrance, headers)))
            },
        );
        let events = stream::iter([None]).chain(later).map(|change: overview::Change| {
            Ok::<_, Infallible>(sse::Event::default().data(change.as_deref().unwrap_or("all")))
        });
        Ok(Sse::new(events).keep_alive(sse::KeepAlive::default()).into_response())
    }
}
