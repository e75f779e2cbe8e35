//! Prometheus metrics, of the control plane or of an application.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::seconds;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{Measure, Metric};
use unkind_core::vocabulary::values::{Name, Text, UrlPath};
use unkind_core::vocabulary::{Component, Pods, Scope, Target, Unit};

use super::nearest;
use super::probe::{Probe, exactly_one};
use super::scraping::{self, Query, Servers, Source, VALUE};
use crate::cluster::Cluster;

/// Scrapes every instance of a `component`, a `pod` or a `service` once a second, and sums the series that match.
/// The probes of one page share one scrape. Bounds may have fractions, and a time stands for its seconds.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct MetricProbe {
    /// The metric. Name a histogram without `_bucket`.
    name: Text,
    /// Only the series that have these labels, each with this value or with one of these.
    #[serde(default)]
    labels: BTreeMap<String, Vec<Text>>,
    /// Any but containerd, which serves none.
    component: Option<Component>,
    /// Only the component's instances on these machines.
    #[serde(default)]
    node: Vec<Target>,
    /// All of these pods that run.
    pod: Option<Pods>,
    /// Each of the pods that this Service selects.
    service: Option<Name>,
    /// The namespace of the service (`default` by default) or of the pods.
    namespace: Option<Name>,
    /// The port of the service or the pods: by default the one with `metrics` in its name, or else the first.
    port: Option<u16>,
    /// `/metrics` by default.
    path: Option<UrlPath>,
    /// Whether the pods serve it over TLS.
    #[serde(default)]
    tls: bool,
}

pub fn metrics() -> Vec<Metric> {
    vec![
        Metric::gauge(VALUE, Unit::Fraction, "the sum; of a histogram, its count"),
        Metric::new(
            "increase",
            Measure::Increase,
            "how far the sum has risen, with a restart from 0 allowed for",
        ),
        Metric::new("rate", Measure::Rate, "its rise in the window, for each second"),
        Metric::new("p50", Measure::Quantile(50), "the median of what a histogram took in during the window"),
        Metric::new("p90", Measure::Quantile(90), "its 90th percentile"),
        Metric::new("p95", Measure::Quantile(95), "its 95th percentile"),
        Metric::new("p99", Measure::Quantile(99), "its 99th percentile"),
    ]
}

#[async_trait]
impl Probe for MetricProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        seconds(1)
    }

    fn timeout(&self) -> Duration {
        seconds(3)
    }

    fn delay(&self) -> Duration {
        Duration::from_millis(1200)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        let Self { component, pod, service, .. } = self;
        exactly_one(&[
            ("component", component.is_some()),
            ("pod", pod.is_some()),
            ("service", service.is_some()),
        ])?;
        let is_name =
            !self.name.is_empty() && self.name.chars().all(|c| c.is_alphanumeric() || "_:.".contains(c));
        ensure!(is_name, "`{}` is not a metric's name; its labels go under `labels`", self.name);
        let Some(component) = *component else {
            ensure!(self.node.is_empty(), "`node` goes with `component`");
            return Ok(());
        };
        ensure!(component != Component::Containerd, "containerd serves no metrics");
        let is_plain = self.port.is_none() && self.namespace.is_none() && !self.tls;
        ensure!(is_plain, "`port`, `namespace` and `tls` go with `pod` or `service`");
        if self.node.is_empty() { Ok(()) } else { scope.shape.runs(component, &self.node) }
    }

    fn scraped(&self) -> Option<(Source, Query)> {
        let Self { name, labels, component, node, pod, service, namespace, port, path, tls } = self.clone();
        let servers = match (component, pod) {
            (Some(component), _) => Servers::Component(component, node),
            (_, Some(pods)) => Servers::Pods(Pods { namespace: pods.namespace.or(namespace), ..pods }),
            _ => Servers::Service(service?, namespace),
        };
        let source = Source { servers, port, path: path.as_deref().unwrap_or("/metrics").to_owned(), tls };
        Some((source, Query { name: name.to_string(), labels, may_be_empty: false }))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let (source, query) = self.scraped().context("there is nothing to scrape")?;
        scraping::start(cluster, &source, vec![query], cadence).await?.pop().context("no samples")
    }

    async fn nearest(&self, cluster: &Arc<Cluster>) -> Result<Option<String>> {
        let (source, query) = self.scraped().context("there is nothing to scrape")?;
        Ok(nearest::among(&query.name, scraping::names(cluster, &source).await?))
    }
}
