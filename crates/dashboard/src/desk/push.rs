//! Tells the Director's push service that something needs them. It is never told what, or in which project.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use amr_base::{Error, Result};

use super::{
    Devices,
    rooms::{self, Waiting},
};

const SCAN_INTERVAL: Duration = Duration::from_secs(2);
/// The least time between two notifications. What comes up meanwhile is sent after it, if it still waits.
const MIN_PAUSE: Duration = Duration::from_secs(30);

/// What the Director has been told of.
#[derive(Default)]
struct Told {
    waiting: BTreeMap<String, Waiting>,
    last_try: Option<Instant>,
}

/// Watches every room that is not turned off, until it is dropped.
pub async fn notify_of_needs(home: PathBuf) {
    let mut told = Told::default();
    loop {
        let home = home.clone();
        let step = tokio::task::spawn_blocking(move || {
            if let Err(error) = told.catch_up(&home) {
                tracing::debug!(%error, "the devices' settings cannot be used");
            }
            told
        });
        told = step.await.unwrap_or_default();
        tokio::time::sleep(SCAN_INTERVAL).await;
    }
}

impl Told {
    fn catch_up(&mut self, home: &Path) -> Result<()> {
        if self.last_try.is_some_and(|at| at.elapsed() < MIN_PAUSE) {
            return Ok(());
        }
        let rooms = rooms::list(home).into_iter().filter(|room| !room.is_off);
        let now: BTreeMap<String, Waiting> = rooms.map(|room| (room.id, room.waiting)).collect();
        let nothing = Waiting::default();
        if now
            .iter()
            .any(|(id, waiting)| waiting.is_news_since(self.waiting.get(id).unwrap_or(&nothing)))
        {
            self.last_try = Some(Instant::now());
            let problem = send(&Devices::load(home)?, "Something needs you.").err();
            Devices::update(home, |devices| {
                devices.push_problem =
                    problem.as_ref().map(|error| format!("{} AMR tries again.", error.cause));
                Ok(())
            })?;
            if problem.is_some() {
                return Ok(());
            }
        }
        self.waiting = now;
        Ok(())
    }
}

pub fn send_test(devices: &Devices) -> Result<()> {
    send(devices, "Notifications work. You will be told here when something needs you.")
}

fn send(devices: &Devices, text: &str) -> Result<()> {
    let Some(topic) = &devices.push_url else { return Ok(()) };
    let link = devices.port.as_ref().map(|port| port.url.as_str());
    amr_services::push::send(topic, text, link).map_err(|fault| {
        // The topic's URL is its password.
        let why = fault.to_string().replace(topic, "its address");
        Error::new(
            format!("A notification could not be sent: {why}."),
            "Check the topic's address.",
        )
    })
}
