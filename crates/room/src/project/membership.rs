//! Works out whether a project's room is in a shared database, and which room it is there.
//!
//! That comes from the environment or from the user's own settings. It never comes from a file in
//! the project, because an agent or a clone could supply one.

use std::{fs, path::PathBuf};

use amr_base::{
    Error, Result,
    files::{self, failed},
    variable, words,
};
use amr_store::postgres::{Database, Identity};
use serde::{Deserialize, Serialize};

use crate::{Project, project::room_folder};

pub const DATABASE_VARIABLE: &str = "AMR_DATABASE_URL";
pub const ROOM_VARIABLE: &str = "AMR_ROOM";

#[derive(Debug, Clone)]
pub struct Membership {
    pub database: Database,
    room: Option<String>,
    /// False if only this process's environment names the database.
    pub is_saved: bool,
}

/// What `amr fleet join` stores in the user's settings.
#[derive(PartialEq, Serialize, Deserialize)]
struct SavedMembership {
    database_url: String,
    room: Option<String>,
}

/// The room that was first found for a checkout. The checkout keeps it, even if its origin changes
/// later.
#[derive(PartialEq, Serialize, Deserialize)]
struct PinnedRoom {
    key: String,
    /// False until the project has a commit or an origin, by which its clones can find the same
    /// room.
    is_recognisable: bool,
}

impl Project {
    /// Returns this project with its room in the database at `url`. Without a `room` name, the room
    /// is found by the project's git history.
    pub fn in_database(mut self, url: &str, room: Option<String>) -> Result<Self> {
        if let Some(name) = &room {
            check_name("room", name)?;
        }
        self.membership = Some(Membership { database: Database::at(url)?, room, is_saved: false });
        Ok(self)
    }

    pub(crate) fn with_membership(self) -> Result<Self> {
        let saved = self.saved()?;
        let url = variable(DATABASE_VARIABLE).or(saved.as_ref().map(|it| it.database_url.clone()));
        let Some(url) = url else { return Ok(self) };
        let saved = saved.filter(|saved| saved.database_url == url);
        let room = variable(ROOM_VARIABLE).or(saved.as_ref().and_then(|saved| saved.room.clone()));
        let mut project = self.in_database(&url, room)?;
        if let Some(membership) = &mut project.membership {
            membership.is_saved = saved.is_some_and(|saved| saved.room == membership.room);
        }
        Ok(project)
    }

    pub(crate) fn with_saved_membership(self) -> Result<Self> {
        let Some(SavedMembership { database_url, room }) = self.saved()? else { return Ok(self) };
        let mut project = self.in_database(&database_url, room)?;
        project.membership.iter_mut().for_each(|membership| membership.is_saved = true);
        Ok(project)
    }

    pub fn is_in_database(&self) -> bool {
        self.membership.is_some()
    }

    /// Whether only the environment names the database. An IDE started without that variable would
    /// then get a different room.
    pub fn depends_on_environment(&self) -> bool {
        self.membership.as_ref().is_some_and(|membership| !membership.is_saved)
    }

    /// Connects to the database and, if that works, stores it in the user's settings for this
    /// project.
    pub fn join(self, url: &str, room: Option<String>) -> Result<Self> {
        let saved = SavedMembership { database_url: url.to_owned(), room: room.clone() };
        let is_switching = self.saved().ok().flatten().as_ref() != Some(&saved);
        let _closed = if is_switching { self.require_closed()? } else { None };
        let mut project = self.in_database(url, room)?;
        project.require_usable_database()?;
        project.ensure_id()?;
        if let Some(membership) = project.membership.clone() {
            let _ = project.pin_file(&membership)?.map(fs::remove_file);
            project.locate(&membership, true)?;
            project.membership = Some(Membership { is_saved: true, ..membership });
        }
        save(project.fleet_file("json")?, &saved)?;
        Ok(project)
    }

    /// Checks that the room's database, if it has one, can be used at its address.
    pub fn require_usable_database(&self) -> Result<()> {
        self.membership.as_ref().map_or(Ok(()), |it| it.database.require_sessions())
    }

