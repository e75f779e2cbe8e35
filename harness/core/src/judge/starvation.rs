//! Signs that the machine, and not the scenario, shaped a window.

use std::time::Duration;

use super::finding::{Finding, STARVED, Status, Window};
use super::record::Series;
use crate::moment::{Moment, brief};
use crate::vocabulary::metric::Measure;
use crate::vocabulary::{Expectation, Fit};

const LATE: Duration = Duration::from_millis(250);
/// A pod shares its node's weight with the kubelet and the runtime, so it starves before the pulse.
const SLUGGISH: Duration = Duration::from_millis(100);
/// How far before or after a failure a sluggish pulse casts doubt on it.
const NEAR: Duration = Duration::from_secs(2);
/// A pulse that stays this slow leaves the API server too little time to work off its queue.
const SLOW: Duration = Duration::from_millis(50);
/// Fewer beats do not show that the slowness lasted.
const LEAST_BEATS: usize = 10;
const VERY_LATE: Duration = Duration::from_millis(900);

/// How late a row of samples was.
#[derive(Clone, Copy, Default)]
pub struct Lags {
    count: usize,
    slow: usize,
    late: usize,
    worst: Duration,
    /// The most that two in a row both were.
    worst_twice: Duration,
    first: Duration,
    last: Duration,
}

impl Lags {
    pub fn of(lag: Duration) -> Self {
        let (slow, late) = ((lag > SLOW).into(), (lag > LATE).into());
        Self { count: 1, slow, late, worst: lag, worst_twice: Duration::ZERO, first: lag, last: lag }
    }

    pub fn append(&mut self, later: Self) {
        self.count += later.count;
        self.slow += later.slow;
        self.late += later.late;
        self.worst = self.worst.max(later.worst);
        self.worst_twice = self.worst_twice.max(later.worst_twice).max(self.last.min(later.first));
        self.last = later.last;
    }

    fn stays_slow(self) -> bool {
        self.count >= LEAST_BEATS && self.slow * 4 >= self.count * 3
    }
}

/// A probe is starved if a tenth of its samples are late, or any is very late.
pub fn of_probe(Lags { count, late, worst, .. }: Lags) -> Option<String> {
    (worst > VERY_LATE || late * 10 > count)
        .then(|| format!("{STARVED}: the probe ran up to {} late", brief(worst)))
}

/// Why a finding may be the machine's doing, by the cluster's pulse and its `lags` in the window. One late beat may
/// be chance, so it takes two in a row.
pub fn of_cluster(
    pulse: &Series,
    window: Window,
    lags: Lags,
    expectation: &Expectation,
    finding: &Finding,
) -> Option<String> {
    if !could_explain(expectation, finding) {
        return None;
    }
    let near = finding.at.filter(|_| finding.status == Status::Failed).and_then(|failure| {
        let beats = pulse.between(failure.counted_from(Moment(0) + NEAR).max(window.from), window.to);
        let pairs = beats.iter().zip(beats.iter().skip(1)).take_while(|((at, _), _)| *at <= failure + NEAR);
        pairs.map(|((_, first), (_, second))| first.lag.min(second.lag)).max()
    });
    let is_failure_in_doubt = finding.status == Status::Failed && lags.stays_slow();
    let throughout = Some(lags.worst_twice).filter(|wait| *wait > LATE || is_failure_in_doubt);
    let worst = near.filter(|wait| *wait > SLUGGISH).max(throughout)?;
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
