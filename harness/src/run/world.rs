//! What the steps act on.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use unkind_agent::wait::{limited, seconds};
use unkind_core::vocabulary::Nature;

use crate::actions::{Action, Done, Grip, Overlaps, Proof, Stage};
use crate::cluster::Cluster;
use crate::probes::ProbeSpec;
use crate::supply::Supply;

pub const ACTION_LIMIT: Duration = seconds(15 * 60);

/// A cluster, or in tests a model of one.
pub trait World {
    async fn act(&self, action: &Action, step: &str) -> Result<Done>;

    async fn check(&self, proof: &Proof) -> Result<Grip>;

    /// The real name that is most like the one of a probe that never matched.
    async fn nearest(&self, probe: &ProbeSpec) -> Option<String>;
}

pub struct Real<'a> {
    pub cluster: &'a Arc<Cluster>,
    pub supply: &'a Supply,
    pub folder: &'a Path,
    pub overlaps: Overlaps,
}

impl World for Real<'_> {
    async fn act(&self, action: &Action, step: &str) -> Result<Done> {
        let Self { cluster, supply, folder, overlaps } = self;
        act(action, &Stage { cluster, supply, folder, step: Some(step), overlaps }).await
    }

    async fn check(&self, proof: &Proof) -> Result<Grip> {
        proof.check(self.cluster, &self.overlaps).await
    }

    /// Only for the wording of warnings, so a cluster that cannot answer is no trouble.
    async fn nearest(&self, probe: &ProbeSpec) -> Option<String> {
        limited(seconds(3), "it", probe.probe.nearest(self.cluster)).await.ok()?
    }
}

pub async fn act(action: &Action, stage: &Stage<'_>) -> Result<Done> {
    stage.cluster.pods.catch_up().await;
    let done = limited(ACTION_LIMIT, "it", action.perform(stage)).await;
    done.with_context(|| match action.nature() {
        Nature::Fault => format!("{}: the fault did not take hold", action.name()),
        Nature::Plain => action.name().to_owned(),
    })
}
