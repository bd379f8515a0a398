//! Passes a request on to a room's server.

use std::net::Ipv4Addr;

use amr_base::{Error, Result};
use axum::{
    body::{Body, to_bytes},
    http::{Request, StatusCode, header},
    response::Response,
};
use hyper_util::rt::TokioIo;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::net::TcpStream;

use super::ServerRecord;
use crate::http::Rejection;

pub async fn send(
    server: &ServerRecord,
    mut request: Request<Body>,
) -> Result<Response, Rejection> {
    let secret = format!("Bearer {}", server.secret).parse().map_err(no_answer)?;
    request.headers_mut().insert(header::AUTHORIZATION, secret);
    request.headers_mut().insert(header::HOST, header::HeaderValue::from_static("127.0.0.1"));
    let socket =
        TcpStream::connect((Ipv4Addr::LOCALHOST, server.inner_port)).await.map_err(no_answer)?;
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(socket)).await.map_err(no_answer)?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await.map_err(no_answer)?.map(Body::new))
}

pub async fn get(server: &ServerRecord, path: &str) -> Result<Response, Rejection> {
    send(server, Request::get(path).body(Body::empty()).map_err(no_answer)?).await
}

/// Returns the JSON at this path with its status, or else the error that the room answers with.
pub async fn get_json<T: DeserializeOwned>(
    server: &ServerRecord,
    path: &str,
) -> Result<(StatusCode, T), Rejection> {
    #[derive(Deserialize)]
    struct Refusal {
        error: Words,
    }
    #[derive(Deserialize)]
    struct Words {
        cause: String,
        remedy: String,
    }
    let response = get(server, path).await?;
    let status = response.status();
    let body = to_bytes(response.into_body(), usize::MAX).await.map_err(no_answer)?;
    match serde_json::from_slice(&body) {
        Ok(value) => Ok((status, value)),
        Err(unreadable) => {
            let Refusal { error } =
                serde_json::from_slice(&body).map_err(|_| no_answer(unreadable))?;
            Err(Rejection::new(status, &error.cause, &error.remedy))
        }
    }
}

pub fn no_answer(why: impl std::fmt::Display) -> Rejection {
    let cause = format!("The room's server did not answer: {why}.");
    Rejection::unavailable(Error::new(
        cause,
        "If that lasts, run `amr down` and `amr up` in its project.",
    ))
}
