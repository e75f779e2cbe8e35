//! A run's cluster, from claiming its slot to the end of the set-up.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use futures::TryFutureExt;
use tokio::task::{JoinHandle, JoinSet};
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Client, Nature};

use super::recorder::Recorder;
use super::runner::Options;
use super::trouble::failpoint;
use super::world;
use crate::actions::{Action, Overlaps, Stage, review};
use crate::cluster::{
    Blueprint, Builder, Claim, Cluster, Phase, Teller, await_working, casualty, observe, works,
};
use crate::loading::Plan;
use crate::supply::Supply;

/// All that teardown must find if a start is dropped at any point.
pub struct Site {
    recorder: Arc<Recorder>,
    claiming: Option<JoinHandle<Result<Claim>>>,
    claim: Option<Claim>,
    pub cluster: Option<Arc<Cluster>>,
    /// Whether the cluster got far enough to be worth keeping.
    pub booted: bool,
    pub streams: JoinSet<()>,
}

pub struct Started {
    pub cluster: Arc<Cluster>,
    /// Whether it came from a checkpoint.
    pub warm: bool,
}

/// Why a cluster did not get ready. Only the first can be a bad checkpoint's doing.
enum Stumble {
    Boot(anyhow::Error),
    SetUp(anyhow::Error),
}

impl Site {
    pub fn new(recorder: Arc<Recorder>) -> Self {
        Self { recorder, claiming: None, claim: None, cluster: None, booted: false, streams: JoinSet::new() }
    }

    /// The slot to clear or to keep, if one was claimed.
    pub async fn take_claim(&mut self) -> Result<Option<Claim>> {
        if let Some(task) = self.claiming.take() {
            self.claim = task.await?.ok();
        }
        Ok(self.claim.take())
    }

    pub async fn bring_up(
        &mut self,
        supply: &Arc<Supply>,
        blueprint: Blueprint,
        plan: &Plan,
        options: Options,
    ) -> Result<Started> {
        let is_wanted = |action: &Action| !(options.without_faults && action.nature() == Nature::Fault);
        let setup: Vec<_> = plan.placed_setup().filter(|(action, _)| is_wanted(action)).collect();
        let mut may_retry = true;
        loop {
            let builder = self.allot(supply, blueprint.clone()).await?;
            let (cluster, overlaps) = (&builder.cluster, &Overlaps::default());
            let stage = Stage { cluster, supply, folder: &plan.folder, step: None, overlaps };
            let outcome = self.start_watched(&builder, &stage, &setup, plan.api_clients()).await;
            let phase = *builder.phases.follow().borrow();
            // A program of the user's own fails no differently after a cold start.
            may_retry &= phase < Phase::Components || cluster.shape.components.is_empty();
            match outcome {
                Ok(()) => return Ok(Started { cluster: cluster.clone(), warm: builder.is_warm() }),
                Err(Stumble::Boot(error)) if may_retry && builder.is_warm() => {
                    may_retry = false;
                    self.recorder
                        .live
                        .note(&format!("the checkpoint did not start, so starting afresh: {error:#}"));
                    self.streams.shutdown().await;
                    builder.discard_checkpoint()?;
                    // This removes the slot's network too, so the slot must be claimed again.
                    cluster.machines.slot.clear(&*supply.engine).await?;
                    (self.cluster, self.claim, self.booted) = (None, None, false);
                }
                Err(Stumble::Boot(error)) => {
                    return Err(error.context(format!("the cluster did not start ({phase})")));
                }
                Err(Stumble::SetUp(error)) => return Err(error.context("the set-up failed")),
            }
        }
    }

    async fn allot(&mut self, supply: &Arc<Supply>, blueprint: Blueprint) -> Result<Builder> {
        // A task of its own, since a claim dropped halfway would leave a network that nobody removes.
        let (shared, egress, first) = (supply.clone(), blueprint.egress, blueprint.usual_slot());
        let survey = blueprint.survey.clone();
        let task = tokio::spawn(async move {
            Claim::take(&shared.home, &*shared.engine, first, egress, &survey.routes).await
        });
        let taken = self.claiming.insert(task).await;
        self.claiming = None;
        let slot = self.claim.insert(taken??).slot.clone();
        let (secrets, recorder) = (self.recorder.secrets.clone(), Arc::downgrade(&self.recorder));
        let teller = Teller::new(move |event| {
            if let Some(recorder) = recorder.upgrade() {
                recorder.record(event);
            }
        });
        let builder = Builder::new(supply.clone(), slot, blueprint, secrets, teller).await?;
        self.cluster = Some(builder.cluster.clone());
        Ok(builder)
    }

