//! The pod network. On the routed one each node has a fixed pod range, so routes are static and need no
//! API server.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ipnet::Ipv4Net;
use unkind_agent::protocol::filter::{Clause, End, Hook, Kind, Table};
use unkind_agent::protocol::{Call, Routing, Standing};
use unkind_core::vocabulary::{Hostname, Network, Shape};

use super::slot::Slot;
use crate::engine::Brand;
use crate::supply::Model;

pub const PODS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 244, 0, 0), 16);
pub const SERVICES: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 16);

/// A node's pod range on the routed network, numbered as its address is.
fn routed_range(slot: &Slot, node: Hostname) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(10, 244, slot.address(node).octets()[3], 0), 24)
}

/// Podman masquerades whatever goes from a machine's address to one outside the subnet, even between two
/// machines. It would arrive from the bridge, and so pass every fault. A node therefore speaks to other nodes' pods
/// from its own pod range.
fn from_pod_range(slot: &Slot, node: Hostname) -> Table {
    const MASQUERADED_BY_KUBE_PROXY: u32 = 0x4000;
    let range = routed_range(slot, node);
    let gateway = range.hosts().next().unwrap_or(range.addr());
    let rule = |which| {
        vec![which, Clause::Address(End::Destination, PODS), Clause::LeavesMachine, Clause::Disguise(gateway)]
    };
    let rules =
        vec![rule(Clause::NotAddress(End::Source, PODS)), rule(Clause::MarkHas(MASQUERADED_BY_KUBE_PROXY))];
    // Before kube-proxy's rules.
    Table::new("unkind_from_pod_range", Kind::Nat, &[Hook::Postrouting], 99, rules)
}

pub fn routes(slot: &Slot, shape: &Shape, node: Hostname, brand: Brand) -> Standing {
    let others = shape.nodes().into_iter().filter(|other| *other != node && shape.network == Network::Routed);
    let route = |other| {
        Call::new([
            "ip",
            "route",
            "replace",
            &routed_range(slot, other).to_string(),
            "via",
            &slot.address(other).to_string(),
        ])
    };
    // A pod that dials a Service before kube-proxy knows it is told at once. Left to fail in ARP, its
    // connection would hang for seconds after the rule has come.
    let refuse = Call::new([
        "ip",
        "rule",
        "add",
        "from",
        &PODS.to_string(),
        "to",
        &SERVICES.to_string(),
        "unreachable",
    ]);
    let refuse = (shape.network == Network::Routed).then_some(refuse);
    let filter =
        (brand == Brand::Podman && shape.network == Network::Routed).then(|| from_pod_range(slot, node));
    Standing { filter, apply: others.map(route).chain(refuse).collect(), ..Standing::default() }
}

/// What a node's filters see of a packet from one of its pods to a pod on another node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Passage {
    /// The packet itself.
    pub is_plain: bool,
    /// A packet between the two nodes, which holds it.
    pub is_tunnelled: bool,
}

pub struct PodNetwork {
    slot: Arc<Slot>,
    kind: Network,
    /// The pod ranges that Kubernetes allots, unless the network is the routed one.
    pub allotted: OnceLock<BTreeMap<Hostname, Ipv4Net>>,
    pub model: OnceLock<Model>,
    /// Once it has been tried.
    pub passage: OnceLock<Passage>,
    /// Each node's, as last read.
    pub routing: Mutex<BTreeMap<Hostname, Routing>>,
}

impl PodNetwork {
    pub fn new(slot: Arc<Slot>, kind: Network) -> Self {
        let passage = match kind {
            Network::Routed => Passage { is_plain: true, is_tunnelled: false }.into(),
            _ => OnceLock::new(),
        };
        Self {
            slot,
            kind,
            allotted: OnceLock::new(),
            model: OnceLock::new(),
            passage,
            routing: Mutex::default(),
        }
    }

    /// A foreign network need not keep to it.
    pub fn pod_range(&self, node: Hostname) -> Ipv4Net {
        let allotted = self.allotted.get().and_then(|ranges| ranges.get(&node));
        allotted.copied().unwrap_or_else(|| routed_range(&self.slot, node))
    }

    /// Whether another program than ours sets pods up, so that nothing is known of how their packets travel.
    pub fn is_foreign(&self) -> bool {
        self.kind != Network::Routed && self.model.get().is_none()
    }

    /// Those from which a node may speak to pods.
    pub fn addresses_of(&self, node: Hostname) -> Vec<Ipv4Addr> {
        let routing = self.routing.lock().unwrap_or_else(PoisonError::into_inner);
        let others: Vec<_> = match routing.get(&node) {
            // IPVS gives every node the addresses of all Services.
            Some(read) => read.addresses.iter().copied().filter(|own| !SERVICES.contains(own)).collect(),
            None => self.pod_range(node).hosts().take(1).collect(),
        };
        others.into_iter().chain([self.slot.address(node)]).collect()
    }
}
