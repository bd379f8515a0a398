//! Windows under a shared daemon. One that was never prompted has fired no hook and may have no
//! server, so only the daemon knows of it.

use crate::{Client, Result, Room, Tenant};

impl Room {
    /// What is known of a live daemon of the IDE, from any seat that it has served.
    pub fn daemon_of(&mut self, ide: &str) -> Result<Option<Tenant>> {
        self.peek(|view| {
            let tenants = view
                .state
                .seats
                .iter()
                .filter(|seat| seat.ide == ide)
                .map(|seat| view.attendance.window(&seat.name).tenant);
            Ok(tenants.into_iter().find(|tenant| {
                tenant.host.as_ref().is_some_and(|host| host.is_shared && host.id.is_alive())
            }))
        })
    }

    /// Seats each of the daemon's conversations in this project, and frees the seats of those
    /// that have gone. `list` gives pairs of id and folder.
    pub fn call_roll(
        &mut self,
        ide: &str,
        daemon: &Tenant,
        list: impl FnOnce() -> Option<Vec<(String, String)>>,
    ) -> Result<()> {
        // Held while asking, or a window that opened meanwhile would be taken for one that has gone.
        let _seating = self.attendance.lock()?;
        let Some(mut open) = list() else { return Ok(()) };
        let is_open = |id: &String| open.iter().any(|(open, _)| open == id);
        let mut known = self.attendance.ended();
        if !known.iter().all(is_open) {
            known.retain(is_open);
            self.attendance.set_ended(&known)?;
        }
        for seat in self.peek(|view| {
            Ok(view
                .state
                .seats
                .iter()
                .filter(|seat| seat.ide == ide)
                .map(|seat| seat.name.clone())
                .collect::<Vec<_>>())
        })? {
            let window = self.attendance.window(&seat);
            match window.conversation.filter(|_| {
                window.tenant.host == daemon.host && window.presence != crate::Presence::Offline
            }) {
                Some(id) if is_open(&id) => known.push(id),
                Some(id) => self.attendance.evict(&seat, Some(&id)),
                None => {}
            }
        }
        open.retain(|(id, _)| !known.contains(id));
        for (id, folder) in open {
            let tenant =
                Tenant { conversation: Some(id), folder, provisional: false, ..daemon.clone() };
            self.seat_window(&Client { ide: ide.to_owned(), tenant, ..Client::default() })?;
            self.store.ring();
        }
        Ok(())
    }
}
