//! Adds one owner's entries to one file, and keeps a record from which that can be undone.

use std::{
    fs,
    path::{Path, PathBuf},
};

use amr_base::{Error, Lock, Result, files, text::Decoded, words};
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    entries, jsonc,
    records::{Record, Records},
    toml,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    /// JSON in which keys may be bare, and strings in single quotes.
    Json5,
    Toml,
    Lines,
    /// A script that belongs wholly to AMR.
    Script,
}

impl Format {
    /// The format in which these entries were written to this file.
    pub fn of(path: &Path, entries: &Value) -> Self {
        match entries {
            Value::String(_) => Self::Script,
            Value::Array(_) => Self::Lines,
            _ if path.extension().is_some_and(|extension| extension == "toml") => Self::Toml,
            _ => Self::Json5,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Edit {
    pub(super) path: PathBuf,
    pub(super) format: Format,
    pub(super) entries: Value,
    /// The IDE and project that need the entries. Several can need entries in the same file.
    pub(super) owner: String,
    pub(super) records: Records,
    /// For a private file, amr's path with forward slashes. It identifies our entries if the record
    /// is lost.
    pub(super) private_program: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Create,
    Update,
    Remove,
    Unchanged,
    /// Git tracks it, so this machine's paths must stay out.
    LeaveShared,
    /// Git tracks it, and no other file can stand in for it.
    AddByHand,
    /// A script or a skill of someone else's is in its place.
    LeaveOthers,
}

/// A file's bytes, or `None` if there is no file.
type Content = Option<Vec<u8>>;

const BYTE_ORDER_MARK: &str = "\u{feff}";
pub const SCRIPT_MARK: &str = "Written by `amr init`";
/// The name under which a file is written first. It is fixed, so that the next run can remove what
/// a killed one has left.
const UNFINISHED: &str = ".amr-new";

pub fn is_our_script(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| text.contains(SCRIPT_MARK))
}

impl Edit {
    pub(super) fn effect_of_applying(&self) -> Result<Effect> {
        let current = files::read_if_present(&self.path)?;
        let effect = effect(&current, &self.with_entries(&current)?);
        let is_read_only = fs::metadata(&self.path).is_ok_and(|it| it.permissions().readonly());
        if effect != Effect::Unchanged && is_read_only {
            let cause = self.cannot_edit("it is read-only").cause;
            return Err(Error::new(
                cause,
                "Make it writable, or add what `amr init --print` shows.",
            ));
        }
        Ok(effect)
    }

    pub(super) fn effect_of_undoing(&self) -> Result<Effect> {
        let current = files::read_if_present(&self.path)?;
        Ok(effect(&current, &self.remove_owner(&current, &mut self.read_record())?))
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.read_record().is_some_and(|record| record.owners.contains_key(&self.owner))
    }

    pub(super) fn apply(&self) -> Result<()> {
        let _lock = self.begin()?;
        let current = files::read_if_present(&self.path)?;
        let new = self.with_entries(&current)?;
        let mut record = match self.read_record() {
            Some(record) => self.with_outside_changes(record, &current)?,
            // Its entries are there with no record of them, as in a folder that was moved.
            None if (new == current || self.names_amr(&current))
                && self.format != Format::Lines =>
            {
                let original = self.without(&current, &self.entries, &Value::Null)?;
                Record { original: original.map(hex::encode), ..Record::default() }
            }
            None if current.is_none() => {
                Record { found_folder: self.records.found_folder(&self.path), ..Record::default() }
            }
            None => Record { original: current.as_ref().map(hex::encode), ..Record::default() },
        };
        record.owners.insert(self.owner.clone(), self.entries.clone());
        self.save_record(Some(record), &new)?;
        self.write(&current, &new)
    }

    pub(super) fn undo(&self) -> Result<()> {
        let _lock = self.begin()?;
        let current = files::read_if_present(&self.path)?;
        let mut record = self.read_record();
        let new = self.remove_owner(&current, &mut record)?;
        self.write(&current, &new)?;
        if new.is_none() {
            self.remove_empty_folders(record.as_ref().and_then(|it| it.found_folder.as_deref()));
        }
        self.save_record(record, &new)
    }

    /// Keeps other runs out, and removes what a killed one has left.
    fn begin(&self) -> Result<Lock> {
        let lock = self.records.lock()?;
        let _ = fs::remove_file(files::resolve(&self.path).with_file_name(UNFINISHED));
        Ok(lock)
    }

    /// Removes this owner from the record, and returns the file without its entries.
    fn remove_owner(&self, current: &Content, record: &mut Option<Record>) -> Result<Content> {
        let Some(old) = record.take() else {
            // With no record, as after a move, only a private file that starts amr is ours.
            if !self.names_amr(current) {
                return Ok(current.clone());
            }
            return self.without(current, &self.entries, &Value::Null);
        };
        let record = record.insert(self.with_outside_changes(old, current)?);
        let Some(ours) = record.owners.remove(&self.owner) else { return Ok(current.clone()) };
        if record.owners.is_empty() {
            return Ok(record.original());
        }
        if self.format == Format::Script {
            return Ok(current.clone());
        }
        self.without(current, &ours, &self.needed_by_others(record)?)
    }

    /// Whether this is a private file that holds one of AMR's scripts or hooks, or starts this very program.
    fn names_amr(&self, current: &Content) -> bool {
        let Some(program) = &self.private_program else { return false };
        let text = String::from_utf8_lossy(current.as_deref().unwrap_or_default());
        text.replace("\\\\", "/").contains(program)
            || self.format == Format::Script && text.contains(SCRIPT_MARK)
            || self.parse(current).is_ok_and(|(_, value)| entries::has_our_hook(&value))
    }

    /// What the file held before AMR, with the entries of its other owners.
    fn needed_by_others(&self, record: &Record) -> Result<Value> {
        let others = record.owners.iter().filter(|(owner, _)| **owner != self.owner);
        let original = self.parse(&record.original())?.1;
        Ok(others.map(|(_, entries)| entries).fold(original, entries::combined))
    }

    /// The file's value without what this owner added earlier and no longer needs.
    fn without_outdated(&self, value: Value) -> Result<Value> {
        let Some(record) = self.read_record() else { return Ok(value) };
        let earlier = record.owners.get(&self.owner);
        let Some(outdated) = earlier.and_then(|it| entries::outdated(it, &self.entries)) else {
            return Ok(value);
        };
        let rest = entries::removed("", &value, &outdated, &self.needed_by_others(&record)?);
        Ok(rest.unwrap_or_else(|| self.empty()))
    }

    /// Updates the record's original with what others have changed since AMR last wrote the file.
    fn with_outside_changes(&self, mut record: Record, current: &Content) -> Result<Record> {
        if record.written != hash(current) {
            let ours = record.owners.values().fold(Value::Null, entries::combined);
            let kept = match record.original {
                Some(_) => self.parse(&record.original())?.1,
                None => Value::Null,
            };
            record.original = self.without(current, &ours, &kept)?.map(hex::encode);
        }
        Ok(record)
    }

    fn with_entries(&self, current: &Content) -> Result<Content> {
        let (_, value) = self.parse(current)?;
        let wanted = entries::added("the file", &self.without_outdated(value)?, &self.entries)
            .map_err(|wrong| self.cannot_edit(&wrong))?;
        self.rewritten(current, &wanted)
    }

    fn without(&self, current: &Content, ours: &Value, kept: &Value) -> Result<Content> {
        let (text, value) = self.parse(current)?;
        if current.is_none() || self.format == Format::Script {
            return Ok(if text.contains(SCRIPT_MARK) { None } else { current.clone() });
        }
        let rest = entries::removed("", &value, ours, kept);
        let is_bare = rest.as_ref().is_none_or(|rest| {
            kept.is_null() && rest.as_object().is_some_and(|rest| rest.keys().eq(["version"]))
        });
        let new = self.rewritten(current, &rest.unwrap_or_else(|| self.empty()))?;
        // A file with nothing left in it is removed, unless someone has added a comment.
        let has_comment = |bytes: &Vec<u8>| bytes.iter().any(|byte| b"#/".contains(byte));
        Ok(new.filter(|bytes| !is_bare || value == self.empty() || has_comment(bytes)))
    }

    fn empty(&self) -> Value {
        match self.format {
            Format::Json | Format::Json5 | Format::Toml => json!({}),
            Format::Lines => json!([]),
            Format::Script => Value::Null,
        }
    }

    fn parse(&self, content: &Content) -> Result<(String, Value)> {
        let name = self.path.display().to_string();
        let text = Decoded::new(&name, content.as_deref().unwrap_or_default())?.exact()?;
        let value = match self.format {
            Format::Json | Format::Json5 => jsonc::parse(&text, self.format),
            Format::Toml => toml::parse(&text),
            Format::Lines => Ok(text.lines().collect()),
            Format::Script => Ok(text.as_str().into()),
        };
        Ok((text.clone(), value.map_err(|problem| self.cannot_edit(&problem))?))
    }

    /// The text, changed as little as it can be to hold `wanted`.
    fn rewritten(&self, current: &Content, wanted: &Value) -> Result<Content> {
        let (text, value) = &self.parse(current)?;
        if wanted == value {
            return Ok(current.clone());
        }
        let old = current.as_deref().unwrap_or_default();
        if matches!(old, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            let cause = self.cannot_edit("it is in UTF-16, which AMR does not write").cause;
            return Err(Error::new(cause, "Save it as UTF-8 and try again."));
        }
        let new = match self.format {
            Format::Json | Format::Json5 => jsonc::rewrite(text, wanted, self.format),
            Format::Toml => toml::rewrite(text, value, wanted),
            Format::Lines => Ok(rewrite_lines(wanted)),
            Format::Script => Ok(wanted.as_str().unwrap_or_default().to_owned()),
        };
        let mut new = new.map_err(|problem| self.cannot_edit(&problem))?;
        if matches!(self.format, Format::Toml | Format::Lines) {
            new = with_line_ends_of(text, &new);
        }
        // Windows PowerShell reads a script as UTF-8 only if it is marked so.
        let is_powershell = self.path.extension().is_some_and(|extension| extension == "ps1");
        if is_powershell || old.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            new.insert_str(0, BYTE_ORDER_MARK);
        }
        Ok(Some(new.into_bytes()))
    }

    fn cannot_edit(&self, problem: &str) -> Error {
        let cause = format!("{} was left alone: {problem}.", self.path.display());
        Error::new(cause, "Mend or move the file, then try again.")
    }

    fn write(&self, current: &Content, new: &Content) -> Result<()> {
        if new == current {
            return Ok(());
        }
        let Some(bytes) = new else {
            let file = files::resolve(&self.path);
            return fs::remove_file(file).map_err(files::failed("remove", &self.path));
        };
        files::replace_durably_through(&files::resolve(&self.path), UNFINISHED, bytes)?;
        #[cfg(unix)]
        if bytes.starts_with(b"#!/") && self.format == Format::Script {
            let runnable = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            fs::set_permissions(&self.path, runnable)
                .map_err(files::failed("write", &self.path))?;
        }
        Ok(())
    }

    /// Removes the empty folders above the file, up to the IDE's own hidden folder, but none that was
    /// there before.
    fn remove_empty_folders(&self, found: Option<&Path>) {
        let folders = || self.path.ancestors().skip(1).take(3);
        let is_hidden = |folder: &Path| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with('.'))
        };
        let depth = folders().position(is_hidden).map_or(0, |place| place + 1);
        for folder in folders().take(depth).take_while(|folder| Some(*folder) != found) {
            // This fails for a folder that is not empty, as it should.
            let _ = fs::remove_dir(folder);
        }
    }

    fn read_record(&self) -> Option<Record> {
        self.records.read(&self.path)
    }

    fn save_record(&self, record: Option<Record>, written: &Content) -> Result<()> {
        let record = record.map(|record| Record { written: hash(written), ..record });
        self.records.save(&self.path, record.unwrap_or_default())
    }
}

