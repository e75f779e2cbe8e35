//! A fault of the network that has pods at one end or at both.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::Arc;

use futures::future::try_join_all;
use ipnet::Ipv4Net;
use unkind_agent::protocol::filter::Clause;
use unkind_agent::protocol::{PodFilter, Side};
use unkind_core::vocabulary::Pods;

use super::effect::{Connections, Effect, Selection};
use super::keeper::Keeper;
use super::peer::Peer;
use super::table::FaultFilter;
use super::traffic::{Direction, ranges_of};
use crate::actions::prelude::*;
use crate::cluster::Cluster;

pub enum Victims {
    Pods(Pods),
    Machines(Vec<Hostname>),
}

pub struct PodTraffic<'a> {
    pub victims: Victims,
    pub peers: &'a [Peer],
    pub port: Option<u16>,
    pub direction: Direction,
}

/// A pod, a machine or a Service that belongs to an end now.
#[derive(Clone)]
struct Member {
    name: String,
    address: Ipv4Addr,
    /// The machine from which it can send, and for a pod its sandbox.
    sender: Option<(Hostname, Option<i32>)>,
    /// The only port that leads anywhere.
    port: Option<u16>,
}

impl Member {
    fn node_of_pod(&self) -> Option<Hostname> {
        self.sender.filter(|(_, sandbox)| sandbox.is_some()).map(|(node, _)| node)
    }
}

#[derive(Default)]
struct End {
    side: Side,
    members: Vec<Member>,
}

impl End {
    async fn add_machines(&mut self, cluster: &Cluster, hosts: &[Hostname]) -> Result<()> {
        self.side.ranges.extend(ranges_of(cluster, hosts).await?);
        self.members.extend(hosts.iter().map(|host| machine(cluster, *host, host.to_string())));
        Ok(())
    }

    async fn add_pods(&mut self, cluster: &Cluster, pods: &Pods) -> Result<()> {
        until(seconds(2), "the pods", || async { cluster.pods.hosting(pods) }).await?;
        self.side.pods.push(cluster.pods.choose(pods.clone(), None));
        let states = cluster.pods.states();
        let mut found: Vec<_> =
            states.pods().filter(|(_, pod)| pod.is_running() && pod.is_in(pods)).collect();
        found.sort_by_key(|(_, pod)| &pod.name);
        self.members.extend(found.into_iter().map(|(node, pod)| match pod.address {
            Some(address) => {
                Member { name: pod.name.clone(), address, sender: Some((node, pod.pid)), port: None }
            }
            None => machine(cluster, node, format!("{node} (whose network {} shares)", pod.name)),
        }));
        Ok(())
    }

    async fn add(&mut self, cluster: &Cluster, peer: &Peer) -> Result<()> {
        match peer {
            Peer::Machines(target) => {
                self.add_machines(cluster, &cluster.resolve(std::slice::from_ref(target)).await?).await?
            }
            Peer::Pods(pods) => self.add_pods(cluster, pods).await?,
            Peer::Service { name, namespace } => {
                let service = cluster.directory.await_service(name, namespace.as_deref()).await?;
                if let Some(pods) = &service.pods {
                    return self.add_pods(cluster, pods).await.with_context(|| format!("the Service {name}"));
                }
                let address =
                    service.address.with_context(|| format!("{name} has no selector and no cluster IP"))?;
                let port = service.ports.first().and_then(|first| first.port.try_into().ok());
                self.side.services.push(address);
                self.members.push(Member {
                    name: format!("the Service {name}"),
                    address,
                    sender: None,
                    port,
                });
            }
        }
        Ok(())
    }
}

fn machine(cluster: &Cluster, host: Hostname, name: String) -> Member {
    Member { name, address: cluster.machines.slot.address(host), sender: Some((host, None)), port: None }
}

