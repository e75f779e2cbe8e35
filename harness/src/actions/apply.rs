//! Putting manifests into the cluster.

use std::path::{Path, PathBuf};

use super::act::{Remark, gist};
use super::delete::delete_paths;
use super::image::load_named;
use super::inert;
use super::prelude::*;
use super::review::review_in_step;
use crate::cluster::rank;
use crate::input::images::named_in;
use crate::input::kustomize;
use crate::input::manifest::{self, Found, Manifest, Shelf};

/// Applies manifests, CRDs before their objects. In `setup` it waits until they are ready.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    /// Files or folders. A folder is read with all below it, and what is no manifest there is passed over.
    #[serde(default)]
    path: Vec<PathBuf>,
    /// Objects that are written here, or texts that hold some. They come after those of `path`.
    #[serde(default)]
    objects: Vec<serde_json::Value>,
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

/// Each object with its path in the API, in the order in which they were applied.
type Applied = Vec<(String, Manifest)>;

async fn apply(stage: &Stage<'_>, found: &Found, namespace: Option<&str>) -> Result<(Done, Applied)> {
    let mut manifests = stage.cluster.objects.read_with_kubectl(&found.documents).await?;
    manifests.sort_by_key(rank);
    load_named(stage, &manifest::values(&manifests)).await?;
    let paths = stage.cluster.objects.apply(&manifests, namespace).await?;
    review_in_step(stage).await;
    if stage.step.is_none() {
        stage.cluster.objects.await_ready(&paths).await?;
    }
    let done = Done::new(gist(&listed(manifests.iter().map(Manifest::title))));
    Ok((done, paths.into_iter().zip(manifests).collect()))
}

impl Apply {
    fn read(&self, folder: &Path) -> Result<Found> {
        let mut found = Found::default();
        self.files(folder).iter().try_for_each(|path| found.read(path))?;
        self.after(found)
    }

    /// Adds the objects that are written in the scenario.
    fn after(&self, mut found: Found) -> Result<Found> {
        for (object, number) in self.objects.iter().zip(1..) {
            found.take_inline(&format!("item {number} of `objects`"), object)?;
        }
        Ok(found)
    }

    async fn apply(&self, stage: &Stage<'_>) -> Result<(Done, Applied)> {
        apply(stage, &self.read(stage.folder)?, self.namespace.as_deref()).await
    }
}

#[async_trait]
impl Act for Apply {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(!self.path.is_empty() || !self.objects.is_empty(), "give `path` or `objects`");
        Ok(())
    }

    fn images(&self, folder: &Path) -> Vec<String> {
        named_in(&manifest::values(&self.read(folder).unwrap_or_default().objects)).into_keys().collect()
    }

    fn examine(&self, folder: &Path, shelf: &mut Shelf) -> Result<Vec<Remark>> {
        let mut all = self.files(folder).iter().map(|path| shelf.read(path)).collect::<Result<Vec<_>>>()?;
        all.push(self.after(Found::default())?.into());
        let notes = all.iter().flat_map(|found| &found.passed_over).map(|file| {
            let file = file.strip_prefix(folder).unwrap_or(file).display();
            Remark::Note(format!("{file} is no manifest, and is passed over"))
        });
        let objects = all.iter().flat_map(|found| &found.objects);
        let repeated =
            manifest::repeated(objects, self.namespace.as_deref().unwrap_or("default")).into_iter();
        let warn =
            |object| Remark::Warning(format!("{object} is defined more than once, and the last one counts"));
        Ok(notes.chain(repeated.map(warn)).collect())
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        self.path.iter().map(|path| folder.join(path)).collect()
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

    fn examine(&self, folder: &Path, shelf: &mut Shelf) -> Result<Vec<Remark>> {
        self.0.examine(folder, shelf)
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        self.0.files(folder)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, id, overlaps) =
            (stage.cluster.clone(), stage.cluster.machines.serial(), stage.overlaps.clone());
        let (done, applied) = self.0.apply(stage).await?;
        let (namespace, mut paths) = (self.0.namespace.clone(), Vec::new());
        for (path, manifest) in applied {
            if inert::KINDS.iter().any(|(kind, _)| *kind == manifest.kind) {
                // A controller of the user's own may need a moment to give a LoadBalancer its address.
                let acts = || async {
                    let why = inert::why(&cluster, &manifest.kind, &cluster.api.get(&path).await?).await?;
                    why.map_or(Ok(()), |why| Err(anyhow::anyhow!(why)))
                };
                until(seconds(3), "its effect", acts).await?;
            }
            let mut books = overlaps.books();
            let earlier = books.planted.insert(path.clone(), manifest);
            books.plants.cover(id, path.clone(), earlier);
            paths.push(path);
        }
        let proofs: Vec<_> = paths.iter().cloned().map(Proof::Object).collect();
        Ok(done.shown_by(proofs).healed_by(async move {
            let mut earlier = Vec::new();
            paths.retain(|path| {
                let mut books = overlaps.books();
                match books.plants.lift(id, path) {
                    Some(None) => return books.planted.remove(path).is_some(),
                    Some(Some(manifest)) => {
                        books.planted.insert(path.clone(), manifest.clone());
                        earlier.push(manifest);
                    }
                    None => {}
                }
                false
            });
            cluster.objects.apply(&earlier, namespace.as_deref()).await?;
            if paths.is_empty() {
                return Ok("another fault holds its objects".to_owned());
            }
            delete_paths(cluster.api.clone(), paths).await
        }))
    }
}

#[async_trait]
impl Act for Kustomize {
    fn validate(&self, scope: &Scope) -> Result<()> {
        let folder = scope.folder.join(&self.path);
        ensure!(kustomize::is_kustomize_folder(&folder), "{} has no kustomization.yaml", folder.display());
        Ok(())
    }

    fn files(&self, folder: &Path) -> Vec<PathBuf> {
        kustomize::with_bases(&folder.join(&self.path))
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let folder = std::path::absolute(stage.folder.join(&self.path))?;
        let rendered = stage.cluster.tools.kubectl().arg("kustomize").arg(folder).run().await?;
        Ok(apply(stage, &manifest::parse(&self.path.display().to_string(), &rendered)?, None).await?.0)
    }
}
