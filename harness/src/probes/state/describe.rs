//! An object as a title and flat fields, less what differs between clusters by chance. No I/O.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::local::digest;

/// These tell of an object's past or of its place, wherever in it they stand.
const IGNORED: [&str; 12] = [
    "uid",
    "resourceVersion",
    "generation",
    "observedGeneration",
    "managedFields",
    "creationTimestamp",
    "nodeName",
    "restartCount",
    "lastState",
    "containerID",
    "volume.kubernetes.io/selected-node",
    "kubectl.kubernetes.io/last-applied-configuration",
];

/// What the API server ends a generated name with: five of these.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

const LONGEST_VALUE: usize = 120;

static CHANCE: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u) (?<time>\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))
        | (?<uid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})
        | (?<address>\b10(?:\.\d{1,3}){3}\b)",
    )
});

#[derive(Clone, Debug, PartialEq)]
pub struct Described {
    pub title: String,
    pub fields: BTreeMap<String, String>,
    /// A pod that is starting or stopping, and so will change by itself.
    pub is_unsettled: bool,
}

fn plain(text: &str) -> String {
    let Ok(chance) = &*CHANCE else { return text.to_owned() };
    let name = |found: &Captures| {
        let name = ["time", "uid", "address"].into_iter().find(|name| found.name(name).is_some());
        format!("<{}>", name.unwrap_or_default())
    };
    chance.replace_all(text, name).into_owned()
}

/// One that the scheduler has turned down may wait for ever, unless that is only until its claim has a volume.
fn is_starting(pod: &Value) -> bool {
    let is_refusal = |condition: &Value| {
        let awaits_volume =
            condition["message"].as_str().is_some_and(|why| why.contains("unbound immediate"));
        condition["type"] == "PodScheduled" && condition["status"] == "False" && !awaits_volume
    };
    pod["status"]["phase"] == "Pending"
        && !pod["status"]["conditions"].as_array().into_iter().flatten().any(is_refusal)
}

fn flatten(value: &Value, path: &str, fields: &mut BTreeMap<String, String>) {
    match value {
        Value::Null => {}
        Value::Object(entries) => {
            for (key, inner) in entries.iter().filter(|(key, _)| !IGNORED.contains(&key.as_str())) {
                flatten(inner, &format!("{path}.{}", plain(key)), fields);
            }
        }
        Value::Array(items) => {
            let mut items = Vec::from_iter(items);
            // Finalizers and conditions stand in the order in which they came.
            items.sort_by_key(|&item| item.as_str().filter(|_| path.ends_with(".finalizers")));
            for (index, item) in items.into_iter().enumerate() {
                let kind = item["type"].as_str().filter(|_| path.ends_with(".conditions"));
                flatten(item, &format!("{path}.{}", kind.map_or(index.to_string(), str::to_owned)), fields);
            }
        }
        Value::Bool(_) | Value::Number(_) | Value::String(_) => {
            let text = value.as_str().map_or_else(|| value.to_string(), plain);
            let is_long = text.len() > LONGEST_VALUE;
            fields.insert(
                path.to_owned(),
                if is_long { format!("<text {}>", digest(&[text.as_bytes()])) } else { text },
            );
        }
    }
}

/// `None` for one of Kubernetes' own namespaces.
pub fn describe(kind: &str, object: &Value) -> Option<Described> {
    let metadata = &object["metadata"];
    let (name, namespace) = (metadata["name"].as_str()?, metadata["namespace"].as_str());
    if namespace.is_some_and(|namespace| namespace.starts_with("kube-")) {
        return None;
    }
    let is_generated = |stem: &&str| {
        let (start, end) = name.split_at_checked(name.len().saturating_sub(5)).unwrap_or_default();
        let is_stem = start == *stem || (name.len() == 63 && stem.starts_with(start));
        is_stem && end.chars().all(|letter| GENERATED.contains(letter))
    };
    let name = metadata["generateName"]
        .as_str()
        .filter(is_generated)
        .map_or(name.to_owned(), |stem| format!("{stem}*"));
    let mut fields = BTreeMap::new();
    flatten(object, "", &mut fields);
    // The items of a list have no kind, and those of a watch do.
    fields.retain(|path, _| {
        ![".kind", ".apiVersion", ".metadata.name", ".metadata.namespace"].contains(&path.as_str())
    });
    let hidden = fields.iter_mut().filter(|(path, _)| kind == "secrets" && path.starts_with(".data."));
    hidden.for_each(|(_, value)| *value = "<secret>".to_owned());
    Some(Described {
        title: plain(&namespace.map_or(name.clone(), |namespace| format!("{namespace}/{name}"))),
        fields,
        is_unsettled: kind == "pods" && (is_starting(object) || metadata["deletionTimestamp"].is_string()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_that_waits_for_its_volume_is_still_starting() {
        let with =
            |conditions| is_starting(&json!({"status": {"phase": "Pending", "conditions": conditions}}));
        let refused = |why| with(json!([{"type": "PodScheduled", "status": "False", "message": why}]));
        assert!(with(Value::Null) && refused("pod has unbound immediate PersistentVolumeClaims"));
        assert!(!refused("1 Insufficient cpu"));
    }

    #[test]
    fn twins_from_two_clusters_are_described_alike() {
        let pod = |name, number: u8, conditions: [&str; 2]| {
            let time = format!("2020-01-0{number}T00:00:00Z");
            let conditions = conditions.map(|kind| json!({"type": kind, "lastTransitionTime": time}));
            describe("pods", &json!({
                "metadata": {"name": name, "generateName": "web-", "namespace": "a", "resourceVersion": number},
                "spec": {"nodeName": format!("worker-{number}")},
                "status": {"podIP": format!("10.244.0.{number}"), "conditions": conditions},
            }))
            .unwrap()
        };
        assert_eq!(
            pod("web-x2k9d", 1, ["Ready", "Initialized"]),
            pod("web-77zzb", 2, ["Initialized", "Ready"])
        );
        assert_eq!(["web-x2k9d", "web-0"].map(|name| pod(name, 1, ["A", "B"]).title), ["a/web-*", "a/web-0"]);
    }

    #[test]
    fn nothing_of_a_secret_is_kept_but_its_keys() {
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "c2VjcmV0"});
        let secret =
            json!({"metadata": {"name": "a", "annotations": annotations}, "data": {"key": "c2VjcmV0"}});
        assert_eq!(
            describe("secrets", &secret).unwrap().fields,
            [(".data.key".into(), "<secret>".into())].into()
        );
    }
}
