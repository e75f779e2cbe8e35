//! Slowing the packets that a machine or a pod sends.

use unkind_agent::protocol::Shaping;
use unkind_core::vocabulary::Pods;

use super::effect::Effect;
use super::ends::{Ends, ends};
use super::peer::Peer;
use super::traffic::Direction;
use crate::actions::prelude::*;

/// Delays the packets that machines or pods send. They stay in order. Those that are waiting when another
/// network fault on the machine is healed are lost.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delay {
    /// The machines whose packets wait. Give this or `pods`.
    #[serde(default)]
    node: Vec<Target>,
    /// The pods whose packets wait, with those that replace them.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// The delay.
    by: Span,
    /// How much more or less it may be.
    jitter: Option<Span>,
    /// To whom: every other machine by default, and for `pods` everything else.
    #[serde(default)]
    peers: Vec<Peer>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// Limits the rate at which each of some machines or pods sends. What would wait more than 200ms is dropped.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bandwidth {
    /// The machines that are limited. Give this or `pods`.
    #[serde(default)]
    node: Vec<Target>,
    /// The pods that are limited, with those that replace them.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// Bytes a second.
    rate: Size,
    /// To whom: every other machine by default, and for `pods` everything else.
    #[serde(default)]
    peers: Vec<Peer>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

#[async_trait]
impl Act for Delay {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(!self.by.0.is_zero(), "`by` must be more than 0");
        ensure!(self.jitter.is_none_or(|jitter| jitter <= self.by), "`jitter` cannot be more than `by`");
        ends!(self, peers, Direction::Out).validate(scope)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let jitter = self.jitter.map(|jitter| jitter.0).unwrap_or_default();
        let effect = Effect::Slow(
            Shaping { delay: self.by.0, jitter, ..Shaping::default() },
            format!("wait {}", self.by),
        );
        ends!(self, peers, Direction::Out).hit(stage, effect).await
    }
}

#[async_trait]
impl Act for Bandwidth {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.rate.0 > 0, "`rate` must be more than 0; `partition` blocks everything");
        ends!(self, peers, Direction::Out).validate(scope)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let shaping = Shaping { bytes_per_second: Some(self.rate.0), ..Shaping::default() };
        let effect = Effect::Slow(shaping, format!("are limited to {}B a second", self.rate));
        ends!(self, peers, Direction::Out).hit(stage, effect).await
    }
}
