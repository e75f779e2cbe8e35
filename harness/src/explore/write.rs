//! An exploration's files: a scenario for each run, and one for each finding.

use crate::report::Found;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use unkind_core::vocabulary::listed;

use super::explorer::{Explorer, Trial};
use super::schedule::Schedule;
use super::shrinking::{Shrinking, Tally};
use crate::input::Problems;
use crate::loading::{Exploration, Overrides, Plan, Scenario};
use crate::report::{Explored, Report, RunReport};
use crate::run::folders;

/// Hidden, so that `run` on the output folder takes only the findings.
const SCHEDULES: &str = ".schedules";

pub struct Output<'a> {
    name: &'a str,
    exploration: &'a Exploration,
    seed: u64,
    out: &'a Path,
    /// A folder of this exploration's own, so that no earlier file is replaced.
    schedules: PathBuf,
    /// From the output folder to what the file's paths are relative to.
    way_back: PathBuf,
    /// By the trial's number.
    runs: BTreeMap<usize, RunReport>,
    findings_written: usize,
}

impl<'a> Output<'a> {
    pub fn new(plan: &'a Plan, exploration: &'a Exploration, seed: u64, out: &'a Path) -> Result<Self> {
        let way_back = pathdiff::diff_paths(plan.folder.join(".").canonicalize()?, out.canonicalize()?);
        let way_back = way_back.context("no path leads from the output folder to the file")?;
        Ok(Self {
            name: &plan.name,
            exploration,
            seed,
            out,
            schedules: folders::fresh(out, SCHEDULES)?,
            way_back,
            runs: BTreeMap::new(),
            findings_written: 0,
        })
    }

    /// The mean of the runs so far.
    pub fn usual_length(&self) -> Duration {
        let total: f64 = self.runs.values().map(|run| run.seconds.total).sum();
        Duration::try_from_secs_f64(total / self.runs.len() as f64).unwrap_or_default()
    }

    fn fault(&self, position: usize) -> String {
        self.exploration.faults.get(position).map(|fault| fault.name.clone()).unwrap_or_default()
    }

    fn faults(&self, schedule: &Schedule) -> Vec<String> {
        schedule.0.iter().map(|strike| self.fault(strike.fault)).collect()
    }

    /// Writes a trial's scenario, and reads it as `run` would.
    pub fn plan(&self, explorer: &Explorer, Trial { number, schedule, .. }: &Trial) -> Result<Plan> {
        let about = format!("From {} with seed {}: {}.", self.name, self.seed, listed(self.faults(schedule)));
        let way_back = Path::new("..").join(&self.way_back);
        let text = self.exploration.scenario(&about, &way_back, &explorer.space.moves(schedule));
        let path = self.schedules.join(format!("schedule-{number}.yaml"));
        fs::write(&path, &text).with_context(|| format!("writing {}", path.display()))?;
        let scenario =
            Scenario::from_text(&path, &path.display().to_string(), &text).map_err(Problems::from)?;
        scenario.plans(&Overrides::default())?.pop().context("the schedule has no run")
    }

    fn found(&self, explorer: &Explorer, number: usize, shrinking: &Shrinking) -> Found {
        let Tally { shown, absent, .. } = shrinking.tally(&shrinking.smallest);
        Found {
            file: format!("finding-{number}.yaml"),
            step: shrinking.violation.step.clone(),
            metric: shrinking.violation.metric.clone(),
            faults: self.faults(&shrinking.smallest),
            shown,
            runs: shown + absent,
            shrunk: !shrinking.could_shrink(&explorer.space),
        }
    }

    /// Takes in a run, and brings the findings' files up to date.
    pub fn add(&mut self, explorer: &Explorer, trial: &Trial, run: RunReport) -> Result<()> {
        self.runs.insert(trial.number, run);
        let findings = explorer.findings();
        for (number, shrinking) in (1..).zip(&findings) {
            let found = self.found(explorer, number, shrinking);
            let about = format!("Found in {} with seed {}. {found}.", self.name, self.seed);
            let text =
                self.exploration.scenario(&about, &self.way_back, &explorer.space.moves(&shrinking.smallest));
            let path = self.out.join(&found.file);
            fs::write(&path, text).with_context(|| format!("writing {}", path.display()))?;
            let witness = Vec::from_iter(self.runs.get(&shrinking.witness).cloned());
            Report::new(witness, None, 1).write_page(self.out, &format!("finding-{number}.html"))?;
        }
        // Two findings can shrink to the same one.
        for number in findings.len() + 1..=self.findings_written {
            for extension in ["yaml", "html"] {
                fs::remove_file(self.out.join(format!("finding-{number}.{extension}")))?;
            }
        }
        self.findings_written = findings.len();
        Ok(())
    }

    pub fn report(self, explorer: &Explorer) -> Report {
        let findings =
            (1..).zip(explorer.findings()).map(|(number, shrinking)| self.found(explorer, number, shrinking));
        let witnesses = explorer.unconfirmed().filter_map(|shrinking| self.runs.get(&shrinking.witness));
        let explored = Explored {
            seed: self.seed,
            findings: findings.collect(),
            unconfirmed: witnesses.map(|run| run.scenario.clone()).collect(),
            allowed: self.exploration.faults.iter().map(|fault| fault.name.clone()).collect(),
            faults: explorer.faults.iter().map(|fault| self.fault(*fault)).collect(),
            pairs: explorer.pairs.iter().map(|pair| pair.map(|fault| self.fault(fault))).collect(),
        };
        let count = self.runs.len();
        Report { explored: Some(explored), ..Report::new(self.runs.into_values().collect(), None, count) }
    }
}
