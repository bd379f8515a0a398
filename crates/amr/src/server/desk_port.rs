//! The one port at which every room of the machine is reached. The first server to start holds it,
//! and when that one ends, another takes it over.

use std::{
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
};

use amr_base::{Error, Lock, Result, files};
use amr_dashboard::desk::{self, Desk, Door, Key, Reload, ServerRecord};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::{
    device_port,
    port::{Port, cannot_listen},
};

const DEFAULT_PORT: u16 = 7420;
/// How many ports are tried, counting from the default.
const PORTS_TO_TRY: u16 = 20;
const HOLDER_LOCK: &str = "holder.lock";
/// It is held from taking the holder's lock until the port is on record.
const START_LOCK: &str = "start.lock";
const PORT_FILE: &str = "port.json";

pub struct DeskPort {
    /// Another port, which was chosen for this room and so keeps working.
    pub rooms_own: Option<Port>,
    folder: PathBuf,
    held: Option<(Port, Lock)>,
}

/// The port that the desk has, or had last.
pub fn last(home: &Path) -> Option<u16> {
    files::read_json(&desk::folder(home).join(PORT_FILE))
}

pub fn is_open(home: &Path) -> bool {
    Lock::is_held(&desk::folder(home).join(HOLDER_LOCK))
}

impl DeskPort {
    /// Opens the desk, or joins the one that is open. It notes the room's own port in `record`.
    pub fn join(home: &Path, chosen: Option<u16>, record: &mut ServerRecord) -> Result<Self> {
        let folder = desk::folder(home);
        let _starting = Lock::acquire(&folder.join(START_LOCK))?;
        Key::load_or_make(&folder)?;
        let mut held = None;
        if let Some(lock) = Lock::try_acquire(&folder.join(HOLDER_LOCK)) {
            let port = bind_for_desk(last(home), chosen, record.port)?;
            note_port(&folder, &port)?;
            held = Some((port, lock));
        }
        record.is_port_chosen = chosen.is_some_and(|port| port != 0);
        if chosen.is_some() {
            record.port = chosen.filter(|port| *port != 0);
        }
        let rooms_own = match record.port.filter(|port| Some(*port) != last(home)) {
            Some(port) if record.is_port_chosen => Some(bind_chosen(port)?),
            Some(port) => Port::local(port).ok(),
            None => None,
        };
        Ok(Self { rooms_own, folder, held })
    }

    /// Waits for this server's turn, and then serves the desk and its devices.
    pub async fn host(
        self,
        desk: Arc<Desk>,
        reloads: mpsc::UnboundedReceiver<Reload>,
        stop: CancellationToken,
    ) {
        let turn = match self.held {
            Some(held) => Some(Ok(held)),
            None => stop.run_until_cancelled(await_turn(&self.folder, desk.home())).await,
        };
        match turn {
            Some(Ok((port, lock))) => {
                let devices = async {
                    device_port::follow_settings(&desk, reloads, &stop).await;
                    // The next holder need not wait for this one's last requests.
                    drop(lock);
                };
                tokio::join!(port.serve(desk.router(Door::Local), stop.clone()), devices);
            }
            Some(Err(error)) => tracing::warn!(%error, "cannot take over the desk's port"),
            None => {}
        }
    }
}

async fn await_turn(folder: &Path, home: &Path) -> Result<(Port, Lock)> {
    let path = folder.join(HOLDER_LOCK);
    let (sender, turn) = oneshot::channel();
    thread::spawn(move || drop(sender.send(Lock::wait_for(&path))));
    let lock = turn.await.map_err(|_| {
        Error::new("The wait for the desk's port failed.", "Run `amr down` and `amr up`.")
    })??;
    let number = last(home).unwrap_or(DEFAULT_PORT);
    let port =
        Port::take_over((Ipv4Addr::LOCALHOST, number).into()).await.or_else(|_| first_free([]))?;
    if port.number != number {
        note_port(folder, &port)?;
    }
    Ok((port, lock))
}

fn note_port(folder: &Path, port: &Port) -> Result<()> {
    files::replace(&folder.join(PORT_FILE), port.number.to_string().as_bytes())
}

/// Keeps the desk on its `last` port where it can, so that every room's link goes on working.
/// `chosen` is the value of `--port`, and `rooms_last` is the port that this room had before.
fn bind_for_desk(last: Option<u16>, chosen: Option<u16>, rooms_last: Option<u16>) -> Result<Port> {
    match chosen {
        None => first_free(last.into_iter().chain(rooms_last)),
        Some(0) => last.and_then(|last| Port::local(last).ok()).map_or_else(|| bind_chosen(0), Ok),
        // The room is served on the chosen port as well.
        Some(chosen) if last.is_some_and(|last| last != chosen) => first_free(last),
        Some(chosen) => bind_chosen(chosen),
    }
}

fn bind_chosen(port: u16) -> Result<Port> {
    Port::local(port).map_err(|error| {
        cannot_listen(port, &error, "choose another with `--port` (0 picks a free one)")
    })
}

fn first_free(preferred: impl IntoIterator<Item = u16>) -> Result<Port> {
    let mut ports = preferred.into_iter().chain(DEFAULT_PORT..DEFAULT_PORT + PORTS_TO_TRY);
    ports.find_map(|port| Port::local(port).ok()).map_or_else(|| bind_chosen(0), Ok)
}
