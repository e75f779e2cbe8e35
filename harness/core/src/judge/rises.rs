//! Rates and quantiles, from how far a counter or a histogram rose in a window.

use super::finding::Finding;
use super::seen::Seen;
use crate::history::Rise;
use crate::vocabulary::{Expectation, Fit, rounded};

/// The rise that belongs to this window. After a failed scrape, a later sample carries what was missed.
fn rise(expectation: &Expectation, seen: &Seen) -> Result<Rise, Finding> {
    let earlier = seen.series.just_before(seen.window.from).iter().rev().take(2);
    let why = seen.told(expectation).iter().chain(earlier).find_map(|(_, sample)| sample.blind.as_deref());
    if seen.summary.is_in_doubt || why.is_some() {
        return Err(Finding::unsure(format!("not observed: {}", why.unwrap_or_default())));
    }
    match seen.last(expectation) {
        Some((_, last)) if last.vacuous && !expectation.may_be_empty => {
            Err(Finding::unsure("the probe matched nothing"))
        }
        _ => Ok(Rise { amount: rounded(seen.summary.rise.amount), ..seen.summary.rise.clone() }),
    }
}

fn shown(number: f64) -> String {
    format!("{:.3e}", number).parse().unwrap_or(number).to_string()
}

pub fn rate(expectation: &Expectation, seen: &Seen) -> Finding {
    let covered = seen.summary.samples.max(1) as f64 * seen.series.cadence.every.as_secs_f64();
    let decide = |rise: Rise| {
        let rate = rounded(rise.amount / covered);
        Finding::decided(expectation.bound.fit(rate) == Fit::Within, shown(rate))
    };
    rise(expectation, seen).map_or_else(|doubt| doubt, decide)
}

/// As in Prometheus, values are taken to be spread evenly within a bucket.
pub fn quantile(expectation: &Expectation, percentile: u8, seen: &Seen) -> Finding {
    let Rise { amount, buckets } = match rise(expectation, seen) {
        Ok(rise) if rise.amount <= 0.0 => return Finding::unsure("the histogram took in nothing"),
        Ok(rise) if rise.buckets.is_empty() => return Finding::unsure("the metric is no histogram"),
        Ok(rise) => rise,
        Err(doubt) => return doubt,
    };
    let (rank, bound) = (amount * f64::from(percentile) / 100.0, &expectation.bound);
    let (mut floor, mut below) = (0.0, 0.0);
    for (ceiling, count) in buckets {
        if count >= rank {
            let start = f64::min(floor, ceiling);
            let value = rounded(start + (ceiling - start) * (rank - below) / (count - below));
            return Finding::decided(bound.fit(value) == Fit::Within, shown(value));
        }
        (floor, below) = (ceiling, count);
    }
    let observed = format!("above the last bucket, {floor}");
    match bound.fit(floor.next_up()) {
        Fit::Above => Finding::decided(false, observed),
        Fit::Within if bound.is_open_above() => Finding::decided(true, observed),
        Fit::Within | Fit::Below => Finding::unsure(observed),
    }
}
