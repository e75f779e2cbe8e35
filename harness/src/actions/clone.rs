//! A stale twin of a live object.

use indexmap::IndexMap;
use serde_json::Value;

use super::delete::{as_new, delete_paths};
use super::prelude::*;

/// Creates a copy of an object under another name and with no owner, as a long-gone node would leave
/// one. The heal deletes it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CloneObject {
    /// The original.
    object: ObjectRef,
    /// The copy's name.
    name: Name,
    /// Fields that differ in the copy, each with its value.
    #[serde(default)]
    set: IndexMap<Field, Value>,
    /// `default` by default.
    namespace: Option<Name>,
}

#[async_trait]
impl Act for CloneObject {
    fn validate(&self, _: &Scope) -> Result<()> {
        self.object.named().map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let api = stage.cluster.api.clone();
        let location = api.locate(&self.object, self.namespace.as_deref()).await?;
        let mut copy = as_new(api.get(&location.path()).await?);
        *copy.pointer_mut("/metadata/name").context("an object without a name")? =
            self.name.to_string().into();
        for (field, value) in &self.set {
            ensure!(field.write(&mut copy, value), "{} has no field {field}", self.object);
        }
        api.send(http::Method::POST, &location.collection, Some(&copy)).await?.json()?;
        let path = format!("{}/{}", location.collection, self.name);
        Ok(Done::new(format!("{} is a copy of {}", self.name, self.object))
            .shown_by([Proof::Object(path.clone())])
            .healed_by(delete_paths(api, vec![path])))
    }
}
