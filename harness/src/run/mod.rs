//! One scenario's lifecycle, from an empty folder to its report.

mod allowance;
mod baseline;
mod bring_up;
pub mod folders;
pub mod leftovers;
mod recorder;
mod rig;
pub mod schedule;
mod steps;
pub mod suite;
mod trouble;
mod wording;
mod world;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures::TryStreamExt;
use futures::stream::{self, FuturesUnordered, StreamExt};
pub use rig::{Rig, Sourcing, fetch};
use tokio::sync::SemaphorePermit;
use tokio::task::{JoinHandle, JoinSet};

use crate::cluster::{Blueprint, Claim, Cluster};
use crate::faults::Overlaps;
use crate::history::{self, Begin, Event};
use crate::probes::pulse;
use crate::report::{RunReport, SCENARIO_FILE, label};
use crate::scenario::{Plan, Release, Remark};
use crate::signals::interruptible;
use crate::supply::{Supply, host};
use recorder::Recorder;
use steps::Steps;
pub use trouble::caught;
use trouble::failpoint;
use world::Real;

/// How every run of an invocation goes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub without_faults: bool,
    pub strict: bool,
    pub keep: bool,
    pub cold: bool,
    pub time_limit: Option<Duration>,
    /// Each line names its run.
    pub among_others: bool,
    /// The caller judges the run in its own way, so the usual verdict is not printed.
    pub own_verdict: bool,
}

/// Runs a plan in a new folder of `out`. Whatever goes wrong once it has begun is in the report.
pub async fn perform(rig: &Rig, plan: &Arc<Plan>, options: Options, out: &Path) -> Result<RunReport> {
    let release = rig.source.release(&plan.shape)?;
    let folder = folders::fresh(out, &folders::run_name(&plan.name, &release, &plan.settings))?;
    std::fs::write(folder.join(SCENARIO_FILE), &plan.text).context("saving the scenario")?;
    let live = rig.terminal.run(&label(&plan.name, &release, &plan.settings), options.among_others);
    let recorder = Arc::new(Recorder::create(&folder, plan.clone(), live)?);
    let mut run = Run {
        rig,
        plan,
        options,
        release,
        folder: &folder,
        recorder: recorder.clone(),
        inotify: None,
        claiming: None,
        claim: None,
        cluster: None,
        booted: false,
        streams: JoinSet::new(),
    };

    run.begin();
    let outcome = tokio::select! {
        biased;
        () = recorder.troubled() => Ok(()),
        outcome = interruptible(&rig.interrupt, caught(Box::pin(run.conduct()))) => outcome,
    };
    if let Err(error) = outcome {
        recorder.trouble(&error);
    }
    run.streams.shutdown().await;
    if let Err(error) = caught(run.save_logs()).await {
        recorder.live.note(&format!("the logs were not saved: {error:#}"));
    }
    if let Err(error) = caught(run.tear_down()).await {
        recorder.trouble(&error.context("the cluster was not removed; run `unkind clean`"));
    }
    recorder.record(Event::End {});

    let saved = folder.clone();
    let report = tokio::task::spawn_blocking(move || RunReport::of(&saved)).await??;
    if !options.own_verdict {
        recorder.live.finish(&report);
    }
    Ok(report)
}

/// A run, with all that teardown must find if `conduct` is dropped at any point.
struct Run<'a> {
    rig: &'a Rig,
    plan: &'a Plan,
    options: Options,
    release: Release,
    folder: &'a Path,
    recorder: Arc<Recorder>,
    inotify: Option<SemaphorePermit<'a>>,
    claiming: Option<JoinHandle<Result<Claim>>>,
    claim: Option<Claim>,
    cluster: Option<Arc<Cluster>>,
    booted: bool,
    streams: JoinSet<()>,
}

