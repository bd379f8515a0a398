//! Who is connected on this machine. Each connection holds a lock, so however its process
//! ends, its seat is vacant at once. None of this is history, so none of it is in the log.

use std::{
    fmt, fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use amr_ide::process::ProcessId;
use amr_store::files::{self, Lock};
use serde::{Deserialize, Serialize};

use crate::Result;

/// How long after a tool call a seat still counts as working.
const WORKING_FOR: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Presence {
    Offline,
    Idle,
    Working,
}

pub struct Attendance {
    folder: PathBuf,
}

/// What is known of the connection in a seat.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tenant {
    /// The IDE's own process.
    pub host: Option<ProcessId>,
    /// It has yet to name its conversation, and may turn out to belong in another seat.
    pub provisional: bool,
    pub conversation: Option<String>,
}

/// A connection's hold on its seat, until it is dropped.
#[derive(Debug)]
pub struct Tenancy {
    pub seat: String,
    pub(crate) conversation: Option<String>,
    pub(crate) provisional: bool,
    lock: Lock,
    path: PathBuf,
}

impl Attendance {
    pub fn new(room: &Path) -> Self {
        Self { folder: room.join("attendance") }
    }

    /// Held while a seat is chosen and taken, so that two windows never choose the same one.
    pub fn lock(&self) -> Result<Lock> {
        files::create_private_dir(&self.folder)?;
        Lock::acquire(&self.folder.join("seating.lock"))
    }

    /// The prefix keeps a seat called `con` or `nul` from naming a Windows device.
    fn folder_of(&self, seat: &str) -> PathBuf {
        self.folder.join(format!("seat-{seat}"))
    }

    fn locks(&self, seat: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = fs::read_dir(self.folder_of(seat)).into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|end| end == "lock"))
    }

    /// The caller holds [`Self::lock`].
    pub fn enter(&self, seat: &str, tenant: &Tenant) -> Result<Tenancy> {
        self.locks(seat).filter(|path| !Lock::is_held(path)).for_each(|path| remove(&path));
        let folder = self.folder_of(seat);
        files::create_private_dir(&folder)?;
        let path = folder.join(format!("{}.lock", files::random_hex(4)));
        // Windows lets nobody read a locked file, so the facts go in a second one.
        let facts = serde_json::to_vec(tenant).expect("a tenant is plain data");
        files::replace(&path.with_extension("json"), &facts)?;
        let lock = Lock::inherit(&path)?;
        let (provisional, conversation) = (tenant.provisional, tenant.conversation.clone());
        let tenancy = Tenancy { seat: seat.to_owned(), conversation, provisional, lock, path };
        tenancy.mark_idle();
        Ok(tenancy)
    }

    pub fn tenants(&self, seat: &str) -> Vec<Tenant> {
        let read = |path: PathBuf| {
            let facts = fs::read(path.with_extension("json")).unwrap_or_default();
            serde_json::from_slice(&facts).unwrap_or_default()
        };
        self.locks(seat).filter(|path| Lock::is_held(path)).map(read).collect()
    }

    pub fn presence(&self, seat: &str) -> Presence {
        let presence = |path: PathBuf| {
            let last_call = fs::metadata(path).and_then(|lock| lock.modified());
            match last_call.map(|time| time.elapsed()) {
                Ok(Ok(since)) if since < WORKING_FOR => Presence::Working,
                _ => Presence::Idle,
            }
        };
        let held = self.locks(seat).filter(|path| Lock::is_held(path));
        held.map(presence).max().unwrap_or(Presence::Offline)
    }
}

fn remove(lock: &Path) {
    let _ = fs::remove_file(lock);
    let _ = fs::remove_file(lock.with_extension("json"));
}

impl Tenancy {
    pub fn mark_working(&self) {
        let _ = self.lock.file().set_modified(SystemTime::now());
    }

    pub fn mark_idle(&self) {
        let _ = self.lock.file().set_modified(SystemTime::now() - WORKING_FOR);
    }
}

impl Drop for Tenancy {
    fn drop(&mut self) {
        remove(&self.path);
    }
}

impl fmt::Display for Presence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Offline => "offline",
            Self::Idle => "idle",
            Self::Working => "working",
        })
    }
}
