//! Guessing what a probe that never matched was meant to name.

use anyhow::Result;
use serde_json::Value;
use unkind_core::vocabulary::Pods;

use crate::cluster::{Api, Cluster, Location, items, name_of};

/// The most similar of the real names, unless `wanted` is one of them or none is like it.
pub fn among(wanted: &str, real: impl IntoIterator<Item = String>) -> Option<String> {
    let scored = real.into_iter().map(|name| (strsim::normalized_damerau_levenshtein(wanted, &name), name));
    let (likeness, name) = scored.max_by(|(a, _), (b, _)| a.total_cmp(b))?;
    (likeness >= 0.6 && name != wanted).then_some(name)
}

pub fn name(wanted: &str, objects: &[Value]) -> Option<String> {
    among(wanted, objects.iter().flat_map(name_of).map(str::to_owned))
}

pub async fn namespace(wanted: Option<&str>, api: &Api) -> Result<Option<String>> {
    let Some(wanted) = wanted else { return Ok(None) };
    Ok(name(wanted, items(&api.list(&Location::at("/api/v1/namespaces")).await?)))
}

/// The nearest `key=value` for the first term of a selector that is only nearly right.
pub fn label(selector: &str, labels: &[String]) -> Option<String> {
    selector.split(',').find_map(|term| among(term, labels.iter().cloned()))
}

/// Needs no API server.
pub fn pods(wanted: &Pods, cluster: &Cluster) -> Option<String> {
    let states = cluster.pods.states();
    let namespaces = states.pods().map(|(_, pod)| pod.namespace.clone());
    let labels = states.pods().flat_map(|(_, pod)| &pod.labels).map(|(key, value)| format!("{key}={value}"));
    let namespace = wanted.namespace.as_ref().and_then(|namespace| among(namespace, namespaces));
    namespace.or_else(|| label(&wanted.selector.to_string(), &labels.collect::<Vec<_>>()))
}

/// Each field of an object that lies in no list, as in `.status.phase`.
pub fn fields(object: &Value) -> Vec<String> {
    let paths = |(key, value): (&String, &Value)| {
        let inner = fields(value).into_iter().chain([String::new()]);
        inner.map(|path| format!(".{key}{path}")).collect::<Vec<_>>()
    };
    object.as_object().into_iter().flatten().flat_map(paths).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_nearly_right_is_corrected() {
        let labels = ["app=web".to_owned(), "tier=front".to_owned()];
        assert_eq!(label("tier=front,app=wbe", &labels).unwrap(), "app=web");
        assert_eq!((label("app=web", &labels), label("role=primary", &labels)), (None, None));
        let object = serde_json::json!({"status": {"replicas": 2, "readyReplicas": 2}});
        assert_eq!(among(".status.readyReplica", fields(&object)).unwrap(), ".status.readyReplicas");
    }
}
