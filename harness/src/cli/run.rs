//! `run`.

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::Result;

use super::args::{RunArgs, Versions};
use super::exit::{Exit, complain};
use super::launch::{Launch, report_folder};
use super::select;
use crate::loading::Overrides;
use crate::report::{Report, Terminal};
use crate::run::{Options, suite};

pub fn run(args: RunArgs, terminal: &Terminal) -> Result<Exit> {
    let Versions { kubernetes, etcd } = args.versions;
    let overrides =
        Overrides { settings: args.set.into_iter().collect(), kubernetes, etcd, controls: args.controls };
    let plans = select::plans(&select::scenarios(&args.paths)?, &args.tags.any, &overrides)?;
    let plans = select::with_steps(plans)?;
    select::admit(&plans, args.sourcing.source, None)?;

    let suites = args.shard.iter().map(|_| suite::fingerprint(&plans, args.repeat.into())).collect();
    let runs = suite::runs(plans, args.repeat.into(), args.shard);
    let report = |reports| Report { suites, ..Report::new(reports, args.shard, runs.len()) };
    let Some(first) = runs.first() else {
        // A suite may have more shards than runs.
        let out = report_folder(args.out.as_deref())?;
        return suite::publish(&report(Vec::new()), &out, terminal).map(Exit::from);
    };
    let launch = Launch::choose_engine()?;
    select::admit(runs.iter().map(Arc::as_ref), args.sourcing.source, launch.endpoint())?;
    let out = report_folder(args.out.as_deref())?;

    let options = Options {
        without_faults: args.without_faults,
        strict: args.strict,
        keep: args.keep,
        cold: args.cold,
        time_limit: args.time_limit.map(|limit| limit.0),
        ..Options::default()
    };
    let jobs = args.jobs.map(NonZeroUsize::get);
    launch.with_invocation(args.sourcing, &first.shape, terminal, async |invocation| {
        match invocation.supply() {
            // Only now is it known whether this Docker can pull.
            Ok(_) => select::admit(runs.iter().map(Arc::as_ref), Some(invocation.source), None)?,
            Err(error) => _ = complain(&error),
        }
        let reports = suite::run_all(invocation, &runs, options, jobs, &out).await;
        suite::publish(&report(reports), &out, terminal).map(Exit::from)
    })
}
