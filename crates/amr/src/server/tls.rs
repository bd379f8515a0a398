//! Loads a port's TLS certificate and key.

use std::{path::Path, sync::Arc};

use amr_base::{Error, Result, tls};
use rustls::ServerConfig;
use tls_listener::rustls::TlsAcceptor;

pub fn acceptor(certificate: &Path, key: &Path) -> Result<TlsAcceptor> {
    let chain = tls::certificates(certificate)?;
    let secret = tls::private_key(key)?;
    let config = ServerConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()
        .and_then(|config| config.with_no_client_auth().with_single_cert(chain, secret));
    config.map(|config| Arc::new(config).into()).map_err(|error| {
        Error::new(
            format!("{} cannot be used with {}: {error}.", certificate.display(), key.display()),
            "Name a certificate and its own key.",
        )
    })
}
