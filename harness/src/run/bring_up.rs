//! A run's cluster, from claiming its slot to the end of the set-up.

use std::sync::Arc;

use anyhow::Result;
use futures::TryFutureExt;

use super::trouble::failpoint;
use super::{Run, world};
use crate::cluster::{Blueprint, Claim, Cluster, Phase};
use crate::faults::{Nature, Overlaps, Stage};
use crate::supply::Supply;

/// Why a cluster did not get ready. Only the first can be a bad checkpoint's doing.
enum Stumble {
    Boot(anyhow::Error),
    SetUp(anyhow::Error),
}

impl Run<'_> {
    pub(super) async fn bring_up(
        &mut self,
        supply: &Arc<Supply>,
        blueprint: Blueprint,
    ) -> Result<Arc<Cluster>> {
        let mut may_retry = true;
        loop {
            let cluster = self.allot(supply, blueprint.clone()).await?;
            let outcome = self.start_watched(&cluster).await;
            let phase = *cluster.phases().borrow();
            // A program of the user's own fails no differently after a cold start.
            may_retry &= phase < Phase::Components || cluster.shape.components.is_empty();
            match outcome {
                Ok(()) => return Ok(cluster),
                Err(Stumble::Boot(error)) if may_retry && cluster.is_warm() => {
                    may_retry = false;
                    self.recorder
                        .live
                        .note(&format!("the checkpoint did not start, so starting afresh: {error:#}"));
                    self.streams.shutdown().await;
                    cluster.discard_checkpoint().await?;
                    // This removes the slot's network too, so the slot must be claimed again.
                    cluster.slot.clear(&supply.engine).await?;
                    (self.cluster, self.claim, self.booted) = (None, None, false);
                }
                Err(Stumble::Boot(error)) => {
                    return Err(error.context(format!("the cluster did not start ({phase})")));
                }
                Err(Stumble::SetUp(error)) => return Err(error.context("the set-up failed")),
            }
        }
    }

    async fn allot(&mut self, supply: &Arc<Supply>, blueprint: Blueprint) -> Result<Arc<Cluster>> {
        // A task of its own, since a claim dropped halfway would leave a network that nobody removes.
        let (shared, egress, first) = (supply.clone(), blueprint.egress, blueprint.usual_slot());
        let task =
            tokio::spawn(async move { Claim::take(&shared.home, &shared.engine, first, egress).await });
        let taken = self.claiming.insert(task).await;
        self.claiming = None;
        let slot = self.claim.insert(taken??).slot.clone();
        let cluster = Cluster::new(supply.clone(), slot, blueprint, self.recorder.secrets.clone()).await?;
        Ok(self.cluster.insert(Arc::new(cluster)).clone())
    }

    /// Shows each phase of the start, and ends it as soon as it is hopeless.
    async fn start_watched(&mut self, cluster: &Arc<Cluster>) -> Result<(), Stumble> {
        let (recorder, mut phases) = (self.recorder.clone(), cluster.phases());
        phases.mark_changed();
        let (mut start, mut casualty) = (Box::pin(self.start(cluster)), Box::pin(cluster.casualty()));
        loop {
            tokio::select! {
                biased;
                Ok(()) = phases.changed() => recorder.live.starting(&phases.borrow().to_string()),
                error = &mut casualty => return Err(Stumble::Boot(error)),
                outcome = &mut start => return outcome,
            }
        }
    }

    async fn start(&mut self, cluster: &Arc<Cluster>) -> Result<(), Stumble> {
        cluster.boot().await.map_err(Stumble::Boot)?;
        self.booted = true;
        failpoint("creating");
        for events in [cluster.observe().map_err(Stumble::Boot)?, cluster.learn_secrets()] {
            self.streams.spawn(self.recorder.clone().follow_events(events));
        }
        cluster.await_census().await.map_err(Stumble::Boot)?;
        let ((), awaited) = tokio::try_join!(
            cluster.await_working().map_err(Stumble::Boot),
            self.set_up(cluster).map_err(Stumble::SetUp),
        )?;
        cluster.await_ready(&awaited).await.map_err(Stumble::SetUp)
    }

    /// Returns the objects that must be ready before the scenario starts.
    async fn set_up(&self, cluster: &Arc<Cluster>) -> Result<Vec<String>> {
        let stage = Stage { cluster, folder: &self.plan.folder, step: None, overlaps: &Overlaps::default() };
        let mut awaited = Vec::new();
        for action in &self.plan.setup {
            if !(self.options.without_faults && matches!(action.nature(), Nature::Fault)) {
                awaited.extend(world::act(action, &stage).await?.awaited);
            }
        }
        Ok(awaited)
    }
}
