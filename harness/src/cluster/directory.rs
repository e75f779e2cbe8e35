//! The labels of nodes, and the Services. What it last heard stands while the API is away.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::{Node, Service, ServicePort};
use kube::ResourceExt;
use serde::de::DeserializeOwned;
use unkind_agent::protocol::Labels;
use unkind_agent::wait::{seconds, until};
use unkind_core::history::Event;
use unkind_core::vocabulary::{Hostname, Pods, Selector, likely_meant};

use super::api::Api;
use super::changes::Change;
use super::location::Location;

#[derive(Clone, Debug)]
pub struct KnownService {
    pub address: Option<Ipv4Addr>,
    /// `None` if it has no selector.
    pub pods: Option<Pods>,
    pub ports: Vec<ServicePort>,
    pub takes_unready: bool,
}

#[derive(Default)]
struct Entries {
    nodes: BTreeMap<Hostname, Labels>,
    /// By namespace, and then by name.
    services: BTreeMap<String, BTreeMap<String, KnownService>>,
}

#[derive(Clone, Default)]
pub struct Directory(Arc<Mutex<Entries>>);

impl Entries {
    fn learn_node(&mut self, node: Node) {
        self.nodes.extend(node.name_any().parse().map(|host| (host, node.labels().clone())));
    }

    fn learn_service(&mut self, service: Service) {
        let (name, namespace) = (service.name_any(), service.namespace().unwrap_or_default());
        let spec = service.spec.unwrap_or_default();
        let selector = spec.selector.as_ref().and_then(Selector::of_labels);
        let known = KnownService {
            address: spec.cluster_ip.and_then(|address| address.parse().ok()),
            pods: selector.map(|selector| Pods { selector, namespace: namespace.parse().ok() }),
            ports: spec.ports.unwrap_or_default(),
            takes_unready: spec.publish_not_ready_addresses.unwrap_or_default(),
        };
        self.services.entry(namespace).or_default().insert(name, known);
    }
}

impl Directory {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Yields nothing, and works for as long as it is polled.
    pub fn observe(&self, api: &Api) -> BoxStream<'static, Result<Event>> {
        let nodes = self.follow(api, "/api/v1/nodes", Entries::learn_node);
        stream::select(nodes, self.follow(api, "/api/v1/services", Entries::learn_service)).boxed()
    }

    fn follow<T: DeserializeOwned + Send + 'static>(
        &self,
        api: &Api,
        path: &str,
        learn: fn(&mut Entries, T),
    ) -> BoxStream<'static, Result<Event>> {
        let directory = self.clone();
        let take = move |change| {
            match change {
                Change::Listed(all) => {
                    all.into_iter().for_each(|object| learn(&mut directory.entries(), object))
                }
                Change::Event(event) => learn(&mut directory.entries(), event.object),
                Change::Broken(_) => {}
            }
            std::future::ready(Ok(None))
        };
        api.changes_of(Location::at(path)).try_filter_map(take).boxed()
    }

    pub async fn labelled(&self, selector: &Selector) -> Result<Vec<Hostname>> {
        until(seconds(2), "the nodes", || async {
            let entries = self.entries();
            let nodes = entries.nodes.iter().filter(|(_, labels)| selector.matches(labels));
            let nodes: Vec<_> = nodes.map(|(node, _)| *node).collect();
            ensure!(!nodes.is_empty(), "no node is labelled {selector}");
            Ok(nodes)
        })
        .await
    }

    /// In `default`, unless another namespace is given.
    pub fn service(&self, name: &str, namespace: Option<&str>) -> Result<KnownService> {
        let (entries, namespace) = (self.entries(), namespace.unwrap_or("default"));
        let services = entries.services.get(namespace);
        services.and_then(|services| services.get(name)).cloned().with_context(|| {
            let names: Vec<_> = services.into_iter().flat_map(BTreeMap::keys).map(String::as_str).collect();
            let hint = likely_meant(name, &names).map(|nearest| format!("; did you mean `{nearest}`?"));
            format!("there is no Service `{name}` in {namespace}{}", hint.unwrap_or_default())
        })
    }

    pub fn services(&self) -> Vec<KnownService> {
        self.entries().services.values().flat_map(BTreeMap::values).cloned().collect()
    }

    /// We hear of a new one a moment after the API has it.
    pub async fn await_service(&self, name: &str, namespace: Option<&str>) -> Result<KnownService> {
        until(seconds(2), "the Service", || async { self.service(name, namespace) }).await
    }
}
