//! Signs that the machine, and not the scenario, shaped a window.

use std::time::Duration;

use super::finding::{Finding, STARVED, Status};
use crate::history::Sample;
use crate::moment::{Moment, brief};
use crate::vocabulary::metric::Measure;
use crate::vocabulary::{Expectation, Fit};

const LATE: Duration = Duration::from_millis(250);
/// A pod shares its node's weight with the kubelet and the runtime, so it starves before the pulse.
const SLUGGISH: Duration = Duration::from_millis(100);
/// How far before or after a failure a sluggish pulse casts doubt on it.
const NEAR: Duration = Duration::from_secs(2);
const VERY_LATE: Duration = Duration::from_millis(900);

/// A probe is starved if a tenth of its samples are late, or any is very late.
pub fn of_probe(samples: &[(Moment, Sample)]) -> Option<String> {
    let worst = samples.iter().map(|(_, sample)| sample.lag).max()?;
    let late = samples.iter().filter(|(_, sample)| sample.lag > LATE).count();
    (worst > VERY_LATE || late * 10 > samples.len())
        .then(|| format!("{STARVED}: the probe ran up to {} late", brief(worst)))
}

/// Why a finding may be the machine's doing, by the cluster's pulse in its window.
pub fn of_cluster(
    pulse: &[(Moment, Sample)],
    expectation: &Expectation,
    finding: &Finding,
) -> Option<String> {
    if !could_explain(expectation, finding) {
        return None;
    }
    let failure = finding.at.filter(|_| finding.status == Status::Failed);
    let limit = |beat: Moment| match failure {
        Some(at) if beat.max(at) - beat.min(at) <= NEAR => SLUGGISH,
        _ => LATE,
    };
    // One late beat may be chance, so it takes two in a row.
    let pairs = pulse.iter().zip(pulse.iter().skip(1));
    let waits = pairs.map(|((at, first), (_, second))| (*at, first.lag.min(second.lag)));
    let worst = waits.filter(|(at, wait)| *wait > limit(*at)).map(|(_, wait)| wait).max()?;
    Some(format!("{STARVED}: the cluster waited {} for a processor", brief(worst)))
}

/// Starvation adds errors, delays and deaths, so it cannot be why there were few enough of them. Nor does it
/// excuse what a store has got wrong.
fn could_explain(Expectation { measure, bound, .. }: &Expectation, finding: &Finding) -> bool {
    if matches!(measure, Measure::Conclusion(_)) {
        return false;
    }
    let is_ceiling = matches!(measure, Measure::Gauge(..)) || bound.fit(0.0) == Fit::Within;
    finding.status != Status::Held || !is_ceiling
}
