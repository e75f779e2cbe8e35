//! Losing some packets.

use unkind_core::vocabulary::Pods;

use super::effect::Effect;
use super::ends::{Ends, ends};
use super::peer::Peer;
use super::traffic::Direction;
use crate::actions::prelude::*;

/// Drops a share of the packets between machines or pods and their peers, at random.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Loss {
    /// The machines that lose packets. Give this or `pods`.
    #[serde(default)]
    node: Vec<Target>,
    /// The pods that lose packets, with those that replace them.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// The share that is lost, each way.
    share: Percent,
    /// With whom: every other machine by default, and for `pods` everything else.
    #[serde(default)]
    peers: Vec<Peer>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// Which of the victims' packets are hit: both ways by default.
    #[serde(default)]
    direction: Direction,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

#[async_trait]
impl Act for Loss {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.share.0 >= 0.01, "`share` must be at least 0.01%");
        ends!(self, peers, self.direction).validate(scope)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        ends!(self, peers, self.direction).hit(stage, Effect::Lose(self.share)).await
    }
}
