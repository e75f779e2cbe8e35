//! All that decides an expectation in a row of samples. The summaries of two rows add up to that of both, so a
//! sliding window need not read its samples again.

use std::time::Duration;

use super::starvation::Lags;
use super::stretches::{Length, Stretches};
use crate::history::{Reply, Rise, Sample};
use crate::moment::Moment;
use crate::vocabulary::metric::Measure;
use crate::vocabulary::{Bound, Expectation, Fit, Outcome, Value};

#[derive(Clone, Default)]
pub struct Summary {
    pub samples: usize,
    pub replies: usize,
    pub lags: Lags,
    /// The requests that a count takes in, or what a tally has seen.
    pub counted: usize,
    /// How many replies there are of each of `SPEEDS`.
    pub speeds: [usize; 6],
    /// The first sample that is counted, or whose gauge is out of bounds.
    pub first: Option<Moment>,
    /// The same if an earlier sample is in the window, so that what a gauge passed through since then counts.
    first_if_preceded: Option<Moment>,
    pub is_in_doubt: bool,
    pub rise: Rise,
    pub hits: Stretches,
    pub misses: Stretches,
}

/// Whether a request timed out, and how its time fits the bound, from the fastest to the slowest.
pub const SPEEDS: [(bool, Fit); 6] = [
    (false, Fit::Below),
    (false, Fit::Within),
    (false, Fit::Above),
    (true, Fit::Below),
    (true, Fit::Within),
    (true, Fit::Above),
];

/// Sums up one probe's samples for an expectation, or with none for their lags alone.
#[derive(Clone, Copy)]
pub struct Summariser<'a> {
    pub expectation: Option<&'a Expectation>,
    pub every: Duration,
}

impl Summariser<'_> {
    pub fn all(self, samples: &[(Moment, Sample)]) -> Summary {
        let mut sum = Summary::default();
        samples.iter().for_each(|sample| self.append(&mut sum, &self.one(sample)));
        sum
    }

    pub fn one(self, (at, sample): &(Moment, Sample)) -> Summary {
        let (replies, lags) = (usize::from(sample.reply.is_some()), Lags::of(sample.lag));
        let mut one = Summary { samples: 1, replies, lags, ..Summary::default() };
        let Some(Expectation { measure, bound, .. }) = self.expectation else { return one };
        match (*measure, sample.reply) {
            (Measure::Count(counted), Some(reply)) => {
                let is_hit = counted.includes(reply.outcome);
                (one.counted, one.first) = (is_hit.into(), is_hit.then_some(*at));
                (one.hits, one.misses) = (Stretches::of(*at, is_hit), Stretches::of(*at, !is_hit));
            }
            (Measure::Latency(_), Some(Reply { outcome, took })) => {
                let speed = (outcome == Outcome::Timeout, bound.fit(took.as_secs_f64()));
                one.speeds = SPEEDS.map(|known| usize::from(known == speed));
            }
            (Measure::LongestOutage, Some(reply)) => {
                one.hits = Stretches::of(*at, !reply.outcome.is_success())
            }
            (Measure::Gauge(name, _), _) => {
                one.first = offence(bound, name, sample, false).map(|_| *at);
                one.first_if_preceded = offence(bound, name, sample, true).map(|_| *at);
                one.is_in_doubt = doubt(name, sample).is_some();
            }
            (Measure::Tally(name), _) => {
                one.counted = sample.seen.iter().filter(|(tally, _)| tally == name).count();
                one.first = (one.counted > 0 || sample.rise.is_some()).then_some(*at);
            }
            (Measure::Increase | Measure::Rate | Measure::Quantile(_), _) => {
                (one.rise, one.is_in_doubt) =
                    (sample.rise.clone().unwrap_or_default(), sample.blind.is_some());
                one.first = sample.rise.as_ref().map(|_| *at);
            }
            (Measure::Count(_) | Measure::Latency(_) | Measure::LongestOutage, None)
            | (Measure::Conclusion(_), _) => {}
        }
        one.first_if_preceded = one.first_if_preceded.or(one.first);
        one
    }

    pub fn append(self, sum: &mut Summary, later: &Summary) {
        if later.samples == 0 {
            return;
        }
        if sum.samples == 0 {
            return sum.clone_from(later);
        }
        sum.samples += later.samples;
        sum.replies += later.replies;
        sum.lags.append(later.lags);
        sum.counted += later.counted;
        sum.first = sum.first.or(later.first_if_preceded);
        sum.first_if_preceded = sum.first_if_preceded.or(later.first_if_preceded);
        sum.is_in_doubt |= later.is_in_doubt;
        match self.expectation.map(|expectation| expectation.measure) {
            Some(Measure::Latency(_)) => {
                sum.speeds.iter_mut().zip(later.speeds).for_each(|(count, more)| *count += more);
            }
            Some(Measure::LongestOutage) => sum.hits.append(&later.hits, Length::Time(self.every)),
            Some(Measure::Count(_)) => {
                sum.hits.append(&later.hits, Length::Requests);
                sum.misses.append(&later.misses, Length::Requests);
            }
            _ => sum.rise.add(&later.rise),
        }
    }
}

/// The first value of a gauge in this sample that the bound does not allow. One that could not be read is `None`.
/// What came before a window's first sample may have come before the window, so it counts only if `is_preceded`.
pub fn offence<'a>(
    bound: &Bound,
    name: &str,
    sample: &'a Sample,
    is_preceded: bool,
) -> Option<Option<&'a Value>> {
    let mut values = values(name, sample, is_preceded);
    let is_unread = !sample.gauges.contains_key(name) && !sample.stale.contains_key(name);
    values.find(|value| !bound.allows(value)).map(Some).or(is_unread.then_some(None))
}

pub fn values<'a>(name: &str, sample: &'a Sample, is_preceded: bool) -> impl Iterator<Item = &'a Value> {
    sample.passed(name).filter(move |_| is_preceded).chain(sample.gauges.get(name))
}

/// Why a sample cannot vouch for a gauge.
pub fn doubt<'a>(name: &str, sample: &'a Sample) -> Option<&'a String> {
    sample.stale.get(name).filter(|_| !sample.gauges.contains_key(name))
}
