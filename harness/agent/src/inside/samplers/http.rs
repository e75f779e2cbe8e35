//! One HTTP request, on a new connection or on a kept one.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use netlink_packet_netfilter::conntrack::Protocol;
use regex::Regex;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Outcome;

use super::notes::{Notes, locked, noting};
use crate::inside::conntrack::Conntrack;
use crate::inside::http_client::{Connection, read_some};
use crate::inside::transport::Dialler;
use crate::protocol::HttpRequest;
use crate::sampling::schedule::{self, Samples};

const MOST_IDLE: usize = 64;

/// An API server gives up on a request after a minute.
const UNREAD_LASTS: Duration = Duration::from_secs(65);
const MOST_UNREAD: usize = 500;
const UNREAD_WINDOW: u32 = 4096;

struct Client {
    request: HttpRequest,
    pattern: Option<Regex>,
    dialler: Dialler,
    conntrack: Conntrack,
    /// By when each was opened. There are several only if requests have overlapped.
    idle: Mutex<BTreeMap<Instant, (Connection, IpAddr)>>,
    unread: Arc<Semaphore>,
}

/// Counts a break if the request is dropped or fails before its connection is put back.
struct InUse<'a>(Option<&'a Notes>);

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        self.0.inspect(|notes| notes.broke("a request on it failed"));
    }
}

impl HttpRequest {
    pub fn samples(self, cadence: Cadence, conntrack: Conntrack) -> Result<Samples> {
        let mut dialler = Dialler::new(self.endpoint.clone(), "http/1.1")?;
        dialler.window = self.is_unread.then_some(UNREAD_WINDOW);
        let pattern = self.matching.as_deref().map(Regex::new).transpose()?;
        let (idle, unread) = (Mutex::default(), Semaphore::new(MOST_UNREAD).into());
        let client = Arc::new(Client { request: self, pattern, dialler, conntrack, idle, unread });
        Ok(noting(cadence, move |notes| client.clone().send(notes), schedule::reply))
    }
}

impl Client {
    async fn send(self: Arc<Self>, notes: Notes) -> Result<Outcome> {
        if self.request.keep_alive {
            return self.send_on_kept(&notes).await;
        }
        let mut connection = Connection::open(&self.dialler).await?;
        if !self.request.is_unread {
            return self.exchange(&mut connection, &notes).await;
        }
        let answer = connection.send(&self.request).await?;
        let status = answer.status().as_u16();
        if let Ok(permit) = self.unread.clone().try_acquire_owned() {
            tokio::spawn(async move {
                tokio::time::sleep(UNREAD_LASTS).await;
                drop((answer, connection, permit));
            });
        }
        Ok(Outcome::Status(status))
    }

    /// The oldest that is idle, so that one slow answer does not move the probe to another pod.
    async fn kept(&self, notes: &Notes) -> Result<(Instant, (Connection, IpAddr))> {
        loop {
            let Some((opened, mut kept)) = locked(&self.idle).pop_first() else { break };
            if kept.0.is_open().await {
                return Ok((opened, kept));
            }
            notes.broke("the other end closed it");
        }
        let connection = Connection::open(&self.dialler).await?;
        let peer = self.conntrack.peer(Protocol::Tcp, connection.ours, self.request.endpoint.address.into());
        Ok((Instant::now(), (connection, peer)))
    }

    async fn send_on_kept(&self, notes: &Notes) -> Result<Outcome> {
        let (opened, (mut connection, peer)) = self.kept(notes).await?;
        notes.leads_to(peer);
        let mut in_use = InUse(Some(notes));
        let outcome = self.exchange(&mut connection, notes).await?;
        in_use.0 = None;
        let mut idle = locked(&self.idle);
        idle.insert(opened, (connection, peer));
        if idle.len() > MOST_IDLE {
            idle.pop_last();
        }
        Ok(outcome)
    }

    async fn exchange(&self, connection: &mut Connection, notes: &Notes) -> Result<Outcome> {
        let (head, body) = connection.send(&self.request).await?.into_parts();
        let (outcome, body) = (Outcome::Status(head.status.as_u16()), read_some(body).await?);
        let Some(pattern) = self.pattern.as_ref().filter(|_| outcome.is_success()) else {
            return Ok(outcome);
        };
        let text = String::from_utf8_lossy(&body);
        if pattern.is_match(text.trim_end()) || pattern.is_match(&text) {
            return Ok(outcome);
        }
        if self.request.may_quote {
            notes.explain(&format!("the answer was `{}`", text.trim().chars().take(120).collect::<String>()));
        }
        Ok(Outcome::Wrong)
    }
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use futures::{StreamExt, TryStreamExt};
    use http::{Request, Response};
    use hyper::body::Incoming;
    use hyper_util::rt::TokioIo;
    use tokio::net::TcpListener;
    use unkind_core::history::Sample;

    use super::*;
    use crate::protocol::Endpoint;

    /// Each answer tells the number of its connection, and what was asked. `/close` ends the connection.
    async fn server(path: &str) -> HttpRequest {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let SocketAddr::V4(address) = listener.local_addr().unwrap() else { panic!() };
        tokio::spawn(async move {
            for number in 1..100 {
                let answer = move |request: Request<Incoming>| async move {
                    let (head, body) = request.into_parts();
                    let body = String::from_utf8(read_some(body).await.unwrap()).unwrap();
                    let text = format!("{number} {} {:?} {body}\n", head.method, head.headers["user-agent"]);
                    let wish = if head.uri == "/close" { "close" } else { "keep-alive" };
                    Response::builder().header("connection", wish).body(text)
                };
                let (io, service) =
                    (TokioIo::new(listener.accept().await.unwrap().0), hyper::service::service_fn(answer));
                tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(io, service));
            }
        });
        HttpRequest::get(Endpoint { address, host: "shop".into(), tls: None }, path.into())
    }

    async fn three(request: HttpRequest) -> Vec<Sample> {
        let cadence = Cadence { every: Duration::from_millis(400), timeout: Duration::from_secs(10) };
        let samples = request.samples(cadence, Conntrack::open()).unwrap();
        samples.take(3).map_ok(|stamped| stamped.item).try_collect().await.unwrap()
    }

    #[tokio::test]
    async fn a_kept_connection_carries_every_request_and_a_plain_one_only_its_own() {
        let request = HttpRequest {
            method: "POST".into(),
            headers: vec![("User-Agent".into(), "till".into())],
            body: "tea".into(),
            matching: Some(r#"^1 POST "till" tea$"#.parse().unwrap()),
            may_quote: true,
            ..server("/").await
        };
        let kept = three(HttpRequest { keep_alive: true, ..request.clone() }).await;
        assert!(kept.iter().all(|sample| sample.reply.unwrap().outcome == Outcome::Status(200)), "{kept:?}");
        assert_eq!(kept[2].gauges["peer"].to_string(), "127.0.0.1");
        let plain = three(request).await;
        assert_eq!(plain[2].reply.unwrap().outcome, Outcome::Wrong);
        assert_eq!(plain[2].remark.as_deref(), Some(r#"the answer was `4 POST "till" tea`"#));
    }

    #[tokio::test]
    async fn a_server_that_closes_breaks_the_connection_and_fails_no_request() {
        let samples = three(HttpRequest { keep_alive: true, ..server("/close").await }).await;
        assert!(samples.iter().all(|sample| sample.reply.unwrap().outcome.is_success()));
        assert_eq!(samples.iter().map(|sample| sample.seen.len()).collect::<Vec<_>>(), [0, 1, 1]);
    }
}
