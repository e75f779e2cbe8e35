//! One client's calls to the API server.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use unkind_agent::protocol::Sampler;
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
pub use unkind_core::vocabulary::Calls;
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::{Client, Hostname, Scope};

use super::nearest;
use super::probe::Probe;
use super::remote::start_sampler;
use super::vantage::Post;
use crate::cluster::Cluster;

pub fn metrics() -> Vec<Metric> {
    vec![Metric::tally("seen", "calls that match"), Metric::tally("hit", "those that an `api-fault` hit")]
}

fn samples(cluster: &Cluster, calls: Calls, cadence: Cadence) -> Samples {
    start_sampler(&cluster.machines, Sampler::Calls(calls), Post::on(Hostname::Client), cadence)
}

/// Records all of a client's calls for the timeline. No probe of a scenario has a dot in its name.
pub fn lane(cluster: &Cluster, client: Client) -> (String, Cadence, Samples) {
    let calls = Calls::all_of(client);
    let cadence = Cadence { every: calls.every(), timeout: calls.timeout() };
    (format!(".calls of {}", calls.client), cadence, samples(cluster, calls, cadence))
}

#[async_trait]
impl Probe for Calls {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn validate(&self, _: &Scope) -> Result<()> {
        self.client.validate()
    }

    fn calls(&self) -> Option<&Calls> {
        Some(self)
    }

    async fn nearest(&self, cluster: &Arc<Cluster>) -> Result<Option<String>> {
        let Client::Pods(pods) = &self.client else { return Ok(None) };
        Ok(cluster.pods.hosting(pods).err().and_then(|_| nearest::pods(pods, cluster)))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        Ok(samples(cluster, self.clone(), cadence))
    }
}
