//! Running what a search asks for, until the budget or the search is at its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use unkind_core::vocabulary::values::Span;

use super::output::{Finding, Output};
use crate::loading::Plan;
use crate::report::{Explored, Report, RunReport};
use crate::run::{Options, Runner, caught};

/// After this many runs in a row without a cluster, more would only repeat the cause.
const FALSE_STARTS: usize = 3;

pub struct Effort {
    pub seed: u64,
    pub budget: Duration,
    pub jobs: Option<usize>,
}

pub trait Search {
    type Trial: Send + 'static;

    /// Whether one line says enough of a run.
    const IS_QUIET: bool;

    /// What to run now. With `None` there may be more once a run has ended.
    fn begin(&mut self, output: &Output) -> Result<Option<(Self::Trial, Plan)>>;

    /// Takes in a run, unless it was lost. Returns the run's number, and its purpose in a few words.
    fn learn(
        &mut self,
        trial: Self::Trial,
        run: Option<&RunReport>,
        output: &Output,
    ) -> Result<(usize, String)>;

    fn findings(&self, output: &Output) -> Vec<Finding>;

    /// All but the findings.
    fn coverage(&self, output: &Output) -> Explored;
}

/// Findings are written as they change, so that an interruption loses none.
pub async fn spend<S: Search>(
    runner: &Arc<impl Runner>,
    mut search: S,
    mut output: Output<'_>,
    jobs: usize,
    budget: Duration,
) -> Result<Report> {
    let options = Options { among_others: true, own_verdict: true, quiet: S::IS_QUIET, ..Options::default() };
    let (started, mut running, mut false_starts) = (Instant::now(), JoinSet::new(), 0);
    loop {
        while running.len() < jobs
            && started.elapsed() + output.usual_length() <= budget
            && false_starts < FALSE_STARTS
            && !runner.is_interrupted()
            && let Some((trial, plan)) = search.begin(&output)?
        {
            let (runner, plan, out) = (runner.clone(), Arc::new(plan), output.folder.to_owned());
            running.spawn_blocking(move || {
                (trial, Handle::current().block_on(caught(runner.run(&plan, options, &out))))
            });
        }
        let Some(joined) = running.join_next().await else { break };
        let (trial, run) = joined?;
        let run = run.inspect_err(|error| runner.terminal().line(&format!("a run was lost: {error:#}"))).ok();
        let has_started = run.as_ref().is_some_and(|run| run.versions.is_some());
        false_starts = if has_started { 0 } else { false_starts + 1 };
        let (number, purpose) = search.learn(trial, run.as_ref(), &output)?;
        if let Some(run) = run {
            let (spent, findings) =
                (Span(Duration::from_secs(started.elapsed().as_secs())), search.findings(&output));
            let reason = run.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            let result = format!("{} ({purpose}): {}{reason}", run.scenario, run.verdict);
            runner.terminal().line(&format!(
                "[{spent} of {}, {} found] {result}",
                Span(budget),
                findings.len()
            ));
            output.add(number, run, findings)?;
        }
    }
    if false_starts >= FALSE_STARTS && search.findings(&output).is_empty() {
        bail!("{false_starts} runs in a row had no cluster; their causes are above");
    }
    let coverage = search.coverage(&output);
    Ok(output.report(coverage))
}
