//! The pod network. On the routed one each node has a fixed pod range, so routes are static and need no
//! API server.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};

use ipnet::Ipv4Net;
use unkind_agent::protocol::{Call, Standing};
use unkind_core::vocabulary::{Hostname, Network, Shape};

use super::slot::Slot;

pub const PODS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(10, 244, 0, 0), 16);
pub const SERVICES: &str = "10.96.0.0/16";

/// A node's pod range on the routed network, numbered as its address is.
fn routed_range(slot: &Slot, node: Hostname) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(10, 244, slot.address(node).octets()[3], 0), 24)
}

pub fn routes(slot: &Slot, shape: &Shape, node: Hostname) -> Standing {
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
    let refuse = Call::new(["ip", "rule", "add", "from", &PODS.to_string(), "to", SERVICES, "unreachable"]);
    let refuse = (shape.network == Network::Routed).then_some(refuse);
    Standing { apply: others.map(route).chain(refuse).collect(), ..Standing::default() }
}

pub struct PodNetwork {
    slot: Arc<Slot>,
    kind: Network,
    /// The pod ranges of a network that leaves their choice to Kubernetes.
    pub allotted: OnceLock<BTreeMap<Hostname, Ipv4Net>>,
    /// The component for which a model stands in.
    pub model: OnceLock<&'static str>,
}

impl PodNetwork {
    pub fn new(slot: Arc<Slot>, kind: Network) -> Self {
        Self { slot, kind, allotted: OnceLock::new(), model: OnceLock::new() }
    }

    pub fn pod_range(&self, node: Hostname) -> Ipv4Net {
        let allotted = self.allotted.get().and_then(|ranges| ranges.get(&node));
        allotted.copied().unwrap_or_else(|| routed_range(&self.slot, node))
    }

    pub fn has_real_cilium(&self) -> bool {
        self.kind == Network::Cilium && self.model.get().is_none()
    }
}