impl PodTraffic<'_> {
    async fn ends(&self, cluster: &Cluster) -> Result<(End, End)> {
        let (mut victims, mut peers) = (End::default(), End::default());
        for peer in self.peers {
            peers.add(cluster, peer).await?;
        }
        match &self.victims {
            Victims::Machines(hosts) => {
                victims.add_machines(cluster, hosts).await?;
                if let Some(peer) = peers.members.iter().find(|peer| peer.node_of_pod().is_none()) {
                    anyhow::bail!(
                        "{} has no pod network of its own; name its machine as the peer",
                        peer.name
                    );
                }
            }
            Victims::Pods(pods) => {
                victims.add_pods(cluster, pods).await?;
                if let Some(victim) = victims.members.iter().find(|victim| victim.node_of_pod().is_none()) {
                    anyhow::bail!("this would hit all of {}; give `node` and a `port` instead", victim.name);
                }
            }
        }
        if self.peers.is_empty() {
            peers.side.ranges.push(Ipv4Net::default());
            let node = victims.members.iter().find_map(Member::node_of_pod).context("no victim")?;
            peers.members.push(machine(cluster, node, "everything else".to_owned()));
        }
        Ok((victims, peers))
    }

    /// Each victim and one of its peers send each other packets that the fault must catch, or the answers to which.
    async fn knock(&self, cluster: &Cluster, victims: &[Member], peers: &[Member]) -> Result<()> {
        let is_up = |member: &Member| member.sender.is_none_or(|(host, _)| cluster.machines.is_on(host));
        let mut knocks = Vec::new();
        for victim in victims {
            let others = peers.iter().filter(|peer| peer.address != victim.address);
            let peer = others.min_by_key(|peer| !is_up(peer));
            let peer = peer.with_context(|| format!("{} has no peer but itself", victim.name))?;
            for (from, to) in [(victim, peer), (peer, victim)].into_iter().filter(|(from, _)| is_up(from)) {
                let to = SocketAddrV4::new(to.address, to.port.or(self.port).unwrap_or(9));
                // Only nodes have a route to pods.
                knocks.extend(from.sender.filter(|(host, _)| host.is_node()).map(
                    |(host, sandbox)| async move { cluster.machines.get(host).knock_from(sandbox, to).await },
                ));
            }
        }
        try_join_all(knocks).await.map(drop)
    }

    pub async fn hit(&self, cluster: &Arc<Cluster>, mut effect: Effect) -> Result<Done> {
        let (victims, peers) = self.ends(cluster).await?;
        if let Effect::Slow(shaping, _) = &mut effect {
            shaping.is_per_source = matches!(self.victims, Victims::Pods(_));
        }
        let table = FaultFilter::new(&cluster.machines, &cluster.machines.get(Hostname::ControlPlane(1)));
        let selection = Selection { rules: vec![vec![Clause::Jump(0)]], port: self.port, has_pods: true };
        let (outgoing, incoming) = (self.direction != Direction::In, self.direction != Direction::Out);
        let filter =
            PodFilter { table: table.name(), victims: victims.side, peers: peers.side, outgoing, incoming };
        let mut keeper =
            Keeper::new(cluster, effect.standing(&table, selection), filter, effect.may_hit_twice()).await?;
        keeper.install().await?;
        self.knock(cluster, &victims.members, &peers.members).await?;

        let sends_own = outgoing && !matches!(effect, Effect::Block(_, Connections::Existing));
        let senders: Vec<_> =
            victims.members.iter().filter_map(Member::node_of_pod).filter(|_| sends_own).collect();
        until(seconds(40), "a packet to hit the rules", || async {
            let nodes = cluster.shape.nodes().into_iter().filter(|node| cluster.machines.is_on(*node));
            let count = async |node| anyhow::Ok((node, keeper.counted(&cluster.machines.get(node)).await?));
            let counts = try_join_all(nodes.map(count)).await?;
            let hit: Vec<_> =
                counts.iter().filter(|(_, count)| *count > Some(0)).map(|(node, _)| node).collect();
            ensure!(!hit.is_empty() && senders.iter().all(|node| hit.contains(&node)), "none did");
            Ok(())
        })
        .await?;

        let [victims, peers] =
            [victims.members, peers.members].map(|all| listed(all.iter().map(|member| &member.name)));
        let port = self.port.map(|port| format!(" on port {port}")).unwrap_or_default();
        let packets = format!("the packets of {victims} {} {peers}{port}", self.direction.arrow());
        Ok(Done::new(effect.describe(&packets)).shown_by(keeper.proofs()).healed_by(keeper.keep()))
    }
}
