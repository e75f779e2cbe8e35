//! Lines of logs, read on the machines that write them.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::{Containers, LogFilter, LogSource, Sampler};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::values::{Name, Pattern};
use unkind_core::vocabulary::{Component, Hostname, Pods, Scope, Target};

use super::probe::{Probe, exactly_one};
use super::remote;
use crate::cluster::{Cluster, Supervisor, containers_of};

/// Counts the new lines that match in the logs of a `component` or of some `pods`. It needs no API server.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LogsProbe {
    /// A pattern for the lines.
    matching: Pattern,
    /// The component whose log is read.
    component: Option<Component>,
    /// The pods whose logs are read, those created later included.
    pods: Option<Pods>,
    /// One container of the pods: all of them by default.
    container: Option<Name>,
    /// The machines: by default, wherever it runs.
    #[serde(default)]
    node: Vec<Target>,
}

pub fn metrics() -> Vec<Metric> {
    vec![Metric::tally("lines", "lines that match")]
}

#[async_trait]
impl Probe for LogsProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(200)
    }

    fn log_pattern(&self) -> Option<&str> {
        Some(&self.matching)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[("component", self.component.is_some()), ("pods", self.pods.is_some())])?;
        ensure!(self.container.is_none() || self.pods.is_some(), "`container` goes with `pods`");
        if self.node.is_empty() { Ok(()) } else { scope.shape.runs(self.runner(), &self.node) }
    }

    async fn nearest(&self, cluster: &Arc<Cluster>) -> Result<Option<String>> {
        Ok(self.pods.as_ref().and_then(|pods| super::nearest::pods(pods, cluster)))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let hosts = match self.node.is_empty() {
            true => self.runner().hosts(&cluster.shape),
            false => cluster.resolve_for(self.runner(), &self.node).await?,
        };
        let search = |host| {
            (
                host,
                Sampler::Logs(LogFilter {
                    matching: self.matching.clone(),
                    source: self.source(cluster, host),
                }),
            )
        };
        Ok(remote::merged(&cluster.machines, hosts.into_iter().map(search).collect(), cadence))
    }
}

impl LogsProbe {
    /// The component that is found wherever these logs can be.
    fn runner(&self) -> Component {
        self.component.unwrap_or(Component::Kubelet)
    }

    fn source(&self, cluster: &Cluster, host: Hostname) -> LogSource {
        if let Some(pods) = self.pods.clone() {
            return LogSource::Pods(Containers::matching(
                pods,
                self.container.as_ref().map(ToString::to_string),
            ));
        }
        match cluster.components.process(self.runner(), host).supervisor {
            Supervisor::Systemd(component) => LogSource::Unit(component),
            Supervisor::Manifest(component) => LogSource::Pods(containers_of(component)),
            Supervisor::Kubelet(containers) => LogSource::Pods(containers),
            Supervisor::Agent => LogSource::ExternalEtcd,
        }
    }
}
