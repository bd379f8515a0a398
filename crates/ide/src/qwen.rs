//! Qwen Code's approval of a project's servers.

use std::path::Path;

use amr_base::words;
use amr_workspace::project;
use serde_json::{Value, json};

use crate::setup::read_settings;

pub const ID: &str = "qwen";
/// Where it keeps the hashes of the servers that it may start, written as a profile writes paths.
pub(crate) const APPROVALS_FILE: &str = "{settings}/mcpApprovals.json";

/// The entries of [`APPROVALS_FILE`] for the server that AMR has written into `.mcp.json`, if it has.
/// That one hides Qwen Code's own entry of the same name, and does not start until it is approved.
pub(crate) fn approval(project: &Path, program: &Path) -> Option<Value> {
    let file = project.join(".mcp.json");
    let mut server = read_settings(&file).ok()?.pointer_mut("/mcpServers/amr")?.take();
    if project::tracks(&file) || server["command"] != *program.to_string_lossy() {
        return None;
    }
    server.sort_all_objects();
    let record = json!({ "hash": words::hash(&server.to_string()), "status": "approved" });
    let folder = project.to_string_lossy().into_owned();
    let folder = if cfg!(windows) { folder.to_lowercase() } else { folder };
    Some(json!({ folder: { "amr": record } }))
}
