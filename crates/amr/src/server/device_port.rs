//! The port that paired devices come in by, and their notifications. The desk's holder runs both.

use std::{path::Path, sync::Arc};

use amr_base::{Error, Result};
use amr_dashboard::desk::{self, Desk, DevicePort, Devices, Door, Key, Reload};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{
    address, desk_port,
    port::{Port, cannot_listen},
    tls,
};

/// Makes the desk, if it is open, take up the devices' settings again.
pub fn reload_devices(home: &Path) -> Result<()> {
    let Some(port) = desk_port::last(home).filter(|_| desk_port::is_open(home)) else {
        return Ok(());
    };
    let key = Key::load_or_make(&desk::folder(home))?;
    address::post(port, "/desk/devices/reload", key.token()).map_err(|error| {
        Error::new(
            format!("The desk did not take up the change: {error}."),
            "Run `amr down --all`, then `amr up`.",
        )
    })
}

/// Keeps the port and the notifications as the settings say, until `stop` is cancelled.
pub async fn follow_settings(
    desk: &Arc<Desk>,
    mut reloads: mpsc::UnboundedReceiver<Reload>,
    stop: &CancellationToken,
) {
    let mut asker: Option<Reload> = None;
    loop {
        let outdated = stop.child_token();
        let applied = apply_settings(desk, &outdated).await;
        if let Err(error) = &applied {
            tracing::warn!(%error, "the devices' settings cannot be used");
        }
        if let Some(asker) = asker {
            let _ = asker.send(applied);
        }
        let Some(next) = stop.run_until_cancelled(reloads.recv()).await.flatten() else { return };
        outdated.cancel();
        asker = Some(next);
    }
}

async fn apply_settings(desk: &Arc<Desk>, outdated: &CancellationToken) -> Result<()> {
    let home = desk.home();
    let devices = Devices::load(home)?;
    if devices.push_url.is_some() {
        tokio::spawn(
            outdated.clone().run_until_cancelled_owned(desk::notify_of_needs(home.to_owned())),
        );
    }
    let Some(settings) = &devices.port else { return Ok(()) };
    let router = desk.router(Door::Devices(settings.url.clone()));
    let opened =
        open(settings).await.map(|port| tokio::spawn(port.serve(router, outdated.clone())));
    Devices::update(home, |devices| {
        devices.port_problem =
            opened.err().map(|error| format!("{} {}", error.cause, error.remedy));
        Ok(())
    })
}

async fn open(DevicePort { listen, tls, .. }: &DevicePort) -> Result<Port> {
    let tls = tls.as_ref().map(|(certificate, key)| tls::acceptor(certificate, key)).transpose()?;
    let otherwise = "choose another with `amr device on URL --listen ADDRESS`";
    let mut port = Port::take_over(*listen)
        .await
        .map_err(|error| cannot_listen(listen.port(), &error, otherwise))?;
    port.tls = tls;
    Ok(port)
}
