//! What every kind of probe can do.

use std::fmt::Debug;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::seconds;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::values::Words;
use unkind_core::vocabulary::{Calls, Scope, listed};

use super::journal::Store;
use super::scraping::{Query, Source};
use crate::cluster::Cluster;

#[async_trait]
pub trait Probe: Debug + Send + Sync {
    /// The metrics that it has with these options.
    fn metrics(&self) -> Vec<Metric>;

    /// Its pace, unless the scenario gives one.
    fn every(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn timeout(&self) -> Duration {
        seconds(1)
    }

    /// How long it can take to learn of what it counts.
    fn delay(&self) -> Duration {
        Duration::from_millis(150)
    }

    fn validate(&self, _scope: &Scope) -> Result<()> {
        Ok(())
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples>;

    /// What it writes to, if its own samples carry no operations.
    async fn store(&self, _cluster: &Arc<Cluster>, _cadence: Cadence) -> Result<Option<Arc<dyn Store>>> {
        Ok(None)
    }

    /// The command lines that the scenario gives it.
    fn commands(&self) -> Vec<&Words> {
        Vec::new()
    }

    /// What it reads from a page of metrics, which it shares with the other probes of that page.
    fn scraped(&self) -> Option<(Source, Query)> {
        None
    }

    /// The calls to the API server that it counts.
    fn calls(&self) -> Option<&Calls> {
        None
    }

    /// Reads the files that it names, which are relative to `folder`.
    fn read_files(&mut self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// The pattern of the log lines that it counts.
    fn log_pattern(&self) -> Option<&str> {
        None
    }

    fn asks_ingress(&self) -> bool {
        false
    }

    /// For a probe that never matched: the name in the cluster that is most like the one that it was given.
    async fn nearest(&self, _cluster: &Arc<Cluster>) -> Result<Option<String>> {
        Ok(None)
    }
}

/// Checks that one of some rival options is given.
pub fn exactly_one(options: &[(&str, bool)]) -> Result<()> {
    let names = listed(options.iter().map(|(name, _)| format!("`{name}`")));
    ensure!(options.iter().filter(|(_, given)| *given).count() == 1, "give exactly one of {names}");
    Ok(())
}

/// Keeps what one probe writes apart from what any other writer does.
pub fn token() -> String {
    format!("{:08x}", fastrand::u32(..))
}
