//! Anybody's database, through two commands in a pod.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::protocol::ContainerCommand;
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::seconds;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{ACKNOWLEDGED, Conclusion, Metric, REQUESTS};
use unkind_core::vocabulary::values::{Name, Words};
use unkind_core::vocabulary::{Hostname, Outcome, Pods, Unit};

use super::journal::{NoEffect, Store};
use super::probe::Probe;
use super::vantage::Posting;
use super::workload;
use crate::cluster::{Cluster, ExecLine};

/// Checks a database for lost writes and for linearizability. Every 250ms one client writes while another reads,
/// and a third reads earlier writes back. The commands have `KEY` and `VALUE` in their environment, and `$KEY` and
/// `$VALUE` are filled in even without a shell. A status other than 0 means that the outcome is unknown.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct StoreProbe {
    /// The commands run in the first of these pods, and when that goes, in the next. Its image must have `env`.
    pod: Pods,
    /// Stores `VALUE`, a number, under `KEY`, and succeeds only once the store has acknowledged that.
    write: Words,
    /// Prints the value of `KEY`, or nothing if it has none.
    read: Words,
    /// The pod's container: any by default.
    container: Option<Name>,
}

pub fn metrics() -> Vec<Metric> {
    let own = [
        Metric::outcome("wrong", Outcome::Wrong, "a read printed what was never written to its key"),
        Metric::gauge(ACKNOWLEDGED, Unit::Number, "acknowledged writes so far to keys that are written once"),
        Metric::conclusion(Conclusion::Lost, "those of them that their latest read did not find"),
        workload::LINEARIZABLE,
    ];
    [&REQUESTS[..], &own].concat()
}

#[async_trait]
impl Probe for StoreProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(250)
    }

    fn timeout(&self) -> Duration {
        seconds(5)
    }

    fn commands(&self) -> Vec<&Words> {
        vec![&self.write, &self.read]
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let reach = Reach { posting: Posting::beside(&self.pod, cluster, false)?, lines: BTreeMap::new() };
        let store = InPod {
            probe: self.clone(),
            cluster: cluster.clone(),
            limit: cadence.timeout,
            reach: reach.into(),
        };
        Ok(workload::samples(Arc::new(store), cadence))
    }
}

struct InPod {
    probe: StoreProbe,
    cluster: Arc<Cluster>,
    limit: Duration,
    reach: Mutex<Reach>,
}

struct Reach {
    posting: Posting,
    lines: BTreeMap<Hostname, ExecLine>,
}

impl InPod {
    /// The id of the container to use now, and the line to its node.
    fn container(&self) -> Option<(String, ExecLine)> {
        let Reach { posting, lines } = &mut *self.reach.lock().unwrap_or_else(PoisonError::into_inner);
        let post = posting.post(&self.cluster).filter(|post| post.pod.is_some())?;
        let states = self.cluster.pods.states();
        let (_, pod) = states.pods().find(|(node, pod)| *node == post.host && pod.pid == post.pod)?;
        let is_wanted = |name: &str| self.probe.container.as_deref().is_none_or(|wanted| wanted == name);
        let container =
            pod.containers.iter().find(|container| container.pid.is_some() && is_wanted(&container.name))?;
        lines.retain(|_, line| !line.is_broken());
        let line = lines.entry(post.host).or_insert_with(|| self.cluster.machines.get(post.host).exec_line());
        Some((container.id.clone(), line.clone()))
    }

    async fn run(&self, what: &str, words: &Words, key: &str, value: &str) -> Result<String> {
        let (container, line) =
            self.container().ok_or_else(|| NoEffect("no such container runs".to_owned()))?;
        let command = ContainerCommand { container, command: filled(words, key, value), limit: self.limit };
        line.run(command).await?.checked(what)
    }
}

#[async_trait]
impl Store for InPod {
    async fn write(&self, key: &str, value: &str) -> Result<()> {
        self.run("`write`", &self.probe.write, key, value).await.map(drop)
    }

    async fn read(&self, key: &str) -> Result<String> {
        self.run("`read`", &self.probe.read, key, "").await
    }
}

/// Keys and values hold only letters, digits and dashes, so they are safe in any word.
fn filled(words: &Words, key: &str, value: &str) -> Vec<String> {
    static VARIABLE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\$(?:KEY\b|VALUE\b|\{(?:KEY|VALUE)\})").ok());
    let fill = |word: &String| {
        let meant = |found: &Captures| if found[0].contains("KEY") { key } else { value };
        VARIABLE.as_ref().map_or(word.clone(), |variable| variable.replace_all(word, meant).into_owned())
    };
    let environment = ["env".to_owned(), format!("KEY={key}"), format!("VALUE={value}")];
    environment.into_iter().chain(words.0.iter().map(fill)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_two_variables_are_filled_in() {
        let words = "put /d/${KEY}.v '$VALUE $KEYS $HOME'".parse().unwrap();
        assert_eq!(filled(&words, "k", "7"), ["env", "KEY=k", "VALUE=7", "put", "/d/k.v", "7 $KEYS $HOME"]);
    }
}
