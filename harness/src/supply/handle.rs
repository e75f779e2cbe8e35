//! What every part is fetched or built with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::build_container::BuildContainer;
use super::source::Source;
use crate::engine::Engine;
use crate::local::{Cache, Home, Progress};

/// Local images that were taken by name, each with the id that it then had.
#[derive(Clone, Default)]
pub struct LocalImages(pub(super) BTreeMap<String, String>);

/// An open engine, and a source of everything that runs on it.
pub struct Supply {
    pub home: Home,
    pub engine: Arc<dyn Engine>,
    pub source: Source,
    pub progress: Progress,
    /// The folder to mount at `/opt/unkind`, so that the agent runs in any image.
    pub agent: PathBuf,
    pub registry_mirror: Option<String>,
    pub(super) taken: Mutex<LocalImages>,
}

impl Supply {
    pub fn cache(&self) -> Cache<'_> {
        Cache { home: &self.home, progress: &self.progress }
    }

    pub async fn build_container(&self) -> Result<BuildContainer<'_>> {
        BuildContainer::enter(&*self.engine, &self.home).await
    }
}
