//! Questions to the cluster's DNS service.

use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::{Expected, FIRST_ANSWER, Question, Sampler, plain_name};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::{Cadence, Sample, Stamped};
use unkind_core::vocabulary::metric::{Metric, REQUESTS};
use unkind_core::vocabulary::values::{Name, Text};
use unkind_core::vocabulary::{Outcome, Pods, Scope};

use super::destination::Destination;
use super::following::{Aim, Following};
use super::kept;
use super::probe::{Probe, exactly_one};
use super::vantage::Vantage;
use crate::cluster::Cluster;

/// Asks the cluster's DNS service one question every 100ms, with no cache and no retry.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct DnsProbe {
    /// A host name, or an IPv4 address to look up in reverse. A name with no dot is a service in `default`.
    name: Option<Name>,
    /// In place of `name`: looks up the address of the first of these pods that is ready.
    pod: Option<Pods>,
    /// What the answer must hold. For a host name, the default is the first answer seen.
    answer: Option<Text>,
    /// A machine, or `{pod: SELECTOR}`. A node by default.
    from: Option<Vantage>,
    /// Whether every question leaves by one socket, and so from one port.
    #[serde(default)]
    keep_alive: bool,
}

pub fn metrics() -> Vec<Metric> {
    // A UDP socket never breaks.
    [&of_questions()[..], &kept::METRICS[1..]].concat()
}

fn of_questions() -> Vec<Metric> {
    let own = [
        Metric::outcome("nxdomain", Outcome::Nxdomain, "the name does not exist"),
        Metric::outcome("servfail", Outcome::Servfail, "the server failed"),
        Metric::outcome("wrong", Outcome::Wrong, "an answer other than the expected one, or an empty one"),
    ];
    [&REQUESTS[..], &own].concat()
}

#[async_trait]
impl Probe for DnsProbe {
    fn metrics(&self) -> Vec<Metric> {
        if self.keep_alive { metrics() } else { of_questions() }
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[("name", self.name.is_some()), ("pod", self.pod.is_some())])?;
        self.from.iter().try_for_each(|from| from.validate(scope.shape))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let name = self.name.as_ref().map(|name| match name.contains('.') {
            true => name.to_string(),
            false => format!("{name}.default.svc.cluster.local"),
        });
        let address = match self.pod.clone() {
            Some(pods) => Some(Destination::Pod(pods).address(cluster, None).await?),
            None => None,
        };
        // Kept here, since an agent that starts later could take a lie for the first answer.
        let first: Arc<OnceLock<String>> = Arc::default();
        let (answer, known, keep_alive) = (self.answer.clone(), first.clone(), self.keep_alive);
        let remote = move |Aim { to: pod, .. }| {
            let name = name
                .clone()
                .or(pod.map(|pod| pod.ip().to_string()))
                .context("there is nothing to look up")?;
            let expected = match &answer {
                Some(answer) => Expected::Including(plain_name(answer)),
                None if name.parse::<Ipv4Addr>().is_ok() => Expected::Any,
                None => Expected::Unchanged(known.get().cloned()),
            };
            Ok(Sampler::Dns(Question { name, expected, keep_alive }))
        };
        let posting = self.from.clone().unwrap_or_else(Vantage::inside).posting(cluster).await?;
        let samples = Following { cluster: cluster.clone(), posting, address, remote, cadence }.samples();
        let learn = move |mut sample: Stamped<Sample>| {
            if let Some(answer) = sample.item.gauges.remove(FIRST_ANSWER) {
                first.get_or_init(|| answer.to_string());
            }
            sample
        };
        let named = |text: &str| text.parse::<Name>().map_err(anyhow::Error::msg);
        let servers =
            Destination::Service { name: named("kube-dns")?, namespace: Some(named("kube-system")?) };
        let samples = samples.map_ok(learn).boxed();
        Ok(if keep_alive { kept::named(samples, cluster, servers) } else { samples })
    }
}
