//! One spelling for each of a project's paths, however it was written and in whichever worktree.

use std::path::{Component, Path, PathBuf};

use crate::Place;

impl Place {
    /// As `teamwork::paths` takes them, each once.
    pub(crate) fn spell_claims(&self, given: &[String], folder: &Path) -> Vec<String> {
        let mut spelt: Vec<String> = Vec::new();
        for path in given {
            let path = path.trim().trim_matches(['"', '\'', '`']);
            let (mut name, on_disk) = self.spell(path, self.base_of(path, folder));
            let last = name.rsplit('/').next().unwrap_or_default();
            // What does not exist yet is taken for a folder unless it has an extension.
            let is_folder = on_disk.is_dir()
                || path.ends_with(['/', '\\'])
                || !on_disk.exists() && !last.trim_start_matches('.').contains(['.', '*', '{']);
            if is_folder {
                name.push('/');
            }
            if !spelt.contains(&name) {
                spelt.push(name);
            }
        }
        spelt
    }

    /// A claim is from the project's top, unless it plainly is from where its writer is.
    fn base_of<'a>(&'a self, path: &str, folder: &'a Path) -> &'a Path {
        let first = path.split(['/', '\\']).next().unwrap_or_default();
        let is_only_there = folder.join(first).exists() && !self.project.join(first).exists();
        if first == "." || first == ".." || is_only_there { folder } else { &self.project }
    }

    /// From the top of its checkout with `/` between its parts, or whole if it lies outside;
    /// and where it is on disk.
    pub(crate) fn spell(&self, given: &str, base: &Path) -> (String, PathBuf) {
        let text = given.replace('\\', "/");
        let text = match text.strip_prefix("file://") {
            // `file:///C:/…`
            Some(rest) if rest.get(2..3) == Some(":") => &rest[1..],
            rest => rest.unwrap_or(&text),
        };
        let at_home = text.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        let path = resolve(&at_home.unwrap_or_else(|| base.join(text)));
        let nearest = path.ancestors().find(|folder| folder.is_dir());
        let checkout = nearest
            .and_then(|folder| self.checkout_of(folder))
            .unwrap_or_else(|| self.project.clone());
        let name =
            path.strip_prefix(&checkout).unwrap_or(&path).to_string_lossy().replace('\\', "/");
        (if name.is_empty() { ".".to_owned() } else { name }, path)
    }
}

/// With its links followed, as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            Component::Normal(_) => {
                resolved.push(part);
                resolved = dunce::canonicalize(&resolved).unwrap_or(resolved);
            }
            _ => resolved.push(part),
        }
    }
    resolved
}
