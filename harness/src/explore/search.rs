//! What to run next, and what has been found. No I/O.

use std::collections::{BTreeSet, HashSet};

use super::hunt::{Hunt, Outcome};
use super::schedule::{Schedule, Space};

/// After this many draws in a row that were all tried before, the space counts as used up.
const STALE_DRAWS: usize = 1000;

/// A schedule to run.
#[derive(Clone, Debug)]
pub struct Trial {
    /// From 1, in the order of starting.
    pub number: usize,
    pub schedule: Schedule,
    /// The hunt that asked for it. `None` for a new schedule.
    pub hunt: Option<usize>,
}

pub struct Search {
    pub space: Space,
    /// The faults and the overlapping pairs in runs that were conclusive or showed a violation.
    pub faults: BTreeSet<usize>,
    pub pairs: BTreeSet<[usize; 2]>,
    schedules: Box<dyn Iterator<Item = Schedule>>,
    drawn: HashSet<Schedule>,
    hunts: Vec<Hunt>,
    started: usize,
}

impl Search {
    pub fn new(space: Space, seed: u64) -> Self {
        let (faults, pairs, drawn, hunts) = Default::default();
        Self { schedules: Box::new(space.schedules(seed)), space, faults, pairs, drawn, hunts, started: 0 }
    }

    /// Violations come before new schedules, oldest first.
    pub fn begin(&mut self) -> Option<Trial> {
        let mut hunts = self.hunts.iter_mut().enumerate();
        let (schedule, hunt) = match hunts.find_map(|(index, hunt)| Some((hunt.begin(&self.space)?, index))) {
            Some((schedule, index)) => (schedule, Some(index)),
            None => {
                let mut draws = self.schedules.by_ref().take(STALE_DRAWS);
                (draws.find(|schedule| self.drawn.insert(schedule.clone()))?, None)
            }
        };
        self.started += 1;
        Some(Trial { number: self.started, schedule, hunt })
    }

    pub fn learn(&mut self, Trial { number, schedule, hunt }: &Trial, outcome: &Outcome) {
        if outcome.is_conclusive || !outcome.violations.is_empty() {
            self.faults.extend(schedule.faults());
            self.pairs.extend(self.space.pairs(schedule));
        }
        if let Some(hunt) = hunt.and_then(|index| self.hunts.get_mut(index)) {
            return hunt.learn(schedule, outcome, *number);
        }
        // One outage fails several expectations, so any of them may stand for a known one.
        let explains = |hunt: &Hunt| {
            !hunt.is_given_up()
                && outcome.violations.contains(&hunt.violation)
                && hunt.smallest.faults().is_subset(&schedule.faults())
        };
        if let Some(first) = outcome.violations.first().filter(|_| !self.hunts.iter().any(explains)) {
            self.hunts.push(Hunt::new(first.clone(), schedule.clone(), *number));
        }
    }

    /// The confirmed violations, but for those that have all the faults of a smaller one.
    pub fn findings(&self) -> Vec<&Hunt> {
        let confirmed = || self.hunts.iter().enumerate().filter(|(_, hunt)| hunt.is_confirmed);
        let is_distinct = |(index, hunt): &(usize, &Hunt)| {
            !confirmed().any(|(rival_index, rival)| {
                rival.violation == hunt.violation
                    && rival.smallest.faults().is_subset(&hunt.smallest.faults())
                    && (rival.smallest.size(), rival_index) < (hunt.smallest.size(), *index)
            })
        };
        confirmed().filter(is_distinct).map(|(_, hunt)| hunt).collect()
    }

    /// The violations that were seen once and not again.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Hunt> {
        self.hunts.iter().filter(|hunt| !hunt.is_confirmed)
    }
}
