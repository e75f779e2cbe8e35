//! One scenario's life, from an empty folder to its report.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use futures::TryStreamExt;
use futures::stream::{self, StreamExt};
use tokio::sync::SemaphorePermit;
use unkind_core::history::{Begin, Event, HISTORY_FORMAT, PULSE, PULSE_CADENCE};
use unkind_core::vocabulary::Release;

use super::invocation::{Invocation, fetch};
use super::recorder::Recorder;
use super::runner::{Options, Runner};
use super::site::{Site, Started};
use super::steps::Steps;
use super::trouble::{caught, failpoint};
use super::world::Real;
use super::{baseline, folders, schedule, wording};
use crate::actions::{Action, Overlaps, Remark};
use crate::cluster::{Blueprint, Cluster, LogSaver, inspect};
use crate::loading::Plan;
use crate::local::resources;
use crate::local::signals::interruptible;
use crate::probes::{calls, pulse, start_all};
use crate::report::{RunReport, Terminal, label, save_scenario};
use crate::supply::Supply;

impl Runner for Invocation {
    async fn run(&self, plan: &Arc<Plan>, options: Options, out: &Path) -> Result<RunReport> {
        let release = self.source.release(&plan.shape)?;
        let folder = folders::fresh(out, &folders::run_name(&plan.name, &release, &plan.settings))?;
        save_scenario(plan, &folder).context("saving the scenario")?;
        let live = self
            .terminal
            .hushed(options.quiet)
            .run(&label(&plan.name, &release, &plan.settings), options.among_others);
        let recorder = Arc::new(Recorder::create(&folder, plan.clone(), live)?);
        let mut run = Run {
            invocation: self,
            plan,
            options,
            release,
            folder: &folder,
            recorder: recorder.clone(),
            inotify: None,
            site: Site::new(recorder.clone()),
        };

        run.begin();
        let outcome = tokio::select! {
            biased;
            () = recorder.troubled() => Ok(()),
            outcome = interruptible(&self.interrupt, caught(Box::pin(run.fetch_and_measure()))) => outcome,
        };
        if let Err(error) = outcome {
            recorder.trouble(&error);
        }
        run.site.streams.shutdown().await;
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

    fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    fn room(&self) -> usize {
        schedule::default_jobs(self.survey.cores, self.survey.free_memory)
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_cancelled()
    }
}

/// A run, with all that teardown must find if its work is dropped at any point.
struct Run<'a> {
    invocation: &'a Invocation,
    plan: &'a Plan,
    options: Options,
    release: Release,
    folder: &'a Path,
    recorder: Arc<Recorder>,
    inotify: Option<SemaphorePermit<'a>>,
    site: Site,
}

