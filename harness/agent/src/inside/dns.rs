//! DNS over UDP: one question with no cache and no retry, and a relay that can lie.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::Arc;

use anyhow::{Context, Result};
use hickory_proto::op::{Message, Query, ResponseCode};
use hickory_proto::rr::rdata::{A, PTR};
use hickory_proto::rr::{Name, RData, Record, RecordType};
use nix::sys::socket::{setsockopt, sockopt};
use tokio::net::UdpSocket;

use super::output::announce;
use crate::protocol::{Lie, Relay};
use crate::wait::{limited, seconds};

async fn exchange(question: &[u8], server: SocketAddrV4, mark: Option<u32>) -> std::io::Result<Vec<u8>> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
    if let Some(mark) = mark {
        setsockopt(&socket, sockopt::Mark, &mark)?;
    }
    socket.connect(server).await?;
    socket.send(question).await?;
    let mut answer = Vec::with_capacity(4096);
    socket.recv_buf(&mut answer).await.map(|_| answer)
}

/// Asks for a name's address, or for an address's name.
pub fn question(name: &str) -> Result<Message> {
    let mut query = Query::new();
    (query.name, query.query_type) = match name.parse::<Ipv4Addr>() {
        Ok(address) => (address.into(), RecordType::PTR),
        Err(_) => (Name::from_ascii(format!("{}.", name.trim_end_matches('.')))?, RecordType::A),
    };
    let mut question = Message::query();
    question.metadata.recursion_desired = true;
    question.add_query(query);
    Ok(question)
}

pub async fn ask(name: &str, server: SocketAddrV4) -> Result<Message> {
    Ok(Message::from_vec(&exchange(&question(name)?.to_vec()?, server, None).await?)?)
}

fn own_resolver() -> Result<SocketAddrV4> {
    let settings = std::fs::read_to_string("/etc/resolv.conf")?;
    let first = settings.lines().find_map(|line| line.strip_prefix("nameserver")?.trim().parse().ok());
    Ok(SocketAddrV4::new(first.context("/etc/resolv.conf names no IPv4 server")?, 53))
}

impl Relay {
    pub async fn serve(self) -> Result<()> {
        let socket = Arc::new(UdpSocket::bind(self.listen).await?);
        let upstream = self.upstream.map_or_else(own_resolver, Ok)?;
        let relay = Arc::new(self);
        announce()?;
        loop {
            let mut question = Vec::with_capacity(4096);
            let (_, client) = socket.recv_buf_from(&mut question).await?;
            tokio::spawn(relay.clone().answer(question, client, upstream, socket.clone()));
        }
    }

    async fn answer(
        self: Arc<Self>,
        bytes: Vec<u8>,
        client: SocketAddr,
        upstream: SocketAddrV4,
        socket: Arc<UdpSocket>,
    ) -> Result<()> {
        // What is no question is passed on too: a later fault waits to see such a packet.
        let question = Message::from_vec(&bytes).ok();
        let answer = match question.as_ref().and_then(|question| Some((question, self.lie_for(question)?))) {
            Some((_, (_, Lie::Silence))) => return Ok(()),
            Some((question, (query, lie))) => forge(question, query, lie)?.to_vec()?,
            None => {
                let relayed = async { Ok(exchange(&bytes, upstream, self.mark).await?) };
                limited(seconds(5), "the upstream", relayed).await?
            }
        };
        Ok(socket.send_to(&answer, client).await.map(drop)?)
    }

    fn lie_for<'a>(&'a self, question: &'a Message) -> Option<(&'a Query, &'a Lie)> {
        let query = question.queries.first()?;
        let applies = |lie: &Lie| match lie {
            Lie::Address(_) => query.query_type == RecordType::A,
            Lie::Name(_) => query.query_type == RecordType::PTR,
            _ => true,
        };
        let holds = |zone| Name::from_ascii(zone).is_ok_and(|zone| zone.zone_of(&query.name));
        let (_, lie) = self.lies.iter().find(|(zones, lie)| applies(lie) && zones.iter().any(holds))?;
        Some((query, lie))
    }
}

fn forge(question: &Message, query: &Query, lie: &Lie) -> Result<Message> {
    let mut answer = Message::response(question.metadata.id, question.metadata.op_code);
    answer.metadata.recursion_available = true;
    answer.metadata.authoritative = true;
    answer.add_query(query.clone());
    let record = |data| Record::from_rdata(query.name.clone(), 1, data);
    match lie {
        Lie::Address(address) => answer.answers.push(record(RData::A(A(*address)))),
        Lie::Name(name) => answer.answers.push(record(RData::PTR(PTR(Name::from_ascii(name)?)))),
        Lie::Nxdomain => answer.metadata.response_code = ResponseCode::NXDomain,
        Lie::Servfail | Lie::Silence => answer.metadata.response_code = ResponseCode::ServFail,
    }
    Ok(answer)
}
