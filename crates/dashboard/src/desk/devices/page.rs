//! The Devices page, its two operations, and the request by which a device pairs.

use amr_base::{Error, Result, text::parse_json};
use axum::{Json, body::Body, extract::State};
use jiff::Timestamp;
use maud::{Markup, html};
use qrcode::{Color, QrCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Device, Devices, Invitation};
use crate::{
    components::{self, desk_form, hidden_input},
    desk::{Desk, Entrance},
    http::{self, Rejection},
    lock,
    pages::RenderedPage,
    text,
};

/// The light margin that a scanner needs around a code, in modules.
const QUIET_ZONE: usize = 4;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    name: String,
    code: String,
}

fn fields(body: &[u8]) -> Result<Fields> {
    parse_json(body).map_err(|_| Error::invalid("The request is malformed.", "Reload the page."))
}

pub fn invite(desk: &Desk, body: &[u8]) -> Result<()> {
    let name = fields(body)?.name;
    *lock(&desk.invitation) = Some(Devices::update(&desk.home, |devices| devices.invite(&name))?);
    Ok(())
}

pub fn revoke(desk: &Desk, body: &[u8]) -> Result<()> {
    let name = fields(body)?.name;
    Devices::update(&desk.home, |devices| devices.revoke(&name))
}

pub(in crate::desk) async fn pair(
    State(Entrance { desk, .. }): State<Entrance>,
    body: Body,
) -> Result<Json<Value>, Rejection> {
    let code = fields(&http::read_body(body).await?)?.code;
    let key = Devices::update(&desk.home, |devices| devices.pair(&code))?;
    desk.overview.announce(None);
    Ok(Json(json!({ "key": key })))
}

pub fn page(desk: &Desk) -> Result<RenderedPage> {
    let devices = Devices::load(&desk.home)?;
    let is_open = |it: &Invitation| {
        it.url.split_once('#').is_some_and(|(_, code)| devices.invited_with(code).is_some())
    };
    let invitation = lock(&desk.invitation).clone().filter(is_open);
    let body = html! {
        h1 { "Devices" }
        p.muted { "A paired phone can read every room, answer, approve and land. It cannot grant trust, make tokens or redact." }
        @match &devices.port {
            None => (how_to_turn_on()),
            Some(port) => section #pairing .card.text.stack {
                h2 { "Pair a device" }
                p { "Devices reach the desk at " code { (text::inline(&port.url)) } "." }
                @if let Some(problem) = &devices.port_problem { p.banner { (text::sentence(problem)) } }
                @if let Some(invitation) = &invitation { (code(invitation)) }
                (desk_form("invite", "/devices/invite", "", html! {
                    div.inline {
                        input name="name" required autocomplete="off" aria-label="The device's name" placeholder="The device's name";
                        button.primary { "Show a code" }
                    }
                }))
            },
        }
        section #paired {
            h2 { "Paired" }
            @if devices.paired.is_empty() { (components::empty("No device is paired.")) }
            @else { ul.card.rows { @for device in &devices.paired { (row(device)) } } }
        }
        section #push {
            h2 { "Notifications" }
            @match (&devices.push_url, &devices.push_problem) {
                (None, _) => p { "They are off. To be told through ntfy when something needs you, run " code { "amr device push URL" } "." },
                (Some(_), None) => p { "Your ntfy topic is told when something needs you, but not what or where." },
                (Some(_), Some(problem)) => p.banner { (text::sentence(problem)) },
            }
        }
    };
    Ok(RenderedPage { title: "Devices".to_owned(), body: body.0, ..RenderedPage::default() })
}

fn how_to_turn_on() -> Markup {
    html! {
        section #pairing .card.text.stack {
            h2 { "Devices are off" }
            p { "They come in through a tunnel of your own. With Tailscale on this computer and on your phone, run:" }
            (text::source("tailscale serve --bg 7419\namr device on https://MACHINE.TAILNET.ts.net"))
            p.muted { "The first command prints the address for the second." }
        }
    }
}

fn code(Invitation { name, url, until }: &Invitation) -> Markup {
    let Ok(code) = QrCode::new(url) else { return text::source(url) };
    let width = code.width();
    let dark =
        code.into_colors().into_iter().enumerate().filter(|(_, color)| *color == Color::Dark);
    let squares: String = dark
        .map(|(at, _)| format!("M{} {}h1v1h-1z", at % width + QUIET_ZONE, at / width + QUIET_ZONE))
        .collect();
    let size = width + 2 * QUIET_ZONE;
    html! {
        svg #code role="img" aria-label="The pairing code" viewBox={ "0 0 " (size) " " (size) } { path d=(squares) {} }
        p { "Scan this with " b { (text::inline(name)) } ". It works once. " (components::countdown(*until, Timestamp::now())) }
        details.more { summary { "The same as a link" } (text::source(url)) }
    }
}

fn row(Device { name, paired_at, .. }: &Device) -> Markup {
    let fields = html! { (hidden_input("name", name)) button data-weighty aria-label={ "Revoke " (name) } { "Revoke" } };
    let id = format!("revoke-{}", paired_at.as_nanosecond());
    html! {
        li id={ "device-" (id) } {
            div.head {
                span { b { (text::inline(name)) } " " span.muted { "paired " (components::time_ago(*paired_at)) } }
                (desk_form(&id, "/devices/revoke", "Revoked.", fields))
            }
        }
    }
}
