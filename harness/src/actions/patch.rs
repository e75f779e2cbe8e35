//! Patching and scaling objects.

use http::Method;
use serde_json::{Value, json};

use super::fields::Place;
use super::overlaps::FaultId;
use super::prelude::*;
use crate::cluster::{Patch, version_of};

/// Patches an object. The heal puts the whole object back as it was, but for what another `patch`
/// or `scale` holds.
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

/// Returns the fields that are for other faults to decide, and those to put back with their values.
fn lift(overlaps: &Overlaps, id: FaultId, path: &str) -> (Vec<Place>, Vec<(Place, Option<Value>)>) {
    let fields = &mut overlaps.books().fields;
    let keys: Vec<_> = fields.keys().filter(|(object, _)| object == path).cloned().collect();
    let (mut others, mut own) = (Vec::new(), Vec::new());
    for key in &keys {
        let Some(value) = fields.lift(id, key) else {
            others.push(key.1.clone());
            continue;
        };
        // A later fault may have removed all that holds this field, and must not bring our value back with it.
        for outer in &keys {
            if let Some((rest, Some(found))) = key.1.inside(&outer.1).zip(fields.found_after(id, outer)) {
                rest.write(found, value.clone());
            }
        }
        own.push((key.1.clone(), value));
    }
    (others, own)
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
        let (after, id, overlaps) = (answer.json()?, stage.cluster.machines.serial(), stage.overlaps.clone());
        ensure!(version_of(&after)? != version_of(&before)?, "the patch changed nothing");
        let mut values = Vec::new();
        for place in Place::changed(&before, &after) {
            overlaps.books().fields.cover(id, (path.clone(), place.clone()), place.read(&before));
            values.push((place.clone(), place.read(&after)));
        }
        let proof = Proof::Fields(id, path.clone(), values);
        Ok(Done::new(format!("{object} is patched")).shown_by([proof]).healed_by(async move {
            let (others, own) = lift(&overlaps, id, &path);
            let put_back = || async {
                let (mut wanted, now) = (before.clone(), api.get(&path).await?);
                others.iter().for_each(|place| place.write(&mut wanted, place.read(&now)));
                own.iter().for_each(|(place, value)| place.write(&mut wanted, value.clone()));
                wanted["metadata"]["resourceVersion"] = version_of(&now)?.into();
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
        let key = (api.locate(&object, self.namespace.as_deref()).await?.path(), Place::replicas());
        let (path, id, overlaps) =
            (format!("{}/scale", key.0), stage.cluster.machines.serial(), stage.overlaps.clone());
        let before = api.get(&path).await?["spec"]["replicas"].as_u64().unwrap_or(0);
        // A custom resource may keep its replicas in another field.
        let is_usual = Place::replicas().read(&api.get(&key.0).await?).is_some();
        let proof = is_usual
            .then(|| Proof::Fields(id, key.0.clone(), vec![(Place::replicas(), Some(self.to.into()))]));
        let is_held = overlaps.books().fields.is_covered(&key);
        ensure!(is_held || before != u64::from(self.to), "{object} already has {before} replicas");
        let scale = async move |replicas: u64| {
            let patch = json!({"spec": {"replicas": replicas}});
            until(seconds(60), "the API server", || api.patch(&path, Patch::Merge, &patch)).await?;
            Ok(format!("{object} is set to {replicas} replicas"))
        };
        let done = Done::new(scale(self.to.into()).await?);
        overlaps.books().fields.cover(id, key.clone(), Some(before.into()));
        Ok(done.shown_by(proof).healed_by(async move {
            let found = overlaps.books().fields.lift(id, &key);
            match found.flatten().and_then(|replicas| replicas.as_u64()) {
                Some(replicas) => scale(replicas).await,
                None => Ok("a later fault holds the replicas".to_owned()),
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_healed_value_does_not_return_with_an_item_that_a_later_patch_removed() {
        let env = |value| json!({"env": [{"name": "X", "value": value}]});
        let (states, overlaps) = ([env("1"), env("2"), json!({"env": []})], Overlaps::default());
        for (id, pair) in (1..).zip(states.windows(2)) {
            for place in Place::changed(&pair[0], &pair[1]) {
                overlaps.books().fields.cover(id, ("path".into(), place.clone()), place.read(&pair[0]));
            }
        }
        let mut object = states[2].clone();
        for (place, value) in [1, 2].into_iter().flat_map(|id| lift(&overlaps, id, "path").1) {
            place.write(&mut object, value);
        }
        assert_eq!(object, states[0]);
    }
}
