//! One connection of a client, joined to one of ours to the server. They speak the same protocol and end together.

use std::pin::pin;
use std::sync::Arc;

use anyhow::Result;
use hyper::service::service_fn;
use hyper::{client, server};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;

use super::exchange::{Link, Upstream};
use super::ledger::Changes;
use super::owners::Owner;
use super::tls::{Keys, Secured};
use crate::wait::seconds;

/// The API server's own limit. With more, calls would wait here behind watches.
const STREAMS: u32 = 100;

/// What the server has sent is still passed on when its side has ended.
macro_rules! serve_until {
    ($serving:expr, $upstream:expr) => {{
        let (mut serving, upstream) = (pin!($serving), AbortOnDropHandle::new(tokio::spawn($upstream)));
        tokio::select! {
            ended = &mut serving => return Ok(ended?),
            _ = upstream => serving.as_mut().graceful_shutdown(),
        }
        Ok(serving.await?)
    }};
}

pub async fn join(
    keys: Arc<Keys>,
    owner: Owner,
    client: TcpStream,
    server: TcpStream,
    changes: Changes,
) -> Result<()> {
    [&client, &server].iter().try_for_each(|stream| stream.set_nodelay(true))?;
    let Secured { client, server, is_http_2, identity } = keys.secure(client, server).await?;
    let (client, server) = (TokioIo::new(client), TokioIo::new(server));
    let service = move |upstream| {
        let link = Arc::new(Link { owner, identity, upstream, changes });
        service_fn(move |request| link.clone().exchange(request))
    };
    if is_http_2 {
        // The client's own health checks end here, so these are the ones that client-go makes.
        let (sender, upstream) = client::conn::http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(seconds(30))
            .keep_alive_timeout(seconds(15))
            .keep_alive_while_idle(true)
            .handshake(server)
            .await?;
        let mut builder = server::conn::http2::Builder::new(TokioExecutor::new());
        builder.max_concurrent_streams(STREAMS).max_local_error_reset_streams(None).auto_date_header(false);
        serve_until!(builder.serve_connection(client, service(Upstream::Two(sender))), upstream)
    } else {
        let (sender, upstream) = client::conn::http1::handshake(server).await?;
        let service = service(Upstream::One(Mutex::new(sender)));
        let serving = server::conn::http1::Builder::new().serve_connection(client, service);
        serve_until!(serving.with_upgrades(), upstream.with_upgrades())
    }
}
