//! What the scenario asked of each probe, which decides what is drawn first, and what in red.

use std::ops::RangeInclusive;

use regex::RegexSet;
use unkind_core::judge::{Record, Status, in_force};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::{Expectation, Fit};

use crate::loading::Plan;
use crate::report::run::RunReport;

pub struct Wish<'a> {
    pub expectation: &'a Expectation,
    during: RangeInclusive<Moment>,
    has_failed: bool,
}

impl Wish<'_> {
    /// Whether it takes something to happen, such as a line in a log.
    pub fn wants_some(&self) -> bool {
        self.expectation.measure.is_tally() && self.expectation.bound.fit(0.0) == Fit::Below
    }

    /// Whether what a tally saw at this moment is part of a failure.
    pub fn is_broken_at(&self, at: Moment) -> bool {
        self.has_failed && !self.wants_some() && self.during.contains(&at)
    }
}

/// Those of the steps that began, in order, and then those of `always`.
pub fn wishes<'a>(plan: &'a Plan, record: &Record, run: &RunReport) -> Vec<Wish<'a>> {
    let (steps, mut wishes) = (&plan.criteria.steps, Vec::new());
    let mut add = |position, expectation: &'a Expectation, from: Moment, to: Option<Moment>| {
        let has_failed = run
            .checks_of(position)
            .any(|check| check.metric == expectation.name && check.status == Status::Failed);
        wishes.push(Wish { expectation, during: from..=to.unwrap_or(record.last), has_failed });
    };
    for (position, step) in steps.iter().enumerate() {
        let times = record.step(position);
        let Some(started) = times.started else { continue };
        for expectation in step.after.iter().chain(in_force(step, record).0) {
            add(position, expectation, started, times.ended);
        }
    }
    for expectation in &plan.criteria.always {
        add(steps.len(), expectation, record.baseline.unwrap_or_default(), None);
    }
    wishes
}

/// The patterns of the log lines that the scenario waits for.
pub fn wanted_lines(plan: Option<&Plan>, wishes: &[Wish]) -> RegexSet {
    let wanted = wishes.iter().filter(|wish| wish.wants_some());
    let patterns = wanted.filter_map(|wish| plan?.probes.get(&wish.expectation.probe)?.probe.log_pattern());
    RegexSet::new(patterns).unwrap_or_default()
}
