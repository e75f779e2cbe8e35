//! Many runs, side by side.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::Handle;
use tokio::task::{JoinError, JoinSet};
use unkind_core::judge::Verdict;
use unkind_core::vocabulary::Shape;

use super::runner::{Options, Runner};
use super::schedule;
use super::trouble::{caught, cause};
use crate::loading::Plan;
use crate::local::digest;
use crate::report::{PAGE_FILE, Report, RunReport, Shard, Terminal};

/// How often the load is measured while runs wait.
const LOOK: Duration = Duration::from_millis(500);

/// Covers all that decides which runs fall to which shard.
pub fn fingerprint(plans: &[Plan], repeat: usize) -> String {
    let describe = |plan: &Plan| {
        let Shape { kubernetes, etcd, .. } = &plan.shape;
        format!("{:?}", (&plan.name, &plan.settings, kubernetes, etcd, schedule::estimate(plan), repeat))
    };
    digest(&[plans.iter().map(describe).collect::<String>().as_bytes()])
}

/// The runs of this invocation, in the order asked.
pub fn runs(plans: Vec<Plan>, repeat: usize, shard: Option<Shard>) -> Vec<Arc<Plan>> {
    let all: Vec<_> =
        plans.into_iter().flat_map(|plan| std::iter::repeat_n(Arc::new(plan), repeat)).collect();
    let Some(shard) = shard else { return all };
    let lengths: Vec<_> = all.iter().map(|plan| schedule::estimate(plan)).collect();
    schedule::share(&lengths, shard).into_iter().map(|position| all[position].clone()).collect()
}

/// How many runs like this one the machine has room for.
pub fn side_by_side(runner: &impl Runner, plan: &Plan) -> usize {
    (runner.room() / schedule::weight(schedule::api_servers(plan)).max(1)).max(1)
}

/// The reports of the runs that began, in the order asked. A run that was starved beside others is made again, alone.
pub async fn run_all(
    runner: &Arc<impl Runner>,
    runs: &[Arc<Plan>],
    options: Options,
    jobs: Option<usize>,
    out: &Path,
) -> Vec<RunReport> {
    let Round { mut reports, crowded } = run_round(runner, runs, options, jobs, out).await;
    // With `jobs` the crowd was the user's choice, and kept clusters leave no run alone.
    if jobs.is_none() && !options.keep {
        let options = Options { among_others: true, after_starving: true, ..options };
        for (position, report) in &mut reports {
            if crowded.contains(position) && report.was_starved() {
                let alone = run_round(runner, &runs[*position..=*position], options, Some(1), out).await;
                alone.reports.into_values().for_each(|second| *report = second);
            }
        }
    }
    reports.into_values().collect()
}

/// By the runs' positions.
#[derive(Default)]
struct Round {
    reports: BTreeMap<usize, RunReport>,
    /// Those that shared the machine with another.
    crowded: BTreeSet<usize>,
}

async fn run_round(
    runner: &Arc<impl Runner>,
    runs: &[Arc<Plan>],
    options: Options,
    jobs: Option<usize>,
    out: &Path,
) -> Round {
    let servers = |position: usize| if jobs.is_some() { 1 } else { schedule::api_servers(&runs[position]) };
    let (is_measured, jobs) = (jobs.is_none(), jobs.unwrap_or_else(|| runner.room()));
    let may_overlap = (is_measured || jobs > 1) && runs.len() > 1;
    let options = Options { among_others: options.among_others || may_overlap, ..options };
    if may_overlap {
        // Unpacking and building are not held to a boot's CPU weight, and would starve a cluster that is measured.
        for plan in runs.chunk_by(Arc::ptr_eq).filter_map(<[_]>::first) {
            if !runner.is_interrupted() {
                runner.prepare(plan).await;
            }
        }
    }
    let size = |(position, plan): (usize, &Arc<Plan>)| {
        (schedule::weight(servers(position)), schedule::estimate(plan))
    };
    let mut waiting = schedule::largest_first(&Vec::from_iter(runs.iter().enumerate().map(size)));
    let mut positions_by_task = HashMap::new();
    let mut running = JoinSet::new();
    let mut round = Round::default();
    loop {
        while !runner.is_interrupted() {
            let under_way = Vec::from_iter(positions_by_task.values().copied().map(servers));
            let measured = is_measured.then(|| runner.spare_weight(under_way.len())).flatten();
            let filled = under_way.iter().copied().map(schedule::weight).sum();
            let spare = measured.unwrap_or(jobs.saturating_sub(filled));
            let in_line = Vec::from_iter(waiting.iter().copied().map(servers));
            let Some(index) = schedule::next(&in_line, &under_way, spare, jobs) else { break };
            let position = waiting.remove(index);
            let (runner, plan, out) = (runner.clone(), runs[position].clone(), out.to_owned());
            // A thread each, so that judging one run never holds up another's probes.
            let task = running.spawn_blocking(move || {
                (
                    position,
                    Handle::current().block_on(caught(run_with_retries(&*runner, &plan, options, &out))),
                )
            });
            positions_by_task.insert(task.id(), position);
            if positions_by_task.len() > 1 {
                round.crowded.extend(positions_by_task.values());
            }
        }
        let Ok(joined) = tokio::time::timeout(LOOK, running.join_next_with_id()).await else { continue };
        let Some(joined) = joined else { return round };
        positions_by_task.remove(&joined.as_ref().map_or_else(JoinError::id, |(id, _)| *id));
        // A run without a report shows in the suite's report as a gap.
        match joined {
            Ok((_, (position, Ok(report)))) => drop(round.reports.insert(position, report)),
            Ok((_, (_, Err(error)))) => runner.terminal().line(&cause(&error)),
            Err(error) => runner.terminal().line(&format!("a run was lost: {error}")),
        }
    }
}

