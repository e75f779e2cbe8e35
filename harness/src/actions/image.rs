//! Loading the user's images into a sealed cluster.

use std::path::{Path, PathBuf};

use futures::future::try_join_all;
use serde_json::Value;

use super::prelude::*;
use crate::input::images::{is_listed_as, named_in};
use crate::supply::Supply;

/// Loads an image into every node. Those that the objects of `setup` name are loaded without this.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadImage {
    /// An image in the local engine, or one that the source supplies: `unkind.local/valkey:8.1`, `unkind.local/nginx:1.26`. Give this or `archive`.
    name: Option<ImageName>,
    /// A file from `docker save`, or an OCI archive.
    archive: Option<PathBuf>,
}

#[async_trait]
impl Act for LoadImage {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.name.is_some() != self.archive.is_some(), "give either `name` or `archive`");
        let missing = self
            .archive
            .as_ref()
            .map(|archive| scope.folder.join(archive))
            .filter(|archive| !archive.is_file());
        missing.map_or(Ok(()), |archive| anyhow::bail!("there is no file {}", archive.display()))
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        self.archive.iter().map(|archive| folder.join(archive)).collect()
    }

    async fn prepare(&self, supply: &Supply) -> Result<()> {
        match &self.name {
            Some(name) => supply.pod_image(name).await.map(drop),
            None => Ok(()),
        }
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (archive, shown) = match (&self.name, &self.archive) {
            (Some(name), _) => (stage.supply.pod_image(name).await?, name.to_string()),
            (_, archive) => archive
                .as_ref()
                .map(|file| (stage.folder.join(file), file.display().to_string()))
                .context("no image")?,
        };
        stage.cluster.machines.import_image(&archive, &stage.cluster.shape.nodes()).await?;
        Ok(Done::new(format!("{shown} is on every node")))
    }
}

/// In the set-up, loads the images that these objects name and the nodes lack. One that cannot be had is only
/// noted: its pod may never start, or the scenario may be about that.
pub async fn load_named<'a>(stage: &Stage<'_>, objects: impl IntoIterator<Item = &'a Value>) -> Result<()> {
    let (cluster, mut wanted) = (stage.cluster, named_in(objects));
    wanted.retain(|name, _| *name != cluster.parts.tools.name && *name != cluster.parts.traefik.name);
    if stage.step.is_some() || wanted.is_empty() {
        return Ok(());
    }
    let present = cluster.machines.get(Hostname::ControlPlane(1)).image_names().await?;
    wanted.retain(|name, _| !present.iter().any(|listed| is_listed_as(name, listed)));
    let is_sealed = cluster.objects.is_sealed;
    for (name, may_pull) in wanted {
        match stage.supply.any_image(&name, may_pull && is_sealed).await {
            Ok(archive) => cluster.machines.import_image(&archive, &cluster.shape.nodes()).await?,
            Err(error) if is_sealed => {
                cluster.teller.note(format!("the image {name} was not loaded: {error:#}"))
            }
            Err(_) => {}
        }
    }
    Ok(())
}

/// Likewise for objects that another program has made.
pub async fn load_for_cluster(stage: &Stage<'_>) -> Result<()> {
    let kinds = [
        "api/v1/pods",
        "apis/apps/v1/deployments",
        "apis/apps/v1/statefulsets",
        "apis/apps/v1/daemonsets",
        "apis/batch/v1/jobs",
        "apis/batch/v1/cronjobs",
    ];
    let list = |kind| async move { stage.cluster.api.get(&format!("/{kind}")).await };
    let lists = try_join_all(kinds.into_iter().filter(|_| stage.step.is_none()).map(list)).await?;
    load_named(stage, &lists).await
}
