//! One audit, from the survey to the report.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use futures::future::join_all;
use tokio::sync::Semaphore;
use unkind_core::judge::{Record, Verdict};
use unkind_core::moment::brief;
use unkind_core::vocabulary::listed;

use super::app::App;
use super::conclusion::{Tried, conclude, cures};
use super::cure::Cure;
use super::inquiry::Inquiry;
use super::output::{Output, Written};
use super::source::Source;
use super::symptoms::{self, Reading};
use super::workload::Workload;
use super::{checks, outages};
use crate::report::{AuditCheck, Audited, Checked, Outcome, Report, RunReport, read_history};
use crate::run::{Options, Runner, suite};

pub struct Request<'a> {
    pub source: &'a Source,
    pub checks: &'a [AuditCheck],
    pub jobs: Option<usize>,
    pub out: &'a Path,
}

struct Auditor<'a, R> {
    runner: &'a Arc<R>,
    output: Output<'a>,
    clusters: Semaphore,
    runs: RefCell<Vec<RunReport>>,
    checks_left: Cell<usize>,
    started: Instant,
}

pub async fn audit(runner: &Arc<impl Runner>, app: App, request: Request<'_>) -> Result<Report> {
    let Request { source, checks, jobs, out } = request;
    let jobs = jobs.unwrap_or_else(|| runner.room()).min(checks.len()).max(1);
    let auditor = Auditor {
        runner,
        output: Output { out, source },
        clusters: Semaphore::new(jobs),
        runs: RefCell::default(),
        checks_left: Cell::new(0),
        started: Instant::now(),
    };
    let mut audited = Audited { unobserved: app.unobserved.clone(), ..Audited::default() };
    if app.workloads.is_empty() {
        audited.doubt = Some("there is no Deployment, StatefulSet or DaemonSet to observe".to_owned());
    } else {
        auditor.announce(&app, checks, jobs);
        match auditor.survey(app).await? {
            Ok(app) => audited = auditor.examine_all(&app, checks).await?,
            Err(reason) => audited.doubt = Some(format!("the application did not start: {reason}")),
        }
    }
    let mut runs = auditor.runs.take();
    runs.sort_by(|a, b| a.scenario.cmp(&b.scenario));
    let count = runs.len();
    Ok(Report { audit: Some(audited), ..Report::new(runs, None, count) })
}

