//! Emptying a node.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::try_join_all;
use http::Method;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;
use unkind_core::moment::brief;

use super::act::each;
use super::fields::Place;
use super::prelude::*;
use crate::cluster::{Api, Patch};

const PAUSE: Duration = Duration::from_millis(500);

/// Cordons nodes and evicts their pods, as `kubectl drain --force --ignore-daemonsets --delete-emptydir-data` does.
/// It is confirmed when they have gone. If a budget or a slow pod outlasts `timeout`, the report says so, the step goes
/// on, and so do the evictions. The heal uncordons.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drain {
    /// The nodes.
    node: Vec<Target>,
    /// How long to wait for a node to be empty: 60s by default, and at most 10m.
    timeout: Option<Span>,
    /// One at a time, this far apart.
    every: Option<Span>,
}

fn is_evicted(pod: &Pod) -> bool {
    let is_daemon = pod.owner_references().iter().any(|owner| owner.kind == "DaemonSet");
    !is_daemon && !pod.annotations().contains_key("kubernetes.io/config.mirror")
}

struct Emptying {
    api: Api,
    node: Hostname,
    /// By uid. A pod that tolerates the cordon may come back, and is then left alone.
    pods: BTreeMap<Option<String>, Pod>,
}

impl Emptying {
    async fn present(api: &Api, node: Hostname) -> Result<BTreeMap<Option<String>, Pod>> {
        let all: Vec<Pod> =
            api.read_all(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{node}")).await?;
        Ok(all.into_iter().filter(is_evicted).map(|pod| (pod.uid(), pod)).collect())
    }

    /// Asks once for each pod that is still there, and says of each why it is.
    async fn round(&mut self) -> Result<Vec<String>> {
        let mut present = Self::present(&self.api, self.node).await?;
        present.retain(|uid, _| self.pods.contains_key(uid));
        self.pods = present;
        try_join_all(self.pods.values().map(|pod| self.evict(pod))).await
    }

    async fn evict(&self, pod: &Pod) -> Result<String> {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        if pod.metadata.deletion_timestamp.is_none() {
            let options = json!({"preconditions": {"uid": pod.uid()}});
            let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}, "deleteOptions": options});
            let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction");
            let answer = self.api.send(Method::POST, &path, Some(&eviction)).await?;
            if answer.status >= 300 && ![404, 409].contains(&answer.status) {
                let refusal: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
                let why = refusal["details"]["causes"][0]["message"].as_str().or(refusal["message"].as_str());
                return Ok(format!(
                    "{namespace}/{name} may not be evicted ({})",
                    why.unwrap_or("no reason given")
                ));
            }
        }
        Ok(format!("{namespace}/{name} is still ending"))
    }
}

async fn cordon(api: &Api, path: &str, is_cordoned: Option<Value>) -> Result<()> {
    let patch = json!({"spec": {"unschedulable": is_cordoned}});
    until(seconds(60), "the API server", || api.patch(path, Patch::Merge, &patch)).await.map(drop)
}

impl Drain {
    async fn drain(&self, stage: &Stage<'_>, node: Hostname, id: u16) -> Result<Done> {
        let (api, overlaps) = (stage.cluster.api.clone(), stage.overlaps.clone());
        let mut emptying = Emptying { pods: Emptying::present(&api, node).await?, api: api.clone(), node };
        let (count, started) = (emptying.pods.len(), Instant::now());
        let limit = self.timeout.map_or(seconds(60), |span| span.0);
        let left = loop {
            let left = emptying.round().await?;
            if left.is_empty() || started.elapsed() >= limit {
                break left;
            }
            sleep(PAUSE).await;
        };
        let mut detail =
            format!("{node} is cordoned, and its {count} pods went in {}", brief(started.elapsed()));
        if !left.is_empty() {
            detail = format!("the drain of {node} is blocked after {}", Span(limit));
            stage.cluster.teller.note(format!(
                "{}: {detail}: {}",
                stage.step.unwrap_or_default(),
                left.join("; ")
            ));
        }
        let rest = AbortOnDropHandle::new(tokio::spawn(async move {
            while !emptying.pods.is_empty() {
                sleep(PAUSE * 2).await;
                // The API may be the next thing that the scenario breaks.
                emptying.round().await.ok();
            }
        }));
        let key = (path_of(node), Place::unschedulable());
        let proof = Proof::Fields(id, key.0.clone(), vec![(key.1.clone(), Some(true.into()))]);
        Ok(Done::new(detail).shown_by([proof]).healed_by(async move {
            let outcome =
                if rest.is_finished() || left.is_empty() { "was drained" } else { "was never drained" };
            drop(rest);
            let found = overlaps.books().fields.lift(id, &key);
            let Some(found @ None) = found else {
                return Ok(format!("{node} {outcome}, and stays cordoned"));
            };
            cordon(&api, &key.0, found).await.map(|()| format!("{node} {outcome}, and is uncordoned"))
        }))
    }
}

fn path_of(node: Hostname) -> String {
    format!("/api/v1/nodes/{node}")
}

#[async_trait]
impl Act for Drain {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.timeout.is_none_or(|limit| limit.0 <= seconds(600)), "`timeout` must be at most 10m");
        scope.shape.runs(Component::Kubelet, &self.node)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (api, id) = (&stage.cluster.api, stage.cluster.machines.serial());
        let nodes = stage.cluster.resolve_for(Component::Kubelet, &self.node).await?;
        // All of them first, as kubectl does, or a pod would move to a node that is next.
        for path in nodes.iter().copied().map(path_of) {
            let found = Place::unschedulable().read(&api.get(&path).await?);
            stage.overlaps.books().fields.cover(id, (path.clone(), Place::unschedulable()), found);
            cordon(api, &path, Some(true.into())).await?;
        }
        each(nodes, self.every, |node| self.drain(stage, node, id)).await
    }
}
