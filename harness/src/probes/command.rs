//! A command, run again and again on a machine or in a container.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::{Containers, Errand, Launch, Sampler};
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::seconds;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{Metric, REQUESTS};
use unkind_core::vocabulary::values::{Name, Words};
use unkind_core::vocabulary::{Hostname, Pods, Scope, Target, Unit};

use super::following::{Aim, Following};
use super::probe::Probe;
use super::vantage::Posting;
use crate::cluster::{Cluster, users_command};

/// Runs a command every 250ms, on a machine or in a pod. A status other than 0 is an error.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct CommandProbe {
    /// The command, split as a shell would split it and run without one.
    run: Words,
    /// The machine: by default `client`, where kubectl works. On an etcd member's, etcdctl does.
    node: Option<Target>,
    /// In place of `node`: runs in the first of these pods, and when that goes, in the next.
    pod: Option<Pods>,
    /// The pod's container: any by default.
    container: Option<Name>,
}

pub fn metrics() -> Vec<Metric> {
    let own = [
        Metric::gauge("output", Unit::Text, "the first 400 characters of its standard output, trimmed"),
        Metric::gauge("status", Unit::Number, "its exit status"),
    ];
    [&REQUESTS[..], &own].concat()
}

#[async_trait]
impl Probe for CommandProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(250)
    }

    fn timeout(&self) -> Duration {
        seconds(5)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.node.is_none() || self.pod.is_none(), "give `node` or `pod`, not both");
        ensure!(self.container.is_none() || self.pod.is_some(), "`container` goes with `pod`");
        self.node.iter().try_for_each(|node| scope.shape.has(std::slice::from_ref(node)))
    }

    fn commands(&self) -> Vec<&Words> {
        vec![&self.run]
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let host =
            cluster.resolve_one(self.node.as_ref().unwrap_or(&Target::Hostname(Hostname::Client))).await?;
        let posting = match &self.pod {
            Some(pods) => Posting::beside(pods, cluster, false)?,
            None => Posting::Machines(vec![host]),
        };
        let inside = self
            .pod
            .clone()
            .map(|pods| Containers::matching(pods, self.container.as_ref().map(ToString::to_string)));
        let launch = match inside {
            Some(_) => Launch { words: self.run.0.clone(), ..Launch::default() },
            None => users_command(host, &self.run.0),
        };
        let run = Errand { launch, inside, pod: None };
        let remote = move |aim: Aim| Ok(Sampler::Command(Errand { pod: aim.post.pod, ..run.clone() }));
        Ok(Following { cluster: cluster.clone(), posting, address: None, remote, cadence }.samples())
    }
}
