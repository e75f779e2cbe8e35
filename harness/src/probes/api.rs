//! Reads and writes through the Kubernetes API.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use hyper::Method;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::metric::{Metric, REQUESTS, STATUSES};
use unkind_core::vocabulary::values::{Name, ObjectRef, UrlPath};
use unkind_core::vocabulary::{Component, Hostname, Outcome, Scope, Selector, Target};

use super::journal::Store;
use super::probe::{Probe, exactly_one, token};
use super::{ledger, unread};
use crate::cluster::{Api, Cluster, Location, Patch, items, name_of};

/// The label by which a probe finds its own writes.
const WRITER: &str = "unkind/writer";

/// Sends the API server one request every 100ms: one of `get`, `list`, `path` and `write`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ApiProbe {
    /// An object to get, as in `configmap/site`.
    get: Option<ObjectRef>,
    /// A kind to list, as in `pods`.
    list: Option<ObjectRef>,
    /// A path to get, as in `/readyz`.
    path: Option<UrlPath>,
    /// Creates a new ConfigMap each time, with a name that starts with this.
    write: Option<Name>,
    /// `default` by default.
    namespace: Option<Name>,
    /// A label selector for `list`.
    selector: Option<Selector>,
    /// The control plane whose API server is asked. By default, requests go where any client's do.
    node: Option<Target>,
    /// The user whose requests these are, as with `kubectl --as`. Unlike the harness, a user is subject to RBAC, and to priority and fairness.
    #[serde(rename = "as")]
    user: Option<Name>,
    /// With `false`, only the status is read. The rest of the answer is left waiting for up to a minute, as by a stuck client.
    #[serde(default = "is_read")]
    read: bool,
}

fn is_read() -> bool {
    true
}

const READS: [Metric; 3] = [
    STATUSES,
    Metric::outcome("empty", Outcome::Empty, "lists with status 200 and no items"),
    Metric::outcome("tls", Outcome::Tls, "TLS failed, as it does for a bad certificate"),
];

pub fn metrics() -> Vec<Metric> {
    [&REQUESTS[..], &READS, &ledger::METRICS].concat()
}

#[async_trait]
impl Probe for ApiProbe {
    fn metrics(&self) -> Vec<Metric> {
        if self.write.is_some() { metrics() } else { [&REQUESTS[..], &READS].concat() }
    }

    fn every(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[
            ("get", self.get.is_some()),
            ("list", self.list.is_some()),
            ("path", self.path.is_some()),
            ("write", self.write.is_some()),
        ])?;
        self.get.iter().try_for_each(|object| object.named().map(drop))?;
        ensure!(
            self.list.iter().all(|kind| kind.name.is_none()),
            "`list` takes a kind; use `get` for one object"
        );
        ensure!(self.selector.is_none() || self.list.is_some(), "`selector` goes with `list`");
        ensure!(self.read || self.write.is_none(), "`read: false` does not go with `write`");
        self.node
            .iter()
            .try_for_each(|node| scope.shape.runs(Component::KubeApiserver, std::slice::from_ref(node)))
    }

    async fn store(&self, cluster: &Arc<Cluster>, _: Cadence) -> Result<Option<Arc<dyn Store>>> {
        Ok(Some(Arc::new(ConfigMaps { api: self.server(cluster).await?, collection: self.config_maps() })))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let api = self.server(cluster).await?;
        if let Some(name) = &self.write {
            return writes(api, name, self.config_maps(), cadence);
        }
        let path = match self.get.as_ref().or(self.list.as_ref()) {
            None => self.path.as_ref().context("there is nothing to ask for")?.to_string(),
            Some(object) => {
                let location = cluster.api.locate(object, self.namespace.as_deref()).await?;
                Location { selector: self.selector.clone(), ..location }.path()
            }
        };
        if !self.read {
            return unread::samples(cluster, self.host(cluster).await?, path, self.user.as_deref(), cadence)
                .await;
        }
        let begin = move || Ok((Sample::default(), read(api.clone(), path.clone())));
        Ok(schedule::staged(cadence, begin, |sample, answer: Result<(Outcome, Option<String>)>, took| {
            if let Ok((_, Some(why))) = &answer {
                sample.explain(why);
            }
            schedule::reply(sample, answer.map(|(outcome, _)| outcome), took);
        }))
    }
}

