//! The rooms of this machine, as far as their files tell. The desk never opens another room, so a
//! broken one cannot harm it.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use amr_base::files;
use amr_room::Project;
use serde::Deserialize;

use super::{Registry, ServerRecord};

#[derive(Clone)]
pub struct ListedRoom {
    pub id: String,
    pub folder: PathBuf,
    /// The project's main checkout.
    pub project: PathBuf,
    pub server: Option<ServerRecord>,
    pub is_off: bool,
    pub waiting: Waiting,
}

/// What waits for the Director, from `state.json`.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Waiting {
    unread: usize,
    approvals: BTreeSet<Named>,
    questions: BTreeSet<Named>,
    alerts: BTreeSet<Named>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
struct Named {
    id: String,
}

impl Waiting {
    /// Whether something waits that did not before.
    pub fn is_news_since(&self, before: &Self) -> bool {
        self.unread > before.unread
            || !self.approvals.is_subset(&before.approvals)
            || !self.questions.is_subset(&before.questions)
            || !self.alerts.is_subset(&before.alerts)
    }

    pub fn is_any(&self) -> bool {
        *self != Self::default()
    }
}

impl ListedRoom {
    fn new(folder: PathBuf, project: PathBuf, server: Option<ServerRecord>) -> Option<Self> {
        let waiting = files::read_json(&folder.join("state.json")).unwrap_or_default();
        Some(Self {
            id: id_of(&folder)?,
            is_off: Registry::is_off(&folder),
            folder,
            project,
            server,
            waiting,
        })
    }
}

/// A room's id is the name of its folder.
pub fn id_of(folder: &Path) -> Option<String> {
    folder.file_name()?.to_str().filter(|name| is_id(name)).map(str::to_owned)
}

pub fn is_id(text: &str) -> bool {
    text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The folder of each room that has a server, with that server's record.
pub fn served_rooms(home: &Path) -> Vec<(PathBuf, ServerRecord)> {
    let with_server =
        |folder: PathBuf| Registry::find_quickly(&folder).map(|server| (folder, server));
    files::entries(&home.join("rooms")).filter_map(with_server).collect()
}

pub fn list(home: &Path) -> Vec<ListedRoom> {
    // A running server also shows a room that only its own environment leads to.
    let served = served_rooms(home).into_iter().filter_map(|(folder, server)| {
        ListedRoom::new(folder, server.project.clone(), Some(server))
    });
    let mut rooms: Vec<ListedRoom> = served.collect();
    for (project, folder) in Project::all_under(home) {
        let project = project.main_checkout().to_owned();
        match rooms.iter_mut().find(|room| room.folder == folder || room.project == project) {
            Some(served) => served.project = project,
            None => rooms.extend(ListedRoom::new(folder, project, None)),
        }
    }
    rooms.sort_by_cached_key(|room| {
        (room.project.file_name().map(|it| it.to_ascii_lowercase()), room.project.clone())
    });
    rooms
}
