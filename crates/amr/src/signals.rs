//! The ways in which a person, or the system, asks this process to end.

use std::io;

#[cfg(unix)]
pub async fn interrupted() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        pressed = tokio::signal::ctrl_c() => pressed,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
pub async fn interrupted() -> io::Result<()> {
    tokio::signal::ctrl_c().await
}

/// Listening for this would undo `nohup`, so only what must tidy up does.
pub async fn terminal_closed() {
    #[cfg(unix)]
    let closed = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup());
    #[cfg(windows)]
    let closed = tokio::signal::windows::ctrl_close();
    match closed {
        Ok(mut closed) => drop(closed.recv().await),
        Err(_) => std::future::pending().await,
    }
}
