//! Looking for faults that nobody wrote down. Each try is written and run as an ordinary scenario.

mod client;
mod output;
mod random;
mod spending;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use self::client::ClientSearch;
use self::output::Output;
use self::random::RandomSearch;
pub use self::spending::Effort;
use self::spending::spend;
use crate::loading::{Exploration, Plan};
use crate::report::Report;
use crate::run::{Runner, suite};

pub async fn explore(runner: &Arc<impl Runner>, plan: &Plan, effort: Effort, out: &Path) -> Result<Report> {
    let exploration = plan.exploration.as_ref().context("the file has no `explore`")?;
    let jobs = effort.jobs.unwrap_or_else(|| suite::side_by_side(&**runner, plan));
    let (output, Effort { seed, budget, .. }) = (Output::new(plan, out)?, effort);
    match exploration {
        Exploration::Faults(menu) => {
            spend(runner, RandomSearch::new(&plan.name, menu, seed), output, jobs, budget).await
        }
        Exploration::Client(drive) => {
            spend(runner, ClientSearch::new(&plan.name, drive, seed), output, jobs, budget).await
        }
    }
}
