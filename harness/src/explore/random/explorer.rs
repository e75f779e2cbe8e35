//! What to run next, and what has been found. No I/O.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::schedule::{Schedule, Space};
use super::shrinking::{Outcome, Shrinking};

/// After this many draws in a row that were all tried before, the space counts as used up.
const STALE_DRAWS: usize = 1000;

/// How many new schedules compete for each run.
const RIVALS: usize = 40;

/// A schedule to run.
#[derive(Clone, Debug)]
pub struct Trial {
    /// From 1, in the order of starting.
    pub number: usize,
    pub schedule: Schedule,
    /// The shrinking that asked for it. `None` for a new schedule.
    pub shrinking: Option<usize>,
}

pub struct Explorer {
    pub space: Space,
    /// The faults and the overlapping pairs in runs that were conclusive or showed a violation.
    pub faults: BTreeSet<usize>,
    pub pairs: BTreeSet<[usize; 2]>,
    schedules: Box<dyn Iterator<Item = Schedule>>,
    drawn: HashSet<Schedule>,
    /// How many of those had each pair.
    tries: BTreeMap<[usize; 2], usize>,
    shrinkings: Vec<Shrinking>,
    started: usize,
}

impl Explorer {
    pub fn new(space: Space, seed: u64) -> Self {
        let (faults, pairs, drawn, tries, shrinkings) = Default::default();
        Self {
            schedules: Box::new(space.schedules(seed)),
            space,
            faults,
            pairs,
            drawn,
            tries,
            shrinkings,
            started: 0,
        }
    }

    /// The new schedule with the most pairs not yet tried. One with all the faults of a finding would only show it again.
    fn draw(&mut self) -> Option<Schedule> {
        let confirmed = self.shrinkings.iter().filter(|shrinking| shrinking.is_confirmed);
        let known = Vec::from_iter(confirmed.map(|shrinking| shrinking.smallest.faults()));
        let is_new = |schedule: &Schedule| {
            !self.drawn.contains(schedule) && !known.iter().any(|faults| faults.is_subset(&schedule.faults()))
        };
        let worth = |schedule: &Schedule| {
            let pairs = self.space.pairs(schedule);
            let tries = pairs.iter().map(|pair| self.tries.get(pair).copied().unwrap_or(0));
            (tries.clone().filter(|tries| *tries == 0).count(), Reverse(tries.min().unwrap_or(usize::MAX)))
        };
        let chosen =
            self.schedules.by_ref().take(STALE_DRAWS).filter(is_new).take(RIVALS).max_by_key(worth)?;
        self.space.pairs(&chosen).into_iter().for_each(|pair| *self.tries.entry(pair).or_default() += 1);
        self.drawn.insert(chosen.clone());
        Some(chosen)
    }

    /// Violations come before new schedules, oldest first.
    pub fn begin(&mut self) -> Option<Trial> {
        let mut shrinkings = self.shrinkings.iter_mut().enumerate();
        let (schedule, shrinking) =
            match shrinkings.find_map(|(index, shrinking)| Some((shrinking.begin(&self.space)?, index))) {
                Some((schedule, index)) => (schedule, Some(index)),
                None => (self.draw()?, None),
            };
        self.started += 1;
        Some(Trial { number: self.started, schedule, shrinking })
    }

    pub fn learn(&mut self, Trial { number, schedule, shrinking }: &Trial, outcome: &Outcome) {
        if outcome.is_conclusive || !outcome.violations.is_empty() {
            self.faults.extend(schedule.faults());
            self.pairs.extend(self.space.pairs(schedule));
        }
        if let Some(shrinking) = shrinking.and_then(|index| self.shrinkings.get_mut(index)) {
            return shrinking.learn(schedule, outcome, *number);
        }
        // One outage fails several expectations, so any of them may stand for a known one.
        let explains = |shrinking: &Shrinking| {
            !shrinking.is_given_up()
                && outcome.violations.contains(&shrinking.violation)
                && shrinking.smallest.faults().is_subset(&schedule.faults())
        };
        if let Some(first) = outcome.violations.first().filter(|_| !self.shrinkings.iter().any(explains)) {
            self.shrinkings.push(Shrinking::new(first.clone(), schedule.clone(), *number));
        }
    }

    /// The confirmed violations, but for those that have all the faults of a smaller one.
    pub fn findings(&self) -> Vec<&Shrinking> {
        let confirmed = || self.shrinkings.iter().enumerate().filter(|(_, shrinking)| shrinking.is_confirmed);
        let is_distinct = |(index, shrinking): &(usize, &Shrinking)| {
            !confirmed().any(|(rival_index, rival)| {
                rival.violation == shrinking.violation
                    && rival.smallest.faults().is_subset(&shrinking.smallest.faults())
                    && (rival.smallest.size(), rival_index) < (shrinking.smallest.size(), *index)
            })
        };
        confirmed().filter(is_distinct).map(|(_, shrinking)| shrinking).collect()
    }

    /// The violations that were seen once and not again.
    pub fn unconfirmed(&self) -> impl Iterator<Item = &Shrinking> {
        self.shrinkings.iter().filter(|shrinking| !shrinking.is_confirmed)
    }
}
