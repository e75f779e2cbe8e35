//! `explore`.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::Result;
use unkind_core::vocabulary::Mistake;

use super::args::ExploreArgs;
use super::exit::{Exit, refusal};
use super::launch::{Launch, report_folder};
use super::select;
use crate::explore::Effort;
use crate::loading::{Overrides, Plan};
use crate::local::signals::interruptible;
use crate::report::Terminal;
use crate::run::{fetch, suite};

pub fn explore(args: ExploreArgs, terminal: &Terminal) -> Result<Exit> {
    let ExploreArgs { file, seed, budget, jobs, set, out, sourcing } = args;
    let overrides = Overrides { settings: set.into_iter().collect(), ..Overrides::default() };
    let mut plans = select::plans(&select::scenarios(std::slice::from_ref(&file))?, &[], &overrides)?;
    plans.retain(|plan| plan.exploration.is_some());
    let Ok([plan]) = <[Plan; 1]>::try_from(plans) else {
        return Err(refusal(file.display(), Mistake::new("name one file that has an `explore` section")));
    };
    if budget.0.is_zero() {
        return Err(refusal("--budget", Mistake::new("it must be more than 0")));
    }
    select::admit([&plan], sourcing.source, None)?;
    let launch = Launch::choose_engine()?;
    select::admit([&plan], sourcing.source, launch.endpoint())?;
    if out.as_deref().is_some_and(holds_findings) {
        return Err(refusal(
            "--out",
            Mistake::new("it holds findings already").help("choose another folder"),
        ));
    }
    let out = report_folder(out.as_deref())?;
    let effort = Effort { seed, budget: budget.0, jobs: jobs.map(NonZeroUsize::get) };
    launch.with_invocation(sourcing, &plan.shape, terminal, async |invocation| {
        interruptible(&invocation.interrupt, fetch(invocation.supply()?, &plan.shape, Some(&plan))).await?;
        let report = crate::explore::explore(invocation, &plan, effort, &out).await?;
        suite::publish(&report, &out, terminal).map(Exit::from)
    })
}

fn holds_findings(out: &Path) -> bool {
    let mut entries = out.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.file_name().to_string_lossy().starts_with("finding-"))
}
