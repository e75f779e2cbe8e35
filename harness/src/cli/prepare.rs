//! `prepare`: fetching and building ahead, so that a run needs no network.

use std::collections::BTreeSet;

use anyhow::Result;
use unkind_core::vocabulary::{Mistake, Shape, VersionRequest};

use super::args::{PrepareArgs, Versions};
use super::exit::{Exit, refusal};
use super::launch::Launch;
use super::select;
use crate::loading::Overrides;
use crate::local::signals::interruptible;
use crate::report::Terminal;
use crate::run::fetch;
use crate::supply::{Source, Supply};

pub fn prepare(arguments: PrepareArgs, terminal: &Terminal) -> Result<Exit> {
    let PrepareArgs { paths, versions, sourcing, list_images } = arguments;
    let (plans, bare) = if paths.is_empty() {
        (Vec::new(), default_shapes(&versions))
    } else {
        let Versions { kubernetes, etcd } = versions;
        let overrides = Overrides { kubernetes, etcd, controls: true, ..Overrides::default() };
        (select::plans(&select::scenarios(&paths)?, &[], &overrides)?, Vec::new())
    };
    let admit = |source: Option<Source>| {
        for shape in &bare {
            let release = source.unwrap_or(Source::Upstream).release(shape);
            release.map_err(|error| refusal("cannot prepare", Mistake::new(error)))?;
        }
        select::admit(&plans, source, None)
    };
    admit(sourcing.source)?;
    let launch = Launch::choose_engine()?;
    admit(sourcing.source.or(launch.endpoint().map(Source::default_for)))?;

    let mut needs: Vec<_> = plans.iter().map(|plan| (&plan.shape, Some(plan))).collect();
    needs.extend(bare.iter().map(|shape| (shape, None)));
    let first = needs.first().map(|(shape, _)| Shape::clone(shape)).unwrap_or_default();
    launch.with_invocation(sourcing, &first, terminal, async |invocation| {
        let supply = invocation.supply()?;
        admit(Some(invocation.source))?;
        let mut images = BTreeSet::new();
        for (shape, plan) in needs {
            let parts = interruptible(&invocation.interrupt, fetch(supply, shape, plan)).await?;
            images.extend(parts.haproxy.into_iter().chain([parts.node_image]));
        }
        if let Some(file) = list_images {
            std::fs::write(file, interruptible(&invocation.interrupt, archives(supply, images)).await?)?;
        }
        terminal.line(&format!("everything is prepared, in {}", supply.home.path().display()));
        Ok(Exit::Success)
    })
}

/// A line for each image: its name, and where in the state folder its archive is.
async fn archives(supply: &Supply, images: BTreeSet<String>) -> Result<String> {
    let mut lines = String::new();
    for image in images {
        let archive = supply.export(&image).await?;
        lines += &format!("{image} {}\n", archive.strip_prefix(supply.home.path())?.display());
    }
    Ok(lines)
}

/// The default shape, in each combination of the versions.
fn default_shapes(versions: &Versions) -> Vec<Shape> {
    let or_default = |list: &[VersionRequest]| match list {
        [] => vec![None],
        _ => list.iter().copied().map(Some).collect(),
    };
    let mut shapes = Vec::new();
    for kubernetes in or_default(&versions.kubernetes) {
        for etcd in or_default(&versions.etcd) {
            shapes.push(Shape { kubernetes, etcd, ..Shape::default() });
        }
    }
    shapes
}
