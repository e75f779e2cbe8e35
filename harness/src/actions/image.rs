//! Loading the user's images into a sealed cluster.

use std::path::PathBuf;

use super::prelude::*;
use crate::supply::Supply;

/// Loads an image into every node. Nothing is pulled, so pods must not ask for `imagePullPolicy: Always`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoadImage {
    /// An image in the local engine, or `unkind.local/valkey:8.1`, which the source supplies. Give this or `archive`.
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
