//! `watch`.

use anyhow::{Context, Result};
use unkind_core::vocabulary::Mistake;

use super::args::WatchArgs;
use super::exit::{Exit, complain, refusal};
use super::launch::{Launch, output_folder};
use super::select;
use crate::input::Problems;
use crate::loading::{Overrides, Plan, Scenario};
use crate::report::Terminal;
use crate::watch::{self, Saves};

pub fn watch(WatchArgs { file, out, set, sourcing }: WatchArgs, terminal: &Terminal) -> Result<Exit> {
    if !file.is_file() {
        let mistake =
            Mistake::new("there is no such file").help("`unkind new NAME` writes one to start from");
        return Err(refusal(file.display(), mistake));
    }
    let overrides = Overrides { settings: set.into_iter().collect(), ..Overrides::default() };
    let first_plan = || -> Result<Plan> {
        let scenario = Scenario::read(&file, &file.display().to_string()).map_err(Problems::from)?;
        let plans = select::with_steps(select::plans(&[scenario], &[], &overrides)?)?;
        plans.into_iter().next().context("the file stands for no run")
    };
    // A mistake is shown once the watch has begun.
    let shape = first_plan().map(|plan| plan.shape).unwrap_or_default();
    let (launch, out) = (Launch::choose_engine()?, output_folder(out.as_deref())?);
    launch.with_invocation(sourcing, &shape, terminal, async |invocation| {
        let endpoint = invocation.supply()?.engine.endpoint();
        let load = || {
            let plan = first_plan()?;
            select::admit([&plan], Some(invocation.source), Some(endpoint)).map(|()| plan)
        };
        let saves = Saves::new(file.clone(), out.clone(), load);
        watch::watch(invocation, saves, &out, |mistake| _ = complain(mistake))
            .await
            .map(|()| Exit::Interrupted)
    })
}
