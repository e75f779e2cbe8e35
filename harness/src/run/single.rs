//! One scenario's life, from an empty folder to its report.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::sync::SemaphorePermit;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use unkind_agent::wait::seconds;
use unkind_core::history::Event;

use super::deadline::Deadline;
use super::invocation::{Invocation, fetch};
use super::logbook::Logbook;
use super::probing::Probing;
use super::recorder::Recorder;
use super::runner::{Options, Runner};
use super::site::{Site, Started};
use super::steps::Steps;
use super::trouble::{caught, failpoint};
use super::world::Real;
use super::{baseline, schedule, wording};
use crate::actions::Overlaps;
use crate::cluster::{Blueprint, Cluster, LogSaver, inspect};
use crate::loading::Plan;
use crate::local::resources;
use crate::local::signals::interruptible;
use crate::report::{RunReport, Terminal};
use crate::supply::Supply;

/// A cluster that waits for a save uses the processor, and its history grows.
const LONGEST_WAIT: Duration = seconds(30 * 60);

impl Runner for Invocation {
    async fn prepare(&self, plan: &Plan) {
        let fetching = async {
            let supply = self.supply()?;
            resources::check_disk(&supply.home)?;
            fetch(supply, &plan.shape, Some(plan)).await
        };
        let _ = interruptible(&self.interrupt, caught(fetching)).await;
    }

    async fn run(&self, plan: &Arc<Plan>, options: Options, out: &Path) -> Result<RunReport> {
        let logbook = Logbook::open(self, plan, options, out)?;
        logbook.begin(self, plan)?;
        logbook.remark(plan);
        conduct(self, &logbook, None).await;
        let report = logbook.judge().await?;
        if !options.own_verdict {
            logbook.recorder.live.finish(&report);
        }
        Ok(report)
    }

    fn terminal(&self) -> &Terminal {
        &self.terminal
    }

    fn room(&self) -> usize {
        schedule::default_jobs(self.survey.cores, self.survey.free_memory)
    }

    fn spare_weight(&self, running: usize) -> Option<usize> {
        self.load.spare_weight(running)
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.is_cancelled()
    }
}

/// Starts a cluster, runs the logbook's plan on it and removes it. With a `call`, the steps wait until that is
/// cancelled, and are then those of the plan that the logbook has by that time.
pub async fn conduct(invocation: &Invocation, logbook: &Logbook, call: Option<&CancellationToken>) {
    let recorder = &logbook.recorder;
    let mut run =
        Run { invocation, logbook, recorder, call, inotify: None, site: Site::new(recorder.clone()) };
    let outcome = tokio::select! {
        biased;
        () = recorder.troubled() => Ok(()),
        outcome = interruptible(&invocation.interrupt, caught(Box::pin(run.fetch_and_measure()))) => outcome,
    };
    if let Err(error) = outcome {
        recorder.trouble(&error);
    }
    run.site.streams.shutdown().await;
    if call.is_none_or(CancellationToken::is_cancelled)
        && let Err(error) = caught(run.save_logs()).await
    {
        recorder.live.note(&format!("the logs were not saved: {error:#}"));
    }
    if let Err(error) = caught(run.tear_down()).await {
        // Even of a cluster that nobody has asked for.
        call.inspect(|_| recorder.live.speak_up());
        recorder.trouble(&error.context("the cluster was not removed; run `unkind clean`"));
    }
    recorder.record(Event::End {});
}

/// A run, with all that teardown must find if its work is dropped at any point.
struct Run<'a> {
    invocation: &'a Invocation,
    logbook: &'a Logbook,
    recorder: &'a Arc<Recorder>,
    call: Option<&'a CancellationToken>,
    inotify: Option<SemaphorePermit<'a>>,
    site: Site,
}