impl ApiProbe {
    async fn host(&self, cluster: &Cluster) -> Result<Hostname> {
        let Some(node) = &self.node else { return Ok(cluster.shape.api_host()) };
        let hosts = cluster.resolve_for(Component::KubeApiserver, std::slice::from_ref(node)).await?;
        hosts.first().copied().context("the target is empty")
    }

    async fn server(&self, cluster: &Cluster) -> Result<Api> {
        let api = if self.node.is_some() {
            cluster.api_on(self.host(cluster).await?).await?
        } else {
            cluster.api.clone()
        };
        self.user.as_ref().map_or(Ok(api.clone()), |user| api.as_user(user))
    }

    fn config_maps(&self) -> String {
        format!("/api/v1/namespaces/{}/configmaps", self.namespace.as_deref().unwrap_or("default"))
    }
}

/// A ConfigMap for each key.
struct ConfigMaps {
    api: Api,
    collection: String,
}

#[async_trait]
impl Store for ConfigMaps {
    async fn write(&self, key: &str, value: &str) -> Result<()> {
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": key}, "data": {"value": value}});
        // Even a refusal may follow a write that a retry inside the server then tripped over.
        self.api.patch(&format!("{}/{key}", self.collection), Patch::Apply, &map).await.map(drop)
    }

    async fn read(&self, key: &str) -> Result<String> {
        let answer = self.api.send(Method::GET, &format!("{}/{key}", self.collection), None).await?;
        if answer.status == 404 {
            return Ok(String::new());
        }
        Ok(answer.json()?["data"]["value"].as_str().context("the answer holds no value")?.to_owned())
    }
}

/// With the reason, if the user is not allowed to.
async fn read(api: Api, path: String) -> Result<(Outcome, Option<String>)> {
    let answer = api.send(Method::GET, &path, None).await?;
    Ok(match answer.status {
        200 if is_empty_list(&answer.body) => (Outcome::Empty, None),
        403 => (Outcome::Status(403), answer.json().err().map(|refusal| refusal.to_string())),
        status => (Outcome::Status(status), None),
    })
}

fn is_empty_list(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct List {
        kind: String,
        items: Option<Vec<IgnoredAny>>,
    }
    serde_json::from_slice::<List>(body)
        .is_ok_and(|list| list.kind.ends_with("List") && list.items.is_some_and(|items| items.is_empty()))
}

fn writes(api: Api, name: &str, collection: String, cadence: Cadence) -> Result<Samples> {
    let token = token();
    let selector: Selector = format!("{WRITER}={token}").parse().map_err(anyhow::Error::msg)?;
    let own = Location { selector: Some(selector), ..Location::at(&collection) };
    let (prefix, reader) = (format!("{name}-{token}-"), api.clone());
    let write = move |name: String| {
        let (api, collection) = (api.clone(), collection.clone());
        let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {WRITER: token}}});
        async move { anyhow::Ok(Outcome::Status(api.send(Method::POST, &collection, Some(&map)).await?.status)) }
    };
    Ok(ledger::samples(cadence, prefix, write, move || names(reader.clone(), own.clone())))
}

async fn names(api: Api, location: Location) -> Result<HashSet<String>> {
    let list = api.list(&location).await?;
    items(&list).iter().map(|map| name_of(map).map(str::to_owned)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_list_can_be_empty() {
        assert!(is_empty_list(br#"{"kind": "PodList", "items": []}"#));
        for body in [r#"{"kind": "PodList", "items": [{}]}"#, r#"{"kind": "ConfigMap"}"#, "ok"] {
            assert!(!is_empty_list(body.as_bytes()), "{body}");
        }
    }
}
