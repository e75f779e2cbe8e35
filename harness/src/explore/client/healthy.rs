//! What one healthy run has shown. No I/O.

use std::collections::BTreeSet;
use std::time::Duration;

use unkind_core::history::{SeenCall, State};
use unkind_core::judge::Record;
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Verb;

use crate::loading::ADDED;

pub fn calls_probe() -> String {
    format!("{ADDED}calls")
}

pub fn state_probe() -> String {
    format!("{ADDED}state")
}

#[derive(Clone, Debug, Default)]
pub struct Healthy {
    /// Before the first step.
    pub start: State,
    pub steps: Vec<Stretch>,
    /// The kinds that the client watches.
    pub watched: BTreeSet<String>,
}

/// From a step's action until all has settled.
#[derive(Clone, Debug, Default)]
pub struct Stretch {
    pub length: Duration,
    pub writes: Vec<SeenCall>,
    /// The one that it began with, and each that followed.
    pub states: Vec<State>,
}

impl Healthy {
    /// The run has a step to start with, and then two for each that drives: one acts and one waits.
    pub fn of(record: &Record, steps: usize) -> Self {
        let samples = |probe: String, from, to| {
            record
                .series
                .get(&probe)
                .into_iter()
                .flat_map(move |series| series.between(from, to))
                .map(|(_, sample)| sample)
        };
        let calls = |from, to| samples(calls_probe(), from, to).flat_map(|sample| &sample.calls);
        let states = |from, to| samples(state_probe(), from, to).filter_map(|sample| sample.state.clone());
        let before = |moment| states(Moment(0), moment).next_back().unwrap_or_default();
        let start = |step: usize| record.step(1 + 2 * step).started.unwrap_or(record.last);
        let stretch = |step: usize| {
            let (from, to) = (start(step), record.step(2 + 2 * step).ended.unwrap_or(record.last));
            Stretch {
                length: to - from,
                writes: calls(from, to).filter(|seen| seen.call.verb.writes()).cloned().collect(),
                states: std::iter::once(before(from)).chain(states(from, to)).collect(),
            }
        };
        let watches =
            calls(Moment(0), record.last).filter(|seen| seen.call.verb == Verb::Watch && seen.succeeded());
        Self {
            start: before(start(0)),
            steps: (0..steps).map(stretch).collect(),
            watched: watches.filter_map(|seen| seen.call.kind.clone()).collect(),
        }
    }

    /// Before the first step, and after each.
    pub fn stages(&self) -> impl Iterator<Item = &State> {
        std::iter::once(&self.start).chain(self.steps.iter().filter_map(|step| step.states.last()))
    }
}
