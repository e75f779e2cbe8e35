//! The probes that run on one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::TryStreamExt;
use tokio::task::{AbortHandle, JoinSet};
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::{Cadence, Event, PULSE, PULSE_CADENCE};

use super::recorder::Recorder;
use crate::cluster::Cluster;
use crate::loading::Plan;
use crate::probes::{calls, pulse, start_all};

pub struct Probing<'a> {
    cluster: &'a Arc<Cluster>,
    recorder: &'a Arc<Recorder>,
    streams: &'a mut JoinSet<()>,
    /// Each of the scenario's probes, with what its samples depend on.
    running: BTreeMap<String, (String, AbortHandle)>,
}

impl<'a> Probing<'a> {
    /// Starts those that no scenario names: the pulse, and a lane for each client of a proxy.
    pub fn begin(
        cluster: &'a Arc<Cluster>,
        recorder: &'a Arc<Recorder>,
        streams: &'a mut JoinSet<()>,
    ) -> Self {
        let mut probing = Self { cluster, recorder, streams, running: BTreeMap::new() };
        probing.record((PULSE.to_owned(), PULSE_CADENCE, pulse::start(&cluster.machines)));
        for client in recorder.plan().unwatched_clients() {
            probing.record(calls::lane(cluster, client));
        }
        probing
    }

    fn record(&mut self, (probe, cadence, samples): (String, Cadence, Samples)) -> AbortHandle {
        self.recorder.record(Event::Probing { probe: probe.clone(), cadence });
        self.streams.spawn(self.recorder.clone().follow_probe(probe, samples))
    }

    /// Makes the plan's probes the ones that run. Those that run already go on undisturbed.
    pub async fn follow(&mut self, plan: &Plan) -> Result<()> {
        let mut wanted = plan.samplings();
        let outdated =
            self.running.extract_if(.., |probe, (sampling, _)| wanted.get(&**probe) != Some(sampling));
        for (probe, (_, task)) in Vec::from_iter(outdated) {
            task.abort();
            // A last sample of it would pass for one of a new probe of that name.
            while !task.is_finished() {
                tokio::task::yield_now().await;
            }
            self.recorder.record(Event::Retired { probe });
        }
        let missing = plan.probes.iter().filter(|(probe, _)| !self.running.contains_key(*probe)).collect();
        self.cluster.pods.catch_up().await;
        let mut starting = start_all(missing, &plan.criteria, self.cluster);
        while let Some(started) = starting.try_next().await? {
            let (probe, sampling) = (started.0.clone(), wanted.remove(&*started.0).unwrap_or_default());
            let task = self.record(started);
            self.running.insert(probe, (sampling, task));
        }
        Ok(())
    }
}
