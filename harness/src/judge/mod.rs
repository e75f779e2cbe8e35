//! From a history and expectations to a verdict. Nothing here does I/O.

mod before;
mod measure;
mod record;
mod search;
mod spread;
mod starvation;
#[cfg(test)]
mod tests;
mod warnings;

use std::fmt;
use std::time::Duration;

pub use measure::{Finding, LEAST_SAMPLES, Status, Window};
pub use record::{Record, Series};
pub use search::{Examined, Search};
use serde::{Deserialize, Serialize};
pub use warnings::missing_ingress;

use crate::clock::Moment;
use crate::scenario::{Expectation, Plan, Step};

/// What is observed in a window that the history does not hold.
pub const NEVER_RECORDED: &str = "never recorded";

/// Ordered so that a suite's verdict is the greatest of its runs'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    Reproduced,
    Inconclusive,
    Fail,
}

impl Verdict {
    pub fn is_green(self) -> bool {
        self <= Self::Reproduced
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepVerdict {
    Pass,
    Reproduced,
    NotReproduced,
    Fail,
    Inconclusive,
    Skipped,
}

/// A step, or `always`, with what each of its expectations showed.
#[derive(Clone, Debug)]
pub struct Judged {
    pub title: String,
    pub verdict: StepVerdict,
    pub window: Option<Window>,
    /// From the confirmed action to the start of the window, in a step with `within`.
    pub recovery: Option<Duration>,
    pub heals: bool,
    pub undisturbed: bool,
    pub checks: Vec<(Expectation, Finding)>,
}

impl Judged {
    fn new(title: &str, expectations: &[Expectation], examined: Option<Examined>) -> Self {
        let never = || expectations.iter().map(|_| Finding::unsure(NEVER_RECORDED)).collect();
        Self {
            title: title.to_owned(),
            verdict: match examined.as_ref().map(Examined::status) {
                Some(Status::Held) => StepVerdict::Pass,
                Some(Status::Failed) => StepVerdict::Fail,
                Some(Status::Unsure) | None => StepVerdict::Inconclusive,
            },
            window: examined.as_ref().map(|examined| examined.window),
            recovery: None,
            heals: false,
            undisturbed: examined.as_ref().is_some_and(|examined| examined.undisturbed),
            checks: expectations.iter().cloned().zip(examined.map_or_else(never, |e| e.findings)).collect(),
        }
    }

    /// Why it did not pass, in one line.
    pub fn reason(&self) -> Option<String> {
        let (wanted, lead) = match self.verdict {
            StepVerdict::Fail => (Status::Failed, ""),
            StepVerdict::NotReproduced => (Status::Failed, "not reproduced: "),
            StepVerdict::Inconclusive => (Status::Unsure, ""),
            _ => return None,
        };
        let explain = |(expectation, finding): &(Expectation, Finding)| {
            let Expectation { name, bound, .. } = expectation;
            match finding.status {
                Status::Unsure => format!("{name}: {}", finding.observed),
                _ => format!("{name} was {}, expected {bound}", finding.observed),
            }
        };
        let checks = self.checks.iter().filter(|(_, finding)| finding.status == wanted);
        let reasons: Vec<_> = checks.map(explain).collect();
        let reasons = if reasons.is_empty() { NEVER_RECORDED.to_owned() } else { reasons.join("; ") };
        Some(format!("{lead}{}: {reasons}", self.title))
    }
}

#[derive(Clone, Debug)]
pub struct Judgement {
    pub verdict: Verdict,
    /// Why the verdict is not green.
    pub reason: Option<String>,
    /// Every step, then `always` if the scenario has any.
    pub steps: Vec<Judged>,
    pub warnings: Vec<String>,
}

/// The expectations in force for a step, and whether they are a bug's symptom.
pub fn in_force<'a>(step: &'a Step, record: &Record) -> (&'a [Expectation], bool) {
    let symptom = step.broken.as_ref().filter(|broken| record.meets(&broken.on) == Some(true));
    (symptom.map_or(&step.expect, |broken| &broken.expect), symptom.is_some())
}

/// A step's result, given the outcome of its search.
pub fn conclude(step: &Step, index: usize, record: &Record, examined: Option<Examined>) -> Judged {
    let (expectations, is_symptom) = in_force(step, record);
    let mut judged =
        Judged { heals: !step.heal.is_empty(), ..Judged::new(&step.title, expectations, examined) };
    if judged.verdict == StepVerdict::Pass && step.within.is_some() {
        let times = judged.window.zip(record.step(index).confirmed);
        judged.recovery = times.map(|(window, confirmed)| window.from - confirmed);
    }
    judged.verdict = match judged.verdict {
        StepVerdict::Pass if is_symptom => StepVerdict::Reproduced,
        StepVerdict::Fail if is_symptom => StepVerdict::NotReproduced,
        verdict => verdict,
    };
    judged
}

/// The failure that a watchful search finds in what was recorded before the next step changed something.
fn disproof(plan: &Plan, step: &Step, index: usize, record: &Record) -> Option<Examined> {
    let later = plan.steps.iter().enumerate().skip(index + 1).filter(|(_, step)| step.changes_something());
    let next_change = later.filter_map(|(index, _)| record.step(index).started).min();
    let horizon = next_change.or(record.finished).unwrap_or(record.last);
    let examined = Search::for_step(step, index, record)?.advance(record, horizon)?;
    (examined.status() == Status::Failed).then_some(examined)
}

fn judge_step(plan: &Plan, step: &Step, index: usize, record: &Record) -> Judged {
    if record.meets(&step.when) == Some(false) {
        return Judged { verdict: StepVerdict::Skipped, ..Judged::new(&step.title, &[], None) };
    }
    let times = record.step(index);
    if times.lapsed {
        return conclude(step, index, record, None);
    }
    // Past its end the next step's faults begin.
    let horizon = times.ended.or(record.trouble.as_ref().map(|(at, _)| *at)).unwrap_or(record.last);
    let settle =
        |mut search: Search| search.advance(record, horizon).or_else(|| search.give_up(record, times.ended?));
    let examined = if step.within.is_none() || record.begin.as_ref().is_some_and(|begin| begin.watchful) {
        Search::for_step(step, index, record).and_then(settle)
    } else {
        // Such a run keeps its verdict, unless what it happened to record shows that wrong.
        Search::first_fit(step, index, record).and_then(settle).map(|found| match found.status() {
            Status::Held => disproof(plan, step, index, record).unwrap_or(found),
            Status::Unsure | Status::Failed => found,
        })
    };
    conclude(step, index, record, examined)
}

fn judge_always(always: &[Expectation], record: &Record) -> Judged {
    let examined = record.baseline.map(|from| {
        let probes = always.iter().map(|expectation| &expectation.probe);
        let to: Moment = record.finished.unwrap_or(record.complete_until(probes));
        let mut examined = Examined::over(Window { since: from, from, to }, always, record);
        for (finding, expectation) in examined.findings.iter_mut().zip(always) {
            let samples = record.series.get(&expectation.probe).map(|s| s.between(from, to));
            let is_vacuous = samples.unwrap_or_default().iter().all(|(_, sample)| sample.vacuous);
            let is_certain = finding.status == Status::Failed && finding.at.is_some();
            if record.finished.is_none() && !is_certain {
                *finding = Finding::unsure("the run did not finish");
            } else if is_vacuous && !expectation.may_be_empty && finding.status == Status::Held {
                *finding = Finding::unsure("the probe matched nothing");
            }
        }
        examined
    });
    Judged::new("always", always, examined)
}

pub fn judge(plan: &Plan, record: &Record) -> Judgement {
    let steps = plan.steps.iter().enumerate().map(|(index, step)| judge_step(plan, step, index, record));
    let always = (!plan.always.is_empty()).then(|| judge_always(&plan.always, record));
    let steps: Vec<_> = steps.chain(always).collect();
    let first = |verdict| steps.iter().find(|step| step.verdict == verdict);

    let warnings = warnings::all(plan, record);
    let is_strict = record.begin.as_ref().is_some_and(|begin| begin.strict);
    let is_skipped = |step: &Judged| step.verdict == StepVerdict::Skipped;
    let is_idle = !plan.steps.is_empty() && steps.iter().take(plan.steps.len()).all(is_skipped);

    let failure = first(StepVerdict::Fail).or(first(StepVerdict::NotReproduced));
    let doubt = (record.trouble.as_ref().map(|(_, reason)| reason.clone()))
        .or(record.finished.is_none().then(|| "the run did not finish".to_owned()))
        .or(record.baseline.is_none().then(|| "the cluster was never shown healthy".to_owned()))
        .or(first(StepVerdict::Inconclusive).and_then(Judged::reason))
        .or(steps.iter().all(|step| step.checks.is_empty()).then(|| "nothing was evaluated".to_owned()))
        .or(is_idle.then(|| "every step was skipped".to_owned()))
        .or(warnings
            .first()
            .filter(|_| is_strict)
            .map(|first| format!("a warning under `--strict`: {first}")));
    let (verdict, reason) = match (failure, doubt) {
        (Some(step), _) => (Verdict::Fail, step.reason()),
        (None, Some(doubt)) => (Verdict::Inconclusive, Some(doubt)),
        (None, None) if first(StepVerdict::Reproduced).is_some() => (Verdict::Reproduced, None),
        (None, None) => (Verdict::Pass, None),
    };
    Judgement { verdict, reason, steps, warnings }
}
