//! A fault of the network that has pods at one end or at both.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::daemons::Shaping;
use super::filter::Table;
use super::paths::standing_file;
use super::pods::{Containers, Sandbox};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PodFilter {
    /// The table whose groups it fills. Its rules jump to the first of them.
    pub table: String,
    pub victims: Side,
    pub peers: Side,
    /// Whether it hits what the victims send, and what they are sent.
    pub outgoing: bool,
    pub incoming: bool,
}

impl PodFilter {
    pub const GROUPS: usize = 5;

    /// Where the harness keeps a node's `KnownPods` up to date.
    pub fn known_file(&self) -> PathBuf {
        standing_file(&self.table).with_extension("pods")
    }
}

/// What each pod of the fault gets in its own network, in place of one table on the node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InsidePods {
    pub table: Table,
    pub shaping: Option<Shaping>,
    /// Whether a packet may meet it at both ends.
    pub may_hit_twice: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Side {
    pub pods: Vec<Containers>,
    /// Of machines.
    pub ranges: Vec<Ipv4Net>,
    /// The cluster IPs of Services that select no pods.
    pub services: Vec<Ipv4Addr>,
}

impl Side {
    pub fn includes(&self, pod: &Sandbox) -> bool {
        pod.pid.is_some() && self.pods.iter().any(|pods| pods.include(pod))
    }

    /// "Everything else" is no machine.
    fn has_on_its_machines(&self, address: Ipv4Addr) -> bool {
        self.ranges.iter().any(|range| range.prefix_len() > 0 && range.contains(&address))
    }
}

/// The addresses that the pods of each side have now.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownPods {
    pub victims: BTreeSet<Ipv4Addr>,
    pub peers: BTreeSet<Ipv4Addr>,
    /// Those of them that are on this node.
    pub here: BTreeSet<Ipv4Addr>,
    /// Of the nodes whose network a peer shares.
    pub peer_hosts: BTreeSet<Ipv4Addr>,
    /// The cluster IPs of the Services that lead only to one side's pods. A pod's own network sees no further.
    pub victim_services: BTreeSet<Ipv4Addr>,
    pub peer_services: BTreeSet<Ipv4Addr>,
}

impl KnownPods {
    pub fn note(&mut self, filter: &PodFilter, pod: &Sandbox, is_here: bool) {
        let Some(address) = pod.address else { return };
        for (side, addresses) in [(&filter.victims, &mut self.victims), (&filter.peers, &mut self.peers)] {
            if side.includes(pod) {
                addresses.insert(address);
                self.here.extend(is_here.then_some(address));
            }
        }
    }

    /// A pod of a side's machine needs a filter inside it too, for what reaches it through a Service.
    pub fn note_by_range(&mut self, filter: &PodFilter, pod: Ipv4Addr) {
        if self.victims.contains(&pod) || self.peers.contains(&pod) {
            return;
        }
        self.victims.extend(filter.victims.has_on_its_machines(pod).then_some(pod));
        self.peers.extend(filter.peers.has_on_its_machines(pod).then_some(pod));
    }

    /// Once all pods are noted.
    pub fn note_service(&mut self, filter: &PodFilter, front: Ipv4Addr, servers: &[Ipv4Addr]) {
        let all = |is_so: &dyn Fn(&Ipv4Addr) -> bool| {
            (!servers.is_empty() && servers.iter().all(is_so)).then_some(front)
        };
        let is_peers_machine = |server: &Ipv4Addr| {
            !self.peers.contains(server)
                && !self.victims.contains(server)
                && (self.peer_hosts.contains(server) || filter.peers.has_on_its_machines(*server))
        };
        let of_machines = all(&is_peers_machine);
        self.victim_services.extend(all(&|server| self.victims.contains(server)));
        self.peer_services.extend(all(&|server| self.peers.contains(server)));
        self.peer_hosts.extend(of_machines);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_belongs_to_a_side_only_if_all_of_its_servers_do() {
        let address = |last| Ipv4Addr::new(10, 0, 0, last);
        let (victim, peer, stranger, machine) = (address(1), address(2), address(3), address(4));
        let peers = Side { ranges: vec![peer.into(), machine.into()], ..Side::default() };
        let filter = PodFilter {
            table: String::new(),
            victims: Side::default(),
            peers,
            outgoing: true,
            incoming: true,
        };
        let mut known = KnownPods { victims: [victim].into(), ..KnownPods::default() };
        [victim, peer, stranger].into_iter().for_each(|pod| known.note_by_range(&filter, pod));
        let services: [&[Ipv4Addr]; 5] = [&[victim], &[peer], &[machine], &[peer, stranger], &[]];
        (10..).zip(services).for_each(|(last, servers)| known.note_service(&filter, address(last), servers));
        let sets = [known.peers, known.victim_services, known.peer_services, known.peer_hosts];
        assert_eq!(sets, [2, 10, 11, 12].map(|last| BTreeSet::from([address(last)])));
    }
}
