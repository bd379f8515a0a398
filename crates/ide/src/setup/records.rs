//! What AMR remembers of each settings file that it has edited, so that the edits can be undone.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use amr_base::{Lock, Result, files, words};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entries;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub path: PathBuf,
    /// The file without AMR, in hex; absent if there was none.
    pub original: Option<String>,
    /// The innermost folder above the file that was there before AMR, if AMR made the file.
    pub found_folder: Option<PathBuf>,
    /// The hash of what AMR last wrote. While the file still has it, nobody else has changed it.
    pub written: String,
    /// The entries that each owner added. An owner's name ends with its project's folder.
    pub owners: BTreeMap<String, Value>,
    /// The room of each of those folders, by which it is known after a move.
    pub rooms: BTreeMap<PathBuf, PathBuf>,
}

impl Record {
    pub fn original(&self) -> Option<Vec<u8>> {
        hex::decode(self.original.as_ref()?).ok()
    }
}

/// The records under `AMR_HOME/setup`, as one project uses them.
#[derive(Debug, Clone)]
pub struct Records {
    folder: PathBuf,
    project: PathBuf,
    room: Option<PathBuf>,
}

impl Records {
    pub fn new(amr_home: &Path, project: &Path, room: Option<PathBuf>) -> Self {
        Self { folder: amr_home.join("setup"), project: project.to_owned(), room }
    }

    pub fn lock(&self) -> Result<Lock> {
        files::create_private_dir(&self.folder)?;
        Lock::acquire(&self.folder.join("lock"))
    }

    pub fn read(&self, file: &Path) -> Option<Record> {
        files::read_json(&self.path_for(file))
    }

    /// Saves the record, or removes it if it has no owner left.
    pub fn save(&self, file: &Path, mut record: Record) -> Result<()> {
        if record.owners.is_empty() {
            let _ = fs::remove_file(self.path_for(file));
            return Ok(());
        }
        record.path = file.to_owned();
        record.rooms.extend(self.room.clone().map(|room| (self.project.clone(), room)));
        files::replace_durably(&self.path_for(file), json!(record).to_string().as_bytes())
    }

    /// Each file that this IDE has entries in for this project, with their owner and those entries.
    pub fn owned_by(&self, ide: &str) -> Vec<(PathBuf, String, Value)> {
        let project = format!(" {}", self.project.display());
        let mut owned = Vec::new();
        for Record { path, owners, .. } in self.all().into_iter().filter(|it| it.path.is_absolute())
        {
            for (owner, entries) in owners {
                if owner.split([' ', '-']).next() == Some(ide) && owner.ends_with(&project) {
                    owned.push((path.clone(), owner, entries));
                }
            }
        }
        owned
    }

    /// The innermost folder above this new file that exists, and that AMR did not make for another.
    pub fn found_folder(&self, file: &Path) -> Option<PathBuf> {
        let records = self.all();
        let was_made = |folder: &Path| {
            records.iter().any(|it| {
                let is_inside = |found: &PathBuf| folder != found && folder.starts_with(found);
                it.path.starts_with(folder) && it.found_folder.as_ref().is_some_and(is_inside)
            })
        };
        file.ancestors().skip(1).find(|it| it.is_dir() && !was_made(it)).map(Path::to_owned)
    }

    fn all(&self) -> Vec<Record> {
        files::entries(&self.folder).filter_map(|path| files::read_json(&path)).collect()
    }

    /// Takes over what was recorded for this room under a folder that no longer exists.
    pub fn follow_move(&self) -> Result<()> {
        let former_folder = |record: &Record| {
            let mut rooms = record.rooms.iter();
            let found = rooms.find(|(it, room)| Some(*room) == self.room.as_ref() && !it.exists());
            found.map(|(folder, _)| folder.clone())
        };
        for record in self.all() {
            if let Some(former) = former_folder(&record) {
                let _lock = self.lock()?;
                self.take_over(record, &former)?;
            }
        }
        Ok(())
    }

    fn take_over(&self, mut record: Record, former: &Path) -> Result<()> {
        record.rooms.remove(former);
        for (owner, entries) in std::mem::take(&mut record.owners) {
            let owner = match owner.strip_suffix(&format!(" {}", former.display())) {
                Some(ide) => format!("{ide} {}", self.project.display()),
                None => owner,
            };
            let slot = record.owners.entry(owner).or_default();
            *slot = entries::combined(slot.take(), &entries);
        }
        let old_file = record.path.clone();
        let Ok(inside) = old_file.strip_prefix(former) else { return self.save(&old_file, record) };
        // The folder may have been a worktree, and the project have a record of its own.
        let file = self.project.join(inside);
        let found = record.found_folder.take();
        record.found_folder =
            found.and_then(|it| Some(self.project.join(it.strip_prefix(former).ok()?)));
        if self.read(&file).is_none() && file.exists() {
            self.save(&file, record)?;
        }
        self.save(&old_file, Record::default())
    }

    fn path_for(&self, file: &Path) -> PathBuf {
        self.folder.join(format!("{}.json", &words::hash(&file.to_string_lossy())[..32]))
    }
}
