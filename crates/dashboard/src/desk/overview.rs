//! Follows every room while a page is open, and keeps what each needs of the Director. A page is
//! then made without asking the other rooms, so that a slow one delays nobody.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    process::Child,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use amr_base::Error;
use futures_util::StreamExt;
use tokio::{
    sync::{Notify, broadcast, watch},
    task::{JoinHandle, spawn_blocking},
    time::timeout,
};

use super::{
    Desk, Registry, ServerRecord, launch, proxy,
    rooms::{self, ListedRoom},
};
use crate::{http::Rejection, lock, pages::Need};

/// How often the list of rooms is read. It has to be polled, because a room with no server announces nothing.
const SCAN_INTERVAL: Duration = Duration::from_secs(2);
/// How long the rooms are still followed after the last page has closed, as it does on the way to the next.
const LINGER: Duration = Duration::from_secs(5);
/// How long a first page waits for the other rooms. What comes later is added live.
const FIRST_PAGE_WAIT: Duration = Duration::from_millis(400);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// A change in the room with this id, or else one that every page shows.
pub type Change = Option<String>;
type Answer = Result<Vec<Need>, Error>;

/// One room, as the page of any room shows it.
#[derive(Clone, PartialEq)]
pub struct Summary {
    pub id: String,
    pub project: PathBuf,
    pub is_off: bool,
    /// Whether its files say that something waits for the Director.
    pub is_waiting: bool,
    /// What its server has said, or why it could not. It is `None` until then.
    pub answer: Option<Arc<Answer>>,
}

impl Summary {
    pub fn is_awaited(&self) -> bool {
        self.is_waiting && !self.is_off && self.answer.is_none()
    }
}

pub struct Overview {
    /// It is `None` while no room is followed.
    summaries: watch::Sender<Option<Vec<Summary>>>,
    pub changes: broadcast::Sender<Change>,
    last_use: Mutex<Option<Instant>>,
    pub rescan: Notify,
    guests: Mutex<Vec<Child>>,
}

impl Default for Overview {
    fn default() -> Self {
        Self {
            summaries: watch::Sender::new(None),
            changes: broadcast::Sender::new(64),
            last_use: Mutex::default(),
            rescan: Notify::new(),
            guests: Mutex::default(),
        }
    }
}

impl Overview {
    pub fn announce(&self, change: Change) {
        // This fails only if no page is open.
        let _ = self.changes.send(change);
    }

    fn update(&self, change: impl FnOnce(&mut Vec<Summary>)) {
        let has_changed = self.summaries.send_if_modified(|current| {
            let before = current.clone();
            change(current.get_or_insert_default());
            *current != before
        });
        if has_changed {
            self.announce(None);
        }
    }

    fn set_answer(&self, id: &str, answer: Option<Answer>) {
        self.update(|summaries| {
            if let Some(summary) = summaries.iter_mut().find(|it| it.id == id) {
                summary.answer = answer.map(Arc::new);
            }
        });
    }
}

impl Desk {
    /// Starts following the rooms, or goes on with that for a while longer.
    pub(super) fn keep_following(self: &Arc<Self>) {
        if lock(&self.overview.last_use).replace(Instant::now()).is_none() {
            let desk = self.clone();
            tokio::spawn(self.stop.clone().run_until_cancelled_owned(desk.follow_rooms()));
        }
    }

    /// Every room. Only the first page waits for them, and not for the one that it is about.
    pub(super) async fn summaries(self: &Arc<Self>, shown: &str) -> Vec<Summary> {
        self.keep_following();
        let mut summaries = self.overview.summaries.subscribe();
        if summaries.borrow().is_none() {
            let are_in = |all: &Option<Vec<Summary>>| {
                all.as_ref()
                    .is_some_and(|all| all.iter().all(|it| it.id == shown || !it.is_awaited()))
            };
            let _ = timeout(FIRST_PAGE_WAIT, summaries.wait_for(are_in)).await;
        }
        summaries.borrow().clone().unwrap_or_default()
    }

