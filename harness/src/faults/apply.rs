//! Putting manifests into the cluster.

use std::path::PathBuf;

use super::edit::delete_paths;
use super::prelude::*;
use crate::scenario::manifest::{self, Manifest};

/// Applies manifests, CRDs before their objects. In `setup` it waits until they are ready.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    /// Files or folders.
    path: Vec<PathBuf>,
    /// For objects that name none: `default` by default.
    namespace: Option<Name>,
}

/// Applies manifests that are themselves the fault. The heal deletes their objects.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Plant(Apply);

/// Applies a kustomize folder. In `setup` it waits until its objects are ready.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kustomize {
    /// The folder.
    path: PathBuf,
}

async fn apply(
    stage: &Stage<'_>,
    manifests: &[Manifest],
    namespace: Option<&str>,
) -> Result<(Done, Vec<String>)> {
    let paths = stage.cluster.apply(manifests, namespace).await?;
    if stage.step.is_none() {
        stage.cluster.await_ready(&paths).await?;
    }
    let names =
        manifests.iter().map(|manifest| format!("{}/{}", manifest.kind.to_lowercase(), manifest.name));
    Ok((Done::new(super::gist(&listed(names))), paths))
}

impl Apply {
    fn read(&self, folder: &std::path::Path) -> Result<Vec<Manifest>> {
        ensure!(!self.path.is_empty(), "the list of paths is empty");
        Ok(self
            .path
            .iter()
            .map(|path| manifest::read(&folder.join(path)))
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    async fn apply(&self, stage: &Stage<'_>) -> Result<(Done, Vec<String>)> {
        apply(stage, &self.read(stage.folder)?, self.namespace.as_deref()).await
    }
}

#[async_trait]
impl Act for Apply {
    fn validate(&self, scope: &Scope) -> Result<()> {
        self.read(scope.folder).map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        Ok(self.apply(stage).await?.0)
    }
}

#[async_trait]
impl Act for Plant {
    fn validate(&self, scope: &Scope) -> Result<()> {
        self.0.validate(scope)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (done, paths) = self.0.apply(stage).await?;
        Ok(done.healed_by(delete_paths(stage.cluster.api.clone(), paths)))
    }
}

#[async_trait]
impl Act for Kustomize {
    fn validate(&self, scope: &Scope) -> Result<()> {
        let folder = scope.folder.join(&self.path);
        let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
        ensure!(
            names.iter().any(|name| folder.join(name).is_file()),
            "{} has no kustomization.yaml",
            folder.display()
        );
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let folder = std::path::absolute(stage.folder.join(&self.path))?;
        let rendered = stage.cluster.kubectl().arg("kustomize").arg(folder).run().await?;
        Ok(apply(stage, &manifest::parse(&self.path.display().to_string(), &rendered)?, None).await?.0)
    }
}
