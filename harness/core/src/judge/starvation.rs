//! Signs that the machine, and not the scenario, shaped a window.

use std::time::Duration;

use super::finding::{Finding, STARVED, Status, Window};
use super::record::Series;
use crate::history::{PULSE_CADENCE, Sample};
use crate::moment::{Moment, brief};
use crate::vocabulary::metric::Measure;
use crate::vocabulary::{Expectation, Fit};

const LATE: Duration = Duration::from_millis(250);
/// A pod shares its node's weight with the kubelet and the runtime, so it starves before the pulse.
const SLUGGISH: Duration = Duration::from_millis(100);
/// How far before or after a failure a sluggish pulse casts doubt on it.
const NEAR: Duration = Duration::from_secs(2);
/// A reading has about a second, which a server misses after the briefest shortage.
const SLOW: Duration = Duration::from_millis(50);
/// A pulse that stays this slow leaves a node under a third of a core, with which an API server cannot work off its queue.
const STRAINED: Duration = Duration::from_millis(30);
/// Fewer beats do not show that the slowness lasted.
const LEAST_BEATS: usize = 10;
/// What that many beats span. A long window would hide a slow stretch, so those around a failure are judged apart.
const STRETCH: Duration = PULSE_CADENCE.every.saturating_mul(LEAST_BEATS as u32 - 1);
const VERY_LATE: Duration = Duration::from_millis(900);

/// How late a row of samples was.
#[derive(Clone, Copy, Default)]
pub struct Lags {
    count: usize,
    strained: usize,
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
        let [strained, slow, late] = [STRAINED, SLOW, LATE].map(|limit| (lag > limit).into());
        Self {
            count: 1,
            strained,
            slow,
            late,
            worst: lag,
            worst_twice: Duration::ZERO,
            first: lag,
            last: lag,
        }
    }

    pub fn append(&mut self, later: Self) {
        self.count += later.count;
        self.strained += later.strained;
        self.slow += later.slow;
        self.late += later.late;
        self.worst = self.worst.max(later.worst);
        self.worst_twice = self.worst_twice.max(later.worst_twice).max(self.last.min(later.first));
        self.last = later.last;
    }

    fn of_beats(beats: &[(Moment, Sample)]) -> Self {
        let mut lags = Self::default();
        beats.iter().for_each(|(_, beat)| lags.append(Self::of(beat.lag)));
        lags
    }

    fn stays_strained(self) -> bool {
        self.count >= LEAST_BEATS && self.strained * 4 >= self.count * 3
    }
}

/// A probe is starved if a tenth of its samples are late, or any is very late.
pub fn of_probe(Lags { count, late, worst, .. }: Lags) -> Option<String> {
    (worst > VERY_LATE || late * 10 > count)
        .then(|| format!("{STARVED}: the probe ran up to {} late", brief(worst)))
}

/// Why a finding may be the machine's doing, by the cluster's pulse and its `lags` in the window. One late beat may
/// be chance, so it always takes several.
pub fn of_cluster(
    pulse: &Series,
    probe: &Series,
    window: Window,
    lags: Lags,
    expectation: &Expectation,
    finding: &Finding,
) -> Option<String> {
    if !could_explain(expectation, finding) {
        return None;
    }
    let is_failure = finding.status == Status::Failed;
    // A request that was sent just inside the window waits for its answer beyond it.
    let last_answer = window.to + probe.cadence.timeout;
    let around = |reach: Duration| {
        let Some(failure) = finding.at.filter(|_| is_failure) else { return &[][..] };
        let from = failure.counted_from(Moment(0) + reach).max(window.from);
        pulse.between(from, (failure + reach + PULSE_CADENCE.every).min(last_answer))
    };
    let near = Lags::of_beats(around(NEAR));
    let sluggish = Some(near).filter(|near| near.worst_twice > SLUGGISH);
    let slow = around(STRETCH).windows(LEAST_BEATS).map(Lags::of_beats).filter(|lags| lags.stays_strained());
    let throughout =
        Some(lags).filter(|lags| lags.worst_twice > LATE || (is_failure && lags.stays_strained()));
    let worst = slow.chain(sluggish).chain(throughout).map(|lags| lags.worst_twice).max();
    let missed = (near.slow >= 2 && is_unread(probe, expectation.measure, finding)).then_some(near.worst);
    Some(format!("{STARVED}: the cluster waited {} for a processor", brief(worst.or(missed)?)))
}

/// Whether a gauge failed at a sample that could not read it.
fn is_unread(probe: &Series, measure: Measure, finding: &Finding) -> bool {
    let (Measure::Gauge(name, _), Some(at)) = (measure, finding.at) else { return false };
    let sample = probe.between(at, at + probe.cadence.every).first();
    sample.is_some_and(|(_, sample)| !sample.gauges.contains_key(name))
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
