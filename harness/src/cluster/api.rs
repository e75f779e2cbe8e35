//! The Kubernetes API, with no retries and no proxy: either would hide the outage being measured.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use futures::future::join_all;
use futures::{AsyncBufReadExt, Stream, TryStreamExt};
use http::{Method, Request};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde::Deserialize;
use serde_json::Value;

use crate::scenario::values::ObjectRef;
use crate::scenario::{Mistake, Selector};
use crate::wait::{limited, seconds};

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

pub struct Answer {
    pub status: u16,
    pub body: Bytes,
}

impl Answer {
    /// The body, or the server's complaint.
    pub fn json(&self) -> Result<Value> {
        let value: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        if self.status >= 300 {
            let text = String::from_utf8_lossy(&self.body);
            bail!("status {}: {}", self.status, value["message"].as_str().unwrap_or(&text));
        }
        Ok(value)
    }
}

/// Where a collection, or one object of it, is served.
#[derive(Clone, Debug)]
pub struct Location {
    pub collection: String,
    pub name: Option<String>,
    pub selector: Option<Selector>,
}

impl Location {
    pub fn at(collection: impl Into<String>) -> Self {
        Self { collection: collection.into(), name: None, selector: None }
    }

    /// The path for a GET of the object, or a LIST of the collection.
    pub fn path(&self) -> String {
        match &self.name {
            Some(name) => format!("{}/{name}", self.collection),
            None => self.list_path(),
        }
    }

    /// Ends ready for one more parameter.
    pub(super) fn list_path(&self) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.selector.iter().map(|selector| ("labelSelector", selector.to_string())));
        query.extend_pairs(self.name.iter().map(|name| ("fieldSelector", format!("metadata.name={name}"))));
        format!("{}?{}&", self.collection, query.finish())
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct WatchEvent {
    pub r#type: String,
    pub object: Value,
}

#[derive(Clone)]
struct Kind {
    api_version: String,
    resource: APIResource,
}

impl Kind {
    fn answers_to(&self, name: &str) -> bool {
        let (name, group) = name.split_once('.').map_or((name, None), |(name, group)| (name, Some(group)));
        let APIResource { name: plural, kind, short_names, .. } = &self.resource;
        let mut names = short_names.iter().flatten().chain([plural, kind]);
        group.is_none_or(|group| self.api_version.split('/').next() == Some(group))
            && names.any(|known| known.eq_ignore_ascii_case(name))
    }

    fn collection(&self, namespace: Option<&str>) -> String {
        let scope =
            self.resource.namespaced.then(|| format!("/namespaces/{}", namespace.unwrap_or("default")));
        format!("{}{}/{}", root(&self.api_version), scope.unwrap_or_default(), self.resource.name)
    }
}

fn root(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

pub fn items(list: &Value) -> &[Value] {
    list["items"].as_array().map_or(&[], Vec::as_slice)
}

pub fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    config: Arc<kube::Config>,
    kinds: Arc<Mutex<Vec<Kind>>>,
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

    pub async fn call(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<Answer> {
        let request = Request::builder().method(method).uri(path).header("user-agent", "unkind");
        let request = request.header("content-type", content_type).body(Body::from(body))?;
        limited(LIMIT, "the API server", async {
            let response = self.client.send(request).await?;
            Ok(Answer {
                status: response.status().as_u16(),
                body: response.into_body().collect_bytes().await?,
            })
        })
        .await
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Answer> {
        let body = body.map(Value::to_string).unwrap_or_default();
        self.call(method, path, "application/json", body.into_bytes()).await
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.send(Method::GET, path, None).await?.json()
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
        let body =
            limited(LIMIT, "opening a watch", async { Ok(self.client.request_stream(request).await?) })
                .await?;
        Ok(body.lines().err_into().and_then(|line| {
            let event = serde_json::from_str::<WatchEvent>(&line).map_err(Into::into);
            std::future::ready(event.and_then(|event| match event.r#type.as_str() {
                "ERROR" => Err(anyhow!("{}", text(&event.object, "/message"))),
                _ => Ok(event),
            }))
        }))
    }

    async fn discover(&self, api_version: &str) -> Result<Vec<Kind>> {
        let resources: Vec<APIResource> =
            Deserialize::deserialize(&self.get(&root(api_version)).await?["resources"])?;
        let whole = resources.into_iter().filter(|resource| !resource.name.contains('/'));
        let kinds: Vec<_> =
            whole.map(|resource| Kind { api_version: api_version.to_owned(), resource }).collect();
        let mut known = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        known.retain(|kind| kind.api_version != api_version);
        known.extend(kinds.clone());
        Ok(kinds)
    }

    fn known(&self, wanted: impl Fn(&Kind) -> bool) -> Option<Kind> {
        let kinds = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
        // The core group wins a name that two groups use, as `events` is.
        kinds.iter().filter(|kind| wanted(kind)).min_by_key(|kind| kind.api_version != "v1").cloned()
    }

    /// The collection of a manifest's kind.
    pub async fn collection(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<String> {
        let wanted = |known: &Kind| known.api_version == api_version && known.resource.kind == kind;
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

    /// Resolves a kind as kubectl does: by its name, its plural or a short name.
    pub async fn locate(&self, object: &ObjectRef, namespace: Option<&str>) -> Result<Location> {
        let wanted = |kind: &Kind| kind.answers_to(&object.kind);
        if self.known(|kind| kind.api_version == "v1").is_none() {
            self.discover("v1").await?;
        }
        if self.known(wanted).is_none() {
            let groups = self.get("/apis").await?;
            let groups = groups["groups"].as_array().into_iter().flatten();
            // One broken aggregated API must not hide the others.
            join_all(groups.map(|group| self.discover(text(group, "/preferredVersion/groupVersion")))).await;
        }
        let kind = self.known(wanted).ok_or_else(|| {
            let kinds = self.kinds.lock().unwrap_or_else(PoisonError::into_inner);
            let names: Vec<_> = kinds.iter().map(|kind| &kind.resource.name).collect();
            let hint = Mistake::unknown("kind", &object.kind, &names).help.unwrap_or_default();
            let hint =
                hint.split_inclusive('?').next().filter(|hint| hint.ends_with('?')).unwrap_or_default();
            anyhow!("the cluster has no kind `{}`. {hint}", object.kind)
        })?;
        let name = object.name.as_ref().map(ToString::to_string);
        Ok(Location { name, ..Location::at(kind.collection(namespace)) })
    }
}
