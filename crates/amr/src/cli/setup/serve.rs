//! `amr serve`, and `amr up` and `amr down`, which run it in the background.

use std::{io, thread};

use amr_base::{Error, Result};
use amr_dashboard::{
    desk::{self, Registry},
    reports::SETTINGS_MEANWHILE,
};
use amr_room::{Project, Room};
use serde_json::json;

use super::connect;
use crate::{
    cli::{
        args::{Global, Page},
        invocation::Invocation,
    },
    server::{self, Address, Claim, Link, Server, background},
    terminal::{self, BOLD, DIM, say, styled},
};

/// Serves until it is stopped. Returns false if the room already has a server.
pub fn serve(cli: &mut Invocation, port: Option<u16>) -> Result<bool> {
    let as_json = cli.global.json;
    let (room, link) = room_to_serve(cli)?;
    let (server, address) = match Server::claim(room, port)? {
        Claim::Started(server, address) => (server, address),
        Claim::AlreadyRunning(running) => {
            let cause =
                format!("`amr serve` is already running for this room: {}\n", running.url(link));
            let error = Error::new(cause, "Use that one, or stop it with `amr down`.");
            if as_json {
                let mut report = running.report(link);
                report["error"] = json!(error);
                terminal::json(&report);
            }
            terminal::print_error(&error, false);
            return Ok(false);
        }
    };
    amr_courier::start(room);
    cli.report(&address.report(link), |_| announce(&address, link, "stop it with Ctrl-C"))?;
    run(*server).map(|()| true)
}

/// Serves the room for the desk that started this process, until that closes its input.
pub fn serve_as_guest(cli: &Invocation) -> Result<()> {
    let Some(room) = Room::open(&cli.project()?)? else {
        return Err(Error::new("This project has no room any more.", "Run `amr up` in it."));
    };
    let Some(server) = Server::claim_as_guest(&room)? else { return Ok(()) };
    let stop = server.dashboard.stop.clone();
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        stop.cancel();
    });
    run(server)
}

fn run(server: Server) -> Result<()> {
    let runtime = crate::runtime::start()?;
    let served = runtime.block_on(server.run());
    runtime.shutdown_background();
    served
}

pub fn up(cli: &mut Invocation, ides: &[String], page: &Page) -> Result<()> {
    let link = room_to_serve(cli)?.1;
    let connected = connect::connect_where_possible(cli, ides)?;
    let address = background::find_or_start(cli.create()?.0, page.port)?;
    if page.port.is_some_and(|port| port != 0 && port != address.port()) {
        terminal::warn("The dashboard was already running, on another port. `amr down` stops it.");
    }
    let mut report = address.report(link);
    report["ides"] = json!(connected);
    cli.report(&report, |_| announce(&address, link, "stop it with amr down"))?;
    if !page.no_open && !cli.global.json && !address.open_in_browser("/") {
        terminal::warn("No browser could be started, so open that link yourself.");
    }
    Ok(())
}

pub fn down(cli: &mut Invocation) -> Result<()> {
    let project = cli.project()?;
    let folder = match project.last_known_folder() {
        None => project.existing()?,
        known => known,
    };
    let mut was_running = false;
    if let Some(folder) = folder.filter(|folder| folder.is_dir()) {
        let running = Registry::find(&folder)?;
        // An open desk would otherwise start a guest for the room.
        if running.is_some() || !desk::served_rooms(project.home()).is_empty() {
            cli.require_director_if_known("stop the dashboard")?;
            Registry::turn_off(&folder)?;
        }
        if let Some(running) = running {
            server::stop(&folder, &running)?;
            was_running = true;
        }
    }
    let is_desk_open = desk::served_rooms(project.home()).iter().any(|(_, it)| !it.is_guest);
    cli.report(&json!({ "stopped": was_running }), |_| {
        say(match (was_running, is_desk_open) {
            (true, false) => "Stopped the dashboard. Meetings and wakes go on without it.",
            (true, true) => "Stopped this project's server. The dashboard still shows the others; `amr down --all` stops those too.",
            (false, _) => "No dashboard is running for this project.",
        });
    })
}

/// Stops every room's server. Guests end with the server that started them.
pub fn down_everywhere(cli: &mut Invocation) -> Result<()> {
    let project = Project::on_this_machine(&cli.global.project)?;
    let mut servers = desk::served_rooms(project.home());
    servers.retain(|(_, server)| !server.is_guest);
    for (_, server) in &servers {
        let global = Global { project: server.project.clone(), ..cli.global.clone() };
        if server.project.is_dir() {
            Invocation::new(global, true).require_director_if_known("stop the dashboard")?;
        }
    }
    for (folder, server) in &servers {
        server::stop(folder, server)?;
        // It was the desk that was closed, so the next one shows this room again.
        Registry::turn_on(folder);
    }
    cli.report(&json!({ "stopped": !servers.is_empty() }), |_| {
        say(if servers.is_empty() {
            "No dashboard is running."
        } else {
            "Stopped the dashboard. Meetings and wakes go on without it."
        });
    })
}

/// Opens the room, and decides whether this terminal may be shown the sign-in link.
fn room_to_serve(cli: &mut Invocation) -> Result<(&mut Room, Link)> {
    let (room, me) = cli.create()?;
    let link = if me.is_visitor() {
        Link::WithoutKey
    } else {
        me.require_director("serve the room or see its sign-in link")?;
        Link::SignIn
    };
    match room.settings_file() {
        Ok(Some(file)) if !file.is_trusted => terminal::warn(
            "amr.yaml is not trusted as it is now, so it opens no port, bridges nothing and runs no command. Run `amr trust`, then start again.",
        ),
        Ok(_) => {}
        Err(mistake) => terminal::warn(format!("{mistake}\n{SETTINGS_MEANWHILE}")),
    }
    Ok((room, link))
}

pub fn announce(address: &Address, link: Link, how_to_stop: &str) {
    styled(BOLD, "Dashboard: ")
        .plain(address.url(link))
        .styled(DIM, format!("   ({how_to_stop})"))
        .print();
    if link == Link::WithoutKey {
        let advice = "Agents can use this terminal too, so the link has no key. The browser that `amr up` opens is signed in; \
            for any other, run `amr up` in a terminal outside your editor.";
        styled(DIM, advice).print();
    }
    if let Some(url) = address.webhook_url()
        && let Some(mcp) = address.mcp_url()
    {
        say(format!("Listening for POST {url}/inject and {url}/hooks/NAME."));
        say(format!("Seats with a token connect to {mcp}"));
    }
}
