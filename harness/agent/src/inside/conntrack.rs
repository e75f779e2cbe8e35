//! Where the kernel really sends a connection that was opened to a Service.

use std::net::{IpAddr, SocketAddr};

use netlink_packet_core::NLM_F_ACK;
use netlink_packet_netfilter::conntrack::{
    ConntrackAttribute, ConntrackMessage, IPTuple, ProtoTuple, Protocol, Tuple,
};
use netlink_packet_netfilter::{NetfilterHeader, NetfilterMessageInner, NetfilterProtoFamily};

use super::netlink::{Netfilter, framed};

/// A machine that may not ask has no Services either.
pub struct Conntrack(Option<Netfilter>);

impl Conntrack {
    /// Call this before entering a pod's network, since it is the node that translates.
    pub fn open() -> Self {
        Self(Netfilter::open().ok())
    }

    pub fn peer(&self, protocol: Protocol, from: SocketAddr, to: SocketAddr) -> IpAddr {
        self.translated(protocol, from, to).unwrap_or(to.ip())
    }

    fn translated(&self, protocol: Protocol, from: SocketAddr, to: SocketAddr) -> Option<IpAddr> {
        let ports = [ProtoTuple::SourcePort(from.port()), ProtoTuple::DestinationPort(to.port())];
        let flow = ConntrackAttribute::CtaTupleOrig(vec![
            Tuple::Ip(vec![IPTuple::SourceAddress(from.ip()), IPTuple::DestinationAddress(to.ip())]),
            Tuple::Proto([ProtoTuple::Protocol(protocol)].into_iter().chain(ports).collect()),
        ]);
        let header = NetfilterHeader::new(NetfilterProtoFamily::IPv4, 0, 0);
        let question = framed(header, ConntrackMessage::Get(vec![flow]).into(), NLM_F_ACK);
        let answer = self.0.as_ref()?.exchange(&question).ok()?.pop()?;
        let NetfilterMessageInner::Conntrack(ConntrackMessage::New(attributes)) = answer else { return None };
        attributes.iter().find_map(|attribute| {
            let ConntrackAttribute::CtaTupleReply(reply) = attribute else { return None };
            let mut ends =
                reply.iter().flat_map(|tuple| if let Tuple::Ip(ends) = tuple { &ends[..] } else { &[] });
            ends.find_map(|end| if let IPTuple::SourceAddress(address) = end { Some(*address) } else { None })
        })
    }
}
