//! Which pod a kept connection leads to, and whether that pod should still have it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use unkind_agent::protocol::{BREAKS, PEER};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::{Sample, Stamped};
use unkind_core::vocabulary::Unit;
use unkind_core::vocabulary::metric::Metric;

use super::destination::Destination;
use crate::cluster::Cluster;

const LEFT: &str = "left";

pub const METRICS: [Metric; 3] = [
    Metric::tally(BREAKS, "on a kept connection: times that it ended, in order or not"),
    Metric::gauge(PEER, Unit::Text, "on a kept connection: the pod or machine that it leads to, or `none`"),
    Metric::gauge(
        LEFT,
        Unit::Truth,
        "on a kept connection: `true` while that pod is one that the Service no longer sends to",
    ),
];

/// The name of what has this address, and whether that has left the destination.
fn identify(cluster: &Cluster, destination: &Destination, address: Ipv4Addr) -> (String, bool) {
    let (pods, takes_unready) = match destination {
        Destination::Service { name, namespace } => {
            let service = cluster.directory.service(name, namespace.as_deref());
            service.map_or((None, false), |service| (service.pods, service.takes_unready))
        }
        Destination::Pod(pods) => (Some(pods.clone()), true),
        Destination::Machine(_) => (None, false),
    };
    if let Some(host) =
        cluster.machines.hosts().into_iter().find(|host| cluster.machines.slot.address(*host) == address)
    {
        return (host.to_string(), false);
    }
    let states = cluster.pods.states();
    let Some(pod) = states.at(address) else { return (address.to_string(), false) };
    let is_fit = !pod.is_leaving && (pod.is_ready || takes_unready);
    (pod.name.clone(), pods.is_some_and(|pods| !is_fit || !pods.include(&pod.namespace, &pod.labels)))
}

/// Puts names in place of the addresses that the agent gives.
pub fn named(samples: Samples, cluster: &Arc<Cluster>, destination: Destination) -> Samples {
    let cluster = cluster.clone();
    let name = move |mut stamped: Stamped<Sample>| {
        let address = stamped.item.gauges.get(PEER).and_then(|peer| peer.to_string().parse().ok());
        let (peer, has_left) =
            address.map_or(("none".to_owned(), false), |at| identify(&cluster, &destination, at));
        stamped.item.set(PEER, peer);
        stamped.item.set(LEFT, has_left.to_string());
        stamped
    };
    samples.map_ok(name).boxed()
}
