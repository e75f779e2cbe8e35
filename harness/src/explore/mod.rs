//! Looking for outages that nobody wrote down: random schedules of faults, each run as an ordinary
//! scenario, and shrunk if it fails.

mod explorer;
mod schedule;
mod shrinking;
#[cfg(test)]
mod tests;
mod write;

use self::shrinking::Outcome;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use unkind_core::judge::{Status, Verdict};
use unkind_core::vocabulary::values::Span;

use self::explorer::{Explorer, Trial};
use self::schedule::Space;
use self::shrinking::Violation;
use self::write::Output;
use crate::loading::{Exploration, Plan};
use crate::report::{Report, RunReport};
use crate::run::{Options, Runner, caught, suite};

/// After this many runs in a row without a cluster, more would only repeat the cause.
const FALSE_STARTS: usize = 3;

pub struct Effort {
    pub seed: u64,
    pub budget: Duration,
    pub jobs: Option<usize>,
}

/// Findings are written as they change, so that an interruption loses none.
pub async fn explore(runner: &Arc<impl Runner>, plan: &Plan, effort: Effort, out: &Path) -> Result<Report> {
    let exploration = plan.exploration.as_ref().context("the file has no `explore`")?;

    let jobs = effort.jobs.unwrap_or_else(|| suite::side_by_side(&**runner, plan));
    let options = Options { among_others: true, own_verdict: true, ..Options::default() };
    let mut explorer = Explorer::new(space(exploration), effort.seed);
    let mut output = Output::new(plan, exploration, effort.seed, out)?;
    let (started, mut running, mut false_starts) = (Instant::now(), JoinSet::new(), 0);
    loop {
        while running.len() < jobs
            && started.elapsed() + output.usual_length() <= effort.budget
            && false_starts < FALSE_STARTS
            && !runner.is_interrupted()
            && let Some(trial) = explorer.begin()
        {
            let (runner, plan, out) =
                (runner.clone(), Arc::new(output.plan(&explorer, &trial)?), out.to_owned());
            running.spawn_blocking(move || {
                (trial, Handle::current().block_on(caught(runner.run(&plan, options, &out))))
            });
        }
        let Some(joined) = running.join_next().await else { break };
        let (trial, run) = joined?;
        let run = run.inspect_err(|error| runner.terminal().line(&format!("a run was lost: {error:#}"))).ok();
        let has_started = run.as_ref().is_some_and(|run| run.versions.is_some());
        false_starts = if has_started { 0 } else { false_starts + 1 };
        explorer.learn(&trial, &run.as_ref().map(outcome).unwrap_or_default());
        if let Some(run) = run {
            let spent = Span(Duration::from_secs(started.elapsed().as_secs()));
            let (result, findings) = (progress(&trial, &run), explorer.findings().len());
            runner
                .terminal()
                .line(&format!("[{spent} of {}, {findings} found] {result}", Span(effort.budget)));
            output.add(&explorer, &trial, run)?;
        }
    }
    if false_starts >= FALSE_STARTS && explorer.findings().is_empty() {
        bail!("{false_starts} runs in a row had no cluster; their causes are above");
    }
    Ok(output.report(&explorer))
}

fn space(exploration: &Exploration) -> Space {
    let targets = exploration.faults.iter().map(|fault| fault.targets.len()).collect();
    Space { targets, at_once: exploration.at_once, lengths: exploration.lengths.clone() }
}

fn outcome(run: &RunReport) -> Outcome {
    let mut failed: Vec<_> = run.checks.iter().filter(|check| check.status == Status::Failed).collect();
    failed.sort_by(|a, b| a.at.unwrap_or(f64::MAX).total_cmp(&b.at.unwrap_or(f64::MAX)));
    let violations =
        failed.iter().map(|check| Violation { step: check.step.clone(), metric: check.metric.clone() });
    Outcome {
        violations: violations.collect(),
        is_conclusive: run.verdict != Verdict::Inconclusive
            && run.checks.iter().all(|check| check.status != Status::Unsure),
    }
}

fn progress(trial: &Trial, run: &RunReport) -> String {
    let purpose = if trial.shrinking.is_some() { "after a violation" } else { "new" };
    let reason = run.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{} ({purpose}): {}{reason}", run.scenario, run.verdict)
}
