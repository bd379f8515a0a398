//! Lists the rooms of this machine, without opening any.

use std::{
    fs,
    path::{Path, PathBuf},
};

use amr_base::files;

use super::checkout_holding;
use crate::Project;

impl Project {
    /// Each project under this `AMR_HOME` that still exists and has a room, with the room's folder,
    /// in the order of their names. A database that only this process's environment names is not
    /// taken to be theirs.
    pub fn all_under(home: &Path) -> Vec<(Self, PathBuf)> {
        let records = files::entries(&home.join("projects"));
        let records = records.filter(|path| path.extension().is_some_and(|it| it == "path"));
        let mut found: Vec<_> =
            records.filter_map(|record| Self::recorded_in(&record, home)).collect();
        found.sort_by(|a, b| (&a.1, &a.0.root).cmp(&(&b.1, &b.0.root)));
        found.dedup_by(|a, b| a.1 == b.1);
        found.sort_by_cached_key(|(project, _)| {
            (project.name().to_lowercase(), project.root.clone())
        });
        found
    }

    fn recorded_in(record: &Path, home: &Path) -> Option<(Self, PathBuf)> {
        let marker = PathBuf::from(fs::read_to_string(record).ok()?);
        let checkout = checkout_holding(&marker).map(Path::to_owned);
        let checkout = checkout.or_else(|| {
            fs::read_to_string(record.with_extension("root")).ok().map(PathBuf::from)
        })?;
        let project = Self::under(&checkout, home).ok().filter(|it| it.marker == marker)?;
        let project = project.with_saved_membership().ok()?;
        let folder = project.last_known_folder()?;
        Some((project, folder))
    }

    /// The name of its main folder.
    pub fn name(&self) -> String {
        self.main_checkout().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}
