//! A fault of the network that has pods at one end or at both.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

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
}