impl Run<'_> {
    fn begin(&self) {
        let mut supply = BTreeMap::from([("source".to_owned(), self.invocation.source.to_string())]);
        supply.extend(
            self.invocation.supply().map(|open| ("engine".to_owned(), open.engine.endpoint().to_string())),
        );
        self.recorder.record(Event::Begin(Begin {
            format: HISTORY_FORMAT,
            scenario: self.plan.name.clone(),
            settings: self.plan.settings.clone(),
            release: self.release.clone(),
            without_faults: self.options.without_faults,
            watchful: true,
            strict: self.options.strict,
            command: wording::command(self.plan, &self.release, self.invocation.source, self.options),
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

    async fn fetch_and_measure(&mut self) -> Result<()> {
        let (invocation, plan) = (self.invocation, self.plan);
        let supply = invocation.supply()?;
        resources::check_disk(&supply.home)?;
        invocation.survey.check_watches()?;
        invocation.inotify.admit(&plan.shape)?;
        failpoint("preparing");
        supply.engine.revive(&supply.progress).await?;
        let parts = fetch(supply, &plan.shape, Some(plan)).await?;
        // Again, since the downloads may have used it up.
        resources::check_disk(&supply.home)?;
        supply.check_room_for_layers(&plan.shape).await?;

        let blueprint = Blueprint {
            shape: plan.shape.clone(),
            parts,
            egress: plan.egress,
            cold: self.options.cold,
            survey: invocation.survey.clone(),
            shuts_down: plan.actions().any(|action| matches!(action, Action::Shutdown(_))),
        };
        self.inotify = Some(invocation.inotify.reserve(&plan.shape, &self.recorder.live).await?);
        let permit = invocation.boots.acquire().await?;

        // Fetching and waiting for a turn are not the scenario's time.
        let limit = self.options.time_limit.unwrap_or(schedule::time_limit(plan));
        let outcome = tokio::time::timeout(limit, self.measure(supply, blueprint, permit)).await;
        outcome.map_err(|_| {
            anyhow!(
                "the time limit of {} ran out; `--time-limit` raises it",
                humantime::format_duration(limit)
            )
        })?
    }

    async fn measure(
        &mut self,
        supply: &Arc<Supply>,
        blueprint: Blueprint,
        permit: SemaphorePermit<'_>,
    ) -> Result<()> {
        self.recorder.record(Event::Creating {});
        let Started { cluster, warm } =
            self.site.bring_up(supply, blueprint, self.plan, self.options).await?;
        let (versions, containerd, image) = tokio::try_join!(
            inspect::versions(&cluster),
            inspect::containerd_version(&cluster),
            inspect::own_images_version(&cluster)
        )?;
        let models = cluster.network.model.get().map(|model| model.of.clone()).into_iter().collect();
        self.recorder.record(Event::Ready { versions, models, warm, containerd, image: image.clone() });
        for text in inspect::ignored_settings(&cluster, image.as_ref(), &self.release.kubernetes).await? {
            self.recorder.record(Event::Warned { text });
        }
        cluster.machines.begin_measuring().await?;
        drop(permit);

        self.start_probes(&cluster).await?;
        baseline::establish(self.plan, &self.recorder).await?;
        let steps = Steps {
            plan: self.plan,
            world: &Real {
                cluster: &cluster,
                supply,
                folder: &self.plan.folder,
                overlaps: Overlaps::default(),
            },
            recorder: &self.recorder,
            without_faults: self.options.without_faults,
        };
        steps.run().await?;
        cluster.api_proxy.verify().await
    }

    async fn start_probes(&mut self, cluster: &Arc<Cluster>) -> Result<()> {
        let starting = start_all(&self.plan.probes, &self.plan.criteria, cluster);
        let own = (PULSE.to_owned(), PULSE_CADENCE, pulse::start(&cluster.machines));
        let lanes = self.plan.unwatched_clients().into_iter().map(|client| calls::lane(cluster, client));
        let mut starting = stream::iter([own].into_iter().chain(lanes).map(Ok)).chain(starting);
        while let Some((probe, cadence, samples)) = starting.try_next().await? {
            self.recorder.record(Event::Probing { probe: probe.clone(), cadence });
            self.site.streams.spawn(self.recorder.clone().follow_probe(probe, samples));
        }
        Ok(())
    }

    async fn save_logs(&self) -> Result<()> {
        let Some(cluster) = &self.site.cluster else { return Ok(()) };
        let saver = LogSaver { machines: cluster.machines.clone(), secrets: self.recorder.secrets.clone() };
        failpoint("collecting");
        for error in saver.save_logs(&self.folder.join("logs")).await {
            self.recorder.live.note(&self.recorder.secrets.redact(&format!("not saved: {error:#}")));
        }
        Ok(())
    }

    async fn tear_down(&mut self) -> Result<()> {
        let Some(claim) = self.site.take_claim().await? else { return Ok(()) };
        let supply = self.invocation.supply()?;
        match &self.site.cluster {
            Some(cluster)
                if self.options.keep && self.site.booted && !self.invocation.interrupt.is_cancelled() =>
            {
                claim.keep()?;
                // Nobody will be there to notice the first claim.
                if let Err(error) = cluster.disks.serve_claims().await {
                    self.recorder.live.note(&format!("claims will not be served: {error:#}"));
                }
                self.inotify.take().into_iter().for_each(|permit| self.invocation.inotify.keep(permit));
                self.recorder.live.note(&wording::how_to_reach(cluster, &*supply.engine));
                Ok(())
            }
            _ => {
                supply.engine.revive(&supply.progress).await?;
                claim.slot.clear(&*supply.engine).await.map(drop)
            }
        }
    }
}
