//! `amr device`.

use std::path::{self, Path};

use amr_base::{Error, Result, files, words};
use amr_dashboard::desk::{self, DevicePort, Devices, Invitation};
use axum::http::Uri;
use qrcode::{QrCode, render::unicode::Dense1x2};
use serde_json::json;

use crate::{
    cli::{
        args::{DeviceCommand, OpenToDevices},
        invocation::Invocation,
    },
    server::{self, background},
    terminal::{self, BLACK_ON_WHITE, BOLD, DIM, say, styled},
};

pub fn run(cli: &mut Invocation, command: Option<DeviceCommand>) -> Result<()> {
    cli.open()?;
    // Whoever reads a pairing code can use it.
    cli.refuse_if_shared_terminal()?;
    let (room, me) = cli.open()?;
    me.require_director("manage devices")?;
    let home = &room.project().home().to_owned();
    match command.unwrap_or(DeviceCommand::List) {
        DeviceCommand::On(given) => {
            let port = port_from(given)?;
            background::find_or_start(room, None)?;
            turn_on(home, port)?;
        }
        DeviceCommand::Off => set_port(home, None)?,
        DeviceCommand::Pair { name } => {
            let invitation = Devices::update(home, |devices| devices.invite(&name))?;
            background::find_or_start(room, None)?;
            return cli.report(&invitation, print_invitation);
        }
        DeviceCommand::List => {}
        DeviceCommand::Revoke { name } => Devices::update(home, |devices| devices.revoke(&name))?,
        DeviceCommand::Push { url, .. } => {
            let url = url.map(|url| cli.text_or_input(url)).transpose()?;
            set_topic(home, url.map(|url| url.trim().to_owned()))?;
        }
    }
    list(cli, &Devices::load(home)?)
}

fn port_from(
    OpenToDevices { url, listen, tls_cert, tls_key }: OpenToDevices,
) -> Result<DevicePort> {
    let absolute = |file: &Path| path::absolute(file).map_err(files::failed("open", file));
    let tls = match tls_cert.zip(tls_key) {
        Some((certificate, key)) => Some((absolute(&certificate)?, absolute(&key)?)),
        None if listen.ip().is_loopback() => None,
        None => {
            let cause = format!("At {listen}, a device's key would cross the network unencrypted.");
            return Err(Error::invalid(
                cause,
                "Add `--tls-cert` and `--tls-key`, or use a tunnel to 127.0.0.1.",
            ));
        }
    };
    if listen.port() == 0 {
        return Err(Error::invalid(
            "A device cannot find a port that changes.",
            "Name one, as in `--listen 127.0.0.1:7419`.",
        ));
    }
    Ok(DevicePort { url: origin_of(&url)?, listen, tls })
}

/// The URL as a browser sends it in `Origin`.
fn origin_of(url: &str) -> Result<String> {
    let is_bare = |it: &Uri| it.path() == "/" && it.query().is_none() && !url.contains(['@', '#']);
    let parsed = url.trim().to_lowercase().parse::<Uri>().ok().filter(is_bare);
    let parts = parsed.as_ref().and_then(|it| Some((it.scheme_str()?, it.host()?, it.port_u16())));
    match parts {
        Some(("https", host, None | Some(443))) => Ok(format!("https://{host}")),
        Some(("https", host, Some(port))) => Ok(format!("https://{host}:{port}")),
        // A tunnel such as SSH ends on the device itself.
        Some(("http", host @ ("localhost" | "127.0.0.1"), Some(port))) => {
            Ok(format!("http://{host}:{port}"))
        }
        _ => {
            let cause = format!("A device cannot reach the desk safely at {}.", words::quoted(url));
            Err(Error::invalid(
                cause,
                "Give an https address with no path, such as https://desk.example.ts.net.",
            ))
        }
    }
}

/// Opens the port, or else puts the earlier settings back.
fn turn_on(home: &Path, port: DevicePort) -> Result<()> {
    let earlier = Devices::load(home)?.port;
    set_port(home, Some(port))?;
    let Some(problem) = Devices::load(home)?.port_problem else { return Ok(()) };
    set_port(home, earlier)?;
    Err(Error::new(problem, "Nothing was changed."))
}

fn set_port(home: &Path, port: Option<DevicePort>) -> Result<()> {
    Devices::update(home, |devices| {
        (devices.port, devices.port_problem) = (port, None);
        Ok(())
    })?;
    server::reload_devices(home)
}

/// A topic is kept only if a first notification reaches it.
fn set_topic(home: &Path, url: Option<String>) -> Result<()> {
    let is_topic =
        |it: Uri| matches!(it.scheme_str(), Some("http" | "https")) && it.path().len() > 1;
    if url.as_ref().is_some_and(|url| !url.parse().is_ok_and(is_topic)) {
        return Err(Error::invalid(
            "That is not the address of a topic.",
            "Give one such as https://ntfy.sh/TOPIC, with a name that nobody can guess.",
        ));
    }
    Devices::update(home, |devices| {
        (devices.push_url, devices.push_problem) = (url, None);
        desk::send_test(devices)
    })?;
    server::reload_devices(home)
}

fn print_invitation(Invitation { name, url, .. }: &Invitation) {
    if let Ok(code) = QrCode::new(url) {
        code.render::<Dense1x2>()
            .build()
            .lines()
            .for_each(|line| styled(BLACK_ON_WHITE, line).print());
    }
    say(format!(
        "Scan this with {}, or open the link there. It works once, within ten minutes.",
        words::quoted(name)
    ));
    say(url);
}

fn list(cli: &Invocation, devices: &Devices) -> Result<()> {
    let paired: Vec<_> = devices
        .paired
        .iter()
        .map(|it| json!({ "name": it.name, "paired_at": it.paired_at }))
        .collect();
    let problems: Vec<&String> = devices.port_problem.iter().chain(&devices.push_problem).collect();
    let url = devices.port.as_ref().map(|port| &port.url);
    let report = json!({ "url": url, "devices": paired, "push": devices.push_url.is_some(), "problems": problems });
    cli.report(&report, |_| {
        say(match &devices.port {
            Some(DevicePort { url, listen, .. }) => format!("Devices reach the desk at {url}, through {listen}. `amr device pair NAME` pairs one."),
            None => "Devices are off. `amr device on URL` opens a port for them.".to_owned(),
        });
        for device in &devices.paired {
            styled(BOLD, format!("  {}", device.name)).styled(DIM, device.paired_at.strftime("  paired %Y-%m-%d")).print();
        }
        say(if devices.push_url.is_some() { "Your ntfy topic is told when something needs you, while the dashboard runs." } else { "Notifications are off." });
        problems.iter().for_each(terminal::warn);
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_becomes_an_origin_unless_a_key_would_travel_in_the_clear() {
        for (given, origin) in [
            ("https://Desk.Example.ts.net/", Some("https://desk.example.ts.net")),
            ("https://desk.example:443", Some("https://desk.example")),
            ("https://desk.example:8443", Some("https://desk.example:8443")),
            ("http://localhost:7419", Some("http://localhost:7419")),
            ("http://desk.example:7419", None),
            ("https://desk.example/amr", None),
            ("https://me@desk.example", None),
            ("desk.example", None),
        ] {
            assert_eq!(origin_of(given).ok().as_deref(), origin, "{given}");
        }
    }
}
