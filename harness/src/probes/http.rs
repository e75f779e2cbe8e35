//! HTTP requests, each on a new connection.

use std::net::SocketAddrV4;
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::{HttpRequest, Sampler};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{Metric, REQUESTS, STATUSES};
use unkind_core::vocabulary::values::{Name, UrlPath};
use unkind_core::vocabulary::{Hostname, Pods, Scope, Shape, Target};

use super::destination::Destination;
use super::probe::{Probe, exactly_one};
use super::vantage::Vantage;
use crate::cluster::Cluster;

/// Sends a GET on a new connection every 100ms, to one of `ingress`, `edge`, `service`, `pod` and `node`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HttpProbe {
    /// A path to ask the ingress for.
    ingress: Option<UrlPath>,
    /// A path to ask the edge proxy for.
    edge: Option<UrlPath>,
    /// A service, at its cluster IP.
    service: Option<Name>,
    /// The first of these pods that is ready, and when that goes, the next.
    pod: Option<Pods>,
    /// A machine.
    node: Option<Target>,
    /// The namespace of the service (`default` by default) or of the pod.
    namespace: Option<Name>,
    /// 80 by default, and for a service its first port.
    port: Option<u16>,
    /// The path for a service, a pod or a node: `/` by default.
    path: Option<UrlPath>,
    /// The `Host` header: the address by default.
    host: Option<Name>,
    /// A machine, or `{pod: SELECTOR}`. By default a node for a service or a pod, and else `client`.
    from: Option<Vantage>,
}

pub fn metrics() -> Vec<Metric> {
    [&REQUESTS[..], &[STATUSES]].concat()
}

impl HttpProbe {
    fn destination(&self, shape: &Shape) -> Result<Destination> {
        match (&self.ingress, &self.edge) {
            (Some(_), _) => Ok(Destination::Machine(Target::Hostname(shape.ingress_node))),
            (_, Some(_)) => Ok(Destination::Machine(Target::Hostname(Hostname::Edge))),
            _ => Destination::chosen(
                self.service.as_ref(),
                self.pod.as_ref(),
                self.node.as_ref(),
                self.namespace.as_ref(),
            ),
        }
    }
}

#[async_trait]
impl Probe for HttpProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[
            ("ingress", self.ingress.is_some()),
            ("edge", self.edge.is_some()),
            ("service", self.service.is_some()),
            ("pod", self.pod.is_some()),
            ("node", self.node.is_some()),
        ])?;
        let has_path = self.ingress.is_some() || self.edge.is_some();
        ensure!(
            !has_path || self.path.is_none(),
            "`ingress` and `edge` give the path themselves; remove `path`"
        );
        self.destination(scope.shape)?.validate(self.from.as_ref(), scope.shape)
    }

    fn asks_ingress(&self) -> bool {
        self.ingress.is_some()
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let path = self.ingress.as_deref().or(self.edge.as_deref()).or(self.path.as_deref()).unwrap_or("/");
        let (path, host) = (path.to_owned(), self.host.clone());
        let remote = move |address: SocketAddrV4| {
            let host = host.as_ref().map_or_else(|| address.ip().to_string(), ToString::to_string);
            Sampler::Http(HttpRequest { address, path: path.clone(), host })
        };
        self.destination(&cluster.shape)?
            .follow(cluster, (self.from.as_ref(), self.port), remote, cadence)
            .await
    }
}
