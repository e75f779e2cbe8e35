//! What a run shows to be probably a mistake in its scenario.

use super::in_force;
use super::record::Record;
use crate::clock::brief;
use crate::probes::ProbeSpec;
use crate::scenario::{Plan, Step};

/// The file's own warnings, and then the run's.
pub fn all(plan: &Plan, record: &Record) -> Vec<String> {
    // What a probe of an unfinished run was waiting for might still have come.
    let probes = plan.probes.iter().filter(|(_, spec)| record.finished.is_some() && !spec.may_be_empty);
    let probes = probes.filter_map(|(name, spec)| empty_probe(name, spec, record));
    let steps = plan.steps.iter().enumerate().filter_map(|(index, step)| slow_action(step, index, record));
    plan.warnings.iter().chain(&record.warned).cloned().chain(probes).chain(steps).collect()
}

pub fn missing_ingress(name: &str, spec: &ProbeSpec, record: &Record) -> Option<String> {
    let mut replies = record.series.get(name)?.samples.iter().filter_map(|(_, sample)| sample.reply);
    (spec.probe.asks_ingress() && replies.all(|reply| reply.outcome.status().is_none()))
        .then(|| format!("no ingress ever answered the probe `{name}`; `addon: ingress` installs one"))
}

fn empty_probe(name: &str, spec: &ProbeSpec, record: &Record) -> Option<String> {
    let help = match record.nearest.get(name) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "if that is meant, give it `may-be-empty: true`".to_owned(),
    };
    missing_ingress(name, spec, record).or_else(|| {
        record.never_matched(name).then(|| format!("the probe `{name}` never matched anything; {help}"))
    })
}

fn slow_action(step: &Step, index: usize, record: &Record) -> Option<String> {
    let times = record.step(index);
    let (took, length) = (times.confirmed? - times.started?, step.length);
    let has_window = step.within.is_none() && !in_force(step, record).0.is_empty();
    (has_window && !step.actions.is_empty() && took > length / 2).then(|| {
        let (title, took, length) = (&step.title, brief(took), brief(length));
        format!(
            "{title}: the action was confirmed after {took}, which left less than half of its window of {length}; lengthen `for`, or add `within`"
        )
    })
}
