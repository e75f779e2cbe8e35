//! What the runs of one invocation share.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use unkind_agent::kernel::survey::Survey;
use unkind_core::vocabulary::Shape;

use super::allowance::Allowance;
use super::leftovers::{self, Presence};
use super::load::Load;
use super::trouble::{caught, cause};
use crate::engine::Endpoint;
use crate::loading::Plan;
use crate::local::Progress;
use crate::local::signals::{self, interruptible};
use crate::report::Terminal;
use crate::supply::{Addon, Parts, Source, Supply, is_sample};

/// Where parts come from.
#[derive(Clone, Debug, clap::Args)]
pub struct Sourcing {
    /// Where parts come from [default: upstream on your own engine if it can pull, else packages]
    #[arg(long, env = "UNKIND_SOURCE")]
    pub source: Option<Source>,
    /// A registry to pull upstream images through
    #[arg(long, env = "UNKIND_REGISTRY_MIRROR", value_name = "HOST")]
    pub registry_mirror: Option<String>,
}

pub struct Invocation {
    pub source: Source,
    pub terminal: Terminal,
    pub interrupt: CancellationToken,
    /// Few clusters boot at once, so that booting does not starve the others' measurements.
    pub boots: Semaphore,
    pub inotify: Allowance,
    pub load: Load,
    /// Of the engine's machine, before any of our runs began.
    pub survey: Arc<Survey>,
    /// Or why there is none, which every run then reports.
    supply: Result<Arc<Supply>, String>,
}

impl Invocation {
    /// Opens the engine and removes orphans. `close` must follow.
    pub async fn open(
        presence: &Presence,
        endpoint: Result<Endpoint>,
        Sourcing { source, registry_mirror }: Sourcing,
        first: &Shape,
        terminal: Terminal,
    ) -> Result<Self> {
        let interrupt = signals::install()?;
        let presumed = source.or(endpoint.as_ref().ok().map(Source::default_for)).unwrap_or(Source::Upstream);
        let home = presence.home.clone();
        let opening =
            async { Supply::open(home, endpoint?, source, registry_mirror, first, Progress::new()).await };
        let supply =
            interruptible(&interrupt, caught(opening)).await.map(Arc::new).map_err(|error| cause(&error));
        let mut survey = Survey::unknown();
        if let Ok(supply) = &supply {
            match caught(leftovers::sweep(presence, &*supply.engine, false)).await {
                Ok(0) => {}
                Ok(count) => {
                    supply.progress.note(&format!("removed what an earlier run left behind ({count})"))
                }
                Err(error) => {
                    supply.progress.note(&format!("cannot remove an earlier run's orphans: {error:#}"))
                }
            }
            // Only now, since the orphans held inotify instances and routes.
            match interruptible(&interrupt, supply.engine.survey()).await {
                Ok(taken) => survey = taken,
                Err(error) => {
                    supply.progress.note(&format!("cannot tell what the engine's machine has: {error:#}"))
                }
            }
        }
        let survey = Arc::new(survey);
        Ok(Self {
            load: Load::new(survey.clone()),
            inotify: Allowance::new(survey.inotify),
            source: supply.as_ref().map_or(presumed, |supply| supply.source),
            boots: Semaphore::new((survey.cores / 2).max(1)),
            survey,
            terminal,
            interrupt,
            supply,
        })
    }

    pub fn supply(&self) -> Result<&Arc<Supply>> {
        self.supply.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    pub async fn close(&self) -> Result<()> {
        let Ok(supply) = &self.supply else { return Ok(()) };
        supply.engine.close(leftovers::any_kept(&supply.home)).await
    }
}

/// Fetches or builds all that a cluster and its actions need, so that none of it is timed.
pub async fn fetch(supply: &Supply, shape: &Shape, plan: Option<&Plan>) -> Result<Parts> {
    let parts = supply.parts(&supply.source.release(shape)?, shape).await?;
    for action in plan.into_iter().flat_map(Plan::actions) {
        action.prepare(supply).await?;
    }
    let named =
        plan.into_iter().flat_map(Plan::placed_setup).flat_map(|(action, folder)| action.images(folder));
    for image in Vec::from_iter(named.filter(|image| is_sample(image))) {
        supply.pod_image(&image).await?;
    }
    for (component, build) in &shape.components {
        supply.program(*component, build).await?;
    }
    if let Some(name) = shape.network.addon() {
        supply.addon(Addon::network(name)?).await?;
    }
    Ok(parts)
}
