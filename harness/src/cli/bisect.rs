//! `bisect`: the first version on which a scenario's result differs.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use semver::Version;
use unkind_core::judge::{Record, Verdict, judge};
use unkind_core::vocabulary::{Mistake, Settings, VersionRequest, listed};

use super::args::BisectArgs;
use super::bisection::{Bisection, Trial};
use super::exit::{Exit, refusal};
use super::launch::{Launch, output_folder};
use super::select;
use crate::loading::{Overrides, Plan, Scenario};
use crate::report::{Terminal, read_history};
use crate::run::{Options, Runner};
use crate::supply::Source;

/// Whose versions are searched.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Axis {
    Kubernetes,
    Etcd,
}

impl Axis {
    fn of(version: VersionRequest) -> Self {
        if version.major == 3 { Self::Etcd } else { Self::Kubernetes }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Kubernetes => "Kubernetes",
            Self::Etcd => "etcd",
        }
    }

    /// The source's versions from `good` to `bad`, both included.
    fn line(self, source: Source, good: VersionRequest, bad: VersionRequest) -> Result<Vec<Version>> {
        let (good, bad, mut line) = match self {
            Self::Kubernetes => {
                (source.kubernetes(good)?, source.kubernetes(bad)?, source.kubernetes_versions())
            }
            Self::Etcd => (source.etcd(good)?, source.etcd(bad)?, source.etcd_versions()),
        };
        if good == bad {
            return Err(refusal("--good and --bad", Mistake::new(format!("both are {good}"))));
        }
        line.retain(|version| (&good).min(&bad) < version && version < (&good).max(&bad));
        if good > bad {
            line.reverse();
        }
        Ok([vec![good], line, vec![bad]].concat())
    }
}

struct Subject {
    scenario: Scenario,
    settings: Settings,
    axis: Axis,
    repeat: Option<u32>,
}

pub fn bisect(args: BisectArgs, terminal: &Terminal) -> Result<Exit> {
    let BisectArgs { file, good, bad, repeat, set, out, sourcing } = args;
    let axis = Axis::of(good);
    if axis != Axis::of(bad) {
        return Err(refusal(
            "--good and --bad",
            Mistake::new("give two versions of Kubernetes, or two of etcd"),
        ));
    }
    let Ok([scenario]) = <[Scenario; 1]>::try_from(select::scenarios(std::slice::from_ref(&file))?) else {
        return Err(refusal(file.display(), Mistake::new("these are several scenarios; name one")));
    };
    let subject = Subject { scenario, settings: set.into_iter().collect(), axis, repeat };
    let ends = [subject.plan(good)?, subject.plan(bad)?];
    select::admit(&ends, sourcing.source, None)?;
    let launch = Launch::choose_engine()?;
    select::admit(&ends, sourcing.source, launch.endpoint())?;
    axis.line(
        sourcing.source.or(launch.endpoint().map(Source::default_for)).unwrap_or(Source::Upstream),
        good,
        bad,
    )?;
    let out = output_folder(out.as_deref())?;

    launch.with_invocation(sourcing, &ends[0].shape, terminal, async |invocation| {
        invocation.supply()?;
        select::admit(&ends, Some(invocation.source), None)?;
        let outcome = subject.search(&**invocation, &axis.line(invocation.source, good, bad)?, &out).await;
        terminal.line(&format!("runs: {}", out.display()));
        outcome.map(|_| Exit::Success)
    })
}

impl Subject {
    /// The scenario on one version, with `expect` alone in force.
    fn plan(&self, version: VersionRequest) -> Result<Plan> {
        let mut overrides = Overrides { settings: self.settings.clone(), ..Overrides::default() };
        match self.axis {
            Axis::Kubernetes => overrides.kubernetes.push(version),
            Axis::Etcd => overrides.etcd.push(version),
        }
        let plans = select::plans(std::slice::from_ref(&self.scenario), &[], &overrides)?;
        let mut plan = select::with_steps(plans)?.into_iter().next().context("the scenario has no run")?;
        plan.criteria.steps.iter_mut().for_each(|step| step.broken = None);
        Ok(plan)
    }

