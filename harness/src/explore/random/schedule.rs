//! Which faults hit when. Drawing schedules and making them smaller does no I/O.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::loading::Move;

/// What schedules are made of. Times are in seconds.
#[derive(Clone, Debug)]
pub struct Space {
    /// For each fault, how many targets it may choose from.
    pub targets: Vec<usize>,
    pub at_once: usize,
    pub lengths: RangeInclusive<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Strike {
    pub fault: usize,
    pub targets: Vec<usize>,
    /// From the start of the strike before.
    pub delay: u64,
    pub length: u64,
}

/// No fault is in it twice.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Schedule(pub Vec<Strike>);

impl Space {
    fn strike(&self, fault: usize) -> impl Strategy<Value = Strike> + use<> {
        let all: Vec<_> = (0..self.targets.get(fault).copied().unwrap_or_default()).collect();
        let count = all.len().min(1)..=all.len();
        // Short delays make most strikes overlap the one before.
        (subsequence(all, count), 0..=self.lengths.end() / 3, self.lengths.clone())
            .prop_map(move |(targets, delay, length)| Strike { fault, targets, delay, length })
    }

    /// The same seed gives the same schedules.
    pub fn schedules(&self, seed: u64) -> impl Iterator<Item = Schedule> + use<> {
        let (space, faults) = (self.clone(), self.targets.len());
        let count = self.at_once.min(faults)..=(self.at_once + 1).min(faults);
        let strategy = subsequence(Vec::from_iter(0..faults), count)
            .prop_shuffle()
            .prop_flat_map(move |chosen| Vec::from_iter(chosen.into_iter().map(|fault| space.strike(fault))));
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        std::iter::from_fn(move || Some(Schedule::new(strategy.new_tree(&mut runner).ok()?.current())))
    }

    /// When each strike is in force. One that would be too many at once waits for another's end.
    pub fn spans(&self, schedule: &Schedule) -> Vec<Range<u64>> {
        let mut spans: Vec<Range<u64>> = Vec::new();
        for strike in &schedule.0 {
            let due = spans.last().map_or(0, |before| before.start) + strike.delay;
            let ends = || spans.iter().map(|span| span.end).filter(|end| *end > due);
            let start = ends().min().filter(|_| ends().count() >= self.at_once).unwrap_or(due);
            spans.push(start..start + strike.length);
        }
        spans
    }

    /// The faults that are in force together, each pair in order.
    pub fn pairs(&self, schedule: &Schedule) -> Vec<[usize; 2]> {
        let timed: Vec<_> = schedule.0.iter().map(|strike| strike.fault).zip(self.spans(schedule)).collect();
        let mut pairs = Vec::new();
        for (one, its) in &timed {
            let meets = |span: &Range<u64>| span.start < its.end && its.start < span.end;
            let others = timed.iter().filter(|(other, span)| one < other && meets(span));
            pairs.extend(others.map(|(other, _)| [*one, *other]));
        }
        pairs
    }

    pub fn moves(&self, schedule: &Schedule) -> Vec<Move> {
        let mut timed = Vec::new();
        for (Strike { fault, targets, .. }, span) in schedule.0.iter().zip(self.spans(schedule)) {
            timed.push((span.start, Move::Hit { fault: *fault, targets: targets.clone() }));
            timed.push((span.end, Move::Heal { fault: *fault }));
        }
        timed.sort_by_key(|(at, next)| (*at, matches!(next, Move::Hit { .. })));
        let (mut moves, mut now) = (Vec::new(), 0);
        for (at, next) in timed {
            moves.extend((at > now).then(|| Move::Wait(Duration::from_secs(at - now))));
            moves.push(next);
            now = at;
        }
        moves
    }

    /// The schedules that are one step smaller: fewer faults first, then fewer targets, then shorter times.
    pub fn smaller(&self, schedule: &Schedule) -> Vec<Schedule> {
        let strikes = &schedule.0;
        let without = |index: usize| {
            let mut rest = strikes.clone();
            let delay = rest.remove(index).delay;
            rest.iter_mut().skip(index).take(1).for_each(|next| next.delay += delay);
            Schedule::new(rest)
        };
        let with = |index: usize, strike: Strike| {
            let mut all = strikes.clone();
            all.splice(index..=index, [strike]);
            Schedule::new(all)
        };
        let mut smaller: Vec<_> = (0..strikes.len()).filter(|_| strikes.len() > 1).map(without).collect();
        for (index, strike) in strikes.iter().enumerate().filter(|(_, strike)| strike.targets.len() > 1) {
            for spared in &strike.targets {
                let targets = strike.targets.iter().copied().filter(|target| target != spared).collect();
                smaller.push(with(index, Strike { targets, ..strike.clone() }));
            }
        }
        for (index, strike) in strikes.iter().enumerate() {
            let (shortest, delay) = (*self.lengths.start(), strike.delay / 2);
            let lengths = [shortest, shortest.max(strike.length / 2)];
            smaller.extend(lengths.map(|length| with(index, Strike { length, ..strike.clone() })));
            smaller.extend([0, delay].map(|delay| with(index, Strike { delay, ..strike.clone() })));
        }
        smaller.retain(|candidate| candidate.size() < schedule.size());
        smaller
    }
}

impl Schedule {
    fn new(mut strikes: Vec<Strike>) -> Self {
        strikes.iter_mut().take(1).for_each(|first| first.delay = 0);
        Self(strikes)
    }

    pub fn faults(&self) -> BTreeSet<usize> {
        self.0.iter().map(|strike| strike.fault).collect()
    }

    /// Ordered as `smaller` is.
    pub fn size(&self) -> (usize, usize, u64) {
        let targets = self.0.iter().map(|strike| strike.targets.len()).sum();
        (self.0.len(), targets, self.0.iter().map(|strike| strike.delay + strike.length).sum())
    }
}