    async fn follow_rooms(self: Arc<Self>) {
        let mut followers: BTreeMap<String, JoinHandle<()>> = BTreeMap::new();
        // A guest is tried once, so that a broken room is not started over and over.
        let mut tried = BTreeSet::new();
        while self.is_in_use() {
            let home = self.home.clone();
            let listed = spawn_blocking(move || rooms::list(&home)).await.unwrap_or_default();
            self.overview.update(|summaries| {
                *summaries = listed.iter().map(|room| summary_of(room, summaries)).collect()
            });
            followers.retain(|_, follower| !follower.is_finished());
            lock(&self.overview.guests).retain_mut(|guest| matches!(guest.try_wait(), Ok(None)));
            for room in listed {
                let needs_guest =
                    || room.waiting.is_any() && !room.is_off && tried.insert(room.id.clone());
                if !followers.contains_key(&room.id)
                    && room.server.as_ref().map_or_else(needs_guest, |_| true)
                {
                    followers.insert(room.id.clone(), tokio::spawn(self.clone().follow(room)));
                }
            }
            let _ = timeout(SCAN_INTERVAL, self.overview.rescan.notified()).await;
        }
        followers.values().for_each(JoinHandle::abort);
        self.overview.summaries.send_replace(None);
    }

    fn is_in_use(&self) -> bool {
        let mut last_use = lock(&self.overview.last_use);
        if self.overview.changes.receiver_count() > 0 {
            *last_use = Some(Instant::now());
        }
        last_use.take_if(|at| at.elapsed() > LINGER).is_none()
    }

    /// Keeps a room's answer up to date for as long as its server runs.
    async fn follow(self: Arc<Self>, room: ListedRoom) {
        let overview = &self.overview;
        let server = match self.server_of(&room.id).await {
            Ok(server) => server,
            Err(failure) => return overview.set_answer(&room.id, Some(Err(failure.error))),
        };
        let (answer, events) = tokio::join!(ask(&server), proxy::get(&server, "/api/v1/events"));
        overview.set_answer(&room.id, Some(answer));
        let Ok(events) = events else { return };
        let mut events = events.into_body().into_data_stream();
        while let Some(Ok(event)) = events.next().await {
            // The others only keep the connection alive.
            if event.iter().any(u8::is_ascii_alphabetic) {
                overview.announce(Some(room.id.clone()));
                overview.set_answer(&room.id, Some(ask(&server).await));
            }
        }
        overview.set_answer(&room.id, None);
        overview.announce(Some(room.id));
    }

    /// The room's server. If none runs and the Director has not turned it off, a guest is started.
    pub(super) async fn server_of(self: &Arc<Self>, id: &str) -> Result<ServerRecord, Rejection> {
        let desk = self.clone();
        let folder = self.home.join("rooms").join(id);
        let find_or_start = move || {
            if folder.is_dir()
                && let Some(server) = Registry::find(&folder)?
            {
                return Ok(server);
            }
            let Some(room) = rooms::list(&desk.home).into_iter().find(|room| room.folder == folder)
            else {
                return Err(Error::not_found(
                    "This machine has no such room.",
                    "Choose another project.",
                )
                .into());
            };
            if room.is_off {
                return Err(stopped());
            }
            let (server, guest) = launch::start_guest(&room.project, &folder, &desk.home)
                .map_err(Rejection::unavailable)?;
            lock(&desk.overview.guests).push(guest);
            desk.overview.rescan.notify_one();
            Ok(server)
        };
        spawn_blocking(find_or_start).await.map_err(proxy::no_answer)?
    }
}

pub fn stopped() -> Rejection {
    Rejection::unavailable(Error::new(
        "This room's server is stopped.",
        "Run `amr up` in its project.",
    ))
}

async fn ask(server: &ServerRecord) -> Answer {
    let answer =
        timeout(ANSWER_TIMEOUT, proxy::get_json(server, "/needs")).await.map_err(proxy::no_answer);
    answer.flatten().map(|(_, needs)| needs).map_err(|failure| failure.error)
}

fn summary_of(room: &ListedRoom, earlier: &[Summary]) -> Summary {
    let answer =
        earlier.iter().find(|it| it.id == room.id && !room.is_off).and_then(|it| it.answer.clone());
    let is_waiting = room.waiting.is_any();
    Summary {
        id: room.id.clone(),
        project: room.project.clone(),
        is_off: room.is_off,
        is_waiting,
        answer,
    }
}
