//! What the API says of a pod and its node's runtime does not know. These only read JSON.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use serde_json::Value;

use super::api::text;
use super::readiness;
use crate::agent::Labels;

#[derive(Clone, Debug, Default)]
pub struct Described {
    pub labels: Labels,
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
    pub fn of(pod: &Value) -> Self {
        let containers = |key: &str| pod["spec"][key].as_array().into_iter().flatten();
        let name = |container: &Value| text(container, "/name").to_owned();
        let ends = matches!(text(pod, "/spec/restartPolicy"), "Never" | "OnFailure");
        // A container that is told to stop may exit with 0 too.
        let is_wanted = pod["metadata"]["deletionTimestamp"].is_null();
        let is_meant_to_end = |container: &&Value| is_wanted && container["restartPolicy"] != "Always";
        Self {
            labels: serde_json::from_value(pod["metadata"]["labels"].clone()).unwrap_or_default(),
            address: text(pod, "/status/podIP").parse().ok(),
            is_ready: readiness::is_ready_pod(pod),
            is_leaving: !is_wanted,
            preparing: containers("initContainers").filter(is_meant_to_end).map(name).collect(),
            finishing: containers("containers").filter(|_| ends).filter(is_meant_to_end).map(name).collect(),
        }
    }
}
