//! A fault of the network between machines.

use std::net::SocketAddrV4;

use ipnet::Ipv4Net;
use unkind_agent::protocol::filter::{Clause, End, Rule};

use super::effect::{Effect, Selection};
use super::table::FaultFilter;
use crate::actions::prelude::*;
use crate::cluster::{Cluster, Machine, Passage};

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
    /// What it may miss of the packets between pods.
    caveat: &'static str,
}

fn addresses_of(cluster: &Cluster, hosts: &[Hostname]) -> Vec<Ipv4Net> {
    hosts.iter().map(|host| cluster.machines.slot.address(*host).into()).collect()
}

/// A machine's address, and its pods'.
pub async fn ranges_of(cluster: &Cluster, hosts: &[Hostname]) -> Result<Vec<Ipv4Net>> {
    Ok([addresses_of(cluster, hosts), cluster.pod_ranges(hosts).await?].concat())
}

/// How a filter between two nodes gets at the packets of their pods.
#[derive(Debug, PartialEq)]
enum Grip {
    ByPodRanges,
    /// By their ranges too, it would hit each packet twice.
    ByTunnel,
    /// With the words for that.
    Doubtful(&'static str),
}

fn grip(passage: Option<Passage>, port: Option<u16>, may_hit_twice: bool) -> Result<Grip> {
    Ok(match (passage, port) {
        (None, _) => {
            Grip::Doubtful(" (no two nodes have pods, so it was not seen to hit those between pods)")
        }
        (Some(Passage { is_plain: true, is_tunnelled: true }), None) if !may_hit_twice => Grip::ByTunnel,
        (Some(Passage { is_plain: true, .. }), _) | (Some(Passage { is_tunnelled: true, .. }), None) => {
            Grip::ByPodRanges
        }
        (Some(_), Some(_)) => {
            Grip::Doubtful(" (but not those between pods, whose ports this pod network hides)")
        }
        (Some(_), None) => anyhow::bail!(
            "this pod network takes pods' packets past their nodes' filters, so it would miss them; \
             give `pods`, or `node` with a `port`"
        ),
    })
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
        effect: &Effect,
    ) -> Result<Vec<Self>> {
        let hosts = cluster.resolve(node).await?;
        let peers = match peers {
            [] => cluster.machines.hosts().into_iter().filter(|host| !hosts.contains(host)).collect(),
            named => cluster.resolve(named).await?,
        };
        let mut all = Vec::new();
        for host in hosts {
            let mut peers: Vec<_> = peers.iter().filter(|peer| **peer != host).copied().collect();
            ensure!(!peers.is_empty(), "{host} has no peer but itself");
            let grip = match host.is_node() && peers.iter().any(|peer| peer.is_node()) {
                true => grip(cluster.passage().await?, port, effect.may_hit_twice())?,
                false => Grip::ByPodRanges,
            };
            let ranges = match grip {
                Grip::ByTunnel => addresses_of(cluster, &peers),
                _ => ranges_of(cluster, &peers).await?,
            };
            // The first peer is asked to send a packet.
            peers.sort_by_key(|peer| !cluster.machines.is_on(*peer));
            all.push(Self {
                machine: cluster.machines.get(host),
                peers: peers.into_iter().map(|peer| cluster.machines.get(peer)).collect(),
                ranges,
                port,
                caveat: if let Grip::Doubtful(words) = grip { words } else { "" },
            });
        }
        Ok(all)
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
        let caveat = self.caveat;
        format!(
            "{}'s packets {arrow} {}{port}{caveat}",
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pods_packets_are_hit_once_or_the_fault_says_that_they_are_not() {
        let on = |is_plain, is_tunnelled, port| grip(Some(Passage { is_plain, is_tunnelled }), port, false);
        for port in [None, Some(80)] {
            assert_eq!(on(true, false, port).unwrap(), Grip::ByPodRanges);
            assert!(matches!(grip(None, port, false), Ok(Grip::Doubtful(_))));
        }
        assert_eq!(on(true, true, None).unwrap(), Grip::ByTunnel);
        assert_eq!(on(true, true, Some(80)).unwrap(), Grip::ByPodRanges);
        assert_eq!(on(false, true, None).unwrap(), Grip::ByPodRanges);
        assert!(matches!(on(false, true, Some(80)), Ok(Grip::Doubtful(_))));
        assert!(matches!(on(false, false, Some(80)), Ok(Grip::Doubtful(_))));
        assert!(on(false, false, None).is_err());
    }
}
