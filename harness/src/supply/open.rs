//! Opening the engine, and settling on a source.

use anyhow::{Result, ensure};
use unkind_core::vocabulary::Shape;

use super::bake;
use super::handle::Supply;
use super::source::Source;
use crate::engine::{Endpoint, bundle, open_engine};
use crate::local::{Home, Progress, resources};

impl Supply {
    pub async fn open(
        home: Home,
        endpoint: Endpoint,
        source: Option<Source>,
        registry_mirror: Option<String>,
        first: &Shape,
        progress: Progress,
    ) -> Result<Self> {
        ensure!(
            source != Some(Source::Packages) || endpoint.is_native(),
            "the `packages` source needs a Debian host with the engine's processor; use `--source upstream`"
        );
        // First, so that nothing can be cancelled between the private engine's start and our return.
        let agent = bundle::prepare(&home, endpoint.platform()).await?;
        let undecided = source.is_none() && !endpoint.is_private() && endpoint.is_native();
        let source = source.unwrap_or(Source::default_for(&endpoint));
        let engine = open_engine(&home, endpoint, &progress).await?;
        let mut supply =
            Self { home, engine, source, progress, agent, registry_mirror, taken: Default::default() };
        if undecided {
            match supply.reachable_source(first).await {
                Ok(source) => supply.source = source,
                Err(error) => return supply.engine.close(false).await.and(Err(error)),
            }
        }
        let (endpoint, source) = (supply.engine.endpoint(), supply.source);
        supply.progress.note(&format!("engine: {endpoint}; source: {source}"));
        Ok(supply)
    }

    async fn reachable_source(&self, first: &Shape) -> Result<Source> {
        // An image of our own means that a pull has failed here before, perhaps slowly.
        if let Ok(release) = Source::Packages.release(first)
            && self.engine.image_id(&bake::node_name(&release.kubernetes)).await?.is_some()
        {
            return Ok(Source::Packages);
        }
        let release = Source::Upstream.release(first)?;
        match self.node_image(&release.kubernetes, first).await {
            Ok(_) => Ok(Source::Upstream),
            Err(error) => {
                let cause = error.root_cause().to_string();
                let cause = cause.lines().last().unwrap_or_default().trim();
                self.progress.note(&format!("cannot pull a node image, so using packages: {cause}"));
                Ok(Source::Packages)
            }
        }
    }

    /// The engine copies an image's `/var` for each node. Only in our own is that next to nothing.
    pub async fn check_room_for_layers(&self, shape: &Shape) -> Result<()> {
        if self.source == Source::Packages && shape.node_image.is_none() {
            return Ok(());
        }
        let Some(free) = self.engine.survey().await?.free_disk else { return Ok(()) };
        let needed = shape.nodes().len() as u64 * resources::GIB / 2;
        ensure!(
            free >= needed,
            "the engine's disk has {} MiB free and these nodes need at least {} MiB; make room there",
            free >> 20,
            needed >> 20
        );
        Ok(())
    }
}
