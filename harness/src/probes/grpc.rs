//! gRPC's standard health check.

use std::net::SocketAddrV4;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::{Endpoint, HealthCheck, Sampler, Tls};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{Metric, REQUESTS};
use unkind_core::vocabulary::values::{Name, Text};
use unkind_core::vocabulary::{Outcome, Pods, Scope};

use super::destination::Destination;
use super::kept;
use super::probe::{Probe, exactly_one};
use super::vantage::Vantage;
use crate::cluster::Cluster;

/// Calls `grpc.health.v1.Health/Check` of a `service` or a `pod` every 100ms. It keeps one connection, even while
/// its calls time out.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct GrpcProbe {
    /// A Kubernetes Service, at its cluster IP.
    service: Option<Name>,
    /// The first of these pods that is ready, and when that goes, the next.
    pod: Option<Pods>,
    /// The namespace of the service (`default` by default) or of the pod.
    namespace: Option<Name>,
    /// 80 by default, and for a service its first port.
    port: Option<u16>,
    /// The gRPC service whose health is asked for: the server as a whole by default.
    name: Option<Text>,
    /// Whether it speaks TLS. The server's certificate is not checked.
    #[serde(default)]
    tls: bool,
    /// A machine, or `{pod: SELECTOR}`. A node by default.
    from: Option<Vantage>,
}

pub fn metrics() -> Vec<Metric> {
    let wrong = Metric::outcome("wrong", Outcome::Wrong, "an answer other than `SERVING`");
    [&REQUESTS[..], &[wrong], &kept::METRICS].concat()
}

impl GrpcProbe {
    fn destination(&self) -> Result<Destination> {
        exactly_one(&[("service", self.service.is_some()), ("pod", self.pod.is_some())])?;
        Destination::chosen(self.service.as_ref(), self.pod.as_ref(), None, self.namespace.as_ref())
    }
}

#[async_trait]
impl Probe for GrpcProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        self.destination()?.validate(self.from.as_ref(), scope.shape)
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let (destination, tls) = (self.destination()?, self.tls.then(Tls::default));
        let service = self.name.as_deref().unwrap_or_default().to_owned();
        let remote = move |address: SocketAddrV4| {
            let endpoint = Endpoint { address, host: address.to_string(), tls: tls.clone() };
            Sampler::Grpc(HealthCheck { endpoint, service: service.clone() })
        };
        let samples = destination.follow(cluster, (self.from.as_ref(), self.port), remote, cadence).await?;
        Ok(kept::named(samples, cluster, destination))
    }
}
