//! Patching, scaling and deleting objects.

use http::Method;
use serde_json::{Value, json};

use super::prelude::*;
use crate::cluster::api::{Api, Patch, items, text};
use crate::scenario::Selector;

/// Patches an object. The heal puts the whole object back as it was.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PatchObject {
    /// The object.
    object: ObjectRef,
    /// A map, merged as kubectl would merge it; or a list, as a JSON patch.
    with: Value,
    /// `default` by default.
    namespace: Option<Name>,
}

/// Sets a workload's replicas. The heal sets them back.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scale {
    /// The workload.
    object: ObjectRef,
    /// The number of replicas.
    to: u16,
    /// `default` by default.
    namespace: Option<Name>,
}

/// Deletes objects, without waiting for them to go. The heal creates again those that no controller owned.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    /// One object, or a kind with a `selector`.
    object: ObjectRef,
    /// A label selector.
    selector: Option<Selector>,
    /// `default` by default.
    namespace: Option<Name>,
}

/// Strips what the server has set, so that the object can be created anew.
pub fn as_new(mut object: Value) -> Value {
    let kept = ["name", "namespace", "labels", "annotations"];
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| kept.contains(&key.as_str()));
    }
    object.as_object_mut().map(|object| object.remove("status"));
    object
}

async fn await_gone(api: &Api, path: &str) -> Result<()> {
    until(seconds(120), &format!("{path} to go"), || async {
        ensure!(api.send(Method::GET, path, None).await?.status == 404, "it is still there");
        Ok(())
    })
    .await
}

/// Deletes the objects at these paths, last first, and waits until they are gone.
pub async fn delete_paths(api: Api, paths: Vec<String>) -> Result<String> {
    for path in paths.iter().rev() {
        until(seconds(60), "the API server", || async {
            let answer =
                api.send(Method::DELETE, path, Some(&json!({"propagationPolicy": "Background"}))).await?;
            if answer.status == 404 { Ok(()) } else { answer.json().map(drop) }
        })
        .await?;
        await_gone(&api, path).await?;
    }
    Ok(format!("deleted {}", super::gist(&listed(paths.iter().filter_map(|path| path.rsplit('/').next())))))
}

#[async_trait]
impl Act for PatchObject {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(self.with.is_object() || self.with.is_array(), "`with` must be a map or a list");
        self.object.named().map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (api, object) = (stage.cluster.api.clone(), self.object.clone());
        let path = api.locate(&object, self.namespace.as_deref()).await?.path();
        let (before, body) = (api.get(&path).await?, self.with.to_string());
        let mut answer = api
            .patch_text(&path, if self.with.is_array() { Patch::Json } else { Patch::Strategic }, &body)
            .await?;
        // Custom resources take no strategic patch.
        if answer.status == 415 {
            answer = api.patch_text(&path, Patch::Merge, &body).await?;
        }
        let version = |object: &Value| text(object, "/metadata/resourceVersion").to_owned();
        ensure!(version(&answer.json()?) != version(&before), "the patch changed nothing");
        Ok(Done::new(format!("{object} is patched")).healed_by(async move {
            let put_back = || async {
                let mut wanted = before.clone();
                wanted["metadata"]["resourceVersion"] = version(&api.get(&path).await?).into();
                api.send(Method::PUT, &path, Some(&wanted)).await?.json()
            };
            until(seconds(60), "the API server", put_back).await.map(|_| format!("{object} is as it was"))
        }))
    }
}

#[async_trait]
impl Act for Scale {
    fn validate(&self, _: &Scope) -> Result<()> {
        self.object.named().map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (api, object) = (stage.cluster.api.clone(), self.object.clone());
        let path = format!("{}/scale", api.locate(&object, self.namespace.as_deref()).await?.path());
        let before = api.get(&path).await?["spec"]["replicas"].as_u64().unwrap_or(0);
        ensure!(before != u64::from(self.to), "{object} already has {before} replicas");
        let scale = async move |replicas: u64| {
            let patch = json!({"spec": {"replicas": replicas}});
            until(seconds(60), "the API server", || api.patch(&path, Patch::Merge, &patch)).await?;
            Ok(format!("{object} is set to {replicas} replicas"))
        };
        let done = Done::new(scale(self.to.into()).await?);
        Ok(done.healed_by(async move { scale(before).await }))
    }
}

#[async_trait]
impl Act for Delete {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(
            self.object.name.is_some() != self.selector.is_some(),
            "give either a name, as in `pod/web`, or a `selector`"
        );
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let api = stage.cluster.api.clone();
        let mut location = api.locate(&self.object, self.namespace.as_deref()).await?;
        location.selector.clone_from(&self.selector);
        let list = api.list(&location).await?;
        let names: Vec<_> = items(&list).iter().map(|object| text(object, "/metadata/name")).collect();
        ensure!(!names.is_empty(), "no {} matches", self.object);
        let mut unowned = Vec::new();
        for name in &names {
            let path = format!("{}/{name}", location.collection);
            let object = api.get(&path).await?;
            api.send(Method::DELETE, &path, Some(&json!({"propagationPolicy": "Background"})))
                .await?
                .json()?;
            if object["metadata"]["ownerReferences"].is_null() {
                unowned.push((path, as_new(object)));
            }
        }
        let done = Done::new(format!("deleted {}", super::gist(&listed(&names))));
        if unowned.is_empty() {
            return Ok(done);
        }
        Ok(done.healed_by(async move {
            for (path, object) in &unowned {
                await_gone(&api, path).await?;
                api.send(Method::POST, &location.collection, Some(object)).await?.json()?;
            }
            Ok(format!(
                "created {} again",
                listed(unowned.iter().map(|(_, object)| text(object, "/metadata/name")))
            ))
        }))
    }
}
