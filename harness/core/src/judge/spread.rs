//! Telling a steady share of requests from the edge of a total outage.

use super::finding::Window;
use super::record::Series;
use crate::vocabulary::Expectation;
use crate::vocabulary::metric::Measure;

/// Whether a share such as `20%..45%` comes about because over two thirds of the requests that it counts, or
/// of the others, stand in one stretch. A sliding window finds such a share at the edge of any outage.
pub fn is_bunched(Expectation { measure, bound, .. }: &Expectation, series: &Series, window: Window) -> bool {
    let (Measure::Count(counted), true) = (measure, bound.is_partial_share()) else { return false };
    let replies = series.between(window.from, window.to).iter().filter_map(|(_, sample)| sample.reply);
    let hits: Vec<bool> = replies.map(|reply| counted.includes(reply.outcome)).collect();
    [true, false].into_iter().any(|kind| {
        let stretches = hits.split(|hit| *hit != kind).map(<[bool]>::len);
        3 * stretches.clone().max().unwrap_or_default() > 2 * stretches.sum::<usize>()
    })
}
