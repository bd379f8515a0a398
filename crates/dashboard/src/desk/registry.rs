//! The record by which other processes find a room's server.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use amr_base::{Error, Lock, Result, files};
use serde::{Deserialize, Serialize};

/// The server holds this lock for as long as it runs.
const SERVER_LOCK: &str = "serve.lock";
const START_LOCK: &str = "serve-start.lock";
const RECORD_FILE: &str = "serve.json";
/// This file says that the Director has stopped the room's server, so the desk starts none unasked.
const OFF_FILE: &str = "serve.off";

/// The content of `serve.json`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerRecord {
    pub pid: u32,
    pub project: PathBuf,
    /// Where the desk reaches it, and the secret that it asks for there. Both last for one run.
    pub inner_port: u16,
    pub secret: String,
    /// Whether the desk started it, with no bridges and none of the project's variables.
    pub is_guest: bool,
    /// A port that was once chosen for this room. The whole desk answers there too.
    pub port: Option<u16>,
    /// Whether that port was chosen for this run, so that links name it.
    pub is_port_chosen: bool,
    pub webhook_url: Option<String>,
    pub public_url: Option<String>,
    /// False if the last server gave the room's key out as a cookie. Browsers send cookies to
    /// every port of a host, so such a key may have leaked and is replaced.
    pub key_is_private: bool,
}

/// Locked access to `serve.json`. A server writes the file before it releases this lock, so whoever
/// finds a running server reads that server's record, and never an earlier one's.
pub struct Registry {
    room: PathBuf,
    _lock: Lock,
}

impl Registry {
    pub fn lock(room: &Path) -> Result<Self> {
        Ok(Self { _lock: Lock::acquire(&room.join(START_LOCK))?, room: room.to_owned() })
    }

    /// The record of the room's server, if one is running.
    pub fn find(room: &Path) -> Result<Option<ServerRecord>> {
        Self::lock(room)?.running()
    }

    /// Like `find`, but a server that is slow to start counts as none.
    pub(super) fn find_quickly(room: &Path) -> Option<ServerRecord> {
        if !Lock::is_held(&room.join(SERVER_LOCK)) {
            return None;
        }
        let _lock =
            Lock::acquire_within(&room.join(START_LOCK), Duration::from_millis(20)).ok()??;
        Self { room: room.to_owned(), _lock }.running().ok()?
    }

    pub fn running(&self) -> Result<Option<ServerRecord>> {
        if !Lock::is_held(&self.room.join(SERVER_LOCK)) {
            return Ok(None);
        }
        let cause =
            "`amr serve` is already running for this room, at an address that is not on record.";
        self.last().map(Some).ok_or_else(|| Error::new(cause, "End that process, then try again."))
    }

    /// Takes the lock that makes this process the room's only server.
    pub fn claim(&self) -> Result<Lock> {
        Lock::acquire(&self.room.join(SERVER_LOCK))
    }

    pub fn last(&self) -> Option<ServerRecord> {
        files::read_json(&self.room.join(RECORD_FILE))
    }

    pub fn write(&self, record: &ServerRecord) -> Result<()> {
        // The file of an earlier server may be readable by others, and would pass that on.
        let _ = fs::remove_file(self.room.join(RECORD_FILE));
        files::replace(
            &self.room.join(RECORD_FILE),
            &serde_json::to_vec(record).unwrap_or_default(),
        )
    }

    /// Waits until the server with this record has stopped.
    pub fn await_end(room: &Path, record: &ServerRecord) -> Result<()> {
        Lock::acquire(&room.join(SERVER_LOCK)).map(drop).map_err(|_| {
            let remedy = format!("End process {} yourself; the room is safe.", record.pid);
            Error::new("The server did not stop when asked.", remedy)
        })
    }

    pub fn is_off(room: &Path) -> bool {
        room.join(OFF_FILE).exists()
    }

    pub fn turn_off(room: &Path) -> Result<()> {
        files::replace(&room.join(OFF_FILE), b"")
    }

    pub fn turn_on(room: &Path) {
        let _ = fs::remove_file(room.join(OFF_FILE));
    }
}
