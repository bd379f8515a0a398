//! Starts a room's server as a process of its own.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use amr_base::{Error, Result, files};

use super::{Registry, ServerRecord, rooms};

const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// What a guest gets of this process's environment. The rest may be another project's secrets.
const ACCOUNT_VARIABLES: [&str; 18] = [
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "TMPDIR",
    "TMUX_TMPDIR",
    "XDG_CONFIG_HOME",
    "XDG_RUNTIME_DIR",
    "AMR_LOG",
    "SystemRoot",
    "ComSpec",
    "PATHEXT",
    "USERPROFILE",
    "USERNAME",
    "APPDATA",
    "LOCALAPPDATA",
    "TEMP",
    "TMP",
];

/// Starts `amr serve` in the background, with this process's environment, and returns once a server answers.
pub fn start_server(project: &Path, room: &Path, port: Option<u16>) -> Result<ServerRecord> {
    let mut command = amr_courier::in_background(project, "serve").map_err(cannot_start)?;
    command.args(port.map(|port| format!("--port={port}")));
    start(&mut command, room, |server| !server.is_guest).map(|(record, _)| record)
}

/// Starts a server for a room in which nobody has run `amr up`. It ends when its input is closed.
pub(super) fn start_guest(
    project: &Path,
    room: &Path,
    home: &Path,
) -> Result<(ServerRecord, Child)> {
    let mut command = amr_courier::in_background(project, "serve-guest").map_err(cannot_start)?;
    let kept = ACCOUNT_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?)));
    command
        .env_clear()
        .envs(kept)
        .env("PATH", shared_path(home))
        .env("AMR_HOME", home)
        .stdin(Stdio::piped());
    start(&mut command, room, |_| true)
}

/// This process's `PATH`, without the tools that are inside a project, such as its virtual environment.
fn shared_path(home: &Path) -> OsString {
    let projects: Vec<PathBuf> = rooms::list(home).into_iter().map(|room| room.project).collect();
    let is_shared = |folder: &PathBuf| !projects.iter().any(|project| folder.starts_with(project));
    let path = env::var_os("PATH").unwrap_or_default();
    env::join_paths(env::split_paths(&path).filter(is_shared)).unwrap_or_default()
}

fn start(
    command: &mut Command,
    room: &Path,
    will_do: fn(&ServerRecord) -> bool,
) -> Result<(ServerRecord, Child)> {
    let path = room.join("serve.log");
    let log = fs::File::create(&path).map_err(files::failed("write", &path))?;
    let mut server = command.stderr(log).spawn().map_err(cannot_start)?;
    loop {
        // This is checked before the record, because a server also exits when another one started
        // first. That one's record is then found.
        let has_exited = server.try_wait().map_err(cannot_start)?.is_some();
        if let Some(record) = Registry::find(room)?.filter(will_do) {
            return Ok((record, server));
        }
        if has_exited {
            let stderr = fs::read_to_string(&path).unwrap_or_default();
            let stderr = stderr.rsplit("error: ").next().unwrap_or_default().trim();
            let (cause, remedy) = stderr
                .rsplit_once('\n')
                .unwrap_or(("The server stopped at once.", "Run `amr serve` to see why."));
            return Err(Error::new(cause, remedy));
        }
        thread::sleep(POLL_INTERVAL);
    }
}

fn cannot_start(error: std::io::Error) -> Error {
    Error::new(format!("Cannot start the server: {error}."), "Run `amr serve` instead.")
}
