//! Which packets a node selects for a fault between pods. No I/O.
//!
//! A packet must be hit once, wherever its ends are. That is done on the node of the pod that sends it, or, if no
//! pod of the fault sends it, on the node of the pod that it is for.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;

use crate::protocol::filter::{Clause, End, Rule};
use crate::protocol::{KnownPods, PodFilter};

const FROM_VICTIM: usize = 1;
const FROM_PEER: usize = 2;
const TO_VICTIM: usize = 3;
const TO_PEER: usize = 4;

fn rules<T: Copy + Into<Ipv4Net>>(end: End, ranges: impl IntoIterator<Item = T>, then: Clause) -> Vec<Rule> {
    ranges.into_iter().map(|range| vec![Clause::Address(end, range.into()), then]).collect()
}

pub fn groups(filter: &PodFilter, known: &KnownPods) -> [Vec<Rule>; PodFilter::GROUPS] {
    use Clause::{Jump, OpenedTo, Return, Select};
    use End::{Destination, Source};
    let here = |side: &BTreeSet<Ipv4Addr>| Vec::from_iter(side.intersection(&known.here).copied());
    let (victims, peers) = (known.victims.iter().copied(), known.peers.iter().copied());
    let hosts = known.peer_hosts.iter().copied().map(Ipv4Net::from);
    let far_peers = filter.peers.ranges.iter().copied().chain(hosts);
    let far_victims = filter.victims.ranges.iter().copied();
    let services: Vec<Rule> =
        filter.peers.services.iter().map(|service| vec![OpenedTo(*service), Select]).collect();

    let entries = [
        (filter.outgoing, rules(Source, here(&known.victims), Jump(FROM_VICTIM))),
        (filter.incoming, rules(Source, here(&known.peers), Jump(FROM_PEER))),
        (filter.incoming, rules(Destination, here(&known.victims), Jump(TO_VICTIM))),
        (filter.outgoing, rules(Destination, here(&known.peers), Jump(TO_PEER))),
    ];
    [
        entries.into_iter().filter(|(is_hit, _)| *is_hit).flat_map(|(_, rules)| rules).collect(),
        [
            rules(Destination, peers.clone(), Select),
            rules(Destination, victims.clone(), Return),
            rules(Destination, far_peers.clone(), Select),
            services.clone(),
        ]
        .concat(),
        [
            rules(Destination, victims.clone(), Select),
            rules(Destination, peers.clone(), Return),
            rules(Destination, far_victims.clone(), Select),
        ]
        .concat(),
        [rules(Source, victims.chain(peers.clone()), Return), rules(Source, far_peers, Select), services]
            .concat(),
        [rules(Source, peers, Return), rules(Source, far_victims, Select)].concat(),
    ]
}

