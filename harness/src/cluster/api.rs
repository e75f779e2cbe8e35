//! The Kubernetes API, with no retries and no proxy: either would hide the outage being measured.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::future::join_all;
use futures::{AsyncBufReadExt, Stream, StreamExt, TryFutureExt};
use http::{Method, Request};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde::de::DeserializeOwned;
use serde_json::Value;
use unkind_agent::wait::{limited, seconds};
use unkind_core::vocabulary::likely_meant;
use unkind_core::vocabulary::values::ObjectRef;

use super::answer::{Answer, Refusal, WatchEvent, items};
use super::location::{Location, Resource};
use crate::local::traced;

pub const SYSTEM_PODS: &str = "/api/v1/namespaces/kube-system/pods";

const LIMIT: Duration = seconds(30);

#[derive(Clone, Copy)]
pub enum Patch {
    Merge,
    Strategic,
    Json,
    /// Server-side apply.
    Apply,
}

impl Patch {
    fn content_type(self) -> &'static str {
        match self {
            Self::Merge => "application/merge-patch+json",
            Self::Strategic => "application/strategic-merge-patch+json",
            Self::Json => "application/json-patch+json",
            Self::Apply => "application/apply-patch+yaml",
        }
    }
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    config: Arc<kube::Config>,
    kinds: Arc<Mutex<Vec<Resource>>>,
    /// Whether several API servers stand behind it.
    pub is_balanced: bool,
}

impl Api {
    pub async fn new(kubeconfig: &str) -> Result<Self> {
        let kubeconfig = Kubeconfig::from_yaml(kubeconfig)?;
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
        config.proxy_url = None;
        config.default_retry = false;
        Ok(Self {
            client: config.clone().try_into()?,
            config: config.into(),
            kinds: Arc::default(),
            is_balanced: false,
        })
    }

    /// The same API over a new connection, which no other caller shares.
    pub fn reconnected(&self) -> Result<Self> {
        Ok(Self { client: kube::Config::clone(&self.config).try_into()?, ..self.clone() })
    }

