//! Whether an object is ready, and why a pod is not. No I/O.

use k8s_openapi::api::core::v1::{Node, Pod, PodCondition};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use kube::ResourceExt;
use serde::Deserialize;
use unkind_core::vocabulary::Selector;

pub fn condition<'a>(pod: &'a Pod, kind: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.iter().flatten().find(|condition| condition.type_ == kind)
}

fn passes_its_probes(pod: &Pod) -> bool {
    condition(pod, "Ready").is_some_and(|condition| condition.status == "True")
}

pub fn is_ready_pod(pod: &Pod) -> bool {
    passes_its_probes(pod) && pod.metadata.deletion_timestamp.is_none()
}

pub fn is_ready_node(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// The fields by which the kinds that have pods, and definitions of custom resources, tell their progress.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Workload {
    kind: String,
    metadata: ObjectMeta,
    spec: WorkloadSpec,
    status: WorkloadStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkloadSpec {
    replicas: i64,
    suspend: bool,
    selector: LabelSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkloadStatus {
    observed_generation: i64,
    replicas: i64,
    ready_replicas: i64,
    updated_replicas: i64,
    desired_number_scheduled: i64,
    number_ready: i64,
    updated_number_scheduled: i64,
    phase: String,
    /// Those of all these kinds have a pod's fields.
    conditions: Option<Vec<PodCondition>>,
}

impl Workload {
    pub fn replicas(&self) -> i64 {
        self.spec.replicas
    }

    pub fn owns(&self, pod: &Pod) -> bool {
        let selector = self.spec.selector.match_labels.as_ref().and_then(Selector::of_labels);
        let is_selected = selector.is_some_and(|selector| selector.matches(pod.labels()));
        let is_itself = self.kind == "Pod" && self.metadata.name == pod.metadata.name;
        self.metadata.namespace == pod.metadata.namespace && (is_selected || is_itself)
    }

    /// Whether Kubernetes has given up on it.
    pub fn has_failed(&self) -> bool {
        let mut conditions = self.status.conditions.iter().flatten();
        self.status.phase == "Failed"
            || conditions.any(|condition| condition.type_ == "Failed" && condition.status == "True")
    }

    /// A Job says itself how often it may be tried.
    pub fn is_job(&self) -> bool {
        self.kind == "Job"
    }
}

/// What the object still waits for, if anything.
pub fn shortfall(Workload { kind, metadata, spec, status }: &Workload) -> Option<String> {
    let condition = |kind: &str| status.conditions.iter().flatten().find(|condition| condition.type_ == kind);
    let is = |kind: &str| condition(kind).is_some_and(|condition| condition.status == "True");
    let replicas = |wanted: i64, ready: i64, others: &[i64]| {
        let is_current = status.observed_generation >= metadata.generation.unwrap_or(0);
        let is_whole = ready == wanted && others.iter().all(|count| *count == wanted);
        (!is_current || !is_whole).then(|| format!("{ready} of {wanted} pods are ready"))
    };
    let unless = |met: bool, why: &str| (!met).then(|| why.to_owned());
    let why = match kind.as_str() {
        "Deployment" => {
            replicas(spec.replicas, status.ready_replicas, &[status.updated_replicas, status.replicas])
        }
        "StatefulSet" | "ReplicaSet" => replicas(spec.replicas, status.ready_replicas, &[]),
        "DaemonSet" => {
            replicas(status.desired_number_scheduled, status.number_ready, &[status.updated_number_scheduled])
        }
        "Pod" => unless(is("Ready") || status.phase == "Succeeded", "not ready"),
        "Job" => unless(is("Complete") || spec.suspend, "not complete"),
        "CustomResourceDefinition" => unless(is("Established"), "not established"),
        _ => None,
    }?;
    let refusal = condition("ReplicaFailure").and_then(|failure| failure.message.as_ref());
    let refusal = refusal.map(|message| format!(" ({message})")).unwrap_or_default();
    Some(format!("{kind} {}: {why}{refusal}", metadata.name.as_deref().unwrap_or_default()))
}

/// Why a pod is not ready, and whether that is for want of an image.
pub fn trouble(pod: &Pod) -> Option<(String, bool)> {
    let status = pod.status.clone().unwrap_or_default();
    if passes_its_probes(pod) || status.phase.as_deref() == Some("Succeeded") {
        return None;
    }
    let mut containers =
        [status.init_container_statuses, status.container_statuses].into_iter().flatten().flatten();
    let mut lacks_image = false;
    let why = match containers.find(|container| !container.ready) {
        Some(container) => {
            let state = container.state.unwrap_or_default();
            let waiting = state.waiting.unwrap_or_default();
            match (waiting.reason.as_deref(), state.terminated) {
                (Some(reason @ ("ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull")), _) => {
                    lacks_image = true;
                    format!("{reason} for the image {}", container.image)
                }
                (Some(reason), _) => format!("{reason} {}", waiting.message.unwrap_or_default()),
                (None, Some(end)) => format!("it exited with status {}", end.exit_code),
                (None, None) if state.running.is_some() => "it runs, but its probes do not pass".to_owned(),
                (None, None) => String::new(),
            }
        }
        None => {
            condition(pod, "PodScheduled").and_then(|scheduled| scheduled.message.clone()).unwrap_or_default()
        }
    };
    let why = if why.is_empty() { "pending" } else { why.trim() };
    let [namespace, name] =
        [&pod.metadata.namespace, &pod.metadata.name].map(|part| part.as_deref().unwrap_or_default());
    Some((format!("pod {namespace}/{name}: {why}"), lacks_image))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_deployment_waits_for_its_current_generation_and_for_old_pods_to_go() {
        let deployment = |observed, replicas| {
            let deployment = json!({"kind": "Deployment", "metadata": {"name": "web", "generation": 2}, "spec": {"replicas": 2},
                "status": {"observedGeneration": observed, "readyReplicas": 2, "updatedReplicas": 2, "replicas": replicas}});
            Workload::deserialize(deployment).unwrap()
        };
        assert_eq!(shortfall(&deployment(2, 2)), None);
        assert!(shortfall(&deployment(1, 2)).is_some());
        assert!(shortfall(&deployment(2, 3)).is_some());
    }

    #[test]
    fn a_missing_image_is_named() {
        let status = json!({"image": "nginx:1", "state": {"waiting": {"reason": "ErrImagePull"}}});
        let pod =
            json!({"metadata": {"namespace": "a", "name": "b"}, "status": {"containerStatuses": [status]}});
        assert_eq!(
            trouble(&Pod::deserialize(pod).unwrap()),
            Some(("pod a/b: ErrImagePull for the image nginx:1".into(), true))
        );
    }
}
