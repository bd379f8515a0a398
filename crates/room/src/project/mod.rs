//! Finds the room that a folder belongs to, and the place where that room's data is stored.
//!
//! A project has a small marker file that holds its room's id. The data is under `AMR_HOME`, in a
//! folder named after that id.

mod directory;
pub mod fleet;
mod marker;
pub mod membership;
mod ownership;
pub mod paths;
pub mod settings;

use std::{
    env,
    path::{Path, PathBuf},
};

use amr_base::{
    Error, Lock, Result,
    files::{self, failed},
};
use amr_sessions::{Attendance, Client, Hosts};

use self::{
    marker::{keep_out_of_git, marker_for, plain_marker},
    membership::Membership,
};

const ID_BYTES: usize = 8;

/// A checkout or folder that can have a room.
#[derive(Debug, Clone)]
pub struct Project {
    /// The top of this checkout.
    pub root: PathBuf,
    marker: PathBuf,
    home: PathBuf,
    /// Whether `home` is not the default, and so must be written into the marker.
    home_is_chosen: bool,
    /// Present when the room is in a database.
    membership: Option<Membership>,
}

struct Marker {
    id: String,
    /// The `AMR_HOME` that the room was made under, for IDEs started without that variable.
    home: Option<PathBuf>,
}

impl Project {
    /// Finds the project that contains `folder`.
    pub fn of(folder: &Path) -> Result<Self> {
        Self::on_this_machine(folder)?.with_membership()
    }

