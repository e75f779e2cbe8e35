//! TCP connections, on which nothing is sent.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::Sampler;
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{Metric, REQUESTS};
use unkind_core::vocabulary::values::Name;
use unkind_core::vocabulary::{Pods, Scope, Target};

use super::destination::Destination;
use super::kept;
use super::probe::{Probe, exactly_one};
use super::vantage::Vantage;
use crate::cluster::Cluster;

/// Opens a connection every 100ms, to one of `service`, `pod` and `node`, and sends nothing.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TcpProbe {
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
    /// A machine, or `{pod: SELECTOR}`. By default a node for a service or a pod, and else `client`.
    from: Option<Vantage>,
    /// Whether one connection is kept, and opened again only when it breaks. A peer that falls silent breaks it after a second and the `timeout`.
    #[serde(default)]
    keep_alive: bool,
}

pub fn metrics() -> Vec<Metric> {
    [&REQUESTS[..], &kept::METRICS].concat()
}

impl TcpProbe {
    fn destination(&self) -> Result<Destination> {
        Destination::chosen(
            self.service.as_ref(),
            self.pod.as_ref(),
            self.node.as_ref(),
            self.namespace.as_ref(),
        )
    }
}

#[async_trait]
impl Probe for TcpProbe {
    fn metrics(&self) -> Vec<Metric> {
        if self.keep_alive { metrics() } else { REQUESTS.to_vec() }
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[
            ("service", self.service.is_some()),
            ("pod", self.pod.is_some()),
            ("node", self.node.is_some()),
        ])?;
        self.destination()?.validate(self.from.as_ref(), scope.shape)
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let (destination, keep_alive) = (self.destination()?, self.keep_alive);
        let remote = move |address| Sampler::Tcp { address, keep_alive };
        let samples = destination.follow(cluster, (self.from.as_ref(), self.port), remote, cadence).await?;
        Ok(if keep_alive { kept::named(samples, cluster, destination) } else { samples })
    }
}
