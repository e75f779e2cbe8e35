//! Cutting, freezing and restoring a machine's power.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, sleep};

use super::{Cluster, Machine};
use crate::scenario::Host;
use crate::wait::{seconds, until};

/// How long a machine's loss waits for the probes on it to move to another.
const NOTICE: Duration = seconds(5);

/// What the scenario has done to a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Power {
    #[default]
    On,
    Off,
    Frozen,
}

/// Held by a probe while it samples from a machine.
pub type Tenancy = Arc<()>;

impl Cluster {
    pub fn occupy(&self, host: Host) -> Tenancy {
        self.state().tenancies.entry(host).or_default().clone()
    }

    async fn await_vacated(&self, host: Host) {
        let (ours, deadline) = (self.occupy(host), Instant::now() + NOTICE);
        // The state holds one more.
        while Arc::strong_count(&ours) > 2 && Instant::now() < deadline {
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// Checks the engine's account of a machine.
    pub async fn has_power(&self, host: Host, wanted: Power) -> Result<()> {
        let Machine { docker, container, .. } = self.machine(host);
        let state = docker.inspect_container(&container, None).await?.state.unwrap_or_default();
        let (running, paused) = (state.running == Some(true), state.paused == Some(true));
        let fits = running == (wanted != Power::Off) && paused == (wanted == Power::Frozen);
        ensure!(fits, "{host} is {}", state.status.map(|status| status.to_string()).unwrap_or_default());
        Ok(())
    }

    /// Its power, and how often it has been stopped.
    pub fn power(&self, host: Host) -> (Power, u32) {
        self.state().power.get(&host).copied().unwrap_or_default()
    }

    /// Cuts, freezes or restores a machine's power, and confirms it with the engine.
    pub async fn set_power(&self, host: Host, wanted: Power) -> Result<()> {
        let (Machine { docker, container, .. }, (before, stops)) = (self.machine(host), self.power(host));
        // Observers must learn that the scenario is the cause before they lose the machine.
        if wanted != Power::On {
            ensure!(before == Power::On, "{host} is already stopped or frozen");
            self.state().power.insert(host, (wanted, stops + u32::from(wanted == Power::Off)));
            self.await_vacated(host).await;
        }
        match (wanted, before) {
            (Power::Off, _) => {
                self.supply.engine.thawing(&container, docker.kill_container(&container, None)).await?
            }
            (Power::Frozen, _) => docker.pause_container(&container).await?,
            (Power::On, Power::Off) => docker.start_container(&container, None).await?,
            (Power::On, Power::Frozen) => docker.unpause_container(&container).await?,
            (Power::On, Power::On) => {}
        }
        until(seconds(30), &format!("{host} to be {wanted:?}"), || self.has_power(host, wanted)).await?;
        if wanted == Power::On {
            self.census()
                .nodes
                .entry(host)
                .and_modify(|view| view.heard = view.heard.map(|_| crate::clock::Moment::now()));
            self.state().power.insert(host, (Power::On, stops));
        }
        Ok(())
    }
}
