//! Judging a run from its folder.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use unkind_core::history::HISTORY_FILE;
use unkind_core::judge::{Record, Verdict};
use unkind_core::vocabulary::{Mistake, Settings, limits};

use super::history_file::read_history;
use super::run::RunReport;
use crate::input::{Problem, Problems, read_text};
use crate::loading::{Included, Plan, Scenario};
use crate::probes::ProbeSpec;

/// The scenario's text as it was run.
const SCENARIO_FILE: &str = "scenario.yaml";

/// The texts of the files that it included, if any, by their paths.
const INCLUDED_FILE: &str = "included.yaml";

pub fn save_scenario(plan: &Plan, folder: &Path) -> Result<()> {
    if !plan.included.is_empty() {
        fs::write(folder.join(INCLUDED_FILE), serde_yaml::to_string(&plan.included)?)?;
    }
    Ok(fs::write(folder.join(SCENARIO_FILE), &plan.text)?)
}

fn saved_text(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| path.display().to_string()),
    }
}

impl RunReport {
    pub fn of(folder: &Path) -> Result<Self> {
        Self::against(folder, None)
    }

    /// Judges by the expectations of `file`, if given, in place of the saved ones.
    pub fn against(folder: &Path, file: Option<&Path>) -> Result<Self> {
        let mut record = Record::default();
        if folder.join(HISTORY_FILE).exists() {
            read_history(folder, |event| record.absorb(event))?;
        }
        let settings = record.begin.as_ref().map(|begin| begin.settings.clone()).unwrap_or_default();
        let (included, mut plan) = (saved_includes(folder)?, saved_plan(folder, &settings)?);
        let mut never_run = None;
        if let Some(file) = file {
            let origin = file.display().to_string();
            let text = read_text(file, limits::SCENARIO_BYTES);
            let edited = text.and_then(|text| Scenario::with_saved(file, &origin, &text, &included, true));
            let edited = edited.map_err(Problems::from)?.plan_as_saved(&settings)?;
            if let Some(mistake) = plan.as_ref().and_then(|saved| mismatch(&titles(saved), &titles(&edited)))
            {
                return Err(Problems::from(Problem::about(origin, mistake)).into());
            }
            never_run = plan.and_then(|saved| untried_change(&saved, &edited));
            plan = Some(edited);
        }
        // `.` has no name of its own.
        let whole = folder.canonicalize().with_context(|| folder.display().to_string())?;
        let report =
            Self::new(&whole.file_name().unwrap_or_default().to_string_lossy(), plan.as_ref(), &record);
        Ok(match never_run {
            None => report,
            Some(what) => {
                let reason = format!("the file changes {what}, and only a new run can show what that does");
                Self { verdict: Verdict::Inconclusive, reason: Some(reason), ..report }
            }
        })
    }
}

fn saved_includes(folder: &Path) -> Result<Included> {
    let included = saved_text(&folder.join(INCLUDED_FILE))?.map(|text| serde_yaml::from_str(&text));
    Ok(included.transpose().context(INCLUDED_FILE)?.unwrap_or_default())
}

/// `None` if the run was cut off before it saved its scenario.
pub fn saved_plan(folder: &Path, settings: &Settings) -> Result<Option<Plan>> {
    let path = folder.join(SCENARIO_FILE);
    let Some(text) = saved_text(&path)? else { return Ok(None) };
    let scenario =
        Scenario::with_saved(&path, &path.display().to_string(), &text, &saved_includes(folder)?, false);
    Ok(Some(scenario.map_err(Problems::from)?.plan_as_saved(settings)?))
}

fn titles(plan: &Plan) -> Vec<&str> {
    plan.criteria.steps.iter().map(|step| step.title.as_str()).collect()
}

