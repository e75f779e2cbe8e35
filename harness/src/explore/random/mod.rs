//! The search through random schedules of faults, each of which is shrunk if it fails.

mod explorer;
mod schedule;
mod shrinking;
#[cfg(test)]
mod tests;

use anyhow::Result;
use unkind_core::vocabulary::listed;

use self::explorer::{Explorer, Trial};
use self::schedule::{Schedule, Space};
use self::shrinking::{Outcome, Shrinking, Tally, Violation};
use super::output::{Finding, Output};
use super::spending::Search;
use crate::loading::{FaultMenu, Plan};
use crate::report::{Explored, Found, RunReport};

pub struct RandomSearch<'a> {
    name: &'a str,
    menu: &'a FaultMenu,
    seed: u64,
    explorer: Explorer,
}

impl<'a> RandomSearch<'a> {
    pub fn new(name: &'a str, menu: &'a FaultMenu, seed: u64) -> Self {
        let targets = menu.faults.iter().map(|fault| fault.targets.len()).collect();
        let space = Space { targets, at_once: menu.at_once, lengths: menu.lengths.clone() };
        Self { name, menu, seed, explorer: Explorer::new(space, seed) }
    }

    fn fault(&self, position: usize) -> String {
        self.menu.faults.get(position).map(|fault| fault.name.clone()).unwrap_or_default()
    }

    fn faults(&self, schedule: &Schedule) -> Vec<String> {
        schedule.0.iter().map(|strike| self.fault(strike.fault)).collect()
    }

    fn finding(&self, shrinking: &Shrinking, output: &Output) -> Finding {
        let (space, Tally { shown, absent, .. }) =
            (&self.explorer.space, shrinking.tally(&shrinking.smallest));
        let found = Found {
            step: shrinking.violation.step.clone(),
            metric: shrinking.violation.metric.clone(),
            faults: self.faults(&shrinking.smallest),
            shown,
            runs: shown + absent,
            shrunk: !shrinking.could_shrink(space),
            ..Found::default()
        };
        let about = format!("Found in {} with seed {}. {found}.", self.name, self.seed);
        let scenario = self.menu.scenario(&about, &output.way_back, &space.moves(&shrinking.smallest));
        Finding { found, scenario, witness: shrinking.witness }
    }
}

fn outcome(run: &RunReport) -> Outcome {
    let failures = run.failures().into_iter();
    let violations =
        failures.map(|check| Violation { step: check.step.clone(), metric: check.metric.clone() });
    Outcome { violations: violations.collect(), is_conclusive: run.is_conclusive() }
}

impl Search for RandomSearch<'_> {
    type Trial = Trial;
    const IS_QUIET: bool = false;

    fn begin(&mut self, output: &Output) -> Result<Option<(Trial, Plan)>> {
        let Some(trial) = self.explorer.begin() else { return Ok(None) };
        let about =
            format!("From {} with seed {}: {}.", self.name, self.seed, listed(self.faults(&trial.schedule)));
        let moves = self.explorer.space.moves(&trial.schedule);
        let plan = output.plan(&format!("schedule-{}", trial.number), |folder| {
            self.menu.scenario(&about, folder, &moves)
        })?;
        Ok(Some((trial, plan)))
    }

    fn learn(&mut self, trial: Trial, run: Option<&RunReport>, _: &Output) -> Result<(usize, String)> {
        self.explorer.learn(&trial, &run.map(outcome).unwrap_or_default());
        Ok((trial.number, if trial.shrinking.is_some() { "after a violation" } else { "new" }.to_owned()))
    }

    fn findings(&self, output: &Output) -> Vec<Finding> {
        self.explorer.findings().into_iter().map(|shrinking| self.finding(shrinking, output)).collect()
    }

    fn coverage(&self, output: &Output) -> Explored {
        let Self { explorer, menu, seed, .. } = self;
        Explored {
            seed: *seed,
            unconfirmed: explorer
                .unconfirmed()
                .filter_map(|shrinking| output.name_of_run(shrinking.witness))
                .collect(),
            allowed: menu.faults.iter().map(|fault| fault.name.clone()).collect(),
            faults: explorer.faults.iter().map(|fault| self.fault(*fault)).collect(),
            pairs: explorer.pairs.iter().map(|pair| pair.map(|fault| self.fault(fault))).collect(),
            ..Explored::default()
        }
    }
}
