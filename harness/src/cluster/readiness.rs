//! Whether an object is ready, and why a pod is not. These only read JSON.

use serde_json::Value;

use super::api::text;

fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    object["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)
}

pub fn is(object: &Value, kind: &str) -> bool {
    condition(object, kind).is_some_and(|condition| condition["status"] == "True")
}

pub fn is_ready_pod(pod: &Value) -> bool {
    is(pod, "Ready") && pod["metadata"]["deletionTimestamp"].is_null()
}

/// What the object still waits for, if anything.
pub fn shortfall(object: &Value) -> Option<String> {
    let number = |pointer| object.pointer(pointer).and_then(Value::as_i64).unwrap_or(0);
    let replicas = |wanted: i64, counts: &[&'static str]| {
        let ready = counts.first().map_or(0, |pointer| number(pointer));
        let is_current = number("/status/observedGeneration") >= number("/metadata/generation");
        let is_whole = counts.iter().all(|pointer| number(pointer) == wanted);
        (!is_current || !is_whole).then(|| format!("{ready} of {wanted} pods are ready"))
    };
    let unless = |met: bool, why: &str| (!met).then(|| why.to_owned());
    let kind = text(object, "/kind");
    let why = match kind {
        "Deployment" => replicas(
            number("/spec/replicas"),
            &["/status/readyReplicas", "/status/updatedReplicas", "/status/replicas"],
        ),
        "StatefulSet" | "ReplicaSet" => replicas(number("/spec/replicas"), &["/status/readyReplicas"]),
        "DaemonSet" => replicas(
            number("/status/desiredNumberScheduled"),
            &["/status/numberReady", "/status/updatedNumberScheduled"],
        ),
        "Pod" => unless(is(object, "Ready") || object["status"]["phase"] == "Succeeded", "not ready"),
        "Job" => unless(is(object, "Complete") || object["spec"]["suspend"] == true, "not complete"),
        "CustomResourceDefinition" => unless(is(object, "Established"), "not established"),
        _ => None,
    };
    let refusal =
        condition(object, "ReplicaFailure").map(|failure| format!(" ({})", text(failure, "/message")));
    Some(format!("{kind} {}: {}{}", text(object, "/metadata/name"), why?, refusal.unwrap_or_default()))
}

/// Why a pod is not ready, and whether that is for want of an image.
pub fn trouble(pod: &Value) -> Option<(String, bool)> {
    if is(pod, "Ready") || pod["status"]["phase"] == "Succeeded" {
        return None;
    }
    let statuses = ["initContainerStatuses", "containerStatuses"].map(|key| pod["status"][key].as_array());
    let unready = statuses.into_iter().flatten().flatten().find(|status| status["ready"] != true);
    let mut lacks_image = false;
    let why = match unready {
        Some(status) => match text(status, "/state/waiting/reason") {
            reason @ ("ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull") => {
                lacks_image = true;
                format!("{reason} for the image {}", text(status, "/image"))
            }
            "" if status["state"]["running"].is_object() => "it runs, but its probes do not pass".to_owned(),
            "" => format!("it exited with status {}", status["state"]["terminated"]["exitCode"]),
            reason => format!("{reason} {}", text(status, "/state/waiting/message")),
        },
        None => condition(pod, "PodScheduled").map_or("", |scheduled| text(scheduled, "/message")).to_owned(),
    };
    let why = if why.is_empty() { "pending" } else { why.trim() };
    let (namespace, name) = (text(pod, "/metadata/namespace"), text(pod, "/metadata/name"));
    Some((format!("pod {namespace}/{name}: {why}"), lacks_image))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_deployment_waits_for_its_current_generation_and_for_old_pods_to_go() {
        let deployment = |observed, replicas| {
            json!({"kind": "Deployment", "metadata": {"name": "web", "generation": 2}, "spec": {"replicas": 2},
                   "status": {"observedGeneration": observed, "readyReplicas": 2, "updatedReplicas": 2, "replicas": replicas}})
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
        assert_eq!(trouble(&pod), Some(("pod a/b: ErrImagePull for the image nginx:1".into(), true)));
    }
}
