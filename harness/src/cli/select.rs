//! From what the user named to plans, refusing all that can be known to be wrong before a start.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use unkind_core::vocabulary::{Component, Mistake, listed};

use super::exit::refusal;
use crate::engine::Endpoint;
use crate::input::{Problem, Problems};
use crate::loading::{Overrides, Plan, Scenario, catalogue};
use crate::local::Home;
use crate::supply::Source;

pub fn scenarios(paths: &[PathBuf]) -> Result<Vec<Scenario>> {
    let scenarios = catalogue::find(paths, || Home::locate()?.catalogue())?;
    if scenarios.is_empty() {
        let named: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        return Err(refusal(listed(named), Mistake::new("there is no scenario here")));
    }
    Ok(scenarios)
}

/// The plans of the scenarios that have any of `tags`, or of all if there are no tags.
pub fn plans(scenarios: &[Scenario], tags: &[String], overrides: &Overrides) -> Result<Vec<Plan>> {
    let (mut plans, mut problems, mut known_tags) = (Vec::new(), Vec::new(), BTreeSet::new());
    let mut undeclared: Vec<&String> = overrides.settings.keys().collect();
    let mut declared = BTreeSet::new();
    for scenario in scenarios {
        let mut own = scenario.plans(overrides).map_err(|found| problems.extend(found.0)).unwrap_or_default();
        known_tags.extend(own.iter().flat_map(|plan| plan.tags.clone()));
        own.retain(|plan| tags.is_empty() || plan.tags.iter().any(|tag| tags.contains(tag)));
        undeclared.retain(|name| own.is_empty() || scenario.parameters().all(|own| own != *name));
        declared.extend(scenario.parameters().filter(|_| !own.is_empty()));
        plans.extend(own);
    }
    if !problems.is_empty() {
        return Err(Problems(problems).into());
    }
    if let Some(tag) = tags.first().filter(|_| plans.is_empty()) {
        return Err(refusal(
            "--tag selects nothing",
            Mistake::unknown("tag", tag, &Vec::from_iter(known_tags)),
        ));
    }
    if let Some(name) = undeclared.first() {
        return Err(refusal("--set", Mistake::unknown("parameter", name, &Vec::from_iter(declared))));
    }
    Ok(plans)
}

/// Leaves out explorations, which have no steps to run.
pub fn with_steps(plans: Vec<Plan>) -> Result<Vec<Plan>> {
    let (plans, explorations): (Vec<_>, Vec<_>) =
        plans.into_iter().partition(|plan| plan.exploration.is_none());
    match explorations.first().filter(|_| plans.is_empty()) {
        Some(plan) => {
            let mistake = Mistake::new("this is an exploration, and has no steps");
            Err(refusal(&plan.origin, mistake.help("give it to `unkind explore`")))
        }
        None => Ok(plans),
    }
}

/// Refuses a version that the source lacks, or with no source one that both lack.
pub fn check_versions(plan: &Plan, source: Option<Source>) -> Result<(), Problem> {
    let offered_by = |source: Source| {
        source.release(&plan.shape)?;
        for (component, wanted) in plan.actions().flat_map(|action| action.versions()) {
            match component {
                Component::Etcd => source.etcd(wanted)?,
                _ => source.kubernetes(wanted)?,
            };
        }
        anyhow::Ok(())
    };
    let outcome = match source {
        Some(source) => offered_by(source),
        None => offered_by(Source::Packages).or_else(|_| offered_by(Source::Upstream)),
    };
    outcome.map_err(|error| Problem::about(&plan.origin, Mistake::new(format!("{error:#}"))))
}

/// Refuses what the source or the engine cannot run, as far as they are known.
pub fn admit<'a>(
    plans: impl IntoIterator<Item = &'a Plan>,
    source: Option<Source>,
    endpoint: Option<&Endpoint>,
) -> Result<()> {
    let private = endpoint.filter(|endpoint| endpoint.is_private());
    let source = source.or(private.map(Source::default_for));
    let mut problems = Vec::new();
    for plan in plans {
        problems.extend(check_versions(plan, source).err());
        if plan.egress && private.is_some() {
            let mistake =
                Mistake::new("the private engine forwards nothing, so it cannot give `egress: true`");
            problems.push(Problem::about(&plan.origin, mistake.help("start Docker, or remove `egress`")));
        }
    }
    // The runs of one file share its problems.
    let mut seen = BTreeSet::new();
    problems.retain(|problem| seen.insert(problem.to_string()));
    if problems.is_empty() { Ok(()) } else { Err(Problems(problems).into()) }
}
