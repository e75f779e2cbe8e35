//! Filling a volume.

use super::act::each;
use super::prelude::*;

/// Fills one of the shape's `volumes`. Those are bounded and in memory, so the host's disk is safe.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    /// The volume's path.
    path: InnerPath,
    /// The machines.
    node: Vec<Target>,
    /// How much stays free: nothing by default.
    leave: Option<Size>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

#[async_trait]
impl Act for Fill {
    fn validate(&self, scope: &Scope) -> Result<()> {
        let is_volume = scope.shape.volumes.iter().any(|volume| volume.path == self.path);
        ensure!(
            is_volume,
            "only a volume can be filled; add `volumes: {{path: {}, size: 256Mi}}` to the cluster",
            self.path
        );
        scope.shape.has(&self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let leave = self.leave.map_or(0, |size| size.0);
        each(stage.cluster.resolve(&self.node).await?, self.every, |host| async move {
            let has_volumes = host.is_node() || matches!(host, Hostname::Etcd(_));
            ensure!(has_volumes, "only nodes and etcd machines have volumes, and {host} is neither");
            let (machine, path) = (stage.cluster.machines.get(host), self.path.clone());
            let (id, key, overlaps) =
                (stage.cluster.machines.serial(), (host, path.to_string()), stage.overlaps.clone());
            // All faults on a volume share one file, so that none frees what another needs.
            let ballast = format!("{path}/unkind-ballast");
            let bytes = machine.room(&path).await?.saturating_sub(leave);
            machine.grow(&ballast, bytes).await?;
            let left = machine.room(&path).await?;
            ensure!(left <= leave + (64 << 10), "{left} bytes are still free");
            overlaps.books().fills.entry(key.clone()).or_default().insert(id, leave);
            let done = Done::new(format!("{path} on {host} has {} KiB free", left >> 10));
            Ok(done.shown_by([Proof::File(host, ballast.clone())]).healed_by(async move {
                let others = overlaps.books().fills.get_mut(&key).and_then(|fills| {
                    fills.remove(&id);
                    fills.values().min().copied()
                });
                let before = machine.room(&path).await?;
                match others {
                    Some(leave) => machine.shrink(&ballast, leave.saturating_sub(before)).await?,
                    None => machine.discard(&ballast).await?,
                }
                let now = machine.room(&path).await?;
                ensure!(others.is_some() || now > left, "the volume is still full");
                Ok(format!("{path} on {host} has {} KiB free", now >> 10))
            }))
        })
        .await
    }
}
