//! One HTTP request, on a new connection.

use anyhow::Result;
use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use tokio_util::task::AbortOnDropHandle;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Outcome;

use super::tcp;
use crate::protocol::HttpRequest;
use crate::sampling::schedule::{self, Samples};

/// A longer body is left unread.
const MOST_BYTES: usize = 16 << 20;

impl HttpRequest {
    pub fn samples(self, cadence: Cadence) -> Samples {
        schedule::requests(cadence, move || self.clone().send())
    }

    async fn send(self) -> Result<Outcome> {
        let stream = tcp::connect(self.address).await?;
        let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let _connection = AbortOnDropHandle::new(tokio::spawn(connection));
        let request = hyper::Request::get(self.path).header("host", self.host).header("user-agent", "unkind");
        let request = request.header("connection", "close").body(Empty::<Bytes>::new())?;
        let (head, mut body) = sender.send_request(request).await?.into_parts();
        // An answer that breaks off is a failure, whatever its status.
        let mut read = 0;
        while read < MOST_BYTES
            && let Some(frame) = body.frame().await
        {
            read += frame?.data_ref().map_or(0, Bytes::len);
        }
        Ok(Outcome::Status(head.status.as_u16()))
    }
}
