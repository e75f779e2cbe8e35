//! Judging each step, and weighing them into the verdict on a run.

use super::examining::Examined;
use super::finding::{Finding, Status, Window};
use super::record::{Record, in_force};
use super::search::WindowSearch;
use super::verdict::{Judged, Judgement, StepVerdict, Verdict};
use super::warnings;
use crate::moment::Moment;
use crate::vocabulary::{Criteria, Expectation, Step};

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
fn disproof(criteria: &Criteria, step: &Step, index: usize, record: &Record) -> Option<Examined> {
    let later =
        criteria.steps.iter().enumerate().skip(index + 1).filter(|(_, step)| step.changes_something());
    let next_change = later.filter_map(|(index, _)| record.step(index).started).min();
    let horizon = next_change.or(record.finished).unwrap_or(record.last);
    let examined = WindowSearch::for_step(step, index, record)?.advance(record, horizon)?;
    (examined.status() == Status::Failed).then_some(examined)
}

fn judge_step(criteria: &Criteria, step: &Step, index: usize, record: &Record) -> Judged {
    if record.meets(&step.when) == Some(false) {
        return Judged { verdict: StepVerdict::Skipped, ..Judged::new(&step.title, &[], None) };
    }
    let times = record.step(index);
    if times.lapsed {
        return conclude(step, index, record, None);
    }
    // Past its end the next step's faults begin.
    let horizon = times.ended.or(record.trouble.as_ref().map(|(at, _)| *at)).unwrap_or(record.last);
    let settle = |mut search: WindowSearch| {
        search.advance(record, horizon).or_else(|| search.give_up(record, times.ended?))
    };
    let examined = if step.within.is_none() || record.begin.as_ref().is_some_and(|begin| begin.watchful) {
        WindowSearch::for_step(step, index, record).and_then(settle)
    } else {
        // Such a run keeps its verdict, unless what it happened to record shows that wrong.
        WindowSearch::first_fit(step, index, record).and_then(settle).map(|found| match found.status() {
            Status::Held => disproof(criteria, step, index, record).unwrap_or(found),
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

pub fn judge(criteria: &Criteria, record: &Record) -> Judgement {
    let steps =
        criteria.steps.iter().enumerate().map(|(index, step)| judge_step(criteria, step, index, record));
    let always = (!criteria.always.is_empty()).then(|| judge_always(&criteria.always, record));
    let steps: Vec<_> = steps.chain(always).collect();
    let first = |verdict| steps.iter().find(|step| step.verdict == verdict);

    let warnings = warnings::all(criteria, record);
    let is_strict = record.begin.as_ref().is_some_and(|begin| begin.strict);
    let is_skipped = |step: &Judged| step.verdict == StepVerdict::Skipped;
    let is_idle = !criteria.steps.is_empty() && steps.iter().take(criteria.steps.len()).all(is_skipped);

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
