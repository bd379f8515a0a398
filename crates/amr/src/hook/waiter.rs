//! `amr hook IDE --wait`: a background hook that sleeps until the courier wakes its seat.

use std::{process::ExitCode, thread, time::Duration};

use amr_base::Result;
use amr_ide::{
    Profile,
    hooks::Dialect,
    inbox::{Inbox, Sender},
};
use amr_room::Project;
use amr_sessions::Origin;
use tracing::debug;

use super::{Options, input, open_room};

const OUTAGE_RETRY_INTERVAL: Duration = Duration::from_secs(2);
/// The exit code that makes the IDE wake its agent and show it standard error.
const WAKE_EXIT_CODE: u8 = 2;

pub fn wait(profile: &Profile, dialect: &Dialect, options: &Options) -> Result<ExitCode> {
    let origin = Origin::above(options.from_extension.into());
    let input = input::read()?;
    let inbox =
        profile.inbox.as_ref().filter(|it| it.used_by == Sender::Hook).map(Inbox::of_parent);
    if origin.is_headless(profile) || matches!(inbox, Some(None)) {
        return Ok(ExitCode::SUCCESS);
    }
    // The waiter outlasts an outage, or the seat could not be woken once the database is back.
    let find_room = || Project::of(&options.folder)?.existing();
    while origin.is_alive() && find_room().is_err_and(|error| error.is_outage()) {
        thread::sleep(OUTAGE_RETRY_INTERVAL);
    }
    let conversation = input["session_id"].as_str().map(str::to_owned);
    if let Some((project, folder)) = input::find_project_and_start_log(dialect, options, &input)?
        && let Some(client) =
            input::find_window(&origin, profile, dialect, &input, &folder, conversation)
        && let Some(mut room) = open_room(&project, &client)?
        && let Some(wake) = room.hooks().await_wake(&client)?
    {
        debug!(%wake, "a waiter wakes its agent");
        let notice = amr_courier::notice(&wake);
        if let Some(inbox) = inbox.flatten() {
            return inbox.send(&notice).map(|()| ExitCode::SUCCESS);
        }
        eprintln!("{notice}");
        return Ok(ExitCode::from(WAKE_EXIT_CODE));
    }
    debug!("a waiter ends without a wake");
    Ok(ExitCode::SUCCESS)
}
