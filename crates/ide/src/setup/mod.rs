//! Connects an IDE to a project by merging a few entries into its settings.

mod git;
mod json;
mod toml;

use std::{
    env,
    path::{Path, PathBuf},
};

use amr_secretary::Refusal;
use amr_store::{Result, files, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use git::keep_out_of_git;

use crate::Profile;

/// One settings file, and what AMR needs in it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ConfigFile {
    /// From the project's top, or from the home folder after `~/`.
    path: String,
    relocated_by: Option<Relocation>,
    when: When,
    /// Objects are merged, lists are added to, and the rest is set. `{amr}` is the program's
    /// path and `{project}` the project's.
    merge: Value,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Relocation {
    variable: String,
    replaces: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum When {
    Always,
    /// It will hold this machine's paths: written only if git does not track it, then ignored.
    Private,
    /// Stands in for this private file, if git tracks that.
    InsteadOf(String),
}

/// Where the settings are, and the program that they start.
#[derive(Debug, Clone)]
pub struct Site {
    pub project: PathBuf,
    pub home: PathBuf,
    pub program: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    pub path: PathBuf,
    pub effect: Effect,
    /// Whether it is kept out of git.
    pub private: bool,
    #[serde(skip)]
    content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Create,
    Update,
    Unchanged,
    /// Git tracks it, so this machine's paths must stay out.
    LeaveShared,
}

impl Site {
    pub fn here(project: &Path) -> Result<Self> {
        let home = env::home_dir().ok_or_else(|| {
            Refusal::new("This account has no home folder.", "Set HOME and try again.")
        })?;
        let program = env::current_exe().map_err(files::failed("find", Path::new("amr")))?;
        Ok(Self { project: project.to_owned(), home, program })
    }

    fn fill(&self, template: &Value) -> Value {
        let project = self.project.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        let fill = |text: &str| {
            text.replace("{amr}", &self.program.to_string_lossy()).replace("{project}", &project)
        };
        match template {
            Value::String(text) => fill(text).into(),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| (fill(key), self.fill(value))).collect()
            }
            other => other.clone(),
        }
    }

    fn locate(&self, file: &ConfigFile) -> PathBuf {
        let moved = file.relocated_by.as_ref().and_then(|by| {
            let base = env::var_os(&by.variable).filter(|base| !base.is_empty())?;
            Some((PathBuf::from(base), file.path.strip_prefix(&by.replaces)?))
        });
        let (mut path, rest) = moved.unwrap_or_else(|| match file.path.strip_prefix('~') {
            Some(rest) => (self.home.clone(), rest),
            None => (self.project.clone(), &file.path),
        });
        path.extend(rest.split('/').filter(|part| !part.is_empty()));
        path
    }
}

impl Profile {
    /// Whether the IDE is on the PATH or has a folder of settings in the home folder.
    pub fn is_installed(&self, site: &Site) -> bool {
        site.home.join(format!(".{}", self.id)).is_dir()
            || self.programs.iter().any(|program| which::which(program).is_ok())
    }

    /// What connecting would change. A file that cannot be understood fails the whole plan.
    pub fn plan(&self, site: &Site) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for file in &self.config {
            let (path, private) = (site.locate(file), file.when == When::Private);
            let (effect, content) = match &file.when {
                When::InsteadOf(other) if !git::tracks(&site.project.join(other)) => continue,
                When::Private if git::tracks(&path) => (Effect::LeaveShared, String::new()),
                _ => merged(&path, &site.fill(&file.merge))?,
            };
            changes.push(Change {
                path,
                effect,
                private: private && effect != Effect::LeaveShared,
                content,
            });
        }
        Ok(changes)
    }
}

impl Change {
    pub fn apply(&self) -> Result<()> {
        if self.private {
            keep_out_of_git(&self.path)?;
        }
        match self.effect {
            Effect::Create | Effect::Update => {
                files::replace_durably(&self.path, self.content.as_bytes())
            }
            Effect::Unchanged | Effect::LeaveShared => Ok(()),
        }
    }
}

fn merged(path: &Path, wanted: &Value) -> Result<(Effect, String)> {
    let bytes = files::read_if_present(path)?;
    let raw = bytes.as_deref().unwrap_or_default();
    let old = text::decode(&path.display().to_string(), raw)?;
    let is_toml = path.extension().is_some_and(|end| end == "toml");
    let new = if is_toml { toml::merge(&old, wanted) } else { json::merge(&old, wanted) };
    let new = new.map_err(|problem| {
        Refusal::new(
            format!(
                "{} was left alone, because it cannot be understood: {problem}.",
                path.display()
            ),
            "Mend the file, then run `amr init` again.",
        )
    })?;
    let effect = match bytes {
        None => Effect::Create,
        Some(_) if new == old => Effect::Unchanged,
        Some(_) => Effect::Update,
    };
    let had_crlf = raw.contains(&b'\r');
    Ok((effect, if had_crlf { new.replace('\n', "\r\n") } else { new }))
}

/// A command line is one value: adding to someone's earlier one would break it.
fn is_whole_value(key: &str) -> bool {
    matches!(key, "args" | "command")
}
