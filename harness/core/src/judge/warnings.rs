//! What a run shows to be probably a mistake in its scenario.

use super::record::{Record, in_force};
use crate::moment::brief;
use crate::vocabulary::{Criteria, Probed, Step};

/// The file's own warnings, and then the run's.
pub fn all(criteria: &Criteria, record: &Record) -> Vec<String> {
    // What a probe of an unfinished run was waiting for might still have come.
    let probes = criteria.probes.iter().filter(|probe| record.finished.is_some() && !probe.may_be_empty);
    let probes = probes.filter_map(|probe| empty_probe(probe, record));
    let steps =
        criteria.steps.iter().enumerate().filter_map(|(index, step)| slow_action(step, index, record));
    criteria.warnings.iter().chain(&record.warned).cloned().chain(probes).chain(steps).collect()
}

pub fn missing_ingress(Probed { name, asks_ingress, .. }: &Probed, record: &Record) -> Option<String> {
    let mut replies = record.series.get(name)?.samples.iter().filter_map(|(_, sample)| sample.reply);
    (*asks_ingress && replies.all(|reply| reply.outcome.status().is_none()))
        .then(|| format!("no ingress ever answered the probe `{name}`; `addon: ingress` installs one"))
}

fn empty_probe(probe @ Probed { name, .. }: &Probed, record: &Record) -> Option<String> {
    let last = record.series.get(name).and_then(|series| series.samples.last());
    let help = match (record.nearest.get(name), last.and_then(|(_, sample)| sample.blind.as_ref())) {
        (Some(nearest), _) => format!("did you mean `{nearest}`?"),
        (None, Some(why)) => why.clone(),
        (None, None) => "if that is meant, give it `may-be-empty: true`".to_owned(),
    };
    missing_ingress(probe, record).or_else(|| {
        record.never_matched(name).then(|| format!("the probe `{name}` never matched anything; {help}"))
    })
}

fn slow_action(step: &Step, index: usize, record: &Record) -> Option<String> {
    let times = record.step(index);
    let (took, length) = (times.confirmed? - times.started?, step.length);
    let has_window = step.within.is_none() && !in_force(step, record).0.is_empty();
    (has_window && !step.natures.is_empty() && took > length / 2).then(|| {
        let (title, took, length) = (&step.title, brief(took), brief(length));
        format!(
            "{title}: the action was confirmed after {took}, which left less than half of its window of {length}; lengthen `for`, or add `within`"
        )
    })
}
