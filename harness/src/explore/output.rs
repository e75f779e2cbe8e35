//! An exploration's files: a scenario for each run, and one for each finding.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::input::Problems;
use crate::loading::{Overrides, Plan, Scenario};
use crate::report::{Explored, Found, Report, RunReport};
use crate::run::folders;

/// Hidden, so that `run` on the output folder takes only the findings.
const SCHEDULES: &str = ".schedules";

pub struct Finding {
    /// Its `file` is left to the output.
    pub found: Found,
    pub scenario: String,
    /// The number of a run that shows it.
    pub witness: usize,
}

pub struct Output<'a> {
    pub folder: &'a Path,
    /// From that folder to what the file's paths are relative to.
    pub way_back: PathBuf,
    /// The opposite way.
    way_there: PathBuf,
    /// A folder of this exploration's own, so that no earlier file is replaced.
    schedules: PathBuf,
    /// By the trial's number.
    runs: BTreeMap<usize, RunReport>,
    found: Vec<Found>,
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("writing {}", path.display()))
}

impl<'a> Output<'a> {
    pub fn new(plan: &Plan, folder: &'a Path) -> Result<Self> {
        let (own, out) = (plan.folder.join(".").canonicalize()?, folder.canonicalize()?);
        let way = |to, from| {
            pathdiff::diff_paths(to, from).context("no path leads from the output folder to the file")
        };
        Ok(Self {
            folder,
            way_back: way(&own, &out)?,
            way_there: way(&out, &own)?,
            schedules: folders::fresh(folder, SCHEDULES)?,
            runs: BTreeMap::new(),
            found: Vec::new(),
        })
    }

    /// The mean of the runs so far.
    pub fn usual_length(&self) -> Duration {
        let total: f64 = self.runs.values().map(|run| run.seconds.total).sum();
        Duration::try_from_secs_f64(total / self.runs.len() as f64).unwrap_or_default()
    }

    pub fn name_of_run(&self, number: usize) -> Option<String> {
        self.runs.get(&number).map(|run| run.scenario.clone())
    }

    /// Writes a trial's scenario, and reads it as `run` would. `text` is given the scenario's `folder`.
    pub fn plan(&self, name: &str, text: impl FnOnce(&Path) -> String) -> Result<Plan> {
        let (path, text) =
            (self.schedules.join(format!("{name}.yaml")), text(&Path::new("..").join(&self.way_back)));
        write(&path, &text)?;
        let scenario =
            Scenario::from_text(&path, &path.display().to_string(), &text).map_err(Problems::from)?;
        scenario.plans(&Overrides::default())?.pop().context("the schedule has no run")
    }

    /// Writes files that scenarios need into a new folder, and returns that folder as scenarios must name it.
    pub fn keep(&self, name: &str, files: &[(String, String)]) -> Result<PathBuf> {
        let folder = folders::fresh(self.folder, name)?;
        files.iter().try_for_each(|(name, text)| write(&folder.join(name), text))?;
        Ok(self.way_there.join(folder.file_name().unwrap_or_default()))
    }

    /// Takes in a run, and brings the findings' files up to date.
    pub fn add(&mut self, number: usize, run: RunReport, findings: Vec<Finding>) -> Result<()> {
        self.runs.insert(number, run);
        let written = std::mem::take(&mut self.found).len();
        for (number, Finding { found, scenario, witness }) in (1..).zip(findings) {
            let file = format!("finding-{number}.yaml");
            write(&self.folder.join(&file), &scenario)?;
            let witness = Vec::from_iter(self.runs.get(&witness).cloned());
            Report::new(witness, None, 1).write_page(self.folder, &format!("finding-{number}.html"))?;
            self.found.push(Found { file, ..found });
        }
        // Two findings can shrink to the same one.
        for number in self.found.len() + 1..=written {
            for extension in ["yaml", "html"] {
                fs::remove_file(self.folder.join(format!("finding-{number}.{extension}")))?;
            }
        }
        Ok(())
    }

    pub fn report(self, coverage: Explored) -> Report {
        let (explored, count) = (Explored { findings: self.found, ..coverage }, self.runs.len());
        Report { explored: Some(explored), ..Report::new(self.runs.into_values().collect(), None, count) }
    }
}
