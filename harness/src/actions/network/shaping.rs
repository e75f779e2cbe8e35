//! Slowing the packets that a machine sends.

use unkind_agent::protocol::filter::{self, Clause, Hook, Kind};
use unkind_agent::protocol::{Shaping, Standing, Task};

use super::table::FaultFilter;
use super::traffic::{Direction, Traffic, validate_ends};
use crate::actions::act::each;
use crate::actions::prelude::*;
use crate::cluster::{Cluster, Machine};

/// Delays the packets that machines send. They stay in order. Those that are waiting when another
/// network fault on the machine is healed are lost.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delay {
    /// The machines whose packets wait.
    node: Vec<Target>,
    /// The delay.
    by: Span,
    /// How much more or less it may be.
    jitter: Option<Span>,
    /// To whom: every other machine by default.
    #[serde(default)]
    peers: Vec<Target>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// Limits the rate at which machines send. What would wait more than 200ms is dropped.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bandwidth {
    /// The machines that are limited.
    node: Vec<Target>,
    /// Bytes a second.
    rate: Size,
    /// To whom: every other machine by default.
    #[serde(default)]
    peers: Vec<Target>,
    /// Only connections to this port, at either end.
    port: Option<u16>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// How many packets have entered a queue, or `None` if nothing listens on it.
async fn queued(machine: &Machine, queue: u16) -> Result<Option<u64>> {
    let queues = machine.read_text("/proc/net/netfilter/nfnetlink_queue").await?;
    let mut rows =
        queues.lines().map(|row| row.split_whitespace().flat_map(str::parse).collect::<Vec<u64>>());
    Ok(rows.find(|row| row.first() == Some(&queue.into())).and_then(|row| row.get(7).copied()))
}

async fn shape(cluster: &Cluster, traffic: Traffic, shaping: Shaping, effect: &str) -> Result<Done> {
    let (machine, table) = (traffic.machine.clone(), FaultFilter::new(&cluster.machines, &traffic.machine));
    let queue = table.serial;
    // A later fault comes later in the kernel's list, where it does not move the packets that wait.
    let priority = -150 + i32::from(queue % 200);
    let hooked = table.on(Kind::Filter, &[Hook::Postrouting], priority, traffic.selection(Direction::Out));
    let filter = Some(filter::Table { selected: traffic.rules(None, &[Clause::Queue(queue)]), ..hooked });
    let daemon = Some(Task::Shape(Shaping { queue, ..shaping }));
    table.install(Standing { daemon, filter, ..Standing::default() }).await?;
    traffic.knock(Direction::Out).await?;
    // An earlier delay may hold the packet first.
    until(seconds(40), "a packet to enter the queue", || async {
        ensure!(queued(&machine, queue).await? > Some(0), "none did");
        Ok(())
    })
    .await?;
    Ok(Done::new(format!("{} {effect}", traffic.describe(Direction::Out)))
        .shown_by([table.proof()])
        .healed_by(async move {
            table.remove().await?;
            ensure!(queued(&machine, queue).await?.is_none(), "the queue is still there");
            Ok(format!("the queue on {} is gone", machine.host))
        }))
}

#[async_trait]
impl Act for Delay {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(!self.by.0.is_zero(), "`by` must be more than 0");
        ensure!(self.jitter.is_none_or(|jitter| jitter <= self.by), "`jitter` cannot be more than `by`");
        validate_ends(scope, &self.node, &self.peers)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let shaping = Shaping {
            delay: self.by.0,
            jitter: self.jitter.map(|jitter| jitter.0).unwrap_or_default(),
            ..Shaping::default()
        };
        let (traffic, effect) = (
            Traffic::of(stage.cluster, &self.node, &self.peers, self.port).await?,
            format!("wait {}", self.by),
        );
        each(traffic, self.every, |traffic| shape(stage.cluster, traffic, shaping.clone(), &effect)).await
    }
}

#[async_trait]
impl Act for Bandwidth {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.rate.0 > 0, "`rate` must be more than 0; `partition` blocks everything");
        validate_ends(scope, &self.node, &self.peers)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let shaping = Shaping { bytes_per_second: Some(self.rate.0), ..Shaping::default() };
        let traffic = Traffic::of(stage.cluster, &self.node, &self.peers, self.port).await?;
        let effect = format!("are limited to {}B a second", self.rate);
        each(traffic, self.every, |traffic| shape(stage.cluster, traffic, shaping.clone(), &effect)).await
    }
}
