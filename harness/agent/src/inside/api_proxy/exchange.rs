//! One call, on its way through the faults.

use std::sync::Arc;

use anyhow::{Result, bail};
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::sync::Mutex;
use unkind_core::history::SeenCall;
use unkind_core::vocabulary::Verb;

use super::encoding::{self, Encoding};
use super::ledger::{self, Changes, Entry};
use super::naming::name_call;
use super::owners::Owner;
use super::watching::Watch;
use crate::protocol::api_proxy::Effect;

/// Far more than the API server takes.
const LARGEST_OBJECT: usize = 64 << 20;

type Body = UnsyncBoxBody<Bytes, anyhow::Error>;

pub enum Upstream {
    One(Mutex<http1::SendRequest<Body>>),
    Two(http2::SendRequest<Body>),
}

pub struct Link {
    pub owner: Owner,
    pub identity: HeaderMap,
    pub upstream: Upstream,
    pub changes: Changes,
}

fn boxed<B>(body: B) -> Body
where
    B: hyper::body::Body<Data = Bytes, Error: Into<anyhow::Error>> + Send + 'static,
{
    body.map_err(Into::into).boxed_unsync()
}

impl Upstream {
    async fn send(&self, request: Request<Body>) -> Result<Response<Incoming>> {
        Ok(match self {
            Self::One(sender) => {
                let mut sender = sender.lock().await;
                sender.ready().await?;
                sender.send_request(request).await?
            }
            Self::Two(sender) => sender.clone().send_request(request).await?,
        })
    }
}

/// The effects of this kind that the call meets.
fn strike(Entry(logged): &mut Entry, is_due: impl Fn(Effect) -> bool) -> Result<Vec<Effect>> {
    let mut effects = Vec::new();
    for fault in ledger::ids().into_iter().filter_map(ledger::fault) {
        if is_due(fault.effect) && fault.hits(&logged.clients, &logged.seen.call)? {
            logged.seen.hits.push(fault.effect.to_string());
            effects.push(fault.effect);
        }
    }
    Ok(effects)
}

fn refusal(status: u16) -> Result<Response<Body>> {
    let mut response = Response::builder().status(status).header(CONTENT_TYPE, "application/json");
    if status == StatusCode::TOO_MANY_REQUESTS {
        response = response.header(RETRY_AFTER, "1");
    }
    Ok(response.body(boxed(Full::from(encoding::refusal(status))))?)
}

/// For exec, attach and port-forward.
async fn tunnel(client: OnUpgrade, server: OnUpgrade) -> Result<()> {
    let (client, server) = tokio::try_join!(client, server)?;
    tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server)).await?;
    Ok(())
}

impl Link {
    fn vouch(&self, headers: &mut HeaderMap) {
        let claims =
            Vec::from_iter(headers.keys().filter(|name| name.as_str().starts_with("x-remote-")).cloned());
        claims.iter().for_each(|name| drop(headers.remove(name)));
        headers.extend(self.identity.clone());
    }

    /// An error breaks the call's stream, and over HTTP/1 its connection.
    pub async fn exchange(self: Arc<Self>, mut request: Request<Incoming>) -> Result<Response<Body>> {
        let upgrade = hyper::upgrade::on(&mut request);
        let (mut head, body) = request.into_parts();
        let mut call = name_call(&head.method, &head.uri);
        self.vouch(&mut head.headers);
        let body = if call.verb == Verb::Create && call.name.is_none() {
            let object =
                Limited::new(body, LARGEST_OBJECT).collect().await.map_err(anyhow::Error::from_boxed)?;
            let object = object.to_bytes();
            call.name = encoding::name_in(&object);
            boxed(Full::new(object))
        } else {
            boxed(body)
        };
        if call.verb == Verb::Watch {
            // The ends of its events must be seen.
            head.headers.remove(ACCEPT_ENCODING);
        }
        let mut entry = Entry::new(&self.owner.clients, SeenCall::new(call.clone()));

        for effect in strike(&mut entry, |effect| matches!(effect, Effect::Delay(_)))? {
            if let Effect::Delay(delay) = effect {
                tokio::time::sleep(delay).await;
            }
        }
        if let [Effect::Status(status), ..] =
            strike(&mut entry, |effect| matches!(effect, Effect::Status(_)))?[..]
        {
            entry.0.seen.status = Some(status);
            return refusal(status);
        }
        let mut response = self.upstream.send(Request::from_parts(head, body)).await?;
        entry.0.seen.status = Some(response.status().as_u16());
        let late = strike(&mut entry, |effect| matches!(effect, Effect::LoseReply | Effect::CrashClient))?;
        if late.contains(&Effect::CrashClient) {
            self.owner.kill()?;
        }
        if !late.is_empty() {
            bail!("the reply is lost");
        }

        Ok(match response.status() {
            StatusCode::SWITCHING_PROTOCOLS => {
                tokio::spawn(tunnel(upgrade, hyper::upgrade::on(&mut response)));
                response.map(boxed)
            }
            StatusCode::OK if call.verb == Verb::Watch => {
                response.headers_mut().remove(CONTENT_LENGTH);
                let encoding = Encoding::of(response.headers().get(CONTENT_TYPE));
                let watch = Watch {
                    clients: self.owner.clients.clone(),
                    call,
                    encoding,
                    changes: self.changes.clone(),
                };
                response.map(|events| boxed(watch.relay(events)))
            }
            _ => response.map(boxed),
        })
    }
}
