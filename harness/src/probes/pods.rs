//! Which pods live, by their nodes' account, and which are ready, by the API's.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::values::Name;
use unkind_core::vocabulary::{Pods, Selector, Unit};

use super::nearest;
use super::probe::Probe;
use crate::cluster::readiness::is_ready_pod;
use crate::cluster::{Api, Cluster, Location};

/// Counts some pods every 400ms. Only `ready` needs the API; the rest comes from the nodes' runtimes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct PodsProbe {
    /// A label selector.
    selector: Selector,
    /// Every namespace by default.
    namespace: Option<Name>,
}

pub fn metrics() -> Vec<Metric> {
    vec![
        Metric::gauge("running", Unit::Number, "pods with a live container"),
        Metric::gauge("ready", Unit::Number, "pods that the API calls ready"),
        Metric::tally("killed", "pods whose sandbox stopped or vanished, unless they had succeeded"),
        Metric::tally(
            "restarted",
            "containers that exited, except with status 0 as an init container or in a pod that is meant to end",
        ),
    ]
}

pub fn location(pods: &Pods) -> Location {
    let scope =
        pods.namespace.as_ref().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    Location { selector: Some(pods.selector.clone()), ..Location::at(format!("/api/v1{scope}/pods")) }
}

async fn ready(api: Api, location: Location) -> Result<(usize, bool)> {
    let pods = api.read_all(&location.path()).await?;
    Ok((pods.iter().filter(|pod| is_ready_pod(pod)).count(), !pods.is_empty()))
}

impl PodsProbe {
    fn pods(&self) -> Pods {
        Pods { selector: self.selector.clone(), namespace: self.namespace.clone() }
    }
}

#[async_trait]
impl Probe for PodsProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(400)
    }

    fn delay(&self) -> Duration {
        Duration::from_millis(700)
    }

    async fn nearest(&self, cluster: &Arc<Cluster>) -> Result<Option<String>> {
        Ok(nearest::pods(&self.pods(), cluster))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        cluster.pods.await_reports().await?;
        let pods = self.pods();
        let (cluster, mut cursor) = (cluster.clone(), cluster.pods.states().endings.len());
        let begin = move || {
            cluster.pods.check()?;
            let (states, mut sample) = (cluster.pods.states(), Sample::default());
            let matching: Vec<_> = states.pods().map(|(_, pod)| pod).filter(|pod| pod.is_in(&pods)).collect();
            sample.set("running", matching.iter().filter(|pod| pod.is_running()).count());
            for ending in states.endings.iter().skip(cursor).filter(|ending| ending.pod.is_in(&pods)) {
                let tally = if ending.container.is_some() { "restarted" } else { "killed" };
                sample.count(tally, &format!("{} on {}", ending.pod.title(), ending.node));
            }
            cursor = states.endings.len();
            sample.vacuous = matching.is_empty() && sample.seen.is_empty();
            Ok((sample, ready(cluster.api.clone(), location(&pods))))
        };
        let mut vacuous = true;
        Ok(schedule::staged(cadence, begin, move |sample, listed: Result<(usize, bool)>, _| {
            // The tallies do not depend on the API, so its failure leaves the sample sighted.
            match listed {
                Ok((ready, matched)) => {
                    sample.set("ready", ready);
                    vacuous &= !matched;
                }
                Err(error) => sample.explain(&format!("`ready` needs the API: {error:#}")),
            }
            vacuous &= sample.vacuous;
            sample.vacuous = vacuous;
        }))
    }
}
