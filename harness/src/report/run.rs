//! One judged run, as `report.json` holds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unkind_core::judge::{Judged, Judgement, Record, STARVED, Status, StepVerdict, Verdict, judge};
use unkind_core::vocabulary::{Release, Settings, listed};

use super::text;
use crate::loading::Plan;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunReport {
    pub scenario: String,
    pub verdict: Verdict,
    /// Why the verdict is not green.
    pub reason: Option<String>,
    /// What is legal in the scenario, but probably a mistake.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// What a reader should know, though it is no mistake.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub about: String,
    /// Relative to the output folder.
    pub folder: String,
    pub command: String,
    pub params: Settings,
    pub without_faults: bool,
    /// The versions that were asked for.
    pub asked: Option<Release>,
    /// The versions that the components reported, if the cluster came up.
    pub versions: Option<Release>,
    pub models: Vec<String>,
    pub supply: BTreeMap<String, String>,
    pub warm: bool,
    pub seconds: Seconds,
    pub steps: Vec<StepReport>,
    pub checks: Vec<Check>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    pub ready: Option<f64>,
    pub total: f64,
}

/// A step, or `always`. Times are in seconds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    pub step: String,
    pub verdict: StepVerdict,
    pub reason: Option<String>,
    pub seconds: Option<f64>,
    pub recovery: Option<f64>,
    pub heals: bool,
    /// Everything held from before the fault until `within` ran out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undisturbed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub step: String,
    /// The step's position in `steps`, since a step may be called `always`.
    pub position: usize,
    pub metric: String,
    pub expected: String,
    pub observed: String,
    pub ok: bool,
    pub status: Status,
    /// Seconds into the run: the sample that shows a failure, or else the start of the window.
    pub at: Option<f64>,
    pub detail: Option<String>,
}

/// A run's short title.
pub fn label(scenario: &str, release: &Release, settings: &Settings) -> String {
    let versions = [release.kubernetes.to_string(), format!("etcd {}", release.etcd)];
    format!("{scenario} ({})", listed(versions.into_iter().chain(assignments(settings))))
}

pub fn assignments(settings: &Settings) -> impl Iterator<Item = String> {
    settings.iter().map(|(name, value)| format!("{name}={value}"))
}

pub fn step_word(verdict: StepVerdict) -> &'static str {
    match verdict {
        StepVerdict::Pass => "pass",
        StepVerdict::Reproduced => "reproduced",
        StepVerdict::NotReproduced => "not reproduced",
        StepVerdict::Fail => "fail",
        StepVerdict::Inconclusive => "inconclusive",
        StepVerdict::Skipped => "skipped",
    }
}

/// How long a step with `within` waited. Without a heal, or for a symptom, that is no recovery.
pub fn timing(seconds: f64, verdict: StepVerdict, heals: bool, undisturbed: bool) -> String {
    if verdict == StepVerdict::Reproduced {
        return format!("the symptom showed after {}", text::seconds(seconds));
    }
    if undisturbed {
        return "never disturbed".to_owned();
    }
    format!("{} {}", if heals { "recovered in" } else { "held after" }, text::seconds(seconds))
}

/// Says that these parts were not the real thing.
pub fn models_note(models: &[String]) -> Option<String> {
    match models {
        [] => None,
        [model] => Some(format!("{model} is a model, not the real component")),
        _ => Some(format!("{} are models, not the real components", listed(models))),
    }
}

fn rounded(seconds: f64) -> f64 {
    (seconds * 1e3).round() / 1e3
}

impl RunReport {
    /// Earliest first.
    pub fn failures(&self) -> Vec<&Check> {
        let mut failed = Vec::from_iter(self.checks.iter().filter(|check| check.status == Status::Failed));
        failed.sort_by(|a, b| a.at.unwrap_or(f64::MAX).total_cmp(&b.at.unwrap_or(f64::MAX)));
        failed
    }

    /// Whether it can also vouch for what did not fail.
    pub fn is_conclusive(&self) -> bool {
        self.verdict != Verdict::Inconclusive
            && self.checks.iter().all(|check| check.status != Status::Unsure)
    }

    /// Whether nothing failed, but a step or the baseline had too little of the processors to tell.
    pub fn was_starved(&self) -> bool {
        self.verdict == Verdict::Inconclusive && self.reason.as_ref().is_some_and(|why| why.contains(STARVED))
    }