    /// Removes the database from the user's settings, and returns whether one was set.
    pub fn leave(&self) -> Result<bool> {
        let Some(path) = self.fleet_file("json")?.filter(|path| path.exists()) else {
            return Ok(false);
        };
        let _closed = self.require_closed()?;
        fs::remove_file(&path).map(|()| true).map_err(failed("remove", &path))
    }

    fn saved(&self) -> Result<Option<SavedMembership>> {
        let Some(path) = self.fleet_file("json")? else { return Ok(None) };
        let Some(json) = files::read_if_present(&path)? else { return Ok(None) };
        amr_base::text::parse_json(&json).map(Some).map_err(|_| {
            let cause = format!("{} does not name a database.", path.display());
            Error::new(cause, "Run `amr fleet leave`, then `amr fleet join` again.")
        })
    }

    fn fleet_file(&self, extension: &str) -> Result<Option<PathBuf>> {
        Ok(self.id()?.map(|id| self.home().join("fleet").join(format!("{id}.{extension}"))))
    }

    fn pin_file(&self, Membership { database, room, .. }: &Membership) -> Result<Option<PathBuf>> {
        self.fleet_file(&format!("{}.room", &words::hash(&format!("{database} {room:?}"))[..16]))
    }

    fn pinned_room(&self) -> Option<PinnedRoom> {
        let path = self.pin_file(self.membership.as_ref()?).ok()??;
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// This machine's folder for the room, found without contacting the database.
    pub fn last_known_folder(&self) -> Option<PathBuf> {
        let key =
            if self.is_in_database() { self.pinned_room()?.key } else { self.id().ok()?? };
        Some(room_folder(&self.home, &key)).filter(|folder| folder.is_dir())
    }

    /// Finds the key of the project's room in the database, creating the room if `create` is set.
    pub(crate) fn locate(&self, membership: &Membership, create: bool) -> Result<Option<String>> {
        let database = &membership.database;
        let earlier = self.pinned_room();
        let mut key = None;
        if let Some(earlier) = &earlier {
            key = database.find(&Identity::named(&earlier.key))?.map(|(key, _)| key);
            if key.is_some() && (earlier.is_recognisable || !create) {
                return Ok(key);
            }
        }
        let mut identity = match &membership.room {
            Some(name) => Identity::named(name),
            None => {
                let found = amr_workspace::project::identify(&self.root)?;
                Identity { name: None, origin: found.origin, root: found.first_commit }
            }
        };
        let is_recognisable = identity != Identity::default();
        if !is_recognisable {
            // Fall back on the marker's id, which a copy of the whole folder also has.
            identity.root = if create { Some(self.ensure_id()?) } else { self.id()? };
        }
        if key.is_none() {
            key = database.find(&identity)?.map(|(key, _)| key);
        }
        let key = match key {
            Some(key) if membership.room.is_some() => key,
            Some(key) => database.update_identity(&key, &identity).map(|()| key)?,
            None if create => database.find_or_create(&identity, &self.suggested_room_name())?.0,
            None => return Ok(None),
        };
        let found = PinnedRoom { key, is_recognisable };
        if earlier.as_ref() != Some(&found) {
            self.ensure_id()?;
            save(self.pin_file(membership)?, &found)?;
        }
        Ok(Some(found.key))
    }

    fn suggested_room_name(&self) -> String {
        sanitise_name(&self.name())
    }
}

fn save(path: Option<PathBuf>, settings: &impl Serialize) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    path.parent().map_or(Ok(()), files::create_private_dir)?;
    files::replace_durably(&path, &serde_json::to_vec_pretty(settings).unwrap_or_default())
}

const MAX_NAME_CHARS: usize = 64;

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "-_.:".contains(c)
}

/// Makes a valid name for a room or a machine from any text. It is short enough for a key to be
/// appended.
pub fn sanitise_name(text: &str) -> String {
    text.chars().map(|c| if is_name_char(c) { c } else { '-' }).take(MAX_NAME_CHARS / 2).collect()
}

pub fn check_name(of: &str, name: &str) -> Result<()> {
    if (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && name.chars().all(is_name_char) {
        return Ok(());
    }
    Err(Error::new(
        format!("{} cannot be a {of}'s name.", words::quoted(name)),
        format!("Use up to {MAX_NAME_CHARS} letters, digits, `-`, `_`, `.` and `:`."),
    ))
}
