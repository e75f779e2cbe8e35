//! `audit`.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use unkind_core::vocabulary::{Mistake, Shape};

use super::args::AuditArgs;
use super::exit::{Exit, bad_out, refusal};
use super::launch::{Launch, report_folder};
use super::saved;
use crate::audit::{App, Request, Source, earlier_audit};
use crate::input::manifest;
use crate::local::signals::interruptible;
use crate::report::{AuditCheck, Terminal};
use crate::run::suite;

pub fn audit(args: AuditArgs, terminal: &Terminal) -> Result<Exit> {
    let AuditArgs { path, out, values, image, only, jobs, baseline, sourcing } = args;
    let refuse = |error: anyhow::Error| refusal(path.display(), Mistake::new(format!("{error:#}")));
    let source = Source::new(&path, &values, &image).map_err(refuse)?;
    let plain = source
        .plain_objects()
        .and_then(|objects| objects.as_deref().map(App::read).transpose())
        .map_err(refuse)?;
    let baseline = baseline.as_deref().map(saved::open).transpose()?;
    check_out(out.as_deref(), &source)?;
    let mut checks = AuditCheck::value_variants().to_vec();
    checks.retain(|check| only.is_empty() || only.contains(check));

    Launch::choose_engine()?.with_invocation(sourcing, &Shape::default(), terminal, async |invocation| {
        let app = match plain {
            Some(app) => app,
            None => {
                let renderer =
                    interruptible(&invocation.interrupt, source.renderer(invocation.supply()?)).await?;
                let rendered = renderer.run().await.and_then(|text| manifest::parse("its objects", &text));
                rendered.and_then(|found| App::read(&found.objects)).map_err(refuse)?
            }
        };
        let out = report_folder(out.as_deref())?;
        let request =
            Request { source: &source, checks: &checks, jobs: jobs.map(NonZeroUsize::get), out: &out };
        let mut report = crate::audit::audit(invocation, app, request).await?;
        baseline.iter().for_each(|baseline| report.compare_with(baseline));
        suite::publish(&report, &out, terminal).map(Exit::from)
    })
}

fn check_out(out: Option<&Path>, source: &Source) -> Result<()> {
    let refuse = |message: String| Err(refusal("--out", Mistake::new(message).help("choose another folder")));
    let whole = saved::resolve(out.unwrap_or(Path::new("reports"))).map_err(|error| bad_out(error.into()))?;
    if source.holds(&whole) {
        return refuse(format!(
            "{} lies inside the application, and would be installed with it",
            whole.display()
        ));
    }
    match out.and_then(earlier_audit) {
        Some(folder) => refuse(format!("{} exists, and may hold your edits", folder.display())),
        None => Ok(()),
    }
}
