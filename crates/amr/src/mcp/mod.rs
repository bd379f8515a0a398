//! The room as MCP tools: `amr mcp` over standard input and output, and seats over HTTP.

mod arguments;
mod board;
mod calls;
mod connection;
mod remote;
mod server;
mod tools;

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use amr_room::Result;
use amr_secretary::Refusal;
use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio::io::{AsyncRead, ReadBuf};
use tokio_util::sync::CancellationToken;

pub use self::{arguments::Arguments, calls::call, connection::Options, remote::RemoteSeat};

use self::{connection::Connection, server::Server};

pub fn serve(options: Options) -> Result<()> {
    // Ctrl-Z stops an IDE's whole process group, and this process may be the room's courier.
    // A person's own `amr mcp` must stay in front, to read the terminal.
    #[cfg(unix)]
    if !io::IsTerminal::is_terminal(&io::stdin()) {
        let _ = rustix::process::setpgid(None, None);
    }
    let runtime = crate::runtime::start()?;
    let hung_up = CancellationToken::new();
    let server = Server::new(Connection::new(options), hung_up.clone());
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        match server.clone().serve((WatchedInput { input, hung_up }, output)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    });
    server.connection().close();
    runtime.shutdown_background();
    served.map_err(|error| {
        let cause = format!("The MCP connection failed: {error}.");
        Refusal::new(cause, "`amr mcp` is for IDEs to start; `amr init` sets that up.")
    })
}

/// Signals the end of input at once, so that a waiting `inbox` takes no mail for a dead IDE.
struct WatchedInput<R> {
    input: R,
    hung_up: CancellationToken,
}

impl<R: AsyncRead + Unpin> AsyncRead for WatchedInput<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let polled = Pin::new(&mut self.input).poll_read(context, buffer);
        if polled.is_ready() && room > 0 && buffer.remaining() == room {
            self.hung_up.cancel();
        }
        polled
    }
}
