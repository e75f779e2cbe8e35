//! Signs that the machine, and not the scenario, shaped a window.

use std::time::Duration;

use super::{Finding, Status};
use crate::clock::{Moment, brief};
use crate::history::Sample;
use crate::scenario::metric::Measure;
use crate::scenario::{Expectation, Fit};

const LATE: Duration = Duration::from_millis(250);
const VERY_LATE: Duration = Duration::from_millis(900);

/// A probe is starved if a tenth of its samples are late, or any is very late.
pub fn of_probe(samples: &[(Moment, Sample)]) -> Option<String> {
    let worst = samples.iter().map(|(_, sample)| sample.lag).max()?;
    let late = samples.iter().filter(|(_, sample)| sample.lag > LATE).count();
    (worst > VERY_LATE || late * 10 > samples.len())
        .then(|| format!("the machine was starved: the probe ran up to {} late", brief(worst)))
}

/// The cluster is starved if two beats of its pulse in a row are late.
pub fn of_cluster(pulse: &[(Moment, Sample)]) -> Option<String> {
    let pairs = pulse.iter().zip(pulse.iter().skip(1));
    let worst = pairs.map(|((_, first), (_, second))| first.lag.min(second.lag)).max()?;
    (worst > LATE)
        .then(|| format!("the machine was starved: the cluster waited {} for a processor", brief(worst)))
}

/// Starvation adds errors, delays and deaths, so it cannot be why there were few enough of them.
pub fn could_explain(Expectation { measure, bound, .. }: &Expectation, finding: &Finding) -> bool {
    let is_ceiling = matches!(measure, Measure::Gauge(..)) || bound.fit(0.0) == Fit::Within;
    finding.status != Status::Held || !is_ceiling
}