    /// Shows each phase of the start, and ends it as soon as it is hopeless.
    async fn start_watched(
        &mut self,
        builder: &Builder,
        stage: &Stage<'_>,
        setup: &[(&Action, &Path)],
        api_clients: Vec<Client>,
    ) -> Result<(), Stumble> {
        let (recorder, mut phases) = (self.recorder.clone(), builder.phases.follow());
        phases.mark_changed();
        let mut start = Box::pin(self.start(builder, stage, setup, api_clients));
        let mut casualty = Box::pin(casualty(&builder.cluster.machines));
        loop {
            tokio::select! {
                biased;
                Ok(()) = phases.changed() => recorder.live.starting(&phases.borrow().to_string()),
                error = &mut casualty => return Err(Stumble::Boot(error)),
                outcome = &mut start => return outcome,
            }
        }
    }

    async fn start(
        &mut self,
        builder: &Builder,
        stage: &Stage<'_>,
        setup: &[(&Action, &Path)],
        api_clients: Vec<Client>,
    ) -> Result<(), Stumble> {
        builder.boot().await.map_err(Stumble::Boot)?;
        self.booted = true;
        failpoint("creating");
        let Cluster { api, api_proxy, shape, pods, objects, disks, directory, .. } = &*builder.cluster;
        let secrets = observe::learn_secrets(api, self.recorder.secrets.clone());
        for events in
            [pods.observe(), directory.observe(api), observe::warnings(api), secrets, disks.attend()]
        {
            self.streams.spawn(self.recorder.clone().follow_events(events));
        }
        pods.await_reports().await.map_err(Stumble::Boot)?;
        api_proxy.install(api_clients).await.context("the API's proxy").map_err(Stumble::SetUp)?;
        let (working, set_up) = (await_working(api, shape), set_up(stage, setup));
        let awaited = match shape.left_to_setup() {
            None => tokio::try_join!(working.map_err(Stumble::Boot), set_up.map_err(Stumble::SetUp))?.1,
            Some(left) => match set_up.and_then(|awaited| working.map_ok(|()| awaited)).await {
                Err(error) if works(api, shape).await.is_err() => {
                    return Err(Stumble::SetUp(
                        error.context(format!("{left} to it, and that does not work yet")),
                    ));
                }
                outcome => outcome.map_err(Stumble::SetUp)?,
            },
        };
        until(seconds(60), "the API server", || review(&builder.cluster)).await.map_err(Stumble::SetUp)?;
        objects.await_ready(&awaited).await.map_err(Stumble::SetUp)
    }
}

/// Returns the objects that must be ready before the scenario starts.
async fn set_up(stage: &Stage<'_>, actions: &[(&Action, &Path)]) -> Result<Vec<String>> {
    let mut awaited = Vec::new();
    for (action, folder) in actions {
        awaited.extend(world::act(action, &Stage { folder, ..*stage }).await?.awaited);
    }
    Ok(awaited)
}

#[cfg(test)]
mod tests {
    use unkind_agent::kernel::survey::Survey;
    use unkind_core::vocabulary::Shape;

    use super::*;
    use crate::engine::ScriptedEngine;
    use crate::loading::tests::plan;
    use crate::report::Terminal;
    use crate::supply::Parts;

    /// The scripted supply's kind fails, so the error shows whether a cold start was tried.
    #[tokio::test]
    async fn a_checkpoint_that_does_not_start_is_discarded_for_one_cold_start() {
        let (state, engine) =
            (tempfile::tempdir().unwrap(), ScriptedEngine::new(|_| anyhow::bail!("no agent")));
        let (supply, plan) = (
            Supply::scripted(engine.clone(), state.path()),
            Arc::new(plan("version: 1\nsteps: [{for: 1s}]")),
        );
        let recorder = Recorder::create(state.path(), plan.clone(), Terminal::silent().run("test", false));
        let mut site = Site::new(Arc::new(recorder.unwrap()));
        let blueprint = Blueprint {
            shape: Shape::default(),
            parts: Parts::scripted(),
            egress: false,
            cold: false,
            survey: Survey::unknown().into(),
            shuts_down: false,
        };
        let checkpoint = site.allot(&supply, blueprint.clone()).await.unwrap().store_bad_checkpoint();

        for starts in [2, 1] {
            drop(site.take_claim().await);
            *engine.networks_created.lock().unwrap() = 0;
            let error =
                site.bring_up(&supply, blueprint.clone(), &plan, Options::default()).await.err().unwrap();
            assert!(format!("{error:#}").contains("false create cluster"), "{error:#}");
            assert_eq!(*engine.networks_created.lock().unwrap(), starts);
            assert!(!checkpoint.exists());
        }
    }
}
