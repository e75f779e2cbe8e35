//! One violation, from its first sighting to the smallest schedule that shows it. No I/O.

use std::collections::HashMap;

use super::schedule::{Schedule, Space};

/// A violation that this many further runs do not show again is given up.
const CONFIRMATIONS: u32 = 3;

/// The most runs that a smaller schedule gets to show a violation that comes and goes.
const MOST_PATIENCE: u32 = 4;

/// The smallest schedule is run this often, for its reproduction rate.
const RATED: u32 = 3;

/// An expectation that failed.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    pub step: String,
    pub metric: String,
}

/// What one run showed.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// Earliest first.
    pub violations: Vec<Violation>,
    /// Whether it can also vouch for what did not fail.
    pub is_conclusive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub shown: u32,
    pub absent: u32,
    unknown: u32,
    running: u32,
}

pub struct Shrinking {
    pub violation: Violation,
    pub smallest: Schedule,
    /// The number of a run of `smallest` that shows the violation.
    pub witness: usize,
    pub is_confirmed: bool,
    tallies: HashMap<Schedule, Tally>,
}

impl Shrinking {
    pub fn new(violation: Violation, schedule: Schedule, witness: usize) -> Self {
        let tallies = HashMap::from([(schedule.clone(), Tally { shown: 1, ..Tally::default() })]);
        Self { violation, smallest: schedule, witness, is_confirmed: false, tallies }
    }

    pub fn tally(&self, schedule: &Schedule) -> Tally {
        self.tallies.get(schedule).copied().unwrap_or_default()
    }

    pub fn is_given_up(&self) -> bool {
        let Tally { absent, unknown, .. } = self.tally(&self.smallest);
        !self.is_confirmed && absent + unknown >= CONFIRMATIONS
    }

    /// Whether it has yet to try some smaller schedule.
    pub fn could_shrink(&self, space: &Space) -> bool {
        !self.open(space).is_empty()
    }

    /// The smaller schedules that are not ruled out. Each miss of a schedule that has shown the
    /// violation earns them one more run.
    fn open(&self, space: &Space) -> Vec<Schedule> {
        let misses: u32 =
            self.tallies.values().filter(|tally| tally.shown > 0).map(|tally| tally.absent).sum();
        let mut open = space.smaller(&self.smallest);
        open.retain(|candidate| {
            let Tally { absent, unknown, .. } = self.tally(candidate);
            absent < MOST_PATIENCE.min(1 + misses) && unknown < 2
        });
        open
    }

    /// What to run now, if anything.
    pub fn begin(&mut self, space: &Space) -> Option<Schedule> {
        let Tally { shown, absent, unknown, running } = self.tally(&self.smallest);
        let open = self.open(space);
        let next = match (self.is_confirmed, open.is_empty()) {
            (false, _) => (running == 0 && !self.is_given_up()).then(|| self.smallest.clone()),
            (true, true) => (shown + absent + unknown + running < RATED).then(|| self.smallest.clone()),
            (true, false) => open.into_iter().find(|candidate| self.tally(candidate).running == 0),
        }?;
        self.tallies.entry(next.clone()).or_default().running += 1;
        Some(next)
    }

    pub fn learn(&mut self, schedule: &Schedule, outcome: &Outcome, run: usize) {
        let tally = self.tallies.entry(schedule.clone()).or_default();
        tally.running = tally.running.saturating_sub(1);
        if !outcome.violations.contains(&self.violation) {
            *(if outcome.is_conclusive { &mut tally.absent } else { &mut tally.unknown }) += 1;
            return;
        }
        tally.shown += 1;
        self.is_confirmed = true;
        // Of candidates that ran side by side, the smallest wins.
        if schedule.size() < self.smallest.size() {
            (self.smallest, self.witness) = (schedule.clone(), run);
        }
    }
}
