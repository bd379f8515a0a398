//! A bound port, and how it is served.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    time::Duration,
};

use amr_base::Error;
use axum::Router;
use tls_listener::{TlsListener, rustls::TlsAcceptor};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

/// How long a port that is being given up may take to come free.
const RELEASE_TIME: Duration = Duration::from_secs(2);
const RETRY_INTERVAL: Duration = Duration::from_millis(5);

pub struct Port {
    pub number: u16,
    pub tls: Option<TlsAcceptor>,
    socket: TcpListener,
}

impl Port {
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Self { number: socket.local_addr()?.port(), tls: None, socket })
    }

    pub fn local(number: u16) -> io::Result<Self> {
        Self::bind((Ipv4Addr::LOCALHOST, number).into())
    }

    /// Binds a port that another server may still be closing.
    pub async fn take_over(address: SocketAddr) -> io::Result<Self> {
        let start = Instant::now();
        loop {
            match Self::bind(address) {
                Err(error)
                    if error.kind() == io::ErrorKind::AddrInUse
                        && start.elapsed() < RELEASE_TIME =>
                {
                    sleep(RETRY_INTERVAL).await
                }
                bound => return bound,
            }
        }
    }

    /// Once `stop` is cancelled, it closes the port and finishes the requests in progress.
    pub async fn serve(self, router: Router, stop: CancellationToken) {
        let stopped = stop.cancelled_owned();
        let served = match (tokio::net::TcpListener::from_std(self.socket), self.tls) {
            (Ok(socket), None) => axum::serve(socket, router).with_graceful_shutdown(stopped).await,
            (Ok(socket), Some(tls)) => {
                axum::serve(TlsListener::new(tls, socket), router)
                    .with_graceful_shutdown(stopped)
                    .await
            }
            (Err(error), _) => Err(error),
        };
        if let Err(error) = served {
            tracing::warn!(%error, "serving a port failed");
        }
    }
}

pub fn cannot_listen(port: u16, error: &io::Error, otherwise: &str) -> Error {
    if error.kind() == io::ErrorKind::AddrInUse {
        let cause = format!("Port {port} is already in use by another program.");
        return Error::new(cause, format!("Stop that one, or {otherwise}."));
    }
    Error::new(format!("Cannot listen on port {port}: {error}."), format!("You can {otherwise}."))
}
