//! New machines for a cluster that runs.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use unkind_core::vocabulary::Hostname;

use super::kind::Kind;
use super::likeness::{KUBELET_CONFIG, Likenesses};
use crate::cluster::machines::{Machines, Power};
use crate::cluster::outfit::Outfit;
use crate::engine::{Engine, Owned, OwnedKind};

pub struct Spares {
    pub engine: Arc<dyn Engine>,
    pub outfit: Arc<Outfit>,
    pub machines: Machines,
    pub likenesses: OnceLock<Likenesses>,
}

impl Spares {
    /// Destroys a worker, and starts another whose kubelet's configuration is parked.
    pub async fn exchange(&self, host: Hostname) -> Result<()> {
        let Self { engine, outfit, machines, likenesses } = self;
        let likenesses = likenesses.get().context("the cluster has not started")?;
        machines.set_power(host, Power::Off).await?;
        engine
            .remove(&[Owned::new(OwnedKind::Container, &outfit.slot.container(host), &outfit.slot.labels())])
            .await?;
        likenesses
            .create(&Kind { engine: &**engine, outfit, machines }, host, &[KUBELET_CONFIG.to_owned()])
            .await?;
        machines.set_power(host, Power::On).await
    }
}
