//! A certificate, as it lies on a machine.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::Sampler;
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::{CertificateFile, Scope, Target, Unit};

use super::probe::Probe;
use super::remote::start_sampler;
use super::vantage::Post;
use crate::cluster::{Cluster, pki};

/// Reads a certificate's file every 500ms. A process may still be using an older one.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CertificateProbe {
    /// Which certificate.
    file: CertificateFile,
    /// The machine: by default, the first that runs the certificate's component.
    node: Option<Target>,
}

pub fn metrics() -> Vec<Metric> {
    vec![
        Metric::gauge("valid", Unit::Text, "`true` between its start and its expiry, and else `false`"),
        Metric::gauge("remaining", Unit::Time, "the time until it expires, and 0 after that"),
        Metric::gauge("names", Unit::Text, "its host names and IPv4 addresses, sorted and joined by commas"),
        Metric::tally("renewals", "changes of its serial number"),
    ]
}

#[async_trait]
impl Probe for CertificateProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(500)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        self.node
            .iter()
            .try_for_each(|node| scope.shape.runs(self.file.component(), std::slice::from_ref(node)))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let hosts = match &self.node {
            Some(node) => cluster.resolve_for(self.file.component(), std::slice::from_ref(node)).await?,
            None => self.file.component().hosts(&cluster.shape),
        };
        let remote = Sampler::Certificate(format!("{}/{}.crt", pki::FOLDER, self.file.stem()));
        let post = Post::on(*hosts.first().context("the target is empty")?);
        Ok(start_sampler(&cluster.machines, remote, post, cadence))
    }
}
