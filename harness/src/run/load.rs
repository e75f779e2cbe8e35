//! Whether the processors have room for one more cluster, by how idle they have just been.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use unkind_agent::kernel::survey::Survey;

use super::schedule;

/// How far back idleness is measured. A cluster's work comes in bursts about a second apart.
const MEMORY: Duration = Duration::from_secs(3);

/// The idle cores that a cluster needs for each unit of its weight: what it uses at rest, and room for its faults.
const NEEDED: f64 = 0.7;

/// The kernel's counts of time, over all processors.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Times {
    idle: u64,
    all: u64,
    cores: usize,
}

impl Times {
    fn parse(stat: &str) -> Option<Self> {
        // Later columns repeat time that the first eight hold.
        let columns = stat.lines().next()?.split_whitespace().skip(1).take(8);
        let counts: Vec<u64> = columns.map(|count| count.parse().ok()).collect::<Option<_>>()?;
        let cores = stat.lines().skip(1).filter(|line| line.starts_with("cpu")).count();
        Some(Self { idle: counts.get(3)? + counts.get(4)?, all: counts.iter().sum(), cores })
    }

    fn idle_cores_since(self, earlier: Self) -> f64 {
        let share = self.idle.saturating_sub(earlier.idle) as f64
            / self.all.saturating_sub(earlier.all).max(1) as f64;
        share * self.cores as f64
    }
}

pub struct Load {
    survey: Arc<Survey>,
    readings: Mutex<VecDeque<(Instant, Times)>>,
    /// Each run that has finished booting holds a copy.
    measuring: Arc<()>,
}

impl Load {
    pub fn new(survey: Arc<Survey>) -> Self {
        Self { survey, readings: Mutex::default(), measuring: Arc::default() }
    }

    /// A run counts as booted while it holds this.
    pub fn measuring(&self) -> Arc<()> {
        self.measuring.clone()
    }

    /// The greatest weight that a new cluster may have. It must be asked about once a second, and gives `None` if the
    /// engine's processors are not the ones that we can read.
    pub fn spare_weight(&self, running: usize) -> Option<usize> {
        let stat = std::fs::read_to_string("/proc/stat").ok()?;
        let now = Times::parse(&stat).filter(|times| times.cores == self.survey.cores)?;
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        while readings.get(1).is_some_and(|(at, _)| at.elapsed() >= MEMORY) {
            readings.pop_front();
        }
        readings.push_back((Instant::now(), now));
        let earlier = readings.front().filter(|(at, _)| at.elapsed() >= MEMORY);
        let idle = earlier.map_or(0.0, |(_, earlier)| now.idle_cores_since(*earlier));
        let booting = running.saturating_sub(Arc::strong_count(&self.measuring) - 1);
        let may_add = running < schedule::runs_in_memory(self.survey.free_memory);
        Some((1..).take_while(|weight| may_add && fits(*weight, idle, booting)).count())
    }
}

/// A cluster that boots takes two cores, though it may not have begun to.
fn fits(weight: usize, idle_cores: f64, booting: usize) -> bool {
    idle_cores - 2.0 * booting as f64 >= NEEDED * weight as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_a_disk_is_idle_and_stolen_time_is_not() {
        let times = |counts| Times::parse(&format!("cpu  {counts}\ncpu0 1\ncpu1 1\nintr 5\n")).unwrap();
        let (before, after) = (times("10 0 10 10 10 0 0 10 7 7"), times("40 0 30 30 15 0 0 35 99 99"));
        assert_eq!(after.idle_cores_since(before), 0.5);
        assert_eq!(before.idle_cores_since(before), 0.0);
        assert_eq!(Times::parse("cpu  1 x"), None);
    }

    #[test]
    fn a_heavy_cluster_needs_more_room_and_a_booting_one_holds_some() {
        assert!(fits(1, 1.0, 0) && !fits(2, 1.0, 0));
        assert!(!fits(1, 2.0, 1) && fits(1, 8.0, 3));
    }
}
