//! Bounded CPU and memory pressure.

use super::each;
use super::prelude::*;
use crate::agent::Task;
use crate::agent::standing::Standing;
use crate::cluster::Cluster;

/// Keeps cores busy inside machines. They share the host's cores, so this starves a machine only
/// when those are all in use.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CpuPressure {
    /// The machines.
    node: Vec<Target>,
    /// How many cores on each, from 0.1 to 8: 1 by default.
    cores: Option<f64>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// Takes and holds memory inside machines. It refuses to take more than half of what the host has free.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryPressure {
    /// The machines.
    node: Vec<Target>,
    /// How much on each.
    size: Size,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

/// Starts a daemon, and waits until a `ps` column shows that it uses at least `least`.
async fn press(
    cluster: &Cluster,
    host: Host,
    task: Task,
    column: &str,
    least: f64,
    what: String,
) -> Result<Done> {
    let (machine, name) = (cluster.machine(host), format!("pressure-{}", cluster.serial()));
    let pid = machine.install(&name, Standing { daemon: Some(task), ..Standing::default() }).await?;
    let pid = pid.context("no daemon")?.to_string();
    until(seconds(20), "the pressure to show", || async {
        let used: f64 = machine.run(&["ps", "-o", column, "-p", &pid]).await?.trim().parse()?;
        ensure!(used >= least, "{column}{used}");
        Ok(())
    })
    .await?;
    let heal =
        async move { machine.uninstall(&name).await.map(|()| format!("the pressure on {host} has ended")) };
    Ok(Done::new(format!("{host} uses {what} more")).healed_by(heal))
}

#[async_trait]
impl Act for CpuPressure {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(
            self.cores.is_none_or(|cores| (0.1..=8.0).contains(&cores)),
            "the limit of `cores` is 0.1 to 8"
        );
        scope.shape.has(&self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let cores = self.cores.unwrap_or(1.0);
        let burn = |host| {
            press(stage.cluster, host, Task::BurnCpu { cores }, "pcpu=", 5.0, format!("up to {cores} cores"))
        };
        each(stage.cluster.resolve(&self.node).await?, self.every, burn).await
    }
}

#[async_trait]
impl Act for MemoryPressure {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.size.0 > 0, "`size` must be more than 0");
        scope.shape.has(&self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let Size(bytes) = self.size;
        let take = |host| {
            press(
                stage.cluster,
                host,
                Task::TakeMemory { bytes },
                "rss=",
                (bytes >> 10) as f64,
                self.size.to_string(),
            )
        };
        // One after another, so that each sees what the others have taken.
        each(stage.cluster.resolve(&self.node).await?, self.every.or(Some(Span(seconds(0)))), take).await
    }
}
