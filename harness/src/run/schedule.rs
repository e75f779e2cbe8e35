//! Which runs go where and when, by a rough guess at their length.

use std::cmp::Reverse;
use std::time::Duration;

use unkind_agent::wait::seconds;
use unkind_core::vocabulary::Step;

use crate::loading::Plan;
use crate::local::resources::GIB;
use crate::report::Shard;

const MEMORY_PER_RUN: u64 = 5 * GIB / 2;
const SERVERS_PER_JOB: usize = 2;

/// From the plan alone, so that every machine of a sharded suite guesses the same.
pub fn estimate(plan: &Plan) -> Duration {
    let step = |step: &Step| {
        let changes = step.natures.len() + step.heal.len();
        step.length + step.within.unwrap_or_default() / 2 + seconds(5 * changes as u64)
    };
    let start = 20 + 5 * (plan.shape.nodes().len() + plan.setup.len());
    seconds(start as u64) + plan.criteria.steps.iter().map(step).sum::<Duration>()
}

pub fn time_limit(plan: &Plan) -> Duration {
    seconds((2 * estimate(plan).as_secs()).max(30 * 60))
}

/// A cluster that is only being watched takes from half a core to most of one. More would starve.
pub fn default_jobs(cores: usize, free_memory: Option<u64>) -> usize {
    cores.min(runs_in_memory(free_memory)).max(1)
}

/// Memory that cannot be read sets no limit.
pub fn runs_in_memory(free: Option<u64>) -> usize {
    free.and_then(|bytes| usize::try_from(bytes / MEMORY_PER_RUN).ok()).unwrap_or(usize::MAX)
}

/// API servers are most of what a cluster costs.
pub fn api_servers(plan: &Plan) -> usize {
    plan.shape.control_plane_hosts().len()
}

/// How many of the default jobs a run with this many API servers fills.
pub fn weight(servers: usize) -> usize {
    servers.div_ceil(SERVERS_PER_JOB)
}

/// Positions in `sizes`. Equals keep their order.
pub fn largest_first(sizes: &[impl Ord]) -> Vec<usize> {
    let mut order: Vec<_> = (0..sizes.len()).collect();
    order.sort_by_key(|position| Reverse(&sizes[*position]));
    order
}

/// Which of the waiting runs may start, given their numbers of API servers and those of the runs under way.
///
/// Its weight must be `spare`, and all the servers together must fit the `jobs`. A cluster that waits for a heal leaves
/// the processors idle, but needs them again afterwards.
///
/// A lighter run may overtake only beside one that is as heavy as the first in line. Otherwise light runs would take
/// all the room that comes free, and the heavy ones would be left to run alone at the end.
pub fn next(waiting: &[usize], running: &[usize], spare: usize, jobs: usize) -> Option<usize> {
    let free = jobs.saturating_mul(SERVERS_PER_JOB).saturating_sub(running.iter().sum());
    let fits = |servers: &usize| weight(*servers) <= spare && *servers <= free;
    let first = waiting.first()?;
    if running.is_empty() || fits(first) {
        return Some(0);
    }
    let may_overtake = running.iter().any(|servers| servers >= first);
    waiting.iter().position(|servers| may_overtake && fits(servers))
}

/// The positions that fall to a shard, when each run goes to the shard with the least so far.
pub fn share(lengths: &[Duration], shard: Shard) -> Vec<usize> {
    let mut loads = vec![Duration::ZERO; shard.count.min(lengths.len())];
    let mut own = Vec::new();
    for position in largest_first(lengths) {
        if let Some((lightest, load)) = loads.iter_mut().enumerate().min_by_key(|(_, load)| **load) {
            *load += lengths[position];
            own.extend((lightest + 1 == shard.index).then_some(position));
        }
    }
    own.sort_unstable();
    own
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn jobs_fit_the_cores_and_the_memory() {
        assert_eq!(default_jobs(4, Some(64 * GIB)), 4);
        assert_eq!(default_jobs(16, Some(8 * GIB)), 3);
        assert_eq!(default_jobs(4, Some(GIB)), 1);
        assert_eq!(default_jobs(2, None), 2);
    }

    #[test]
    fn room_is_saved_for_a_heavy_run_unless_another_is_under_way() {
        assert_eq!(next(&[3, 1], &[1], 1, 4), None);
        assert_eq!(next(&[3, 1], &[1], 2, 4), Some(0));
        assert_eq!(next(&[3, 3, 1], &[3], 1, 4), Some(2));
        assert_eq!(next(&[3, 1], &[3], 0, 4), None);
        assert_eq!(next(&[7, 1], &[], 0, 1), Some(0));
        assert_eq!(next(&[], &[], 9, 4), None);
    }

    #[test]
    fn idle_processors_admit_only_two_api_servers_for_each_job() {
        assert_eq!(next(&[3, 2, 1], &[3], 2, 2), Some(2));
        assert_eq!(next(&[2, 1], &[3, 1], 2, 2), None);
        assert_eq!(next(&[2], &[2], 2, 2), Some(0));
        assert_eq!(next(&[1], &[1], 1, usize::MAX), Some(0));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn shards_cover_each_run_once_and_are_balanced(
            lengths in prop::collection::vec((1..600u64).prop_map(seconds), 1..40),
            count in 1..8usize,
        ) {
            let shares: Vec<_> = (1..=count).map(|index| share(&lengths, Shard { index, count })).collect();
            let mut all = shares.concat();
            all.sort_unstable();
            prop_assert_eq!(all, (0..lengths.len()).collect::<Vec<_>>());

            let loads: Vec<Duration> = shares.iter().map(|own| own.iter().map(|p| lengths[*p]).sum()).collect();
            let spread = *loads.iter().max().unwrap() - *loads.iter().min().unwrap();
            prop_assert!(spread <= *lengths.iter().max().unwrap());
        }
    }
}