    /// Like `of`, but ignores any shared database.
    pub fn on_this_machine(folder: &Path) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let Some(home) = variable("AMR_HOME") {
            return Self::under(folder, Path::new(&home));
        }
        let Some(data) = dirs::data_local_dir() else {
            let remedy = "Set AMR_HOME to a folder for AMR's rooms.";
            return Err(Error::new("This account has no data folder.", remedy));
        };
        let mut project = Self::under(folder, &data.join("amr"))?;
        project.home_is_chosen = variable("XDG_DATA_HOME").is_some();
        if let Ok(Some(Marker { id, home: Some(home) })) = project.read_marker()
            && (room_folder(&home, &id).is_dir() || home.join("machine.json").is_file())
        {
            project.home = home;
            project.home_is_chosen = true;
        }
        Ok(project)
    }

    /// Finds the project that contains `folder`, with its rooms stored under `home`.
    pub fn under(folder: &Path, home: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder).map_err(failed("open", folder))?;
        if !folder.is_dir() {
            let cause = format!("{} is not a folder.", folder.display());
            return Err(Error::new(cause, "Name the project's folder."));
        }
        let found = folder.ancestors().find_map(|top| Some((top.to_owned(), marker_for(top)?)));
        let (project, marker) = found.unwrap_or_else(|| (folder.clone(), plain_marker(&folder)));
        let home = std::path::absolute(home).map_err(failed("open", home))?;
        Ok(Self { root: project, marker, home, home_is_chosen: true, membership: None })
    }

    /// Creates a project in `folder` that keeps its room's data there too, even if `folder` is
    /// inside another project.
    pub fn throwaway(folder: &Path, name: &str) -> Result<Self> {
        let root = folder.join(name);
        files::create_private_dir(&root)?;
        let marker = plain_marker(&root);
        Ok(Self { root, marker, home: folder.join("home"), home_is_chosen: true, membership: None })
    }

    /// The checkout that all worktrees come from.
    pub fn main_checkout(&self) -> &Path {
        checkout_holding(&self.marker).unwrap_or(&self.root)
    }

    /// Whether this is a git checkout or has a marker, and not just any folder.
    pub fn is_a_project(&self) -> bool {
        marker_for(&self.root).is_some()
    }

    /// Whether `folder` is in this project or one of its worktrees.
    pub fn holds(&self, folder: &Path) -> bool {
        self.checkout_of(folder).is_some()
    }

    /// The top of the checkout of this project that `folder` is in.
    pub(crate) fn checkout_of(&self, folder: &Path) -> Option<PathBuf> {
        let other = Self::under(folder, &self.home).ok()?;
        (other.marker == self.marker).then_some(other.root)
    }

    /// The `AMR_HOME` that leads another process to this room.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// The programs on this machine that have hosted a seat.
    pub fn hosts(&self) -> Hosts {
        Hosts::in_home(&self.home)
    }

    /// Marks a window as idle when its turn ended while the room was unavailable. Otherwise it
    /// would still seem busy, and the courier would not wake it.
    pub fn note_idle(&self, client: &Client) {
        if let Some(folder) = self.last_known_folder() {
            Attendance::new(&folder, Default::default()).note_idle(&client.connection);
        }
    }

    /// The room's folder, if there is a room.
    pub fn existing(&self) -> Result<Option<PathBuf>> {
        if let Some(membership) = &self.membership {
            return Ok(self.locate(membership, false)?.map(|key| room_folder(&self.home, &key)));
        }
        let folder = self.id()?.map(|id| room_folder(&self.home, &id));
        Ok(folder.filter(|folder| folder.is_dir()))
    }

    /// Returns the room's folder, first giving the project a new room if it has none.
    pub(crate) fn ensure(&self) -> Result<PathBuf> {
        let key = match &self.membership {
            Some(membership) => self.locate(membership, true)?,
            None => None,
        };
        Ok(room_folder(&self.home, &key.map_or_else(|| self.ensure_id(), Ok)?))
    }

    /// The id in the marker, unless the marker is a copy of another project's.
    pub(crate) fn id(&self) -> Result<Option<String>> {
        Ok(self.read_marker()?.map(|marker| marker.id).filter(|id| self.owns(id)))
    }

    pub(crate) fn ensure_id(&self) -> Result<String> {
        if let Some(id) = self.id()? {
            return Ok(id);
        }
        files::create_private_dir(&self.home)?;
        let _create_lock = Lock::acquire(&self.home.join("create.lock"))?;
        if self.id()?.is_none() {
            self.adopt(&self.unused_folder())?;
        }
        Ok(self.id()?.unwrap_or_default())
    }

    pub(crate) fn unused_folder(&self) -> PathBuf {
        room_folder(&self.home, &files::random_hex(ID_BYTES))
    }

    /// Makes the room in `folder` the project's.
    pub(crate) fn adopt(&self, folder: &Path) -> Result<()> {
        let id = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut marker = format!("{id}\n");
        if self.home_is_chosen {
            marker.push_str(&format!("{}\n", self.home.display()));
        }
        if self.marker.ends_with(".amr/room") {
            keep_out_of_git(&self.marker)?;
        }
        let former = self.id().ok().flatten();
        files::replace_durably(&self.marker, marker.as_bytes())?;
        self.record_ownership(&id)?;
        former.map_or(Ok(()), |former| self.retire(&former))
    }

    fn read_marker(&self) -> Result<Option<Marker>> {
        let Some(bytes) = files::read_if_present(&self.marker)? else { return Ok(None) };
        let text = amr_base::text::lossy(&bytes);
        let mut lines = text.lines().map(str::trim);
        let is_id =
            |id: &&str| id.len() == 2 * ID_BYTES && id.bytes().all(|c| c.is_ascii_hexdigit());
        let id = lines.next().filter(is_id).ok_or_else(|| {
            Error::new(
                format!("{} does not hold a room's id.", self.marker.display()),
                format!(
                    "Put in it the name of the room's folder under {}, or delete it to start a new room.",
                    self.home.join("rooms").display()
                ),
            )
        })?;
        Ok(Some(Marker { id: id.to_owned(), home: lines.next().map(PathBuf::from) }))
    }
}

/// The checkout whose `.git` or `.amr` folder holds the marker.
fn checkout_holding(marker: &Path) -> Option<&Path> {
    let folder = marker.parent()?;
    [".git", ".amr"].iter().any(|name| folder.ends_with(name)).then(|| folder.parent())?
}

pub(crate) fn room_folder(home: &Path, id: &str) -> PathBuf {
    home.join("rooms").join(id)
}
