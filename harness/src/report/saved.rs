//! Judging a run from its folder.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};

use super::run::RunReport;
use crate::history;
use crate::judge::Record;
use crate::scenario::{Mistake, Plan, Problem, Problems, Scenario};

/// The scenario's text as it was run.
pub const SCENARIO_FILE: &str = "scenario.yaml";

impl RunReport {
    pub fn of(folder: &Path) -> Result<Self> {
        Self::against(folder, None)
    }

    /// Judges by the expectations of `file`, if given, in place of the saved ones.
    pub fn against(folder: &Path, file: Option<&Path>) -> Result<Self> {
        let mut record = Record::default();
        if folder.join(history::FILE).exists() {
            history::read(folder, |event| record.absorb(event))?;
        }
        let settings = record.begin.as_ref().map(|begin| begin.settings.clone()).unwrap_or_default();
        let mut plan = saved_scenario(folder)?.map(|saved| saved.plan_as_saved(&settings)).transpose()?;
        if let Some(file) = file {
            let origin = file.display().to_string();
            let edited = Scenario::read(file, &origin).map_err(Problems::from)?.plan_as_saved(&settings)?;
            if let Some(mistake) = plan.and_then(|saved| mismatch(&titles(&saved), &titles(&edited))) {
                return Err(Problems::from(Problem::about(origin, mistake)).into());
            }
            plan = Some(edited);
        }
        // `.` has no name of its own.
        let whole = folder.canonicalize().with_context(|| folder.display().to_string())?;
        Ok(Self::new(&whole.file_name().unwrap_or_default().to_string_lossy(), plan.as_ref(), &record))
    }
}

fn saved_scenario(folder: &Path) -> Result<Option<Scenario>> {
    let path = folder.join(SCENARIO_FILE);
    let origin = path.display().to_string();
    match fs::read_to_string(&path) {
        Ok(text) => Ok(Some(Scenario::from_text(&path, &origin, &text).map_err(Problems::from)?)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).context(origin),
    }
}

fn titles(plan: &Plan) -> Vec<&str> {
    plan.steps.iter().map(|step| step.title.as_str()).collect()
}

/// The history knows steps by position, so a moved step would be judged in another's window.
fn mismatch(saved: &[&str], edited: &[&str]) -> Option<Mistake> {
    let (index, (was, is)) = saved.iter().zip(edited).enumerate().find(|(_, (was, is))| was != is)?;
    let mistake = Mistake::new(format!("step {} is `{is}`, but in the saved run it is `{was}`", index + 1));
    Some(mistake.help(format!("steps are matched by position; edit a copy of the run's {SCENARIO_FILE}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_may_be_added_at_the_end_but_not_moved() {
        assert!(mismatch(&["a"], &["a", "b"]).is_none());
        assert!(mismatch(&["a", "b"], &["b", "a"]).is_some());
    }
}
