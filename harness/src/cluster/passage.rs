//! Finding out where a pod network puts its pods, and which way their packets go. None of it needs the API.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::PoisonError;

use anyhow::Result;
use futures::future::try_join_all;
use ipnet::Ipv4Net;
use unkind_agent::protocol::{CLUSTER_DNS, Routing, Trace};
use unkind_core::vocabulary::Hostname;

use super::handles::Cluster;
use super::network::Passage;
use super::pod_ranges::Evidence;

/// Nothing listens there.
const DISCARD_PORT: u16 = 9;

#[derive(Clone, Copy)]
struct Sender {
    node: Hostname,
    address: Ipv4Addr,
    sandbox: i32,
}

impl Cluster {
    /// The system's own come first, since no policy of the scenario's holds their packets back.
    fn senders(&self) -> Vec<Sender> {
        let states = self.pods.states();
        let mut pods = Vec::from_iter(states.pods().filter(|(node, _)| self.machines.is_on(*node)));
        pods.sort_by_key(|(_, pod)| pod.namespace != "kube-system");
        let senders = pods
            .iter()
            .map(|(node, pod)| Some(Sender { node: *node, address: pod.address?, sandbox: pod.pid? }));
        senders.flatten().collect()
    }

    async fn is_seen(&self, from: Sender, to: SocketAddrV4, as_for: Ipv4Addr) -> Result<bool> {
        self.machines.get(from.node).trace(Trace { sandbox: from.sandbox, to, as_for }).await
    }

    /// `None` until two nodes have pods.
    pub async fn passage(&self) -> Result<Option<Passage>> {
        if let Some(known) = self.network.passage.get() {
            return Ok(Some(*known));
        }
        let senders = self.senders();
        let pair =
            senders.first().and_then(|from| Some((*from, senders.iter().find(|to| to.node != from.node)?)));
        let Some((from, to)) = pair else { return Ok(None) };
        let port = SocketAddrV4::new(to.address, DISCARD_PORT);
        let passage = Passage {
            is_plain: self.is_seen(from, port, to.address).await?,
            is_tunnelled: self.is_seen(from, port, self.machines.slot.address(to.node)).await?,
        };
        Ok(Some(*self.network.passage.get_or_init(|| passage)))
    }

    /// Whether the network chooses a DNS server for a pod before the node's rules see the question.
    pub async fn hides_dns(&self) -> Result<bool> {
        match self.senders().first().filter(|_| self.network.is_foreign()) {
            Some(from) => Ok(!self.is_seen(*from, SocketAddrV4::new(CLUSTER_DNS, 53), CLUSTER_DNS).await?),
            None => Ok(false),
        }
    }

    /// A node that is not on keeps what was last read. Only a foreign network's are read at all.
    pub async fn learn_routing(&self) -> Result<BTreeMap<Hostname, Routing>> {
        let nodes = self.shape.nodes().into_iter();
        let nodes = nodes.filter(|node| self.network.is_foreign() && self.machines.is_on(*node));
        let read = async |node| anyhow::Ok((node, self.machines.get(node).routing().await?));
        let read = try_join_all(nodes.map(read)).await?;
        let mut known = self.network.routing.lock().unwrap_or_else(PoisonError::into_inner);
        known.extend(read);
        Ok(known.clone())
    }

    /// The addresses of these machines' pods, and those from which they speak to pods.
    pub async fn pod_ranges(&self, hosts: &[Hostname]) -> Result<Vec<Ipv4Net>> {
        let nodes = hosts.iter().copied().filter(|host| host.is_node());
        let Some(allotted) = self.network.allotted.get().filter(|_| self.network.is_foreign()) else {
            return Ok(nodes.map(|node| self.network.pod_range(node)).collect());
        };
        let routing = self.learn_routing().await?;
        let states = self.pods.states();
        let pods =
            Vec::from_iter(states.pods().filter_map(|(node, pod)| Some((node, pod.pid.and(pod.address)?))));
        let evidence = Evidence { allotted, routing: &routing, pods: &pods };
        let of_node = |node| {
            let address = self.machines.slot.address(node);
            let others = self.network.addresses_of(node).into_iter().filter(move |other| *other != address);
            evidence.ranges(node, address).into_iter().chain(others.map(Ipv4Net::from))
        };
        Ok(Ipv4Net::aggregate(&nodes.flat_map(of_node).collect()))
    }
}
