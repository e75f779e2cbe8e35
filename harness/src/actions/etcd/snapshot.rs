//! Snapshots, and restoring from them.

use std::path::PathBuf;

use unkind_agent::files::write_private;

use crate::actions::act::yes;
use crate::actions::prelude::*;
use crate::cluster::{Cluster, revision};
use crate::local::digest;

/// More than any watcher can be ahead of the snapshot.
const BUMP: u64 = 1_000_000_000;

/// Saves a snapshot, for `etcd-restore` to name by this step.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdSnapshot {}

/// Restores every member from a snapshot. What was written since is lost.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EtcdRestore {
    /// The step that took the snapshot.
    snapshot: String,
    /// Whether to pass `--bump-revision` and `--mark-compacted`, which need etcd 3.5: true by default.
    #[serde(default = "yes")]
    bump: bool,
}

fn file(cluster: &Cluster, step: &str) -> PathBuf {
    cluster.machines.slot.folder.join(format!("{}.snapshot", digest(&[step.as_bytes()])))
}

pub async fn restore(cluster: &Cluster, snapshot: &[u8], bump: bool) -> Result<String> {
    let status = cluster.etcd.rebuild(Some((snapshot, if bump { BUMP } else { 0 }))).await?;
    Ok(format!("every member is restored from the snapshot, at revision {}", revision(&status)))
}

#[async_trait]
impl Act for EtcdSnapshot {
    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let leader = stage.cluster.etcd.leader().await?;
        let snapshot = leader.snapshot().await?;
        write_private(&file(stage.cluster, stage.step.unwrap_or_default()), &snapshot)?;
        Ok(Done::new(format!("saved {} KiB from {}", snapshot.len() >> 10, leader.host)))
    }
}

#[async_trait]
impl Act for EtcdRestore {
    fn validate(&self, scope: &Scope) -> Result<()> {
        let titles = scope.snapshots;
        ensure!(!titles.is_empty(), "no earlier step does `etcd-snapshot`");
        ensure!(
            titles.contains(&self.snapshot),
            "`{}` took no snapshot; these steps did: {}",
            self.snapshot,
            listed(titles)
        );
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let snapshot =
            std::fs::read(file(stage.cluster, &self.snapshot)).context("that snapshot was not taken")?;
        restore(stage.cluster, &snapshot, self.bump).await.map(Done::new)
    }
}
