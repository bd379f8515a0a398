//! Starts the room's server in the background.

use amr_base::Result;
use amr_dashboard::desk;
use amr_room::Room;

use super::Address;

/// Opens a page of the dashboard in the browser, signed in, and returns its link without the key.
pub fn open_dashboard(room: &Room, path: &str) -> Result<String> {
    let address = find_or_start(room, None)?;
    address.open_in_browser(path);
    Ok(address.page(path))
}

pub fn find_or_start(room: &Room, port: Option<u16>) -> Result<Address> {
    if let Some(running) = Address::find(room)? {
        return Ok(running);
    }
    Address::of(room, desk::start_server(&room.project().root, room.folder(), port)?)
}
