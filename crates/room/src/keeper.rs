//! Keeps deadlines and the derived files on time, with no daemon: every long-lived process
//! offers to, one holds the lock, and the next takes over when that one dies.

use std::{thread, time::Duration};

use amr_store::files::Lock;
use jiff::Timestamp;

use crate::{Result, Room};

/// A timer stands still while a laptop sleeps, so a far deadline is approached in steps.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
/// Lets a burst of changes pass before the derived files are written.
const BREATH: Duration = Duration::from_millis(40);
const RETRY: Duration = Duration::from_secs(2);

/// Starts a thread that lasts as long as the process.
pub fn keep_time_in_background(room: &Room) {
    let (place, folder) = (room.place.clone(), room.folder.clone());
    thread::spawn(move || {
        while folder.is_dir() {
            // Every command keeps time too, and reports whatever is wrong with the room.
            let _ = Lock::inherit(&folder.join("courier.lock"))
                .and_then(|_lock| keep(Room::at(&place, folder.clone())?));
            thread::sleep(RETRY);
        }
    });
}

fn keep(mut room: Room) -> Result<()> {
    let listener = room.listen()?;
    let mut mirrored = None;
    loop {
        let next = room.keep_time()?;
        let seq = Some(room.ledger.state.seq);
        // A derived file that cannot be written must not stop the clock.
        if mirrored != seq && room.mirror().is_ok() {
            mirrored = seq;
        }
        listener.wait(next.map(|deadline| time_until(deadline, room.now()).min(LONGEST_SLEEP)));
        thread::sleep(BREATH);
    }
}

fn time_until(deadline: Timestamp, now: Timestamp) -> Duration {
    deadline.duration_since(now).try_into().unwrap_or_default()
}