impl Run<'_> {
    async fn fetch_and_measure(&mut self) -> Result<()> {
        let (invocation, plan, options) = (self.invocation, &*self.recorder.plan(), self.logbook.options);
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
            cold: options.cold,
            survey: invocation.survey.clone(),
            shuts_down: plan.shuts_down(),
        };
        self.inotify = Some(invocation.inotify.reserve(&plan.shape, &self.recorder.live).await?);
        let permit = invocation.boots.acquire().await?;

        // Fetching, and waiting for a turn or for a save, are not the scenario's time.
        let deadline = Deadline::from_now(plan, options);
        let cluster = deadline.meet(self.start(supply, blueprint, plan)).await?;
        drop(permit);
        self.measure(supply, &cluster, deadline).await
    }

    async fn measure(
        &mut self,
        supply: &Supply,
        cluster: &Arc<Cluster>,
        mut deadline: Deadline,
    ) -> Result<()> {
        let (recorder, options) = (self.recorder, self.logbook.options);
        let _booted = self.invocation.load.measuring();
        let mut probing = Probing::begin(cluster, recorder, &mut self.site.streams);
        if let Some(call) = self.call {
            deadline.meet(probing.follow(&recorder.plan())).await?;
            await_call(call, recorder, &self.invocation.terminal).await?;
            for action in recorder.plan().step_actions.iter().flatten() {
                action.prepare(supply).await?;
            }
            deadline = Deadline::from_now(&recorder.plan(), options);
        }
        let plan = &*recorder.plan();
        let measured = async {
            probing.follow(plan).await?;
            baseline::establish(plan, recorder).await?;
            let world = &Real { cluster, supply, folder: &plan.folder, overlaps: Overlaps::default() };
            Steps { plan, world, recorder, without_faults: options.without_faults }.run().await?;
            cluster.api_proxy.verify().await
        };
        deadline.meet(measured).await
    }

    async fn start(
        &mut self,
        supply: &Arc<Supply>,
        blueprint: Blueprint,
        plan: &Plan,
    ) -> Result<Arc<Cluster>> {
        self.recorder.record(Event::Creating {});
        let Started { cluster, warm } =
            self.site.bring_up(supply, blueprint, plan, self.logbook.options).await?;
        let (versions, containerd, image) = tokio::try_join!(
            inspect::versions(&cluster),
            inspect::containerd_version(&cluster),
            inspect::own_images_version(&cluster)
        )?;
        let models = cluster.network.model.get().map(|model| model.of.clone()).into_iter().collect();
        self.recorder.record(Event::Ready { versions, models, warm, containerd, image: image.clone() });
        for text in
            inspect::ignored_settings(&cluster, image.as_ref(), &self.logbook.release.kubernetes).await?
        {
            self.recorder.record(Event::Warned { text });
        }
        cluster.machines.begin_measuring().await?;
        Ok(cluster)
    }

    async fn save_logs(&self) -> Result<()> {
        let Some(cluster) = &self.site.cluster else { return Ok(()) };
        let saver = LogSaver { machines: cluster.machines.clone(), secrets: self.recorder.secrets.clone() };
        failpoint("collecting");
        for error in saver.save_logs(&self.logbook.folder.join("logs")).await {
            self.recorder.live.note(&self.recorder.secrets.redact(&format!("not saved: {error:#}")));
        }
        Ok(())
    }

    async fn tear_down(&mut self) -> Result<()> {
        let Some(claim) = self.site.take_claim().await? else { return Ok(()) };
        let supply = self.invocation.supply()?;
        match &self.site.cluster {
            Some(cluster)
                if self.logbook.options.keep
                    && self.site.booted
                    && !self.invocation.interrupt.is_cancelled() =>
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

async fn await_call(call: &CancellationToken, recorder: &Recorder, terminal: &Terminal) -> Result<()> {
    let wait = async {
        let window = baseline::first_window(&recorder.plan(), recorder).await?;
        sleep(window.to - recorder.now()).await;
        terminal.line("the next cluster is ready, and waits for a save");
        recorder.live.phase("waiting for a save");
        std::future::pending().await
    };
    let outcome = timeout(LONGEST_WAIT, call.run_until_cancelled(wait)).await;
    outcome
        .ok()
        .with_context(|| format!("nothing was saved for {}", humantime::format_duration(LONGEST_WAIT)))?
        .unwrap_or(Ok(()))
}
