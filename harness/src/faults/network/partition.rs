//! Cutting machines off from one another.

use super::{Direction, Protocols, Table, Traffic};
use crate::faults::each;
use crate::faults::prelude::*;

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
    fn rules(&self, traffic: &Traffic, serial: u16) -> Vec<String> {
        let mut rules = Vec::new();
        let (mut protocols, mut only) = (Protocols::Any, String::new());
        if self.connections == Connections::Existing {
            // Connections that open from now on get this bit, and pass.
            let bit = 1u32 << (16 + serial % 16);
            rules.push(format!("tcp flags & (syn | ack) == syn ct mark set ct mark | {bit}"));
            (protocols, only) = (Protocols::Tcp, format!(" ct mark & {bit} == 0"));
        }
        let mut add = |protocols, verdict: &str| {
            let packets = traffic.matches(self.direction, protocols);
            rules.extend(packets.iter().map(|packets| format!("{packets}{only} {verdict}")));
        };
        match self.mode {
            Mode::Drop => add(protocols, "counter drop"),
            // The refusals themselves must get through.
            Mode::Reject => {
                add(Protocols::Tcp, "tcp flags & rst == rst accept");
                add(Protocols::Tcp, "counter reject with tcp reset");
                if protocols == Protocols::Any {
                    if self.port.is_none() {
                        add(protocols, "icmp type destination-unreachable accept");
                    }
                    add(protocols, "counter reject");
                }
            }
        }
        rules
    }
}

#[async_trait]
impl Act for Partition {
    fn validate(&self, scope: &Scope) -> Result<()> {
        super::validate(scope, &self.node, &self.from)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let traffic = Traffic::of(stage.cluster, &self.node, &self.from, self.port).await?;
        each(traffic, self.every, |traffic| async move {
            let table = Table::new(stage.cluster, &traffic.machine);
            table.filter(&self.rules(&traffic, table.serial)).await?;
            traffic.knock(self.direction).await?;
            table.await_packets().await?;
            let fate = if self.mode == Mode::Drop { "dropped" } else { "rejected" };
            Ok(Done::new(format!("{} are {fate}", traffic.describe(self.direction)))
                .healed_by(table.remove()))
        })
        .await
    }
}
