//! `amr serve`.

use std::net::Ipv4Addr;

use amr_room::{Result, files::Lock};
use amr_secretary::Refusal;
use serde_json::json;
use tokio::net::TcpListener;

use super::{
    invocation::Invocation,
    output::{self, say},
};
use crate::{listener, mcp};

pub fn run(cli: &mut Invocation, dashboard_port: Option<u16>) -> Result<()> {
    if dashboard_port.is_some() {
        output::warn(
            "This version has no dashboard, so `--port` has no effect. The listener's port is set in amr.yaml.",
        );
    }
    let (room, me) = cli.create()?;
    me.require_director("serve the room")?;
    let _only_server = Lock::if_free(&room.folder().join("serve.lock")).ok_or_else(|| {
        Refusal::new(
            "`amr serve` is already running for this room.",
            "Use that one, or stop it first.",
        )
    })?;
    if room.settings_file()?.is_some_and(|file| !file.is_trusted) {
        output::warn(
            "amr.yaml is not trusted as it is now, so it opens no port and runs no command. Run `amr trust`, then start again.",
        );
    }
    let (port, router) = (room.settings().powers.webhook_port, listener::router(room.reopen()?));
    amr_courier::start(room);

    let runtime = mcp::runtime()?;
    let served = runtime.block_on(async {
        let socket = match port {
            Some(port) => Some(bind(port).await?),
            None => None,
        };
        let webhook_url = socket.as_ref().and_then(|socket| socket.local_addr().ok()).map(|address| format!("http://{address}"));
        cli.report(&json!({ "url": null, "webhook_url": webhook_url }), |_| {
            say(match &webhook_url {
                Some(url) => format!("Listening for POST {url}/inject. Stop with Ctrl-C."),
                None => "Keeping deadlines and wakes. `orchestrator.webhook_port` in amr.yaml would add a listener. Stop with Ctrl-C.".to_owned(),
            });
        })?;
        if let Some(socket) = socket {
            tokio::spawn(axum::serve(socket, router).into_future());
        }
        tokio::signal::ctrl_c().await.map_err(|error| Refusal::new(format!("Cannot wait for Ctrl-C: {error}."), "Start it again."))
    });
    runtime.shutdown_background();
    served
}

async fn bind(port: u16) -> Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
        Refusal::new(
            format!("Cannot listen on port {port}: {error}."),
            "Stop what uses it, or change `orchestrator.webhook_port` (0 picks a free one) and run `amr trust`.",
        )
    })
}
