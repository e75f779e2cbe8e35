//! Deleting objects.

use http::Method;
use serde_json::{Value, json};
use unkind_core::vocabulary::Selector;

use super::act::gist;
use super::prelude::*;
use crate::cluster::{Api, items, name_of};

/// Deletes objects, without waiting for them to go. The heal creates again those that no controller owned.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delete {
    /// One object, or a kind with a `selector`.
    object: ObjectRef,
    /// A label selector.
    selector: Option<Selector>,
    /// Only so many of those that it selects: the first by name.
    count: Option<Count>,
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
    Ok(format!("deleted {}", gist(&listed(paths.iter().filter_map(|path| path.rsplit('/').next())))))
}

#[async_trait]
impl Act for Delete {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(
            self.object.name.is_some() != self.selector.is_some(),
            "give either a name, as in `pod/web`, or a `selector`"
        );
        ensure!(self.count.is_none() || self.selector.is_some(), "`count` goes with `selector`");
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let api = stage.cluster.api.clone();
        let mut location = api.locate(&self.object, self.namespace.as_deref()).await?;
        location.selector.clone_from(&self.selector);
        let list = api.list(&location).await?;
        let counts =
            |object: &&Value| self.count.is_none() || object["metadata"]["deletionTimestamp"].is_null();
        let mut names = items(&list).iter().filter(counts).map(name_of).collect::<Result<Vec<_>>>()?;
        if let Some(Count(count)) = self.count {
            ensure!(names.len() >= count, "`count` is {count}, and {} objects match", names.len());
            names.truncate(count);
        }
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
        let done = Done::new(format!("deleted {}", gist(&listed(&names))));
        if unowned.is_empty() {
            return Ok(done);
        }
        Ok(done.healed_by(async move {
            for (path, object) in &unowned {
                await_gone(&api, path).await?;
                api.send(Method::POST, &location.collection, Some(object)).await?.json()?;
            }
            Ok(format!("created {} again", listed(unowned.iter().flat_map(|(_, object)| name_of(object)))))
        }))
    }
}
