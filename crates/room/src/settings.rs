//! `amr.yaml`, and the Director's trust in it. Agents can edit that file, and it arrives with
//! a clone, so trust is in its exact content and is kept on this machine, outside the project.

use std::path::PathBuf;

use amr_secretary::{Actor, Powers, Settings, limits, words};
use amr_store::{files, text};

use crate::{Result, Room, yaml_file};

#[derive(Debug, Clone)]
pub struct SettingsFile {
    pub path: PathBuf,
    /// As written, trusted or not.
    pub settings: Settings,
    pub is_trusted: bool,
    pub hash: String,
}

impl Room {
    /// `None` if the project has no such file.
    pub fn settings_file(&self) -> Result<Option<SettingsFile>> {
        // Every worktree shares the room, and so the main checkout's settings.
        let path = self.place.main_checkout().join("amr.yaml");
        if !path.exists() {
            return Ok(None);
        }
        let yaml = text::read_path(&path, limits::YAML_BYTES)?;
        let settings =
            Settings::parse(&yaml).map_err(|mistake| yaml_file::explain(&path, &yaml, mistake))?;
        let hash = words::hash(&yaml);
        let trusted = files::read_if_present(&self.folder.join("trusted"))?;
        let is_trusted =
            settings.powers == Powers::default() || trusted.as_deref() == Some(hash.as_bytes());
        Ok(Some(SettingsFile { path, settings, is_trusted, hash }))
    }

    /// The settings in force. A wrong file leaves the defaults; `amr doctor` names the mistake.
    pub fn settings(&self) -> Settings {
        match self.settings_file() {
            Ok(Some(file)) if file.is_trusted => file.settings,
            Ok(Some(file)) => Settings { powers: Powers::default(), ..file.settings },
            Ok(None) | Err(_) => Settings::default(),
        }
    }

    /// Trusts the content that was read, whatever the file holds by now.
    pub fn trust(&mut self, by: &Actor, file: &SettingsFile) -> Result<()> {
        by.require_director("trust amr.yaml")?;
        files::replace_durably(&self.folder.join("trusted"), file.hash.as_bytes())?;
        self.store.ring();
        Ok(())
    }
}