impl<R: Runner> Auditor<'_, R> {
    fn say(&self, text: &str) {
        self.runner.terminal().line(&format!("{:>6.0}s  {text}", self.started.elapsed().as_secs_f64()));
    }

    fn announce(&self, app: &App, checks: &[AuditCheck], jobs: usize) {
        let scripts = checks.iter().flat_map(|check| checks::script(*check, app, &|_| true));
        let seconds = scripts.map(|script| script.usual_length()).sum::<u32>() / jobs as u32;
        self.say(&format!("auditing {}", listed(app.workloads.iter().map(Workload::title))));
        self.say(&format!(
            "this takes about {} minutes if nothing is found; a check with a finding runs twice more, once with its cure",
            seconds.div_ceil(60) + 1
        ));
    }

    /// `None` once the audit is interrupted.
    async fn run(&self, written: &Written) -> Result<Option<(RunReport, Record)>> {
        let _turn = self.clusters.acquire().await?;
        let options = Options { among_others: true, own_verdict: true, quiet: true, ..Options::default() };
        let plans = std::slice::from_ref(&written.plan);
        let report = suite::run_all(self.runner, plans, options, Some(1), self.output.out).await.pop();
        let Some(report) = report else { return Ok(None) };
        let mut record = Record::default();
        read_history(&self.output.out.join(&report.folder), |event| record.absorb(event))?;
        self.runs.borrow_mut().push(report.clone());
        Ok(Some((report, record)))
    }

    /// The application with the doors that answer, or why it did not start.
    async fn survey(&self, app: App) -> Result<Result<App, String>> {
        let mut records = Vec::new();
        for written in self.output.surveys(&app, checks::surveys(&app))? {
            match self.run(&written).await? {
                Some((report, record)) if report.verdict == Verdict::Pass => records.push(record),
                other => {
                    return Ok(Err(other
                        .and_then(|(report, _)| report.reason)
                        .unwrap_or("it was not run".into())));
                }
            }
        }
        let app = app.surveyed(|workload, door| {
            let probe = door
                .and_then(|door| workload.door_probes().into_iter().nth(door))
                .unwrap_or(workload.data_probe());
            records.iter().any(|record| outages::answers(record, &probe))
        });
        self.say(&format!(
            "it starts; watching {}",
            listed(
                app.workloads.iter().flat_map(|one| one.door_probes().into_iter().chain([one.pods_probe()]))
            )
        ));
        Ok(Ok(app))
    }

    async fn examine_all(&self, app: &App, checks: &[AuditCheck]) -> Result<Audited> {
        let mut whole = Audited {
            unobserved: app.unobserved.clone(),
            assumed: app.assumed.clone(),
            ..Audited::default()
        };
        if app.workloads.iter().all(|workload| workload.doors.is_empty()) {
            whole.doubt = Some("no Service answered, so no request was observed".to_owned());
        }
        self.output.common(app)?;
        let mut suite = Vec::new();
        for check in checks.iter().copied() {
            match checks::script(check, app, &|_| true) {
                Ok(script) => suite.push((check, self.output.check(check, script)?)),
                Err(why) => whole.checks.push(Checked {
                    check,
                    outcome: Outcome::Skipped,
                    remark: Some(why.to_owned()),
                }),
            }
        }
        suite.sort_by_key(|(_, written)| Reverse(written.script.usual_length()));
        self.checks_left.set(suite.len());
        // Every check is awaited even after an error, so that each run removes its cluster.
        for part in join_all(suite.iter().map(|(check, written)| self.examine(app, *check, written))).await {
            whole.take_in(part?);
        }
        Ok(whole)
    }

    async fn read(&self, app: &App, written: &Written) -> Result<Option<Reading>> {
        let Some((report, record)) = self.run(written).await? else { return Ok(None) };
        let reading = symptoms::read(app, &written.script, &report, &record);
        let seen = reading.sightings.iter().map(|((id, _), sighting)| format!("{id}: {}", sighting.what));
        let told = Vec::from_iter(seen.chain(reading.doubt.iter().map(|doubt| format!("in doubt: {doubt}"))));
        let told = if told.is_empty() { "nothing showed".to_owned() } else { told.join("; ") };
        let took =
            brief(std::time::Duration::try_from_secs_f64(report.seconds.total.round()).unwrap_or_default());
        self.say(&format!("{} ({took}): {told}", report.scenario));
        Ok(Some(reading))
    }

    async fn examine(&self, app: &App, check: AuditCheck, written: &Written) -> Result<Audited> {
        let mut inquiry = Inquiry::default();
        while inquiry.wants_a_run()
            && let Some(reading) = self.read(app, written).await?
        {
            inquiry.readings.push(reading);
        }
        let cures = cures(check, app, &inquiry);
        let tried = self.try_cures(app, check, &cures).await?;
        self.checks_left.set(self.checks_left.get().saturating_sub(1));
        self.say(&format!("{check} is done; checks to go: {}", self.checks_left.get()));
        Ok(conclude(check, &written.file, app, &inquiry, &cures, tried.as_ref()))
    }

    /// All the cures of one check are tried together.
    async fn try_cures(&self, app: &App, check: AuditCheck, cures: &[Cure<'_>]) -> Result<Option<Tried>> {
        let cure_of = |workload: &Workload| cures.iter().find(|cure| cure.workload.id == workload.id);
        let workloads = app
            .workloads
            .iter()
            .map(|workload| cure_of(workload).map_or_else(|| workload.clone(), Cure::outcome));
        let cured = App { workloads: workloads.collect(), ..app.clone() };
        let script = checks::script(check, &cured, &|workload| cure_of(workload).is_some());
        let Some(mut script) = script.ok().filter(|_| !cures.is_empty()) else { return Ok(None) };
        script.about += " This is that check with its cures.";
        let mut patches = BTreeMap::new();
        for cure in cures {
            patches.insert(cure.workload.id.clone(), self.output.patch(check, cure, app, &mut script)?);
        }
        let written = self.output.cured_check(check, script, cures)?;
        let mut reading = self.read(&cured, &written).await?;
        if reading.as_ref().is_some_and(|reading| reading.doubt.is_some()) {
            reading = self.read(&cured, &written).await?;
        }
        let untried = || Reading { doubt: Some("it was not run".to_owned()), ..Reading::default() };
        Ok(Some(Tried { patches, reading: reading.unwrap_or_else(untried) }))
    }
}
