//! Which packets a fault of the network hits.

use std::net::SocketAddrV4;

use ipnet::Ipv4Net;
use unkind_agent::protocol::filter::{Clause, End, Protocol, Rule};

use crate::actions::prelude::*;
use crate::cluster::{Cluster, Machine, Power};

/// Which of a machine's packets are hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    #[default]
    Both,
    In,
    Out,
}

/// The packets between one machine and some others, their pods' included.
pub struct Traffic {
    pub machine: Machine,
    peers: Vec<Machine>,
    ranges: Vec<Ipv4Net>,
    port: Option<u16>,
    /// Packets between pods are inside a tunnel, where the filter cannot see their ports.
    is_tunnelled: bool,
}

pub fn validate_ends(scope: &Scope, node: &[Target], peers: &[Target]) -> Result<()> {
    scope.shape.has(node)?;
    if peers.is_empty() { Ok(()) } else { scope.shape.has(peers) }
}

impl Traffic {
    /// For each machine of `node`. No peers means every machine that is not itself hit.
    pub async fn of(
        cluster: &Cluster,
        node: &[Target],
        peers: &[Target],
        port: Option<u16>,
    ) -> Result<Vec<Self>> {
        let hosts = cluster.resolve(node).await?;
        let peers = match peers {
            [] => cluster.machines.hosts().into_iter().filter(|host| !hosts.contains(host)).collect(),
            named => cluster.resolve(named).await?,
        };
        let traffic = |host: &Hostname| {
            let mut peers: Vec<_> = peers.iter().filter(|peer| *peer != host).copied().collect();
            ensure!(!peers.is_empty(), "{host} has no peer but itself");
            let pods =
                peers.iter().filter(|peer| peer.is_node()).map(|peer| cluster.network.pod_range(*peer));
            let ranges =
                peers.iter().map(|peer| cluster.machines.slot.address(*peer).into()).chain(pods).collect();
            // The first peer is asked to send a packet.
            peers.sort_by_key(|peer| cluster.machines.power(*peer).0 != Power::On);
            Ok(Self {
                machine: cluster.machines.get(*host),
                peers: peers.into_iter().map(|peer| cluster.machines.get(peer)).collect(),
                ranges,
                port,
                is_tunnelled: host.is_node() && cluster.network.has_real_cilium(),
            })
        };
        hosts.iter().map(traffic).collect()
    }

    /// The rules that select the packets from or to the peers.
    pub fn selection(&self, direction: Direction) -> Vec<Rule> {
        let ends: &[End] = match direction {
            Direction::Both => &[End::Source, End::Destination],
            Direction::In => &[End::Source],
            Direction::Out => &[End::Destination],
        };
        let select = |end: &End| {
            let end = *end;
            self.ranges.iter().map(move |range| vec![Clause::Address(end, *range), Clause::Select])
        };
        ends.iter().flat_map(select).collect()
    }

    /// Rules that end in `then`, for the selected packets of one protocol or of any. A packet
    /// meets at most one of them.
    pub fn rules(&self, protocol: Option<Protocol>, then: &[Clause]) -> Vec<Rule> {
        rules_for(self.port, protocol, then)
    }

    pub fn describe(&self, direction: Direction) -> String {
        let arrow = match direction {
            Direction::Both => "to and from",
            Direction::In => "from",
            Direction::Out => "to",
        };
        let port = self.port.map(|port| format!(" on port {port}")).unwrap_or_default();
        let spared = self.port.is_some() && self.is_tunnelled;
        let spared = if spared { " (but not those between pods, which Cilium tunnels)" } else { "" };
        format!(
            "{}'s packets {arrow} {}{port}{spared}",
            self.machine.host,
            listed(self.peers.iter().map(|peer| peer.host))
        )
    }

    /// Sends a packet that the fault must catch.
    pub async fn knock(&self, direction: Direction) -> Result<()> {
        let peer = self.peers.first().context("no peer")?;
        let (from, to) =
            if direction == Direction::In { (peer, &self.machine) } else { (&self.machine, peer) };
        from.knock(SocketAddrV4::new(to.address, self.port.unwrap_or(9))).await
    }
}

fn rules_for(port: Option<u16>, protocol: Option<Protocol>, then: &[Clause]) -> Vec<Rule> {
    let Some(port) = port else {
        return vec![protocol.map(Clause::Protocol).into_iter().chain(then.iter().copied()).collect()];
    };
    let ends = [
        vec![Clause::Port(End::Destination, port)],
        vec![Clause::NotPort(End::Destination, port), Clause::Port(End::Source, port)],
    ];
    let with_ports = [Protocol::Tcp, Protocol::Udp].into_iter();
    let protocols = with_ports.filter(|candidate| protocol.is_none_or(|wanted| wanted == *candidate));
    let rules =
        |protocol| ends.iter().map(move |end| [&[Clause::Protocol(protocol)], &end[..], then].concat());
    protocols.flat_map(rules).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_only_asked_of_protocols_that_have_ports() {
        let protocols = |port, protocol| {
            let rules = rules_for(port, protocol, &[Clause::Drop]);
            let mut first: Vec<_> = rules.iter().map(|rule| rule[0]).collect();
            first.dedup();
            first
        };
        let [icmp, tcp, udp] = [Protocol::Icmp, Protocol::Tcp, Protocol::Udp].map(Clause::Protocol);
        assert_eq!(protocols(None, None), [Clause::Drop]);
        assert_eq!(protocols(None, Some(Protocol::Icmp)), [icmp]);
        assert_eq!(protocols(Some(80), None), [tcp, udp]);
        assert_eq!(protocols(Some(80), Some(Protocol::Tcp)), [tcp]);
        assert_eq!(protocols(Some(80), Some(Protocol::Icmp)), []);
    }
}
