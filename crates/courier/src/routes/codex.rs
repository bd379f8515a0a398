//! Codex's queue. Its daemon is asked only which threads are open, and what they are doing.

use std::path::Path;

use amr_room::{Presence, Room, Watch};
use serde_json::{Value, json};

use super::{Hold, Send};
use crate::program;

pub fn prepare(room: &mut Room, watch: &Watch) -> Result<Send, Hold> {
    let thread = match &watch.window.conversation {
        Some(thread) => thread.clone(),
        None => unprompted_thread(room, watch)?,
    };
    // A message queued now would start a turn later, even if the mail has been read by then.
    if status(watch, &thread).is_some_and(|status| status != Presence::Idle) {
        return Err(Hold::NotNow("the agent is busy".into()));
    }
    let tenant = &watch.window.tenant;
    let own = tenant
        .host
        .as_ref()
        .and_then(|host| host.program.clone())
        .filter(|program| program.exists());
    let mut queue = program::command(own.unwrap_or_else(|| "codex".into()), &tenant.variables);
    queue.current_dir(&tenant.folder).args(["queue", &format!("--thread={thread}"), "--message"]);
    Ok(Box::new(move |notice| program::output(queue.arg(notice)).map(drop)))
}

pub fn observe(watch: &Watch) -> Option<Presence> {
    status(watch, watch.window.conversation.as_ref()?)
}

/// What the daemon says of the thread, if the thread is the daemon's.
fn status(watch: &Watch, thread: &str) -> Option<Presence> {
    watch.window.tenant.host.as_ref().filter(|host| host.is_shared)?;
    let reply = connect(watch).ok()?("thread/read", json!({ "threadId": thread })).ok()?;
    let status = &reply["thread"]["status"];
    let waits_for_a_person =
        status["activeFlags"].as_array().is_some_and(|flags| !flags.is_empty());
    Some(match status["type"].as_str()? {
        "active" if waits_for_a_person => Presence::Blocked,
        "active" => Presence::Working,
        _ => Presence::Idle,
    })
}

/// Until its first prompt, a window tells its thread's id to nobody but the daemon.
fn unprompted_thread(room: &mut Room, watch: &Watch) -> Result<String, String> {
    let mut ask = connect(watch)?;
    let mut open = Vec::new();
    for id in ask("thread/loaded/list", json!({}))?["data"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
    {
        let thread = ask("thread/read", json!({ "threadId": id }))?["thread"].take();
        let folder = thread["cwd"].as_str().unwrap_or_default();
        if thread["parentThreadId"].is_null()
            && thread["ephemeral"] != true
            && room.place().holds(Path::new(folder))
        {
            open.push((folder != watch.window.tenant.folder, id.to_owned()));
        }
    }
    open.sort();
    let open: Vec<String> = open.into_iter().map(|(_, id)| id).collect();
    let adopted = room.adopt_conversation(&watch.seat, &open).map_err(|refusal| refusal.cause)?;
    adopted.ok_or_else(|| "Codex lists no open thread for it".to_owned())
}

type Ask = Box<dyn FnMut(&str, Value) -> Result<Value, String>>;

#[cfg(unix)]
fn connect(watch: &Watch) -> Result<Ask, String> {
    use std::{os::unix::net::UnixStream, time::Duration};

    fn unreachable(error: impl std::fmt::Display) -> String {
        format!("Codex's daemon cannot be reached: {error}")
    }

    let path = super::settings_folder(watch)
        .unwrap_or_default()
        .join("app-server-control/app-server-control.sock");
    // The link leads to a path that is short enough for a socket.
    let stream = path.canonicalize().and_then(UnixStream::connect).map_err(unreachable)?;
    stream.set_read_timeout(Some(Duration::from_secs(5))).map_err(unreachable)?;
    let (mut socket, _) = tungstenite::client("ws://localhost/", stream).map_err(unreachable)?;
    let mut exchange = move |message: Value| {
        socket.send(message.to_string().into()).map_err(unreachable)?;
        while let Some(id) = message.get("id") {
            let mut reply: Value =
                serde_json::from_slice(&socket.read().map_err(unreachable)?.into_data())
                    .unwrap_or_default();
            if reply["id"] == *id && reply.get("method").is_none() {
                return Ok(reply["result"].take());
            }
        }
        Ok::<_, String>(Value::Null)
    };
    amr_ide::codex::greeting().into_iter().try_for_each(|message| exchange(message).map(drop))?;
    Ok(Box::new(move |method, params| {
        exchange(json!({ "id": 1, "method": method, "params": params }))
    }))
}

#[cfg(not(unix))]
fn connect(_: &Watch) -> Result<Ask, String> {
    Err("on this system a Codex window can be woken only after its first prompt".to_owned())
}