/// A racy bug gets several tries to show, both where it should and where it should not.
async fn run_with_retries(
    runner: &impl Runner,
    plan: &Arc<Plan>,
    options: Options,
    out: &Path,
) -> Result<RunReport> {
    let mut number = 1;
    loop {
        let report = runner.run(plan, options, out).await;
        let report = report.with_context(|| format!("{} could not be recorded", plan.name))?;
        if !report.missed_its_bug() || number >= plan.attempts || runner.is_interrupted() {
            return Ok(report);
        }
        number += 1;
        runner.terminal().line(&format!("{}: attempt {number} of {}", plan.name, plan.attempts));
    }
}

/// Writes the report, and prints its summary and its place.
pub fn publish(report: &Report, out: &Path, terminal: &Terminal) -> Result<Verdict> {
    let summary = report.summary();
    if !summary.is_empty() {
        terminal.line(&summary);
    }
    report.write(out)?;
    terminal.line(&format!("report: {}", out.join(PAGE_FILE).display()));
    Ok(report.verdict())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loading::tests::plan;
    use crate::run::model::{MODEL_HEAD, ModelRunner};

    /// The verdict, and how many runs it took, if the bug shows only in the run of this number.
    async fn tried(broken_on: &str, shows_in: usize) -> (Verdict, usize) {
        let symptom = format!("{{versions: {{kubernetes: '{broken_on}'}}, expect: {{site.errors: 1..}}}}");
        let step = format!("{{do: {{kill: etcd}}, for: 3s, expect: {{site.errors: 0}}, broken: {symptom}}}");
        let plan = plan(&format!("{MODEL_HEAD}attempts: 3\nsteps: [{step}]"));
        let (runner, out) =
            (ModelRunner::new(move |_, number| number == shows_in), tempfile::tempdir().unwrap());
        let reports = run_all(&runner, &[Arc::new(plan)], Options::default(), Some(1), out.path()).await;
        (reports[0].verdict, runner.runs())
    }

    #[tokio::test]
    async fn runs_that_overlap_are_prepared_once_each_before_any_begins() {
        for (jobs, prepared) in [(None, 2), (Some(2), 2), (Some(1), 0)] {
            let text = format!("{MODEL_HEAD}steps: [{{for: 3s, expect: {{site.errors: 0}}}}]");
            let runs = runs(vec![plan(&text), plan(&text)], 2, None);
            let (runner, out) = (ModelRunner::new(|_, _| false), tempfile::tempdir().unwrap());
            assert_eq!(run_all(&runner, &runs, Options::default(), jobs, out.path()).await.len(), 4);
            assert_eq!(runner.prepared_ahead(), prepared);
        }
    }

    /// The verdicts of a suite that has room for two, and how many runs it took.
    async fn crowd(
        count: usize,
        jobs: Option<usize>,
        trouble: [&'static [usize]; 2],
    ) -> (Vec<Verdict>, usize) {
        let [starves_in, fails_in] = trouble;
        let plan = plan(&format!(
            "{MODEL_HEAD}steps: [{{do: {{kill: etcd}}, for: 3s, expect: {{site.errors: 0}}}}]"
        ));
        let runner = ModelRunner::crowded(move |_, number| fails_in.contains(&number), starves_in);
        let (runs, out) = (runs(vec![plan], count, None), tempfile::tempdir().unwrap());
        let reports = run_all(&runner, &runs, Options::default(), jobs, out.path()).await;
        let mut verdicts = Vec::from_iter(reports.iter().map(|report| report.verdict));
        verdicts.sort();
        (verdicts, runner.runs())
    }

    #[tokio::test]
    async fn a_run_that_starved_beside_another_is_made_once_more_and_that_result_stands() {
        use Verdict::{Fail, Inconclusive, Pass};
        assert_eq!(crowd(2, None, [&[1], &[]]).await, (vec![Pass, Pass], 3));
        assert_eq!(crowd(2, None, [&[1, 2], &[]]).await, (vec![Pass, Pass], 4));
        assert_eq!(crowd(2, None, [&[1], &[3]]).await, (vec![Pass, Fail], 3));
        assert_eq!(crowd(2, None, [&[1, 3], &[]]).await, (vec![Pass, Inconclusive], 3));
    }

    #[tokio::test]
    async fn a_failure_a_lone_run_and_a_crowd_that_was_asked_for_get_no_second_run() {
        use Verdict::{Fail, Inconclusive, Pass};
        assert_eq!(crowd(2, None, [&[], &[1]]).await, (vec![Pass, Fail], 2));
        assert_eq!(crowd(1, None, [&[1], &[]]).await, (vec![Inconclusive], 1));
        assert_eq!(crowd(2, Some(2), [&[1], &[]]).await, (vec![Pass, Inconclusive], 2));
    }

    #[tokio::test]
    async fn a_racy_bug_is_tried_until_it_shows_or_its_attempts_run_out() {
        assert_eq!(tried(">=1.30", 2).await, (Verdict::Reproduced, 2));
        assert_eq!(tried(">=1.30", 4).await, (Verdict::Fail, 3));
    }

    #[tokio::test]
    async fn a_fixed_version_must_pass_every_attempt() {
        assert_eq!(tried("<1.30", 2).await, (Verdict::Fail, 2));
        assert_eq!(tried("<1.30", 4).await, (Verdict::Pass, 3));
    }
}