    /// `plan` is absent if the run was cut off before it saved its scenario.
    pub fn new(folder: &str, plan: Option<&Plan>, record: &Record) -> Self {
        let unsaved = || Judgement {
            verdict: Verdict::Inconclusive,
            reason: Some("the run's scenario was not saved".to_owned()),
            steps: Vec::new(),
            warnings: Vec::new(),
        };
        let Judgement { verdict, reason, steps: judged, warnings } =
            plan.map_or_else(unsaved, |plan| judge(&plan.criteria, record));
        let (begin, ready) = (record.begin.as_ref(), record.ready.as_ref());
        Self {
            scenario: begin.map_or(folder, |begin| begin.scenario.as_str()).to_owned(),
            verdict,
            reason,
            warnings,
            notes: record.noted.clone(),
            about: plan.map(|plan| plan.about.clone()).unwrap_or_default(),
            folder: folder.to_owned(),
            command: begin.map(|begin| begin.command.clone()).unwrap_or_default(),
            params: begin.map(|begin| begin.settings.clone()).unwrap_or_default(),
            without_faults: begin.is_some_and(|begin| begin.without_faults),
            asked: begin.map(|begin| begin.release.clone()),
            versions: ready.map(|ready| ready.versions.clone()),
            models: ready.map(|ready| ready.models.clone()).unwrap_or_default(),
            supply: begin.map(|begin| begin.supply.clone()).unwrap_or_default(),
            warm: ready.is_some_and(|ready| ready.warm),
            seconds: Seconds {
                ready: ready.map(|ready| rounded((ready.at - record.creating).as_secs_f64())),
                total: rounded(record.last.seconds()),
            },
            steps: judged
                .iter()
                .enumerate()
                .map(|(index, step)| StepReport::new(step, index, record))
                .collect(),
            checks: judged.iter().enumerate().flat_map(|(index, step)| checks(step, index)).collect(),
        }
    }

    /// Prefers what was asked for, so that a repeat whose cluster never came up stays with the others.
    pub fn release(&self) -> Option<&Release> {
        self.asked.as_ref().or(self.versions.as_ref())
    }

    /// The same for all repeats of a run, and for no other run.
    pub fn title(&self) -> String {
        let labelled = self.release().map(|release| label(&self.scenario, release, &self.params));
        let control = if self.without_faults { " without faults" } else { "" };
        format!("{}{control}", labelled.as_ref().unwrap_or(&self.scenario))
    }

    pub fn checks_of(&self, position: usize) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(move |check| check.position == position)
    }

    /// Whether the bug that the scenario is about did not show, as a racy one may not.
    pub fn missed_its_bug(&self) -> bool {
        let has = |verdict| self.steps.iter().any(|step| step.verdict == verdict);
        self.verdict == Verdict::Pass || (has(StepVerdict::NotReproduced) && !has(StepVerdict::Fail))
    }

    /// What a suite's table says of it.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let is_told = |warning: &String| self.reason.as_ref().is_some_and(|reason| reason.ends_with(warning));
        let untold = self.warnings.iter().filter(move |warning| !is_told(warning));
        self.reason
            .clone()
            .into_iter()
            .chain(untold.map(|warning| format!("warning: {warning}")))
            .chain(self.notes.clone())
    }

    /// Versions and times, as short phrases.
    pub fn facts(&self) -> Vec<String> {
        let start = if self.warm { "warm" } else { "cold" };
        let facts = [
            self.versions.as_ref().map(|v| format!("Kubernetes {}, etcd {}", v.kubernetes, v.etcd)),
            self.seconds.ready.map(|ready| format!("ready in {} ({start})", text::seconds(ready))),
            Some(format!("{} in all", text::seconds(self.seconds.total))),
        ];
        facts.into_iter().flatten().collect()
    }
}

impl StepReport {
    fn new(judged: &Judged, index: usize, record: &Record) -> Self {
        let times = record.step(index);
        Self {
            step: judged.title.clone(),
            verdict: judged.verdict,
            reason: judged.reason(),
            seconds: times.started.zip(times.ended).map(|(from, to)| rounded((to - from).as_secs_f64())),
            recovery: judged.recovery.map(|recovery| rounded(recovery.as_secs_f64())),
            heals: judged.heals,
            undisturbed: judged.undisturbed,
        }
    }

    pub fn timing(&self) -> Option<String> {
        self.recovery.map(|seconds| timing(seconds, self.verdict, self.heals, self.undisturbed))
    }
}

fn checks(judged: &Judged, position: usize) -> impl Iterator<Item = Check> {
    judged.checks.iter().map(move |(expectation, finding)| Check {
        step: judged.title.clone(),
        position,
        metric: expectation.name.clone(),
        expected: expectation.bound.to_string(),
        observed: finding.observed.clone(),
        ok: finding.status == Status::Held,
        status: finding.status,
        at: finding.at.or(judged.window.map(|window| window.from)).map(|at| rounded(at.seconds())),
        detail: finding.detail.clone(),
    })
}

impl Check {
    pub fn word(&self) -> &'static str {
        match self.status {
            Status::Held => "ok",
            Status::Unsure => "unsure",
            Status::Failed => "failed",
        }
    }

    /// When a failure showed, and what else explains it.
    pub fn explanation(&self) -> Option<String> {
        let at = self.at.filter(|_| self.status == Status::Failed).map(|at| format!("at {at:.1}s"));
        let parts: Vec<_> = at.into_iter().chain(self.detail.clone()).collect();
        (!parts.is_empty()).then(|| parts.join(": "))
    }
}
