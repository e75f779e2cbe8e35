//! What the API says of a pod and its node's runtime does not know. No I/O.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::{Container, ContainerPort, Pod};
use unkind_agent::protocol::Labels;

use super::readiness;

#[derive(Clone, Debug, Default)]
pub struct Described {
    pub name: String,
    pub namespace: String,
    pub labels: Labels,
    pub ports: Vec<ContainerPort>,
    pub address: Option<Ipv4Addr>,
    pub is_ready: bool,
    /// It is being deleted.
    pub is_leaving: bool,
    /// The init containers that are no sidecars.
    pub preparing: BTreeSet<String>,
    /// The main containers, if the pod is meant to end, as a Job's is.
    pub finishing: BTreeSet<String>,
}

impl Described {
    pub fn of(pod: &Pod) -> Self {
        let spec = pod.spec.as_ref();
        let ends =
            matches!(spec.and_then(|spec| spec.restart_policy.as_deref()), Some("Never" | "OnFailure"));
        // A container that is told to stop may exit with 0 too.
        let is_wanted = pod.metadata.deletion_timestamp.is_none();
        let meant_to_end = |containers: Option<&Vec<Container>>| {
            let all = containers.into_iter().flatten();
            let ending =
                all.filter(|container| is_wanted && container.restart_policy.as_deref() != Some("Always"));
            ending.map(|container| container.name.clone()).collect()
        };
        Self {
            name: pod.metadata.name.clone().unwrap_or_default(),
            namespace: pod.metadata.namespace.clone().unwrap_or_default(),
            ports: spec
                .iter()
                .flat_map(|spec| &spec.containers)
                .flat_map(|container| container.ports.clone())
                .flatten()
                .collect(),
            labels: pod.metadata.labels.clone().unwrap_or_default(),
            address: pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok()),
            is_ready: readiness::is_ready_pod(pod),
            is_leaving: !is_wanted,
            preparing: meant_to_end(spec.and_then(|spec| spec.init_containers.as_ref())),
            finishing: meant_to_end(spec.filter(|_| ends).map(|spec| &spec.containers)),
        }
    }
}
