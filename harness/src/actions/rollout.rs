//! Restarting a workload's pods in turn.

use serde_json::json;

use super::prelude::*;
use crate::cluster::Patch;

/// Replaces a workload's pods by its own strategy, as `kubectl rollout restart` does. It is confirmed once the
/// controller has begun.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rollout {
    /// A Deployment, a StatefulSet or a DaemonSet.
    object: ObjectRef,
    /// `default` by default.
    namespace: Option<Name>,
}

#[async_trait]
impl Act for Rollout {
    fn validate(&self, _: &Scope) -> Result<()> {
        self.object.named().map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (api, object) = (&stage.cluster.api, &self.object);
        let path = api.locate(object, self.namespace.as_deref()).await?.path();
        let before = api.get(&path).await?;
        let (kind, spec) = (before["kind"].as_str().unwrap_or_default(), &before["spec"]);
        ensure!(["Deployment", "StatefulSet", "DaemonSet"].contains(&kind), "a {kind} has no rollout");
        ensure!(spec["paused"] != true, "{object} is paused");
        ensure!(
            spec["updateStrategy"]["type"] != "OnDelete",
            "{object} replaces a pod only when that is deleted"
        );
        let pods = spec["replicas"].as_u64().or(before["status"]["desiredNumberScheduled"].as_u64());
        let spared = spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64().unwrap_or(0);
        ensure!(pods > Some(spared), "{object} has no pod to replace");

        let restarted = json!({"kubectl.kubernetes.io/restartedAt": jiff::Timestamp::now().to_string()});
        let patch = json!({"spec": {"template": {"metadata": {"annotations": restarted}}}});
        let generation = api.patch(&path, Patch::Merge, &patch).await?["metadata"]["generation"].as_u64();
        until(seconds(60), "its controller", || async {
            let seen = api.get(&path).await?["status"]["observedGeneration"].as_u64();
            ensure!(seen >= generation, "it has not seen the change");
            Ok(Done::new(format!("{object} has begun to replace its pods")))
        })
        .await
    }
}
