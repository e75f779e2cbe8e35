//! Losing some packets.

use unkind_agent::protocol::filter::Clause;

use super::table::FaultFilter;
use super::traffic::{Direction, Traffic, validate_ends};
use crate::actions::act::each;
use crate::actions::prelude::*;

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
        validate_ends(scope, &self.node, &self.peers)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let traffic = Traffic::of(stage.cluster, &self.node, &self.peers, self.port).await?;
        let lose = [Clause::Count, Clause::Chance((self.share.0 * 100.0).round() as u32), Clause::Drop];
        each(traffic, self.every, |traffic| async move {
            let table = FaultFilter::new(&stage.cluster.machines, &traffic.machine);
            table.filter(traffic.selection(self.direction), traffic.rules(None, &lose)).await?;
            traffic.knock(self.direction).await?;
            table.await_packets().await?;
            Ok(Done::new(format!("{} of {} are lost", self.share, traffic.describe(self.direction)))
                .shown_by([table.proof()])
                .healed_by(table.remove()))
        })
        .await
    }
}