    /// Gives the last good version and the first bad one.
    async fn search(&self, runner: &impl Runner, line: &[Version], out: &Path) -> Result<[Version; 2]> {
        let mut search = Bisection::new(line.len());
        for (position, claimed) in [(search.good, Trial::Good), (search.bad, Trial::Bad)] {
            let version = &line[position];
            let trial = self.try_version(runner, version, out).await?;
            ensure!(
                trial == claimed,
                "`--{claimed} {version}` is {trial}, so there is nothing to search between"
            );
        }
        while let Some(position) = search.candidate() {
            search.learn(position, self.try_version(runner, &line[position], out).await?);
        }

        let (good, bad, name) = (&line[search.good], &line[search.bad], self.axis.name());
        runner.terminal().line(&match good < bad {
            true => format!("last good: {name} {good}\nfirst bad: {name} {bad}"),
            false => format!("last bad: {name} {bad}\nfirst good: {name} {good}"),
        });
        let between = &line[search.good + 1..search.bad];
        if !between.is_empty() {
            runner.terminal().line(&format!("untestable between them: {}", listed(between)));
        }
        Ok([good.clone(), bad.clone()])
    }

    async fn try_version(&self, runner: &impl Runner, version: &Version, out: &Path) -> Result<Trial> {
        let plan = Arc::new(self.plan(version.into())?);
        let (mut trial, mut reason) = (Trial::Good, None);
        for _ in 0..self.repeat.unwrap_or(plan.attempts) {
            let report = runner.run(&plan, Options { own_verdict: true, ..Options::default() }, out).await?;
            ensure!(!runner.is_interrupted(), "interrupted");
            // The report is judged by the saved file, which still has its `broken`.
            let mut record = Record::default();
            read_history(&out.join(&report.folder), |event| record.absorb(event))?;
            let judgement = judge(&plan.criteria, &record);
            match judgement.verdict {
                Verdict::Pass | Verdict::Reproduced => {}
                Verdict::Inconclusive => (trial, reason) = (Trial::Untestable, judgement.reason),
                Verdict::Fail => {
                    (trial, reason) = (Trial::Bad, judgement.reason);
                    break;
                }
            }
        }
        let reason = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        runner.terminal().line(&format!("{} {version}: {trial}{reason}", self.axis.name()));
        Ok(trial)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::{MODEL_HEAD, ModelRunner};

    fn line(good: &str, bad: &str) -> Result<Vec<String>> {
        let good = good.parse().unwrap();
        let line = Axis::of(good).line(Source::Packages, good, bad.parse().unwrap())?;
        Ok(line.iter().map(Version::to_string).collect())
    }

    #[test]
    fn the_line_runs_from_good_to_bad_in_either_direction() {
        assert_eq!(line("1.29", "1.31").unwrap(), ["1.29.4", "1.30.3", "1.31.4"]);
        assert_eq!(line("3.5", "3.4").unwrap(), ["3.5.30", "3.5.16", "3.4.23"]);
    }

    #[tokio::test]
    async fn it_finds_the_first_bad_version_and_refuses_ends_that_are_not_as_claimed() {
        let text =
            format!("{MODEL_HEAD}steps: [{{do: {{kill: etcd}}, for: 3s, expect: {{site.errors: 0}}}}]");
        let scenario = Scenario::from_text(Path::new("test.yaml"), "test.yaml", &text).unwrap();
        let subject = Subject { scenario, settings: Settings::new(), axis: Axis::Kubernetes, repeat: None };
        let runner =
            ModelRunner::new(|plan, _| plan.shape.kubernetes.is_some_and(|version| version.minor >= 32));
        let out = tempfile::tempdir().unwrap();
        let search = async |good: &str, bad: &str| {
            let line =
                Axis::Kubernetes.line(Source::Packages, good.parse().unwrap(), bad.parse().unwrap())?;
            subject.search(&*runner, &line, out.path()).await
        };
        assert_eq!(search("1.24", "1.34").await.unwrap(), [Version::new(1, 31, 4), Version::new(1, 32, 2)]);
        assert!(runner.runs() <= 6, "{} runs", runner.runs());
        assert!(search("1.24", "1.30").await.unwrap_err().to_string().contains("`--bad 1.30.3` is good"));
    }

    #[test]
    fn two_names_of_one_version_are_refused() {
        assert!(line("1.30", "1.30.3").is_err());
    }
}