/// The same for the network of one pod, in which a Service's address is never translated.
pub fn groups_inside(
    filter: &PodFilter,
    known: &KnownPods,
    pod: Ipv4Addr,
    may_hit_twice: bool,
) -> [Vec<Rule>; PodFilter::GROUPS] {
    use Clause::{Address, Return, Select};
    use End::{Destination, Source};
    let mut filter = filter.clone();
    filter.peers.ranges.extend(filter.peers.services.drain(..).map(Ipv4Net::from));
    let mut groups = groups(&filter, &KnownPods { here: [pod].into(), ..known.clone() });
    let of = |end, addresses: &BTreeSet<Ipv4Addr>, then| rules(end, addresses.iter().copied(), then);
    // The sender cannot tell where a Service with pods of both kinds will take a packet, but the receiver knows its source.
    let again = |senders| if may_hit_twice { of(Source, senders, Select) } else { Vec::new() };
    let (victims, peers) = (&known.victim_services, &known.peer_services);
    let first = [
        vec![vec![Address(Source, pod.into()), Address(Destination, pod.into()), Return]],
        [of(Destination, peers, Select), of(Destination, victims, Return)].concat(),
        of(Destination, victims, Select),
        [again(&known.peers), of(Source, victims, Return)].concat(),
        again(&known.victims),
    ];
    for (group, first) in groups.iter_mut().zip(first) {
        group.splice(..0, first);
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Side;

    /// The third number is the node.
    const PODS: [Ipv4Addr; 4] = [
        Ipv4Addr::new(10, 244, 1, 2),
        Ipv4Addr::new(10, 244, 1, 3),
        Ipv4Addr::new(10, 244, 2, 2),
        Ipv4Addr::new(10, 244, 2, 3),
    ];

    fn selects(groups: &[Vec<Rule>], group: usize, from: Ipv4Addr, to: Ipv4Addr) -> bool {
        for rule in &groups[group] {
            let [conditions @ .., then] = &rule[..] else { panic!("{rule:?}") };
            let holds = |condition: &Clause| match condition {
                Clause::Address(end, range) => range.contains(if *end == End::Source { &from } else { &to }),
                other => panic!("{other:?}"),
            };
            match *then {
                _ if !conditions.iter().all(holds) => {}
                Clause::Jump(next) if !selects(groups, next, from, to) => {}
                _ => return *then != Clause::Return,
            }
        }
        false
    }

    fn hits(filter: &PodFilter, known: &KnownPods, from: Ipv4Addr, to: Ipv4Addr) -> usize {
        let on = |node: &u8| {
            let here = PODS.into_iter().filter(|pod| pod.octets()[2] == *node).collect();
            selects(&groups(filter, &KnownPods { here, ..known.clone() }), 0, from, to)
        };
        BTreeSet::from([from.octets()[2], to.octets()[2]]).into_iter().filter(on).count()
    }

    #[test]
    fn every_packet_between_the_sides_is_hit_once_and_no_other_is() {
        let some = |bits: u8| (0..4).filter(|pod| bits >> pod & 1 == 1).map(|pod| PODS[pod]).collect();
        let directions = [(true, true), (true, false), (false, true)];
        for (bits, (outgoing, incoming)) in (0..=255).flat_map(|bits| directions.map(|ways| (bits, ways))) {
            let known = KnownPods { victims: some(bits), peers: some(bits >> 4), ..KnownPods::default() };
            let everybody = known.peers.is_empty();
            let peers = Side { ranges: Vec::from_iter(everybody.then(Ipv4Net::default)), ..Side::default() };
            let filter =
                PodFilter { table: String::new(), victims: Side::default(), peers, outgoing, incoming };
            let are_ends = |victim, peer| {
                known.victims.contains(&victim)
                    && (known.peers.contains(&peer) || (everybody && !known.victims.contains(&peer)))
            };
            for (from, to) in PODS.into_iter().flat_map(|from| PODS.map(|to| (from, to))) {
                let is_meant = (outgoing && are_ends(from, to)) || (incoming && are_ends(to, from));
                assert_eq!(
                    hits(&filter, &known, from, to),
                    usize::from(is_meant),
                    "{from} to {to}: {known:?}"
                );
            }
            let front = |pod: Ipv4Addr| Ipv4Addr::new(10, 96, pod.octets()[2], pod.octets()[3]);
            let mut fronted = known.clone();
            PODS.into_iter().for_each(|pod| fronted.note_service(&filter, front(pod), &[pod]));
            for (from, to) in
                PODS.into_iter().flat_map(|from| PODS.map(|to| (from, to))).filter(|(from, to)| from != to)
            {
                let is_meant = (outgoing && are_ends(from, to)) || (incoming && are_ends(to, from));
                let at = |known, pod, twice, from, to| {
                    selects(&groups_inside(&filter, known, pod, twice), 0, from, to)
                };
                // Straight, to a Service, and back from one.
                for (sent_to, seen_from) in [(to, from), (front(to), from), (to, front(from))] {
                    let hits =
                        [at(&fronted, from, false, from, sent_to), at(&fronted, to, false, seen_from, to)];
                    let hits = hits.into_iter().filter(|is_hit| *is_hit).count();
                    assert_eq!(
                        hits,
                        usize::from(is_meant),
                        "{from} to {sent_to}, as from {seen_from}: {known:?}"
                    );
                }
                if !everybody {
                    let is_blocked =
                        at(&known, from, true, from, front(to)) || at(&known, to, true, from, to);
                    assert_eq!(is_blocked, is_meant, "{from} to a Service that may lead to {to}: {known:?}");
                }
            }
        }
    }
}
