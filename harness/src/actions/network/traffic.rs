//! A fault of the network between machines.

use std::net::SocketAddrV4;

use ipnet::Ipv4Net;
use unkind_agent::protocol::filter::{Clause, End, Rule};

use super::effect::{Effect, Selection};
use super::table::FaultFilter;
use crate::actions::prelude::*;
use crate::cluster::{Cluster, Machine, Power};

/// Which of a victim's packets are hit.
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
    machine: Machine,
    peers: Vec<Machine>,
    ranges: Vec<Ipv4Net>,
    port: Option<u16>,
    /// Packets between pods are inside a tunnel, where the filter cannot see their ports.
    is_tunnelled: bool,
}

/// A machine's address, and its pods'.
pub fn ranges_of(cluster: &Cluster, hosts: &[Hostname]) -> Vec<Ipv4Net> {
    let pods = hosts.iter().filter(|host| host.is_node()).map(|node| cluster.network.pod_range(*node));
    hosts.iter().map(|host| cluster.machines.slot.address(*host).into()).chain(pods).collect()
}

impl Direction {
    pub fn arrow(self) -> &'static str {
        match self {
            Self::Both => "to and from",
            Self::In => "from",
            Self::Out => "to",
        }
    }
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
            let ranges = ranges_of(cluster, &peers);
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

    pub async fn hit(self, cluster: &Cluster, direction: Direction, effect: &Effect) -> Result<Done> {
        let table = FaultFilter::new(&cluster.machines, &self.machine);
        let selection = Selection { rules: self.selection(direction), port: self.port, has_pods: false };
        table.install(effect.standing(&table, selection)).await?;
        self.knock(direction).await?;
        table.await_packets().await?;
        Ok(Done::new(effect.describe(&self.describe(direction)))
            .shown_by([table.proof()])
            .healed_by(table.remove()))
    }

    /// The rules that select the packets from or to the peers.
    fn selection(&self, direction: Direction) -> Vec<Rule> {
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

    fn describe(&self, direction: Direction) -> String {
        let arrow = direction.arrow();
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
    async fn knock(&self, direction: Direction) -> Result<()> {
        let peer = self.peers.first().context("no peer")?;
        let (from, to) =
            if direction == Direction::In { (peer, &self.machine) } else { (&self.machine, peer) };
        from.knock(SocketAddrV4::new(to.address, self.port.unwrap_or(9))).await
    }
}
