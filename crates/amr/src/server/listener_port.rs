//! The port that `amr.yaml` opens for webhooks and for seats with a token.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
};

use amr_base::Result;
use amr_config::Exposure;
use amr_room::Room;

use super::{
    port::{Port, cannot_listen},
    tls,
};

pub struct ListenerPort {
    pub port: Port,
    pub url: String,
}

impl ListenerPort {
    pub fn open(room: &Room, port: u16, exposure: &Exposure) -> Result<Self> {
        let path = |given: &str| match given.strip_prefix("~/").zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => room.project().main_checkout().join(given),
        };
        let tls = exposure.tls.as_ref().map(|(cert, key)| tls::acceptor(&path(cert), &path(key)));
        let mut bound = Port::bind((exposure.address(), port).into()).map_err(|error| {
            let otherwise = match error.kind() {
                io::ErrorKind::AddrNotAvailable => "change `orchestrator.bind` and run `amr trust`",
                _ => "change `orchestrator.webhook_port` (0 picks a free one) and run `amr trust`",
            };
            cannot_listen(port, &error, otherwise)
        })?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let mut address = exposure.address();
        if address.is_unspecified() {
            address = Ipv4Addr::LOCALHOST.into();
        }
        let url = format!("{scheme}://{}", SocketAddr::new(address, bound.number));
        bound.tls = tls.transpose()?;
        Ok(Self { url, port: bound })
    }
}
