//! Filling a volume or a claim.

use unkind_agent::protocol::DiskName;
use unkind_core::vocabulary::Pods;

use super::act::each;
use super::claims::disks_of_pods;
use super::overlaps::Filled;
use super::prelude::*;
use crate::cluster::{Cluster, Machine};

/// All faults on a volume share this file, so that none frees what another needs.
const BALLAST: &str = "unkind-ballast";

/// Fills one of the shape's `volumes`, or the claims of some pods. Neither uses up the host's disk.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    /// The volume's path. Give this and `node`, or `pods`.
    path: Option<InnerPath>,
    /// The machines.
    #[serde(default)]
    node: Vec<Target>,
    /// The pods whose claims are filled.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// How much stays free: nothing by default.
    leave: Option<Size>,
    /// One at a time, this far apart.
    every: Option<Span>,
}

/// Where a claim's disk is mounted now. Its pod may be on its way to another node.
async fn find(cluster: &Cluster, disk: &DiskName) -> Result<Machine> {
    let user = || async { cluster.disks.user_of(disk).await?.context("no node has mounted it") };
    until(seconds(60), &disk.to_string(), user).await
}

impl Fill {
    /// `seen` is the path by which the victims reach it, and `shown` is their name for that.
    async fn fill(
        &self,
        stage: &Stage<'_>,
        filled: Filled,
        machine: Machine,
        seen: String,
        shown: String,
    ) -> Result<Done> {
        let (cluster, overlaps, id) =
            (stage.cluster.clone(), stage.overlaps.clone(), stage.cluster.machines.serial());
        let path = match &filled {
            Filled::Volume(_, path) => path.clone(),
            Filled::Claim(disk) => disk.link().display().to_string(),
        };
        let (leave, ballast) = (self.leave.map_or(0, |size| size.0), format!("{path}/{BALLAST}"));
        machine.grow(&ballast, machine.room(&path).await?.saturating_sub(leave)).await?;
        let left = machine.room(&seen).await?;
        ensure!(left <= leave + (64 << 10), "{left} bytes are still free");
        overlaps.books().fills.entry(filled.clone()).or_default().insert(id, leave);
        let proof = match &filled {
            Filled::Volume(host, _) => Proof::File(*host, ballast.clone()),
            Filled::Claim(disk) => Proof::FileOnDisk(disk.clone(), ballast.clone()),
        };
        let done = Done::new(format!("{shown} on {} has {} KiB free", machine.host, left >> 10));
        Ok(done.shown_by([proof]).healed_by(async move {
            let others = overlaps.books().fills.get_mut(&filled).and_then(|fills| {
                fills.remove(&id);
                fills.values().min().copied()
            });
            let machine = match &filled {
                Filled::Volume(..) => machine,
                Filled::Claim(disk) => find(&cluster, disk).await?,
            };
            let before = machine.room(&path).await?;
            machine.shrink(&ballast, others.map_or(u64::MAX, |leave| leave.saturating_sub(before))).await?;
            if others.is_none() {
                machine.discard(&ballast).await?;
            }
            let now = machine.room(&path).await?;
            ensure!(others.is_some() || now > left, "the volume is still full");
            Ok(format!("{shown} on {} has {} KiB free", machine.host, now >> 10))
        }))
    }
}

#[async_trait]
impl Act for Fill {
    fn validate(&self, scope: &Scope) -> Result<()> {
        goes_with_pods(self.count, self.pods.as_ref())?;
        let path = match (&self.path, &self.pods, self.node.is_empty()) {
            (Some(path), None, false) => path,
            (None, Some(_), true) => return Ok(()),
            _ => anyhow::bail!("give either `path` and `node`, or `pods`"),
        };
        ensure!(
            scope.shape.volumes.iter().any(|volume| volume.path == *path),
            "only a volume can be filled; add `volumes: {{path: {path}, size: 256Mi}}` to the cluster"
        );
        scope.shape.has(&self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        if let Some(pods) = &self.pods {
            let pods = &stage.pick(pods, self.count, &[]).await?;
            return each(disks_of_pods(stage.cluster, pods).await?, self.every, |(machine, mounted)| {
                self.fill(
                    stage,
                    Filled::Claim(mounted.disk.clone()),
                    machine,
                    mounted.from_inside(),
                    mounted.at,
                )
            })
            .await;
        }
        let path = self.path.as_deref().context("nothing to fill")?;
        each(stage.cluster.resolve(&self.node).await?, self.every, |host| async move {
            let has_volumes = host.is_node() || matches!(host, Hostname::Etcd(_));
            ensure!(has_volumes, "only nodes and etcd machines have volumes, and {host} is neither");
            let filled = Filled::Volume(host, path.to_owned());
            self.fill(stage, filled, stage.cluster.machines.get(host), path.to_owned(), path.to_owned()).await
        })
        .await
    }
}
