//! Losing some packets.

use super::{Direction, Protocols, Table, Traffic};
use crate::faults::each;
use crate::faults::prelude::*;

/// Drops a share of the packets between machines, at random.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Loss {
    /// The machines that lose packets.
    node: Vec<Target>,
    /// The share that is lost, each way.
    share: Percent,
    /// With whom: every other machine by default.
    #[serde(default)]
    peers: Vec<Target>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// Which of the node's packets are hit: both ways by default.
    #[serde(default)]
    direction: Direction,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

#[async_trait]
impl Act for Loss {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.share.0 >= 0.01, "`share` must be at least 0.01%");
        super::validate(scope, &self.node, &self.peers)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let traffic = Traffic::of(stage.cluster, &self.node, &self.peers, self.port).await?;
        let highest_lost = (self.share.0 * 100.0).round() as u32 - 1;
        each(traffic, self.every, |traffic| async move {
            let table = Table::new(stage.cluster, &traffic.machine);
            let rule = |packets| format!("{packets} counter numgen random mod 10000 <= {highest_lost} drop");
            let packets = traffic.matches(self.direction, Protocols::Any);
            table.filter(&packets.into_iter().map(rule).collect::<Vec<_>>()).await?;
            traffic.knock(self.direction).await?;
            table.await_packets().await?;
            Ok(Done::new(format!("{} of {} are lost", self.share, traffic.describe(self.direction)))
                .healed_by(table.remove()))
        })
        .await
    }
}
