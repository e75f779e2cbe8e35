//! An application's objects, in Kubernetes' own types.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use k8s_openapi::Resource;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::input::manifest::Manifest;

pub type Labels = BTreeMap<String, String>;

pub struct Object<T> {
    pub name: String,
    pub namespace: String,
    pub body: T,
}

pub fn namespace_of(manifest: &Manifest) -> &str {
    manifest.namespace.as_deref().unwrap_or("default")
}

/// Drops nulls, quantities and file modes, which kubectl takes in more forms than these types do.
fn drop_loose_fields(value: &mut Value) {
    let is_loose = |key: &str, value: &Value| match key {
        "resources" | "overhead" if value.is_object() => true,
        "items" | "metrics" if value.is_array() => true,
        "defaultMode" | "sizeLimit" | "divisor" | "caBundle" => true,
        _ => value.is_null(),
    };
    match value {
        Value::Object(fields) => {
            fields.retain(|key, value| !is_loose(key, value));
            fields.values_mut().for_each(drop_loose_fields);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_loose_fields),
        _ => {}
    }
}

pub fn typed<T: DeserializeOwned>(manifest: &Manifest) -> Result<Object<T>> {
    let mut value = manifest.value.clone();
    drop_loose_fields(&mut value);
    let body = serde_json::from_value(value).with_context(|| format!("reading {}", manifest.title()))?;
    Ok(Object { name: manifest.name.clone(), namespace: namespace_of(manifest).to_owned(), body })
}

pub fn all<T: Resource + DeserializeOwned>(manifests: &[Manifest]) -> Result<Vec<Object<T>>> {
    let is_wanted = |manifest: &&Manifest| manifest.kind == T::KIND && manifest.api_version == T::API_VERSION;
    manifests.iter().filter(is_wanted).map(typed).collect()
}

pub fn has_all(labels: &Labels, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
}

pub fn selects(selector: &LabelSelector, labels: &Labels) -> bool {
    selector.match_labels.iter().all(|wanted| has_all(labels, wanted))
        && selector.match_expressions.iter().flatten().all(|term| {
            let value = labels.get(&term.key);
            let is_listed = term.values.iter().flatten().any(|listed| Some(listed) == value);
            match term.operator.as_str() {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "Exists" => value.is_some(),
                _ => value.is_none(),
            }
        })
}
