//! The Director's dashboard: one room's pages, the JSON API that they act through, and live updates.
//! Browsers and scripts reach them through the [`desk`].

mod api;
mod assets;
mod components;
pub mod desk;
pub mod http;
mod landings;
mod live;
mod pages;
mod remedy;
pub mod reports;
mod text;

use std::{
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use amr_base::{Error, Result};
use amr_room::Room;
use amr_secretary::{
    Actor,
    teamwork::{Scorecard, Scorekeeper},
};
use axum::{
    Router,
    extract::{Path, Query, Request, State, rejection},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use tokio_util::sync::CancellationToken;

use self::{desk::ServerRecord, live::ChangeFeed};
use crate::http::Rejection;

const DIRECTOR: &Actor = &Actor::Director;
/// How many handles on the room are kept open between requests.
const MAX_IDLE_ROOMS: usize = 4;

/// The state that all requests share.
pub struct Dashboard {
    /// Cancelled when the Director asks the server to stop.
    pub stop: CancellationToken,
    /// Cancelled at the Director's first request.
    pub visited: CancellationToken,
    folder: PathBuf,
    server: ServerRecord,
    change_feed: ChangeFeed,
    landings: landings::Attempts,
    /// The running scores. They are kept so that only the first scorecard has to read the whole
    /// log.
    scores: Mutex<Scorekeeper>,
    /// A pool of handles on the room. The first is never lent out; new handles are opened from it.
    rooms: Mutex<Vec<Room>>,
}

type Shared = Arc<Dashboard>;

/// The `{id}` in a request's path, if it has one.
type Id = Result<Path<String>, rejection::PathRejection>;

/// A request's query, or the reason why it cannot be read.
type MaybeQuery<T> = Result<Query<T>, rejection::QueryRejection>;

/// Returns the id, or an empty string if it is missing or unreadable. No lookup finds that.
fn id_in(path: Id) -> String {
    path.map(|path| path.0).unwrap_or_default()
}

/// Locks a mutex, even if a request panicked while it held the lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Dashboard {
    pub fn start(room: &Room, server: ServerRecord) -> Result<Arc<Self>> {
        let stop = CancellationToken::new();
        Ok(Arc::new(Self {
            folder: room.folder().to_owned(),
            server,
            change_feed: ChangeFeed::start(room.reopen()?, stop.clone())?,
            landings: Mutex::default(),
            scores: Mutex::default(),
            rooms: Mutex::new(vec![room.reopen()?]),
            visited: CancellationToken::new(),
            stop,
        }))
    }

    pub fn router(self: &Arc<Self>) -> Router {
        pages::router()
            .merge(api::router(self))
            .layer(middleware::from_fn_with_state(self.clone(), require_secret))
            .with_state(self.clone())
    }

    fn scorecard(&self, room: &mut Room) -> Result<Scorecard> {
        room.tick_then_view().scorecard(DIRECTOR, &mut lock(&self.scores))
    }

    /// Runs blocking work on its own thread with its own handle on the room, so that a slow request
    /// delays no other.
    async fn with_room<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&mut Room) -> Result<T> + Send + 'static,
    ) -> Result<T, Rejection> {
        let done = tokio::task::spawn_blocking(move || {
            let mut room = match &mut *lock(&self.rooms) {
                rooms if rooms.len() > 1 => rooms.remove(1),
                rooms => rooms[0].reopen().map_err(Rejection::unavailable)?,
            };
            let done = work(&mut room);
            let done = room.answer_with(done).map_err(Rejection::from);
            if self.server.is_guest && room.has_written() {
                pass_work_on(&mut room);
            }
            let mut rooms = lock(&self.rooms);
            if rooms.len() <= MAX_IDLE_ROOMS {
                rooms.push(room);
            }
            done
        });
        done.await.map_err(|panic| {
            tracing::error!(task = %panic.id(), "a dashboard request panicked");
            let error =
                Error::new("The request failed inside AMR.", "Try again; the room is safe.");
            Rejection::of(StatusCode::INTERNAL_SERVER_ERROR, error)
        })?
    }
}

/// Middleware that refuses any request that has not come through the desk.
async fn require_secret(State(dashboard): State<Shared>, request: Request, next: Next) -> Response {
    let given = http::bearer(request.headers()).unwrap_or_default();
    if !desk::matches_secret(given, &dashboard.server.secret) {
        return Rejection::new(
            StatusCode::UNAUTHORIZED,
            "This port is AMR's own.",
            "Use the link that `amr up` prints.",
        )
        .into_response();
    }
    dashboard.visited.cancel();
    next.run(request).await
}

/// A guest lacks the project's environment, so it runs no workers. It starts only those that are
/// needed and missing, as a command does.
fn pass_work_on(room: &mut Room) {
    amr_courier::call_agents(room);
    amr_courier::hand_over(room);
    amr_courier::start_checker(room);
    if let Err(error) = room.log().mirror_changes() {
        tracing::warn!(%error, "cannot update the transcript");
    }
}
