//! Cutting machines and pods off from one another.

use unkind_core::vocabulary::Pods;

use super::effect::{Connections, Effect, Mode};
use super::ends::{Ends, ends};
use super::peer::Peer;
use super::traffic::Direction;
use crate::actions::prelude::*;

/// Blocks the packets between machines or pods and their peers. A machine's pods count as the machine. The harness's own connections pass.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Partition {
    /// The machines that are cut off. Give this or `pods`.
    #[serde(default)]
    node: Vec<Target>,
    /// The pods that are cut off, with those that replace them.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// From whom: every other machine by default, and for `pods` everything else.
    #[serde(default)]
    from: Vec<Peer>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// Which of the victims' packets are hit: both ways by default.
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

#[async_trait]
impl Act for Partition {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ends!(self, from, self.direction).validate(scope)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        ends!(self, from, self.direction).hit(stage, Effect::Block(self.mode, self.connections)).await
    }
}
