//! The room as MCP tools: `amr mcp` over standard input and output, and seats over HTTP.

mod arguments;
mod board;
mod calls;
mod findings;
mod next;
mod project;
mod remote;
mod server;
mod session;
mod stdio;
mod tools;
mod waiter;

use amr_base::{Error, Result};
use rmcp::{ServiceExt, service::ServerInitializeError};
use tokio_util::sync::CancellationToken;

pub use self::{
    arguments::Arguments,
    calls::{Caller, call},
    findings::split_place,
    remote::RemoteSeat,
    session::Options,
};

use self::{server::Server, session::ClientSession, stdio::Stdio};

pub fn serve(options: Options) -> Result<()> {
    // Ctrl-Z stops an IDE's whole process group, and this process may be the room's courier, so it
    // leaves that group. Run from a terminal, it has to stay in the group to read its input.
    #[cfg(unix)]
    if !std::io::IsTerminal::is_terminal(&std::io::stdin()) {
        let _ = rustix::process::setpgid(None, None);
    }
    let runtime = crate::runtime::start()?;
    let hung_up = CancellationToken::new();
    let server = Server::new(ClientSession::new(options), hung_up.clone());
    let served = runtime.block_on(async {
        match server.clone().serve(Stdio::start(server.clone(), hung_up)).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    });
    server.session().close();
    runtime.shutdown_background();
    served.map_err(|error| {
        let cause = format!("The MCP connection failed: {error}.");
        Error::new(cause, "`amr mcp` is for IDEs to start; `amr init` sets that up.")
    })
}
