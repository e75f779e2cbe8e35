//! Filling a volume.

use super::each;
use super::prelude::*;
use crate::cluster::Machine;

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

async fn free(machine: &Machine, path: &str) -> Result<u64> {
    let answer = machine.run(&["stat", "-f", "-c", "%T %a %S", path]).await?;
    let numbers = answer
        .strip_prefix("tmpfs ")
        .with_context(|| format!("{path} is not a volume on {}", machine.host))?;
    numbers.split_whitespace().map(|number| Ok(number.parse::<u64>()?)).product()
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
            let has_volumes = host.is_node() || matches!(host, Host::Etcd(_));
            ensure!(has_volumes, "only nodes and etcd machines have volumes, and {host} is neither");
            let (machine, path) = (stage.cluster.machine(host), self.path.clone());
            let (id, key, overlaps) =
                (stage.cluster.serial(), (host, path.to_string()), stage.overlaps.clone());
            // All faults on a volume share one file, so that none frees what another needs.
            let ballast = format!("{path}/unkind-ballast");
            let bytes = free(&machine, &path).await?.saturating_sub(leave).to_string();
            // Running out of room early is no failure.
            machine.script(r#"head -c "$1" /dev/zero >>"$2" || true"#, &[&bytes, &ballast]).await?;
            let left = free(&machine, &path).await?;
            ensure!(left <= leave + (64 << 10), "{left} bytes are still free");
            overlaps.books().fills.entry(key.clone()).or_default().insert(id, leave);
            let done = Done::new(format!("{path} on {host} has {} KiB free", left >> 10));
            Ok(done.shown_by([Proof::File(host, ballast.clone())]).healed_by(async move {
                let others = overlaps.books().fills.get_mut(&key).and_then(|fills| {
                    fills.remove(&id);
                    fills.values().min().copied()
                });
                let before = free(&machine, &path).await?;
                match others {
                    Some(leave) => {
                        machine
                            .run(&[
                                "truncate",
                                "-c",
                                &format!("--size=-{}", leave.saturating_sub(before)),
                                &ballast,
                            ])
                            .await?
                    }
                    None => machine.run(&["rm", "-f", &ballast]).await?,
                };
                let now = free(&machine, &path).await?;
                ensure!(others.is_some() || now > left, "the volume is still full");
                Ok(format!("{path} on {host} has {} KiB free", now >> 10))
            }))
        })
        .await
    }
}
