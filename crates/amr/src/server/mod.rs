//! A room's one server: its dashboard, its bridges, its listener if the settings ask for one, and
//! its turn at the desk's port.

mod address;
pub mod background;
mod desk_port;
mod device_port;
mod listener_port;
mod port;
pub mod tls;

use std::{process, sync::Arc, time::Duration};

use amr_base::{Error, ErrorKind, Lock, Result};
use amr_bridges::Bridges;
use amr_dashboard::{
    Dashboard,
    desk::{self, Desk, Door, Key, Registry, ServerRecord},
};
use amr_room::Room;
use axum::Router;
use tokio::{sync::mpsc, task::JoinSet};
use tracing::{info, warn};

pub use self::{
    address::{Address, Link, stop},
    device_port::reload_devices,
};
use self::{desk_port::DeskPort, listener_port::ListenerPort, port::Port};
use crate::{listener, signals::interrupted};

/// How long a shutdown waits for requests that are in progress.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

/// A server whose ports are bound. Requests queue up until [`Server::run`] answers them.
pub struct Server {
    pub dashboard: Arc<Dashboard>,
    ports: Vec<(Port, Router)>,
    room: Room,
    /// A guest has no part in the desk, and no bridges.
    desk_port: Option<DeskPort>,
    _bridges: Option<Arc<Bridges>>,
    _lock: Lock,
}

pub enum Claim {
    Started(Box<Server>, Address),
    AlreadyRunning(Address),
}

impl Server {
    /// Becomes the room's server, unless another process already is. A guest makes way.
    pub fn claim(room: &Room, chosen_port: Option<u16>) -> Result<Claim> {
        let registry = Registry::lock(room.folder())?;
        match registry.running()? {
            Some(guest) if guest.is_guest => stop(room.folder(), &guest)?,
            Some(running) => return Address::of(room, running).map(Claim::AlreadyRunning),
            None => {}
        }
        let lock = registry.claim()?;
        let (inner, mut record) = prepare(room, &registry)?;
        let desk_port = DeskPort::join(room.project().home(), chosen_port, &mut record)?;
        let powers = room.settings().powers;
        let open = |port| ListenerPort::open(room, port, &powers.exposure);
        let listener_port = powers.webhook_port.map(open).transpose()?;
        let bridges = Arc::new(Bridges::start(room)?);
        record.webhook_url = listener_port.as_ref().map(|listener| listener.url.clone());
        record.public_url = powers.exposure.public_url;
        registry.write(&record)?;
        Registry::turn_on(room.folder());

        let dashboard = Dashboard::start(room, record.clone())?;
        let mut ports = vec![(inner, dashboard.router())];
        if let Some(ListenerPort { port, .. }) = listener_port {
            let router = listener::router(room.reopen()?, bridges.clone(), dashboard.stop.clone());
            ports.push((port, router));
        }
        let server = Self {
            dashboard,
            ports,
            room: room.reopen()?,
            desk_port: Some(desk_port),
            _bridges: Some(bridges),
            _lock: lock,
        };
        Ok(Claim::Started(Box::new(server), Address::of(room, record)?))
    }

    /// Becomes the room's server for the desk alone, if it has none.
    pub fn claim_as_guest(room: &Room) -> Result<Option<Self>> {
        let registry = Registry::lock(room.folder())?;
        if registry.running()?.is_some() {
            return Ok(None);
        }
        let lock = registry.claim()?;
        let (inner, mut record) = prepare(room, &registry)?;
        record.is_guest = true;
        registry.write(&record)?;
        let dashboard = Dashboard::start(room, record)?;
        let ports = vec![(inner, dashboard.router())];
        Ok(Some(Self {
            dashboard,
            ports,
            room: room.reopen()?,
            desk_port: None,
            _bridges: None,
            _lock: lock,
        }))
    }

    /// Serves until Ctrl-C, a request to end, `amr down`, or a newer amr migrates the room.
    pub async fn run(mut self) -> Result<()> {
        info!("the server has started");
        let stop = &self.dashboard.stop;
        let mut serving = JoinSet::new();
        for (port, router) in self.ports {
            serving.spawn(port.serve(router, stop.clone()));
        }
        if let Some(mut desk_port) = self.desk_port {
            let (sender, reloads) = mpsc::unbounded_channel();
            let desk = Desk::new(&self.room, stop.clone(), sender);
            if let Some(own) = desk_port.rooms_own.take() {
                serving.spawn(own.serve(desk.router(Door::Local), stop.clone()));
            }
            serving.spawn(desk_port.host(desk, reloads, stop.clone()));
        }
        let signal = stop.run_until_cancelled(interrupted()).await.transpose();
        signal.map_err(|error| Error::new(format!("Cannot serve: {error}."), "Start it again."))?;
        stop.cancel();
        // A panic has been logged already.
        let all_done = async { while serving.join_next().await.is_some() {} };
        if tokio::time::timeout(SHUTDOWN_TIMEOUT, all_done).await.is_err() {
            warn!("requests were still in progress when the server stopped");
        }
        info!("the server has stopped");
        match self.room.catch_up() {
            Err(error) if error.kind == ErrorKind::Outdated => Err(error),
            _ => Ok(()),
        }
    }
}

/// Renews the keys that need it, and opens the port by which the desk reaches this server.
fn prepare(room: &Room, registry: &Registry) -> Result<(Port, ServerRecord)> {
    let desk_folder = desk::folder(room.project().home());
    amr_base::files::create_private_dir(&desk_folder)?;
    let last = registry.last();
    // Deleting the room's key signs everyone out of it, and a browser has the desk's.
    if last.is_some() && Key::load(room.folder()).is_none() {
        Key::replace(&desk_folder)?;
    }
    if last.as_ref().is_some_and(|last| !last.key_is_private) {
        Key::replace(room.folder())?;
    }
    Key::load_or_make(room.folder())?;
    let inner =
        Port::local(0).map_err(|error| port::cannot_listen(0, &error, "close some programs"))?;
    let record = ServerRecord {
        pid: process::id(),
        project: room.project().main_checkout().to_owned(),
        inner_port: inner.number,
        secret: desk::new_secret(),
        port: last.and_then(|last| last.port),
        key_is_private: true,
        ..ServerRecord::default()
    };
    Ok((inner, record))
}
