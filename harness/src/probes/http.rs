//! HTTP requests.

use std::net::SocketAddrV4;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::{Endpoint, HttpRequest, Sampler, Tls};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{Metric, REQUESTS, STATUSES};
use unkind_core::vocabulary::values::{Name, Pattern, Text, UrlPath};
use unkind_core::vocabulary::{Hostname, Outcome, Pods, Scope, Shape, Target, listed};

use super::destination::Destination;
use super::header::Header;
use super::kept;
use super::probe::{Probe, exactly_one};
use super::vantage::Vantage;
use crate::cluster::Cluster;

/// Sends a request every 100ms, to one of `ingress`, `edge`, `service`, `pod` and `node`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct HttpProbe {
    /// A path to ask the ingress for.
    ingress: Option<UrlPath>,
    /// With `ingress`: the Service of your own ingress controller. It is asked from outside, at its node port on the shape's `ingress-node`. If it has no node port, a node asks its cluster IP.
    controller: Option<Name>,
    /// A path to ask the edge proxy for.
    edge: Option<UrlPath>,
    /// A service, at its cluster IP.
    service: Option<Name>,
    /// The first of these pods that is ready, and when that goes, the next.
    pod: Option<Pods>,
    /// A machine.
    node: Option<Target>,
    /// The namespace of the service or the controller (`default` by default) or of the pod, and of the Secrets in `headers`.
    namespace: Option<Name>,
    /// 80 by default, 443 with `tls`, and for a service its first port.
    port: Option<u16>,
    /// The path for a service, a pod or a node: `/` by default.
    path: Option<UrlPath>,
    /// The `Host` header, and the name that TLS asks for: the address by default.
    host: Option<Name>,
    /// A machine, or `{pod: SELECTOR}`. By default a node for a service or a pod, and else `client`.
    from: Option<Vantage>,
    /// `GET` by default, and `POST` with a `body`.
    method: Option<Name>,
    /// Each is text, or `{secret: NAME, key: KEY}`, with `text` for what comes before that, as in `"Bearer "`.
    #[serde(default)]
    headers: IndexMap<String, Header>,
    /// What is sent, up to 16 KiB.
    body: Option<Text>,
    /// A pattern for the body of a successful answer. One without it counts as `wrong`, and as an error.
    matching: Option<Pattern>,
    /// Whether it speaks TLS. The server's certificate is not checked.
    #[serde(default)]
    tls: bool,
    /// Whether one connection is kept. It is given up when a request on it times out, and a request that finds it busy opens another.
    #[serde(default)]
    keep_alive: bool,
}

const OWN: [Metric; 3] = [
    STATUSES,
    Metric::outcome(
        "wrong",
        Outcome::Wrong,
        "a successful answer that `matching` does not find its pattern in",
    ),
    Metric::outcome("tls", Outcome::Tls, "TLS failed"),
];

/// A request goes to the agent on its command line, which has a limit.
const LONGEST_BODY: usize = 16 << 10;

pub fn metrics() -> Vec<Metric> {
    [&REQUESTS[..], &OWN, &kept::METRICS].concat()
}

impl HttpProbe {
    /// Where requests go, and to which port.
    async fn aim(&self, cluster: &Cluster) -> Result<(Destination, Option<u16>)> {
        let Some(name) = &self.controller else {
            let port = self.port.or((self.tls && self.service.is_none()).then_some(443));
            return Ok((self.destination(&cluster.shape)?, port));
        };
        let ports = cluster.directory.await_service(name, self.namespace.as_deref()).await?.ports;
        let wanted = self.port.unwrap_or(if self.tls { 443 } else { 80 });
        let port = ports.iter().find(|port| port.port == i32::from(wanted)).with_context(|| {
            format!(
                "the Service {name} has no port {wanted}, only {}",
                listed(ports.iter().map(|port| port.port))
            )
        })?;
        Ok(match port.node_port {
            Some(node_port) => (self.destination(&cluster.shape)?, Some(node_port.try_into()?)),
            None => {
                (Destination::Service { name: name.clone(), namespace: self.namespace.clone() }, Some(wanted))
            }
        })
    }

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
        if self.keep_alive { metrics() } else { [&REQUESTS[..], &OWN].concat() }
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[
            ("ingress", self.ingress.is_some()),
            ("edge", self.edge.is_some()),
            ("service", self.service.is_some()),
            ("pod", self.pod.is_some()),
            ("node", self.node.is_some()),
        ])?;
        ensure!(self.controller.is_none() || self.ingress.is_some(), "`controller` goes with `ingress`");
        let has_path = self.ingress.is_some() || self.edge.is_some();
        ensure!(
            !has_path || self.path.is_none(),
            "`ingress` and `edge` give the path themselves; remove `path`"
        );
        self.headers.iter().try_for_each(|(name, header)| header.validate(name))?;
        ensure!(
            self.method.iter().all(|method| method.parse::<http::Method>().is_ok()),
            "`method` is no HTTP method"
        );
        ensure!(
            self.body.iter().all(|body| body.len() <= LONGEST_BODY),
            "`body` is past the limit of 16 KiB"
        );
        self.destination(scope.shape)?.validate(self.from.as_ref(), scope.shape)
    }

    fn asks_ingress(&self) -> bool {
        self.ingress.is_some() && self.controller.is_none()
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let path = self.ingress.as_deref().or(self.edge.as_deref()).or(self.path.as_deref()).unwrap_or("/");
        let (path, probe, mut headers) = (path.to_owned(), self.clone(), Vec::new());
        for (name, header) in &self.headers {
            headers.push((
                name.clone(),
                header.value(cluster, self.namespace.as_deref().unwrap_or("default")).await?,
            ));
        }
        let remote = move |address: SocketAddrV4| {
            let host = probe.host.as_ref().map_or_else(|| address.ip().to_string(), ToString::to_string);
            let usual = if probe.body.is_some() { "POST" } else { "GET" };
            Sampler::Http(Box::new(HttpRequest {
                method: probe.method.as_deref().unwrap_or(usual).to_uppercase(),
                headers: headers.clone(),
                body: probe.body.as_deref().unwrap_or_default().to_owned(),
                matching: probe.matching.clone(),
                // A server may repeat a header in any form, which redaction would miss.
                may_quote: !probe.headers.values().any(Header::is_secret),
                keep_alive: probe.keep_alive,
                ..HttpRequest::get(
                    Endpoint { address, host, tls: probe.tls.then(Tls::default) },
                    path.clone(),
                )
            }))
        };
        let (destination, port) = self.aim(cluster).await?;
        let samples = destination.follow(cluster, (self.from.as_ref(), port), remote, cadence).await?;
        Ok(if self.keep_alive { kept::named(samples, cluster, destination) } else { samples })
    }
}
