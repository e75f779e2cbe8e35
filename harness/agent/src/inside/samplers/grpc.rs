//! gRPC's standard health check, on one kept connection.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use netlink_packet_netfilter::conntrack::Protocol;
use prost::Message;
use tokio::sync::Mutex;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::Outcome;

use super::notes::{Notes, noting};
use crate::inside::conntrack::Conntrack;
use crate::inside::transport::Dialler;
use crate::protocol::HealthCheck;
use crate::sampling::schedule::{self, Samples};

const SERVING: i32 = 1;

#[derive(Message)]
struct Question {
    #[prost(string, tag = 1)]
    service: String,
}

#[derive(Message)]
struct Answer {
    #[prost(int32, tag = 1)]
    status: i32,
}

type Kept = (SendRequest<Full<Bytes>>, IpAddr);

struct Client {
    dialler: Dialler,
    conntrack: Conntrack,
    question: Bytes,
    kept: Mutex<Option<Kept>>,
}

impl HealthCheck {
    pub fn samples(self, cadence: Cadence, conntrack: Conntrack) -> Result<Samples> {
        let message = Question { service: self.service }.encode_to_vec();
        // A message is framed by a flag for compression, and its length.
        let question = [&[0], &u32::try_from(message.len())?.to_be_bytes()[..], &message].concat().into();
        let dialler = Dialler::new(self.endpoint, "h2")?;
        let client = Arc::new(Client { dialler, conntrack, question, kept: Mutex::default() });
        Ok(noting(cadence, move |notes| client.clone().check(notes), schedule::reply))
    }
}

impl Client {
    async fn connection(&self, notes: &Notes) -> Result<Kept> {
        let mut kept = self.kept.lock().await;
        if kept.take_if(|(sender, _)| sender.is_closed()).is_some() {
            notes.broke("the connection ended");
        }
        if let Some(kept) = &*kept {
            return Ok(kept.clone());
        }
        let (stream, ours) = self.dialler.dial().await?;
        let peer = self.conntrack.peer(Protocol::Tcp, ours, self.dialler.endpoint.address.into());
        let (sender, driver) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        tokio::spawn(driver);
        Ok(kept.insert((sender, peer)).clone())
    }

    async fn check(self: Arc<Self>, notes: Notes) -> Result<Outcome> {
        let outcome = self.ask(&notes).await;
        outcome.inspect_err(|error| notes.explain(&format!("{error:#}")))
    }

    async fn ask(&self, notes: &Notes) -> Result<Outcome> {
        let (mut sender, peer) = self.connection(notes).await?;
        notes.leads_to(peer);
        let endpoint = &self.dialler.endpoint;
        let scheme = if endpoint.tls.is_some() { "https" } else { "http" };
        let request =
            http::Request::post(format!("{scheme}://{}/grpc.health.v1.Health/Check", endpoint.host));
        let request = request.header("content-type", "application/grpc").header("te", "trailers");
        let (head, body) =
            sender.send_request(request.body(self.question.clone().into())?).await?.into_parts();
        let body = Limited::new(body, 1 << 16).collect().await.map_err(anyhow::Error::from_boxed)?;
        // A refusal comes in the headers, with nothing after them.
        let status = tonic::Status::from_header_map(body.trailers().unwrap_or(&head.headers));
        let status =
            status.with_context(|| format!("HTTP status {} and no gRPC status", head.status.as_u16()))?;
        ensure!(status.code() == tonic::Code::Ok, "{:?}: {}", status.code(), status.message());
        let answer = Answer::decode(body.to_bytes().get(5..).context("the answer is empty")?)?;
        Ok(if answer.status == SERVING { Outcome::Ok } else { Outcome::Wrong })
    }
}
