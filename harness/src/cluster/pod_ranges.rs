//! Which addresses are a node's pods', on a network that chooses them itself. No I/O.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use unkind_agent::protocol::Routing;
use unkind_core::vocabulary::Hostname;

pub struct Evidence<'a> {
    pub allotted: &'a BTreeMap<Hostname, Ipv4Net>,
    pub routing: &'a BTreeMap<Hostname, Routing>,
    /// All that have an address of their own.
    pub pods: &'a [(Hostname, Ipv4Addr)],
}

impl Evidence<'_> {
    /// The range that Kubernetes allotted, if all pods keep to theirs. Otherwise what the other nodes route to this one.
    pub fn ranges(&self, node: Hostname, address: Ipv4Addr) -> Vec<Ipv4Net> {
        let is_at_home =
            |(node, pod): &(Hostname, Ipv4Addr)| self.allotted.get(node).is_some_and(|own| own.contains(pod));
        if self.pods.iter().all(is_at_home) {
            return self.allotted.get(&node).copied().into_iter().collect();
        }
        let routes =
            self.routing.iter().filter(|(other, _)| **other != node).flat_map(|(_, read)| &read.routes);
        let is_shared = |range: &Ipv4Net| {
            range.contains(&address)
                || self.pods.iter().any(|(other, pod)| *other != node && range.contains(pod))
        };
        let own = Vec::from_iter(self.pods.iter().filter(|(on, _)| *on == node).map(|(_, pod)| *pod));
        let leads_here = routes.filter(|route| {
            !is_shared(&route.range)
                && (route.gateway == address || own.iter().any(|pod| route.range.contains(pod)))
        });
        let ranges = leads_here.map(|route| route.range).chain(own.iter().copied().map(Ipv4Net::from));
        Ipv4Net::aggregate(&ranges.collect())
    }
}

#[cfg(test)]
mod tests {
    use unkind_agent::protocol::Route;

    use super::*;

    const NODES: [Hostname; 2] = [Hostname::Worker(1), Hostname::Worker(2)];

    /// Of the first node, which is 10.213.1.21. The routes are the second's.
    fn ranges(pods: [&[&str]; 2], routes: &[(&str, &str)]) -> Vec<String> {
        let allotted =
            BTreeMap::from([0, 1].map(|n| (NODES[n], format!("10.244.{n}.0/24").parse().unwrap())));
        let routes = routes
            .iter()
            .map(|(range, by)| Route { range: range.parse().unwrap(), gateway: by.parse().unwrap() });
        let routing =
            BTreeMap::from([(NODES[1], Routing { routes: routes.collect(), addresses: Vec::new() })]);
        let pods = NODES
            .iter()
            .zip(pods)
            .flat_map(|(node, pods)| pods.iter().map(|pod| (*node, pod.parse().unwrap())));
        let evidence = Evidence { allotted: &allotted, routing: &routing, pods: &Vec::from_iter(pods) };
        evidence.ranges(NODES[0], [10, 213, 1, 21].into()).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn the_allotted_range_counts_only_while_every_pod_keeps_to_its_own() {
        assert_eq!(ranges([&["10.244.0.5"], &["10.244.1.5"]], &[]), ["10.244.0.0/24"]);
        assert_eq!(ranges([&["10.244.0.5"], &["10.244.0.70"]], &[]), ["10.244.0.5/32"]);
    }

    #[test]
    fn a_block_is_known_by_its_gateway_or_by_a_pod_in_it() {
        let routes = [
            ("0.0.0.0/0", "10.213.1.254"),
            ("10.244.0.0/16", "0.0.0.0"),
            ("10.244.7.0/26", "10.244.7.0"),
            ("10.244.8.0/26", "10.213.1.21"),
            ("10.244.9.0/26", "10.213.1.11"),
        ];
        assert_eq!(ranges([&["10.244.7.5"], &["10.244.0.70"]], &routes), ["10.244.7.0/26", "10.244.8.0/26"]);
    }
}
