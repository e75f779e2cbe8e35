//! A node's proxy, from a client's first packet to a pair of connections.

use std::collections::HashMap;
use std::net::{Ipv4Addr, Shutdown, SocketAddrV4};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::{Instant, timeout};

use super::connection::join;
use super::gate::{Course, Gate, Opening};
use super::ledger;
use super::owners::{Owner, Owners, as_v4};
use super::tls::Keys;
use crate::inside::output::announce;
use crate::protocol::api_proxy::PROXY_PORT;
use crate::wait::seconds;

/// After this the client's next try starts another.
const DIAL_LIMIT: Duration = seconds(10);

enum Dial {
    UnderWay,
    Answered(Owner, TcpStream),
}

struct Node {
    owners: Owners,
    /// By the client's end.
    dials: Mutex<HashMap<SocketAddrV4, (Instant, Dial)>>,
}

impl Node {
    fn dials(&self) -> MutexGuard<'_, HashMap<SocketAddrV4, (Instant, Dial)>> {
        let mut dials = self.dials.lock().unwrap_or_else(PoisonError::into_inner);
        dials.retain(|_, (since, _)| since.elapsed() < DIAL_LIMIT);
        dials
    }

    /// The server is dialled before the client is answered, so a client still sees a refusal or a silence as such.
    async fn decide(&self, Opening { from, to }: Opening) -> Result<Course> {
        match self.dials().get(&from) {
            Some((_, Dial::UnderWay)) => return Ok(Course::Drop),
            Some((_, Dial::Answered(..))) => return Ok(Course::Divert),
            None => {}
        }
        let Some(owner) = self.owners.all().await?.into_iter().find(|owner| owner.has_socket_at(from)) else {
            return Ok(Course::Pass);
        };
        let socket = owner.new_socket()?;
        self.dials().insert(from, (Instant::now(), Dial::UnderWay));
        let dialled = timeout(DIAL_LIMIT, socket.connect(to.into())).await;
        self.dials().remove(&from);
        Ok(match dialled {
            Ok(Ok(server)) => {
                self.dials().insert(from, (Instant::now(), Dial::Answered(owner, server)));
                Course::Divert
            }
            Ok(Err(_)) => Course::Refuse,
            Err(_) => Course::Drop,
        })
    }
}

pub async fn serve(address: Ipv4Addr) -> Result<()> {
    let setting = ledger::setting()?;
    let (keys, changes) = (Arc::new(Keys::new(&setting)?), ledger::changes());
    let node = Arc::new(Node { owners: Owners::new(setting.clients), dials: Mutex::default() });
    let (listener, gate) = (TcpListener::bind((address, PROXY_PORT)).await?, Gate::open()?);
    let (asker, mut questions) = mpsc::unbounded_channel();
    let mut gate = tokio::task::spawn_blocking(move || gate.run(&asker));
    announce()?;
    loop {
        tokio::select! {
            ended = &mut gate => return ended?.context("the queue of new connections"),
            Some((opening, answer)) = questions.recv() => {
                let node = node.clone();
                tokio::spawn(async move {
                    // The client tries again, and must not slip past meanwhile.
                    let course = node.decide(opening).await.inspect_err(|error| eprintln!("{error:#}"));
                    answer.send(course.unwrap_or(Course::Drop)).ok();
                });
            }
            accepted = listener.accept() => {
                let (client, from) = accepted?;
                let dial = as_v4(from).and_then(|from| node.dials().remove(&from));
                if let Some((_, Dial::Answered(owner, server))) = dial {
                    tokio::spawn(join(keys.clone(), owner, client, server, changes.clone()));
                }
            }
        }
    }
}

/// Returns how many there were.
pub async fn cut_connections() -> Result<usize> {
    let setting = ledger::setting()?;
    let is_to_server = |socket: &std::net::TcpStream| {
        socket.peer_addr().ok().and_then(as_v4).is_some_and(|peer| setting.servers.contains(&peer))
    };
    let owners = Owners::new(setting.clients.clone()).all().await?;
    let sockets = owners.iter().flat_map(Owner::sockets).filter(is_to_server);
    Ok(sockets.filter(|socket| socket.shutdown(Shutdown::Both).is_ok()).count())
}
