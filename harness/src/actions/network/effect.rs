//! What a fault of the network does to the packets that it selects.

use unkind_agent::protocol::filter::{self, ACK, Clause, End, Hook, Kind, Protocol, RST, Rule, SYN};
use unkind_agent::protocol::{Shaping, Standing, Task};

use super::table::FaultFilter;
use crate::actions::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    #[default]
    Drop,
    Reject,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Connections {
    #[default]
    All,
    Existing,
}

#[derive(Clone)]
pub enum Effect {
    Block(Mode, Connections),
    Lose(Percent),
    /// With the words for what it does.
    Slow(Shaping, String),
}

/// Which packets it is for.
pub struct Selection {
    /// These end in `Select`, or jump to groups that do.
    pub rules: Vec<Rule>,
    pub port: Option<u16>,
    /// Whether a pod is at one end, and so may be on the machine itself or reach its peer through a Service.
    pub has_pods: bool,
}

impl Effect {
    /// Whether it does no more to a packet that meets it twice.
    pub fn may_hit_twice(&self) -> bool {
        matches!(self, Self::Block(..))
    }

    pub fn describe(&self, packets: &str) -> String {
        match self {
            Self::Block(Mode::Drop, _) => format!("{packets} are dropped"),
            Self::Block(Mode::Reject, _) => format!("{packets} are rejected"),
            Self::Lose(share) => format!("{share} of {packets} are lost"),
            Self::Slow(_, words) => format!("{packets} {words}"),
        }
    }

    /// Filters after Service addresses are translated, so that a peer behind a Service is hit too.
    pub fn standing(&self, table: &FaultFilter, selection: Selection) -> Standing {
        let (mut first, mut daemon) = (Vec::new(), None);
        let (mut hooks, mut priority) = (vec![Hook::Input, Hook::Forward, Hook::Output], -10);
        let selected = match self {
            Self::Block(mode, Connections::All) => selection.blocked(*mode, None, &[]),
            Self::Block(mode, Connections::Existing) => {
                // Connections that open from now on get this bit, and pass.
                let bit = 1u32 << (16 + table.serial % 16);
                let opening = Clause::TcpFlags { among: SYN | ACK, set: SYN };
                first.push(vec![Clause::Protocol(Protocol::Tcp), opening, Clause::MarkConnection(bit)]);
                selection.blocked(*mode, Some(Protocol::Tcp), &[Clause::ConnectionLacks(bit)])
            }
            Self::Lose(share) => selection.ending(
                None,
                &[Clause::Count, Clause::Chance((share.0 * 100.0).round() as u32), Clause::Drop],
            ),
            Self::Slow(shaping, _) => {
                hooks = [Hook::Postrouting]
                    .into_iter()
                    .chain(selection.has_pods.then_some(Hook::Input))
                    .collect();
                // A later fault comes later in the kernel's list, where it does not move the packets that wait.
                priority = -150 + i32::from(table.serial % 200);
                daemon = Some(Task::Shape(Shaping { queue: table.serial, ..shaping.clone() }));
                selection.ending(None, &[Clause::Count, Clause::Queue(table.serial)])
            }
        };
        first.extend(selection.rules);
        // A packet that is spared must not go back to the groups, and be tried again.
        let selected = selected.into_iter().chain([vec![Clause::Accept]]).collect();
        let filter = Some(filter::Table { selected, ..table.on(Kind::Filter, &hooks, priority, first) });
        Standing { daemon, filter, ..Standing::default() }
    }
}

impl Selection {
    fn blocked(&self, mode: Mode, protocol: Option<Protocol>, only: &[Clause]) -> Vec<Rule> {
        let (tcp, rules) =
            (Some(Protocol::Tcp), |protocol, then: &[Clause]| self.ending(protocol, &[only, then].concat()));
        if mode == Mode::Drop {
            return rules(protocol, &[Clause::Count, Clause::Drop]);
        }
        // The refusals themselves must get through.
        let mut all = rules(tcp, &[Clause::TcpFlags { among: RST, set: RST }, Clause::Accept]);
        all.extend(rules(tcp, &[Clause::Count, Clause::Reset]));
        if protocol.is_none() {
            all.extend(rules(Some(Protocol::Icmp), &[Clause::IcmpUnreachable, Clause::Accept]));
            all.extend(rules(None, &[Clause::Count, Clause::Refuse]));
        }
        all
    }

    /// Rules that end in `then`, for the packets of one protocol or of any. A packet meets at most one of them.
    fn ending(&self, protocol: Option<Protocol>, then: &[Clause]) -> Vec<Rule> {
        let Some(port) = self.port else {
            return vec![protocol.map(Clause::Protocol).into_iter().chain(then.iter().copied()).collect()];
        };
        let not_to = Clause::NotPort(End::Destination, port);
        let mut ends =
            vec![vec![Clause::Port(End::Destination, port)], vec![not_to, Clause::Port(End::Source, port)]];
        ends.extend(
            self.has_pods
                .then(|| vec![not_to, Clause::NotPort(End::Source, port), Clause::OpenedToPort(port)]),
        );
        let with_ports = [Protocol::Tcp, Protocol::Udp].into_iter();
        let protocols = with_ports.filter(|candidate| protocol.is_none_or(|wanted| wanted == *candidate));
        let rules =
            |protocol| ends.iter().map(move |end| [&[Clause::Protocol(protocol)], &end[..], then].concat());
        protocols.flat_map(rules).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules_for(port: Option<u16>, protocol: Option<Protocol>, then: &[Clause]) -> Vec<Rule> {
        Selection { rules: Vec::new(), port, has_pods: false }.ending(protocol, then)
    }

    #[test]
    fn a_port_is_only_asked_of_protocols_that_have_ports() {
        let protocols = |port, protocol| {
            let rules = rules_for(port, protocol, &[Clause::Drop]);
            let mut first: Vec<_> = rules.iter().map(|rule| rule[0]).collect();
            first.dedup();
            first
        };
        let [icmp, tcp, udp] = [Protocol::Icmp, Protocol::Tcp, Protocol::Udp].map(Clause::Protocol);
        assert_eq!(protocols(None, None), [Clause::Drop]);
        assert_eq!(protocols(None, Some(Protocol::Icmp)), [icmp]);
        assert_eq!(protocols(Some(80), None), [tcp, udp]);
        assert_eq!(protocols(Some(80), Some(Protocol::Tcp)), [tcp]);
        assert_eq!(protocols(Some(80), Some(Protocol::Icmp)), []);
    }
}
