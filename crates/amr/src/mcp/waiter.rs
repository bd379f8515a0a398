//! Wakes an agent in an editor's panel through its inbox socket, where no hook can wait to do that.

use std::thread;

use amr_base::Result;
use amr_ide::{
    Profile,
    inbox::{Inbox, Sender},
};
use amr_room::Room;
use amr_sessions::{Client, Origin};

/// Starts a thread that lasts as long as the window has its seat, if the window needs one.
pub fn start(room: &Room, origin: &Origin, client: &Client) -> Result<()> {
    let profile = Profile::get(&client.ide).filter(|profile| origin.is_embedded(profile));
    let names = profile.and_then(|it| it.inbox.as_ref()).filter(|it| it.used_by == Sender::Server);
    let Some(inbox) = names.and_then(Inbox::of_parent) else { return Ok(()) };
    let mut room = room.reopen()?;
    let mut client = client.clone();
    // The window keeps its seat when its conversation changes.
    client.connection.conversation = None;
    thread::spawn(move || {
        if let Err(error) = forward_wakes(&mut room, &client, &inbox) {
            tracing::warn!(%error, "an agent in a panel can no longer be woken");
        }
    });
    Ok(())
}

fn forward_wakes(room: &mut Room, client: &Client, inbox: &Inbox) -> Result<()> {
    while let Some(wake) = room.hooks().await_wake(client)? {
        inbox.send(&amr_courier::notice(&wake))?;
    }
    Ok(())
}