/// The history knows steps by position, so a moved step would be judged in another's window.
fn mismatch(saved: &[&str], edited: &[&str]) -> Option<Mistake> {
    let (index, (was, is)) = saved.iter().zip(edited).enumerate().find(|(_, (was, is))| was != is)?;
    let mistake = Mistake::new(format!("step {} is `{is}`, but in the saved run it is `{was}`", index + 1));
    Some(mistake.help(format!("steps are matched by position; edit a copy of the run's {SCENARIO_FILE}")))
}

/// The first part that would have left another history. Options are compared as they print, so
/// that two spellings of one thing are equal.
fn untried_change(saved: &Plan, edited: &Plan) -> Option<String> {
    let sampling = |spec: &ProbeSpec| format!("{:?}", (&spec.probe, spec.cadence()));
    let mut probes = edited.probes.iter().filter_map(|(name, is)| Some((name, saved.probes.get(name)?, is)));
    let probe = probes.find(|(_, was, is)| sampling(was) != sampling(is));
    let step = saved
        .criteria
        .steps
        .iter()
        .zip(&edited.criteria.steps)
        .enumerate()
        .find(|(index, (was, is))| !is_alike(&saved.doing(*index, was), &edited.doing(*index, is)));
    let probe = probe.map(|(name, ..)| format!("the probe `{name}`"));
    let start = |plan: &Plan| format!("{:?}", (&plan.written_shape, plan.egress, &plan.setup));
    let start = (!is_alike(&start(saved), &start(edited))).then(|| "the cluster or its set-up".to_owned());
    start.or(probe).or(step.map(|(_, (step, _))| format!("what the step `{}` does", step.title)))
}

/// Whether two printed options differ at most in the way to their files, as in a copy kept elsewhere.
fn is_alike(saved: &str, edited: &str) -> bool {
    let tail = |text: &str| -> PathBuf {
        let is_way = |part: &Component| matches!(part, Component::CurDir | Component::ParentDir);
        Path::new(text).components().skip_while(is_way).collect()
    };
    let leads_to = |long: &str, short: &str| {
        tail(short).file_name().is_some() && long.contains('/') && Path::new(long).ends_with(tail(short))
    };
    let (saved, edited) = (saved.split('"'), edited.split('"'));
    saved.clone().count() == edited.clone().count()
        && saved.zip(edited).all(|(was, is)| was == is || leads_to(was, is) || leads_to(is, was))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loading::tests::plan;

    #[test]
    fn only_expectations_can_be_changed_after_the_run() {
        let text =
            "version: 1\nprobes: {web: {pods: app=web}}\nsteps: [{do: {stop: etcd}, expect: {web.ready: 2}}]";
        let change = |old, new| untried_change(&plan(text), &plan(&text.replace(old, new)));
        assert_eq!(change("ready: 2", "killed: 0"), None);
        assert_eq!(change("stop: etcd", "stop: {component: etcd}"), None);
        assert_eq!(change("app=web", "app=db").unwrap(), "the probe `web`");
        for start in ["cluster: external-etcd\nprobes", "setup: [{addon: ingress}]\nprobes"] {
            assert_eq!(change("probes", start).unwrap(), "the cluster or its set-up");
        }
        assert_eq!(change("stop", "pause").unwrap(), "what the step `step 1` does");
    }

    #[test]
    fn another_way_to_a_file_is_no_change_but_another_file_is() {
        let is_same = |was: &str, is: &str| is_alike(&format!("{:?}", [was]), &format!("{:?}", [is]));
        for way in ["/home/me/app/v1/web.yaml", "../../v1/web.yaml", "./web.yaml"] {
            assert!(is_same("../v1/web.yaml", way), "{way}");
        }
        for other in ["../v2/web.yaml", "../v1/db.yaml", "../v1/my-web.yaml", ".", ""] {
            assert!(!is_same("../v1/web.yaml", other), "{other}");
        }
    }

    #[test]
    fn steps_may_be_added_at_the_end_but_not_moved() {
        assert!(mismatch(&["a"], &["a", "b"]).is_none());
        assert!(mismatch(&["a", "b"], &["b", "a"]).is_some());
    }
}
