//! Objects that the API accepts, and that nothing in these clusters acts on.

use serde_json::Value;

use super::prelude::*;
use crate::cluster::{Cluster, items, name_of};

/// Each kind that can be without effect, with its collection.
pub const KINDS: [(&str, &str); 3] = [
    ("NetworkPolicy", "/apis/networking.k8s.io/v1/networkpolicies"),
    ("HorizontalPodAutoscaler", "/apis/autoscaling/v1/horizontalpodautoscalers"),
    ("Service", "/api/v1/services"),
];

async fn has_metrics(cluster: &Cluster) -> Result<bool> {
    let services = cluster.api.get("/apis/apiregistration.k8s.io/v1/apiservices").await?;
    Ok(items(&services).iter().flat_map(name_of).any(|name| name.ends_with("metrics.k8s.io")))
}

/// Why an object, as the API has it, does nothing here.
pub async fn why(cluster: &Cluster, kind: &str, object: &Value) -> Result<Option<String>> {
    let why = match kind {
        "NetworkPolicy" if !cluster.network.is_foreign() => {
            "this pod network enforces no policy; `partition` cuts pods off"
        }
        "HorizontalPodAutoscaler" if !has_metrics(cluster).await? => {
            "the cluster has no metrics API; `scale` sets replicas"
        }
        "Service"
            if object["spec"]["type"] == "LoadBalancer"
                && object["status"]["loadBalancer"]["ingress"].is_null() =>
        {
            "nothing gives a LoadBalancer an address, so only its cluster IP and its node ports work"
        }
        _ => return Ok(None),
    };
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    Ok(Some(format!("the {kind} {namespace}/{} can have no effect here: {why}", name_of(object)?)))
}
