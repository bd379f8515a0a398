//! Roo Code's IPC socket, which Zoo Code keeps. It speaks node-ipc: JSON, then a form feed.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    sync::mpsc,
    thread,
    time::Duration,
};

use amr_ide::Profile;
use amr_room::Watch;
use serde_json::{Value, json};

use super::{Hold, Send};

const END: u8 = 0x0c;
const PATIENCE: Duration = Duration::from_secs(3);

pub fn prepare(profile: &Profile, watch: &Watch) -> Result<Send, Hold> {
    let tenant = &watch.window.tenant;
    let path = profile
        .socket_env
        .as_ref()
        .and_then(|name| tenant.variables.get(name))
        .cloned()
        .unwrap_or_default();
    // A Windows pipe has no time-out of its own.
    let (sender, greeted) = mpsc::channel();
    thread::spawn(move || sender.send(greet(&path)));
    let (mut socket, ack) = greeted
        .recv_timeout(PATIENCE)
        .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
        .map_err(|error| format!("its IPC socket does not answer: {error}"))?;
    let client = ack["clientId"]
        .as_str()
        .ok_or_else(|| "its IPC socket is not Roo Code's".to_owned())?
        .to_owned();

    // Every window of an editor binds the same path, and the last one wins.
    let mut ours =
        tenant.parent.into_iter().flat_map(|parent| amr_ide::process::lineage(parent.pid));
    if !ours.any(|process| ack["pid"] == process.id.pid) {
        return Err(Hold::NotThisWay("its IPC socket belongs to another window".into()));
    }
    Ok(Box::new(move |notice| {
        let command = json!({ "commandName": "SendMessage", "data": { "text": notice } });
        let message = json!({ "type": "TaskCommand", "origin": "client", "clientId": client, "data": command });
        let frame =
            [json!({ "type": "message", "data": message }).to_string().as_bytes(), &[END]].concat();
        socket.write_all(&frame).map_err(|error| format!("its IPC socket closed: {error}"))
    }))
}

/// Connects, and reads the acknowledgement that the server opens with.
fn greet(path: &str) -> io::Result<(impl Write + use<>, Value)> {
    let mut socket = open(path)?;
    let mut frame = Vec::new();
    BufReader::new(Read::by_ref(&mut socket).take(64 * 1024)).read_until(END, &mut frame)?;
    let mut frame: Value =
        serde_json::from_slice(frame.strip_suffix(&[END]).unwrap_or_default()).unwrap_or_default();
    Ok((socket, frame.pointer_mut("/data/data").map(Value::take).unwrap_or_default()))
}

#[cfg(unix)]
fn open(path: &str) -> io::Result<std::os::unix::net::UnixStream> {
    let socket = std::os::unix::net::UnixStream::connect(path)?;
    socket.set_read_timeout(Some(PATIENCE)).map(|()| socket)
}

#[cfg(not(unix))]
fn open(path: &str) -> io::Result<std::fs::File> {
    const PIPES: &str = r"\\.\pipe\";
    let pipe = if path.starts_with(PIPES) {
        path.to_owned()
    } else {
        format!("{PIPES}{}", path.trim_start_matches('/').replace('/', "-"))
    };
    std::fs::File::options().read(true).write(true).open(pipe)
}