    /// The same API, for requests that count as another user's.
    pub fn as_user(&self, user: &str) -> Result<Self> {
        let mut config = kube::Config::clone(&self.config);
        config.auth_info.impersonate = Some(user.to_owned());
        Self { config: config.into(), ..self.clone() }.reconnected()
    }

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Answer> {
        let shown = format!("API: {method} {path}");
        let request = Request::builder().method(method).uri(path).header("user-agent", "unkind");
        let request = request.header("content-type", content_type).body(Body::from(body))?;
        let call = limited(LIMIT, "the API server", async {
            let response = self.client.send(request).await?;
            Ok(Answer {
                status: response.status().as_u16(),
                body: response.into_body().collect_bytes().await?,
            })
        });
        traced(shown, call).await
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        let body = body.map(Value::to_string).unwrap_or_default();
        self.call(method, path, "application/json", body.into_bytes()).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None).await?.json()
    }

    pub async fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_value(self.get(path).await?).with_context(|| format!("reading {path}"))
    }

    pub async fn read_all<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let read = |item| T::deserialize(item).with_context(|| format!("reading {path}"));
        items(&self.get(path).await?).iter().map(read).collect()
    }

    pub async fn patch_text(&self, path: &str, patch: Patch, body: &str) -> Result<Answer> {
        let force = if matches!(patch, Patch::Apply) { "&force=true" } else { "" };
        let path = format!("{path}?fieldManager=unkind&fieldValidation=Strict{force}");
        self.call(Method::PATCH, &path, patch.content_type(), body.into()).await
    }

    pub async fn patch(&self, path: &str, patch: Patch, body: &Value) -> Result<Value> {
        self.patch_text(path, patch, &body.to_string()).await?.json()
    }

    pub async fn list(&self, location: &Location) -> Result<Value> {
        self.get(&location.list_path()).await
    }

    /// The changes after `version`, until the server ends the watch.
    pub async fn watch(
        &self,
        location: &Location,
        version: &str,
    ) -> Result<impl Stream<Item = Result<WatchEvent>> + use<>> {
        self.watch_path(&format!("{}watch=true&resourceVersion={version}", location.list_path())).await
    }

    pub async fn watch_path(&self, path: &str) -> Result<impl Stream<Item = Result<WatchEvent>> + use<>> {
        let request = Request::get(path).body(Vec::new())?;
        let refusal = |error| match error {
            kube::Error::Api(status) => anyhow!(Refusal { status: status.code, message: status.message }),
            other => other.into(),
        };
        let opening = limited(LIMIT, "opening a watch", self.client.request_stream(request).map_err(refusal));
        let body = traced(format!("API: GET {path}"), opening).await?;
        Ok(body.lines().map(|line| WatchEvent::parse(&line?)))
    }

    async fn discover(&self, api_version: &str) -> Result<Vec<Resource>> {
        let listing = async {
            Ok(match api_version.contains('/') {
                true => self.client.list_api_group_resources(api_version).await?,
                false => self.client.list_core_api_resources(api_version).await?,
            })
        };
        let resources = limited(LIMIT, "the API server", listing).await?.resources;
        let whole = resources.into_iter().filter(|resource| !resource.name.contains('/'));
        let kinds: Vec<_> =
            whole.map(|resource| Resource { api_version: api_version.to_owned(), resource }).collect();
        let mut known = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|kind| kind.api_version != api_version);
        known.extend(kinds.clone());
        Ok(kinds)
    }

    fn known(&self, wanted: impl Fn(&Resource) -> bool) -> Option<Resource> {
        let kinds = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        // The core group wins a name that two groups use, as `events` is.
        kinds.iter().filter(|kind| wanted(kind)).min_by_key(|kind| kind.api_version != "v1").cloned()
    }

    /// The collection of a manifest's kind.
    pub async fn collection(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<String> {
        let wanted = |known: &Resource| known.api_version == api_version && known.resource.kind == kind;
        let found = match self.known(wanted) {
            Some(found) => Some(found),
            None => self
                .discover(api_version)
                .await
                .with_context(|| api_version.to_owned())?
                .into_iter()
                .find(wanted),
        };
        Ok(found
            .with_context(|| format!("the cluster has no kind {kind} in {api_version}"))?
            .collection(namespace))
    }

    /// The kinds outside the core group, each in the version that its group prefers.
    async fn discover_groups(&self) -> Result<Vec<Resource>> {
        let listing = self.client.list_api_groups().err_into();
        let groups = limited(LIMIT, "the API server", listing).await?.groups;
        let versions = groups.iter().filter_map(|group| group.preferred_version.as_ref());
        // One broken aggregated API must not hide the others.
        let grouped = join_all(versions.map(|version| self.discover(&version.group_version))).await;
        Ok(grouped.into_iter().flatten().flatten().collect())
    }

    pub async fn all_kinds(&self) -> Result<Vec<Resource>> {
        Ok([self.discover("v1").await?, self.discover_groups().await?].concat())
    }

    /// Resolves a kind as kubectl does: by its name, its plural or a short name.
    pub async fn locate(&self, object: &ObjectRef, namespace: Option<&str>) -> Result<Location> {
        let wanted = |kind: &Resource| kind.answers_to(&object.kind);
        if self.known(|kind| kind.api_version == "v1").is_none() {
            self.discover("v1").await?;
        }
        if self.known(wanted).is_none() {
            self.discover_groups().await?;
        }
        let kind = self.known(wanted).ok_or_else(|| {
            let kinds = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
            let names: Vec<_> = kinds.iter().map(|kind| kind.resource.name.as_str()).collect();
            let hint = likely_meant(&object.kind, &names).map(|nearest| format!("did you mean `{nearest}`?"));
            anyhow!("the cluster has no kind `{}`. {}", object.kind, hint.unwrap_or_default())
        })?;
        let name = object.name.as_ref().map(ToString::to_string);
        Ok(Location { name, ..Location::at(kind.collection(namespace)) })
    }
}
