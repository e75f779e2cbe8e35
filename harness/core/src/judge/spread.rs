//! Telling a steady share of requests from the edge of a total outage.

use super::summary::Summary;

/// Whether a share such as `20%..45%` comes about because over two thirds of the requests that it counts, or
/// of the others, stand in one stretch. A sliding window finds such a share at the edge of any outage.
pub fn is_bunched(summary: &Summary) -> bool {
    let Summary { hits, misses, counted, replies, .. } = summary;
    let mut kinds = [(hits, *counted), (misses, replies.saturating_sub(*counted))].into_iter();
    kinds.any(|(stretches, all)| stretches.longest.is_some_and(|longest| 3 * longest.count > 2 * all))
}
