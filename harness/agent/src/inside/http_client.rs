//! HTTP/1.1, with no retry and no redirect.

use std::net::SocketAddr;

use anyhow::{Result, ensure};
use http::{HeaderName, Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper_util::rt::TokioIo;
use tokio_util::task::AbortOnDropHandle;

use super::transport::Dialler;
use crate::protocol::HttpRequest;

/// A longer body is left unread.
const MOST_BYTES: usize = 16 << 20;

pub struct Connection {
    sender: SendRequest<String>,
    pub ours: SocketAddr,
    _driver: AbortOnDropHandle<hyper::Result<()>>,
}

impl Connection {
    pub async fn open(dialler: &Dialler) -> Result<Self> {
        let (stream, ours) = dialler.dial().await?;
        let (sender, driver) = http1::handshake(TokioIo::new(stream)).await?;
        Ok(Self { sender, ours, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) })
    }

    /// Whether it can take another request.
    pub async fn is_open(&mut self) -> bool {
        self.sender.ready().await.is_ok()
    }

    pub async fn send(&mut self, wanted: &HttpRequest) -> Result<Response<Incoming>> {
        let request = Request::builder().method(&*wanted.method).uri(&wanted.path);
        let request = request.header("host", &wanted.endpoint.host).header("user-agent", "unkind");
        let request = if wanted.keep_alive { request } else { request.header("connection", "close") };
        let needs_length = ["POST", "PUT", "PATCH"].contains(&&*wanted.method);
        let request =
            if needs_length { request.header("content-length", wanted.body.len()) } else { request };
        let mut request = request.body(wanted.body.clone())?;
        for (name, value) in &wanted.headers {
            request.headers_mut().insert(name.parse::<HeaderName>()?, value.as_bytes().try_into()?);
        }
        Ok(self.sender.send_request(request).await?)
    }
}

/// An answer that breaks off is a failure, whatever its status.
async fn read(mut body: Incoming, most: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while bytes.len() < most
        && let Some(frame) = body.frame().await
    {
        bytes.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
    }
    Ok(bytes)
}

pub async fn read_some(body: Incoming) -> Result<Vec<u8>> {
    read(body, MOST_BYTES).await
}

/// The whole of an answer with status 200, on a new connection.
pub async fn fetch(request: &HttpRequest) -> Result<Vec<u8>> {
    let mut connection = Connection::open(&Dialler::new(request.endpoint.clone(), "http/1.1")?).await?;
    let answer = connection.send(request).await?;
    ensure!(answer.status() == 200, "{} gave status {}", request.path, answer.status().as_u16());
    let bytes = read(answer.into_body(), 4 * MOST_BYTES).await?;
    ensure!(bytes.len() < 4 * MOST_BYTES, "the answer is past the limit of {} MiB", (4 * MOST_BYTES) >> 20);
    Ok(bytes)
}
