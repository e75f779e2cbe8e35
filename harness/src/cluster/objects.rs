//! Putting objects into the cluster, and waiting for them.

use anyhow::{Context, Result};
use serde_json::Value;
use unkind_agent::wait::{seconds, until};
use unkind_core::history::Secrets;

use super::answer::Cause;
use super::api::{Api, Patch};
use super::settling::Settling;
use super::teller::Teller;
use super::tools::Tools;
use crate::input::manifest::{self, Manifest};

/// What others may need comes first, and what may block others comes last.
pub fn rank(manifest: &Manifest) -> u8 {
    match manifest.kind.as_str() {
        "Namespace" | "CustomResourceDefinition" => 0,
        "ServiceAccount" | "PriorityClass" | "ConfigMap" | "Secret" => 1,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => 3,
        _ => 2,
    }
}

/// Drops what another cluster wrote into an object that was exported from it.
fn without_history(mut object: Value) -> Value {
    let written = ["resourceVersion", "uid", "managedFields", "creationTimestamp", "generation", "selfLink"];
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| !written.contains(&key.as_str()));
    }
    object
}

#[derive(Clone)]
pub struct Objects {
    pub api: Api,
    pub tools: Tools,
    pub secrets: Secrets,
    pub is_sealed: bool,
    pub teller: Teller,
}

impl Objects {
    /// The objects of these documents as kubectl reads them, with `0644` as octal and `yes` as true.
    pub async fn read_with_kubectl(&self, documents: &[String]) -> Result<Vec<Manifest>> {
        if documents.is_empty() {
            return Ok(Vec::new());
        }
        let folder = tempfile::tempdir_in(&self.tools.slot.folder)?;
        for (number, document) in documents.iter().enumerate() {
            std::fs::write(folder.path().join(format!("{number:08}.yaml")), document)?;
        }
        let unchanged = ["patch", "--local", "--type=merge", "--patch={}", "--output=json", "--filename"];
        let json = self.tools.kubectl().args(unchanged).arg(folder.path()).run().await?;
        Ok(manifest::parse("kubectl's output", &json)?.objects)
    }

    async fn apply_with_kubectl(&self, object: &str, namespace: Option<&str>) -> Result<()> {
        let file = tempfile::NamedTempFile::new_in(&self.tools.slot.folder)?;
        std::fs::write(&file, object)?;
        let apply =
            self.tools.kubectl().args(["apply", "--namespace", namespace.unwrap_or("default"), "--filename"]);
        apply.arg(file.path()).run().await.map(drop)
    }

    pub async fn path_of(&self, manifest: &Manifest, namespace: Option<&str>) -> Result<String> {
        let namespace = manifest.namespace.as_deref().or(namespace);
        let collection = self.api.collection(&manifest.api_version, &manifest.kind, namespace).await?;
        Ok(format!("{collection}/{}", manifest.name))
    }

    /// Applies the objects, and returns their paths in the order of their `rank`.
    pub async fn apply(&self, manifests: &[Manifest], namespace: Option<&str>) -> Result<Vec<String>> {
        let mut ordered: Vec<_> = manifests.iter().collect();
        ordered.sort_by_key(|manifest| rank(manifest));
        let mut paths = Vec::new();
        for manifest in ordered {
            if manifest.kind == "Secret" {
                self.secrets.learn(&manifest.value);
            }
            let object = without_history(manifest.value.clone()).to_string();
            // A new kind, and a new namespace's service account, each take a moment to appear.
            let applied = until(seconds(30), "the API server to take it", || async {
                let path = self.path_of(manifest, namespace).await?;
                let answer = self.api.patch_text(&path, Patch::Apply, &object).await?;
                let applied = match answer.json() {
                    // A server-side apply is quick and takes any size, but it is stricter about lists.
                    Err(error) if Cause::of(&error) == Some(Cause::UntypedPatch) => {
                        self.apply_with_kubectl(&object, manifest.namespace.as_deref().or(namespace)).await
                    }
                    result => result.map(drop),
                };
                match applied {
                    Err(error) if Cause::of(&error) == Some(Cause::NoServiceAccount) => Err(error),
                    result => Ok(result.map(|()| path)),
                }
            });
            let what = || format!("applying {} {}", manifest.kind, manifest.name);
            paths.push(applied.await.flatten().with_context(what)?);
        }
        Ok(paths)
    }

    /// Waits until the objects at these paths are ready, or says which pod is not and why.
    pub async fn await_ready(&self, paths: &[String]) -> Result<()> {
        Settling { api: &self.api, teller: &self.teller, is_sealed: self.is_sealed }.wait(paths).await
    }
}