impl Run<'_> {
    fn begin(&self) {
        let mut supply = BTreeMap::from([("source".to_owned(), self.rig.source.to_string())]);
        supply.extend(self.rig.supply().map(|open| ("engine".to_owned(), open.engine.choice.to_string())));
        self.recorder.record(Event::Begin(Begin {
            format: history::FORMAT,
            scenario: self.plan.name.clone(),
            settings: self.plan.settings.clone(),
            release: self.release.clone(),
            without_faults: self.options.without_faults,
            watchful: true,
            strict: self.options.strict,
            command: wording::command(self.plan, &self.release, self.rig.source, self.options),
            supply,
            unix_micros: self.recorder.unix_origin,
        }));
        for remark in &self.plan.remarks {
            match remark {
                Remark::Note(note) => self.recorder.live.note(note),
                Remark::Warning(text) => drop(self.recorder.record(Event::Warned { text: text.clone() })),
            }
        }
    }

    async fn conduct(&mut self) -> Result<()> {
        let (rig, plan) = (self.rig, self.plan);
        let supply = rig.supply()?;
        host::check_room(&supply.home)?;
        rig.inotify.admit(&plan.shape)?;
        failpoint("preparing");
        supply.engine.revive(&supply.progress).await?;
        let parts = fetch(supply, &plan.shape, plan.actions().collect()).await?;
        // Again, since the downloads may have used it up.
        host::check_room(&supply.home)?;
        supply.check_room_for_layers(&plan.shape).await?;

        let blueprint =
            Blueprint { shape: plan.shape.clone(), parts, egress: plan.egress, cold: self.options.cold };
        self.inotify = Some(rig.inotify.reserve(&plan.shape, &self.recorder.live).await?);
        let permit = rig.boots.acquire().await?;

        // Fetching and waiting for a turn are not the scenario's time.
        let limit = self.options.time_limit.unwrap_or(schedule::time_limit(plan));
        let outcome = tokio::time::timeout(limit, self.play(supply, blueprint, permit)).await;
        outcome.map_err(|_| {
            anyhow!(
                "the time limit of {} ran out; `--time-limit` raises it",
                humantime::format_duration(limit)
            )
        })?
    }

    async fn play(
        &mut self,
        supply: &Arc<Supply>,
        blueprint: Blueprint,
        permit: SemaphorePermit<'_>,
    ) -> Result<()> {
        self.recorder.record(Event::Creating {});
        let cluster = self.bring_up(supply, blueprint).await?;
        let (versions, containerd, image) =
            tokio::try_join!(cluster.versions(), cluster.containerd_version(), cluster.own_images_version())?;
        let (models, warm) = (cluster.models(), cluster.is_warm());
        self.recorder.record(Event::Ready { versions, models, warm, containerd, image: image.clone() });
        for text in cluster.ignored_settings(image.as_ref(), &self.release.kubernetes).await? {
            self.recorder.record(Event::Warned { text });
        }
        cluster.begin_measuring().await?;
        drop(permit);

        self.start_probes(&cluster).await?;
        baseline::establish(self.plan, &self.recorder).await?;
        let steps = Steps {
            plan: self.plan,
            world: &Real { cluster: &cluster, folder: &self.plan.folder, overlaps: Overlaps::default() },
            recorder: &self.recorder,
            without_faults: self.options.without_faults,
        };
        steps.run().await
    }

    async fn start_probes(&mut self, cluster: &Arc<Cluster>) -> Result<()> {
        let starting = FuturesUnordered::new();
        for (name, spec) in &self.plan.probes {
            starting.push(async move {
                let cadence = spec.cadence();
                let samples = spec.probe.start(cluster, cadence).await;
                let samples = samples.with_context(|| format!("the probe `{name}` did not start"))?;
                anyhow::Ok((name.clone(), cadence, samples))
            });
        }
        let own = (history::PULSE.to_owned(), pulse::CADENCE, pulse::start(cluster)?);
        let mut starting = stream::iter([Ok(own)]).chain(starting);
        while let Some((probe, cadence, samples)) = starting.try_next().await? {
            self.recorder.record(Event::Probing { probe: probe.clone(), cadence });
            self.streams.spawn(self.recorder.clone().follow_probe(probe, samples));
        }
        Ok(())
    }

    async fn save_logs(&self) -> Result<()> {
        let Some(cluster) = &self.cluster else { return Ok(()) };
        failpoint("collecting");
        for error in cluster.save_logs(&self.folder.join("logs")).await {
            self.recorder.live.note(&self.recorder.secrets.redact(&format!("not saved: {error:#}")));
        }
        Ok(())
    }

    async fn tear_down(&mut self) -> Result<()> {
        if let Some(task) = self.claiming.take() {
            self.claim = task.await?.ok();
        }
        let Some(claim) = self.claim.take() else { return Ok(()) };
        match &self.cluster {
            Some(cluster) if self.options.keep && self.booted && !self.rig.interrupt.is_cancelled() => {
                claim.keep()?;
                self.inotify.take().into_iter().for_each(|permit| self.rig.inotify.keep(permit));
                self.recorder.live.note(&wording::how_to_reach(cluster));
                Ok(())
            }
            _ => {
                let supply = self.rig.supply()?;
                supply.engine.revive(&supply.progress).await?;
                claim.slot.clear(&supply.engine).await.map(drop)
            }
        }
    }
}