fn rewrite_lines(wanted: &Value) -> String {
    let lines = wanted.as_array().into_iter().flatten().filter_map(Value::as_str);
    lines.map(|line| format!("{line}\n")).collect()
}

/// Gives each line that was in `old` the ending that it had there, and a new line that of the
/// file's first. The TOML editor writes LF throughout.
fn with_line_ends_of(old: &str, new: &str) -> String {
    let ending = |line: &str| if line.ends_with("\r\n") { "\r\n" } else { "\n" };
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let usual = old_lines.first().map_or("\n", |first| ending(first));
    let mut remaining = &old_lines[..];
    let mut text = String::new();
    for line in new.lines() {
        text.push_str(line);
        let is_same =
            |old: &&str| old.trim_end_matches(['\r', '\n']) == line && old.ends_with('\n');
        match remaining.iter().position(is_same) {
            // A blank line says nothing of where in the old text this is.
            Some(index) if index == 0 || !line.is_empty() => {
                text.push_str(ending(remaining[index]));
                remaining = &remaining[index + 1..];
            }
            _ => text.push_str(usual),
        }
    }
    text
}

fn hash(content: &Content) -> String {
    content.as_ref().map(|bytes| words::hash(&hex::encode(bytes))).unwrap_or_default()
}

fn effect(current: &Content, new: &Content) -> Effect {
    match (current, new) {
        _ if current == new => Effect::Unchanged,
        (None, _) => Effect::Create,
        (_, None) => Effect::Remove,
        _ => Effect::Update,
    }
}
