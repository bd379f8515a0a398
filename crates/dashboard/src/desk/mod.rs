//! The desk: one address and one page for every room of this machine.
//!
//! Each room is served by a process of its own, because each has its own environment with its own
//! secrets, and must be able to fail alone. The desk checks a request's key, passes the request to
//! its room, and puts a frame around the page with what every room needs.

mod access;
mod devices;
mod frame;
mod keys;
mod launch;
mod overview;
mod permissions;
mod proxy;
mod push;
mod registry;
mod rooms;
mod routes;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use amr_base::Result;
use amr_room::Room;
use axum::{
    Router, middleware,
    routing::{get, post},
};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

pub use self::{
    devices::{Device, DevicePort, Devices, Invitation},
    keys::{Key, folder, new_secret},
    launch::start_server,
    push::{notify_of_needs, send_test},
    registry::{Registry, ServerRecord},
    rooms::served_rooms,
};
pub(crate) use self::{frame::error_notice, keys::matches_secret};
use crate::assets;

/// A request to take up the devices' settings again, with the place for its outcome.
pub type Reload = oneshot::Sender<Result<()>>;

pub struct Desk {
    /// The `AMR_HOME` whose rooms it shows.
    home: PathBuf,
    /// The folder of this process's own room, which is shown if a request names none.
    own_room: PathBuf,
    stop: CancellationToken,
    overview: overview::Overview,
    /// The code that the Devices page shows. Only its hash is stored.
    invitation: Mutex<Option<Invitation>>,
    reloads: mpsc::UnboundedSender<Reload>,
}

/// The port that a request came in by.
#[derive(Clone)]
pub enum Door {
    /// It takes the desk's key and the rooms' keys.
    Local,
    /// It is reached at this URL, and takes only devices' keys.
    Devices(String),
}

#[derive(Clone)]
struct Entrance {
    desk: Arc<Desk>,
    door: Door,
}

impl Desk {
    pub fn new(
        room: &Room,
        stop: CancellationToken,
        reloads: mpsc::UnboundedSender<Reload>,
    ) -> Arc<Self> {
        Arc::new(Self {
            home: room.project().home().to_owned(),
            own_room: room.folder().to_owned(),
            stop,
            overview: Default::default(),
            invitation: Mutex::default(),
            reloads,
        })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn router(self: &Arc<Self>, door: Door) -> Router {
        let way_in = match door {
            Door::Local => Router::new().route("/sign-in", get(access::sign_in)),
            Door::Devices(_) => Router::new().route("/desk/pair", post(devices::pair)),
        };
        way_in
            .route("/assets/{name}", get(assets::serve))
            .fallback(routes::answer)
            .layer(middleware::from_fn_with_state(door.clone(), access::require_own_origin))
            .with_state(Entrance { desk: self.clone(), door })
    }
}
