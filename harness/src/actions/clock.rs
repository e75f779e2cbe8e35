//! Moving wall clocks.

use futures::future::try_join_all;
use unkind_agent::protocol::{ClockShift, Processes, Standing, Task};
use unkind_core::vocabulary::Pods;

use super::act::all;
use super::overlaps::FaultId;
use super::prelude::*;
use crate::cluster::Cluster;

/// A process can have only one tracer, so all the faults on a machine share one daemon.
const DAEMON: &str = "clocks";

/// Moves the wall clock of some pods or of a component until it is healed, in processes that start later too.
/// Their monotonic clocks, and all other processes, are not touched.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    /// The component. Give this or `pods`.
    component: Option<Component>,
    /// The pods, with those that replace them on any node.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// Only the pods' containers of this name.
    container: Option<Name>,
    /// How far, as in `-10m` or `400d`.
    by: Offset,
    /// Wherever it runs, by default.
    #[serde(default = "all")]
    node: Vec<Target>,
}

/// Adds a fault's shift to a machine, or with `None` takes it away. Says whether others stand there.
async fn revise(
    cluster: &Cluster,
    overlaps: &Overlaps,
    host: Hostname,
    fault: FaultId,
    shift: Option<ClockShift>,
) -> Result<bool> {
    let machine = cluster.machines.get(host);
    let standing = overlaps.books().clocks.entry(host).or_default().clone();
    let mut shifts = standing.lock().await;
    if !shifts.is_empty() {
        machine.uninstall(DAEMON).await?;
    }
    shifts.remove(&fault);
    let has_others = !shifts.is_empty();
    shifts.extend(shift.map(|shift| (fault, shift)));
    if shifts.is_empty() {
        machine.reset_clocks().await?;
    } else {
        let daemon = Some(Task::ShiftClocks(shifts.values().cloned().collect()));
        machine.install(DAEMON, Standing { daemon, ..Standing::default() }).await?;
    }
    Ok(has_others)
}

/// How many processes it covers, all of which must have its clock.
async fn count(cluster: &Cluster, host: Hostname, shift: &ClockShift) -> Result<usize> {
    until(seconds(5), &format!("the clocks on {host}"), || async {
        let count = cluster.machines.get(host).count_clocks(shift.clone()).await?;
        ensure!(
            count.wrong == 0,
            "{} processes have another clock; a 32-bit program cannot be shifted",
            count.wrong
        );
        Ok(count.right)
    })
    .await
}

impl Clock {
    async fn victims(&self, stage: &Stage<'_>) -> Result<Vec<(Hostname, Processes)>> {
        let cluster = stage.cluster;
        if let Some(component) = self.component {
            let on = |host| {
                let process = cluster.components.process(component, host);
                (host, process.containers().map_or(Processes::Named(process.name), Processes::In))
            };
            return Ok(cluster.resolve_for(component, &self.node).await?.into_iter().map(on).collect());
        }
        let pods = stage.pick(self.pods.as_ref().context("no victim")?, self.count, &self.node).await?;
        cluster.pods.hosting(&pods)?;
        let containers = cluster.pods.choose(pods, self.container.as_deref().map(Into::into));
        let hosts = cluster.resolve(&self.node).await?.into_iter();
        let running = hosts.filter(|host| cluster.machines.is_on(*host));
        Ok(running.map(|host| (host, Processes::In(containers.clone()))).collect())
    }
}

#[async_trait]
impl Act for Clock {
    fn validate(&self, scope: &Scope) -> Result<()> {
        goes_with_pods(self.count, self.pods.as_ref())?;
        ensure!(self.component.is_some() != self.pods.is_some(), "give either `component` or `pods`");
        ensure!(self.container.is_none() || self.pods.is_some(), "`container` goes with `pods`");
        ensure!(self.by.nanoseconds != 0, "`by` must not be 0");
        scope.shape.runs(self.component.unwrap_or(Component::Kubelet), &self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, overlaps, id) =
            (stage.cluster.clone(), stage.overlaps.clone(), stage.cluster.machines.serial());
        let victims = self.victims(stage).await?;
        let shift = |(host, whose)| async move {
            let shift = ClockShift { whose, nanoseconds: self.by.nanoseconds };
            revise(stage.cluster, stage.overlaps, host, id, Some(shift.clone())).await?;
            count(stage.cluster, host, &shift).await
        };
        let counts = try_join_all(victims.clone().into_iter().map(shift)).await?;
        let hit = victims.iter().zip(counts).filter(|(_, count)| *count > 0);
        let hit = listed(hit.map(|((host, _), count)| format!("{count} on {host}")));
        ensure!(!hit.is_empty(), "none of its processes runs");
        let proofs: Vec<_> =
            victims.iter().map(|(host, _)| Proof::Installed(*host, DAEMON.to_owned())).collect();
        Ok(Done::new(format!("processes whose clock is off by {}: {hit}", self.by))
            .shown_by(proofs)
            .healed_by(async move {
                let (cluster, overlaps) = (&cluster, &overlaps);
                let lift = |(host, whose)| async move {
                    let has_others = revise(cluster, overlaps, host, id, None).await?;
                    if !has_others {
                        count(cluster, host, &ClockShift { whose, nanoseconds: 0 }).await?;
                    }
                    anyhow::Ok(has_others)
                };
                let has_others = try_join_all(victims.into_iter().map(lift)).await?.contains(&true);
                Ok(if has_others { "only other faults move clocks now" } else { "the clocks are right" }
                    .to_owned())
            }))
    }
}
