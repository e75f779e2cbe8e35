//! Cutting machines off from one another.

use unkind_agent::protocol::filter::{ACK, Clause, Protocol, RST, Rule, SYN};

use super::table::FaultFilter;
use super::traffic::{Direction, Traffic, validate_ends};
use crate::actions::act::each;
use crate::actions::prelude::*;

/// Blocks the packets between machines, their pods' included. The harness's own connections pass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Partition {
    /// The machines that are cut off.
    node: Vec<Target>,
    /// From whom: every other machine by default.
    #[serde(default)]
    from: Vec<Target>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// Which of the node's packets are hit: both ways by default.
    #[serde(default)]
    direction: Direction,
    /// Whether packets vanish, the default, or are refused.
    #[serde(default)]
    mode: Mode,
    /// With `existing`, new TCP connections pass.
    #[serde(default)]
    connections: Connections,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Mode {
    #[default]
    Drop,
    Reject,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Connections {
    #[default]
    All,
    Existing,
}

impl Partition {
    /// The rules for every packet, and those for the packets that they select.
    fn rules(&self, traffic: &Traffic, serial: u16) -> (Vec<Rule>, Vec<Rule>) {
        let (mut first, mut selected) = (Vec::new(), Vec::new());
        let (tcp, mut protocol, mut only) = (Some(Protocol::Tcp), None, Vec::new());
        if self.connections == Connections::Existing {
            // Connections that open from now on get this bit, and pass.
            let bit = 1u32 << (16 + serial % 16);
            let opening = Clause::TcpFlags { among: SYN | ACK, set: SYN };
            first.push(vec![Clause::Protocol(Protocol::Tcp), opening, Clause::MarkConnection(bit)]);
            (protocol, only) = (tcp, vec![Clause::ConnectionLacks(bit)]);
        }
        first.extend(traffic.selection(self.direction));
        let mut add =
            |protocol, then: &[Clause]| selected.extend(traffic.rules(protocol, &[&only, then].concat()));
        match self.mode {
            Mode::Drop => add(protocol, &[Clause::Count, Clause::Drop]),
            // The refusals themselves must get through.
            Mode::Reject => {
                add(tcp, &[Clause::TcpFlags { among: RST, set: RST }, Clause::Accept]);
                add(tcp, &[Clause::Count, Clause::Reset]);
                if protocol.is_none() {
                    add(Some(Protocol::Icmp), &[Clause::IcmpUnreachable, Clause::Accept]);
                    add(None, &[Clause::Count, Clause::Refuse]);
                }
            }
        }
        (first, selected)
    }
}

#[async_trait]
impl Act for Partition {
    fn validate(&self, scope: &Scope) -> Result<()> {
        validate_ends(scope, &self.node, &self.from)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let traffic = Traffic::of(stage.cluster, &self.node, &self.from, self.port).await?;
        each(traffic, self.every, |traffic| async move {
            let table = FaultFilter::new(&stage.cluster.machines, &traffic.machine);
            let (rules, selected) = self.rules(&traffic, table.serial);
            table.filter(rules, selected).await?;
            traffic.knock(self.direction).await?;
            table.await_packets().await?;
            let fate = if self.mode == Mode::Drop { "dropped" } else { "rejected" };
            Ok(Done::new(format!("{} are {fate}", traffic.describe(self.direction)))
                .shown_by([table.proof()])
                .healed_by(table.remove()))
        })
        .await
    }
}
