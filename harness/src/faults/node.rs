//! Faults of a whole machine.

use std::sync::Arc;

use super::each;
use super::prelude::*;
use crate::cluster::{Cluster, Power};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Machines {
    /// The machines.
    node: Vec<Target>,
    /// One at a time, this far apart.
    every: Option<Span>,
}

macro_rules! machine_fault {
    ($(#[$doc:meta])* $type:ident, $hit:ident) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, JsonSchema)]
        pub struct $type(Machines);

        #[async_trait]
        impl Act for $type {
            fn validate(&self, scope: &Scope) -> Result<()> {
                let is_client = self.0.node.contains(&Target::Host(Host::Client));
                anyhow::ensure!(!is_client, "`client` does the measuring, so it must stay up");
                scope.shape.has(&self.0.node)
            }

            async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
                let hosts = stage.cluster.resolve(&self.0.node).await?;
                each(hosts, self.0.every, |host| $hit(stage.cluster.clone(), host)).await
            }
        }
    };
}

machine_fault!(
    /// Cuts a machine's power until it is healed.
    NodeStop, stop
);
machine_fault!(
    /// Cuts a machine's power and restores it. It keeps its address, routes, disk and faults.
    Reboot, reboot
);
machine_fault!(
    /// Freezes every process of a machine until it is healed. Its kernel still answers.
    Freeze, freeze
);

async fn power_on(cluster: Arc<Cluster>, host: Host) -> Result<String> {
    cluster.set_power(host, Power::On).await.map(|()| format!("{host} runs again"))
}

async fn stop(cluster: Arc<Cluster>, host: Host) -> Result<Done> {
    cluster.set_power(host, Power::Off).await?;
    Ok(Done::new(format!("{host} is off")).healed_by(power_on(cluster, host)))
}

async fn reboot(cluster: Arc<Cluster>, host: Host) -> Result<Done> {
    cluster.set_power(host, Power::Off).await?;
    power_on(cluster, host).await.map(|_| Done::new(format!("{host} was off and has started again")))
}

async fn freeze(cluster: Arc<Cluster>, host: Host) -> Result<Done> {
    cluster.set_power(host, Power::Frozen).await?;
    Ok(Done::new(format!("{host} is frozen")).healed_by(power_on(cluster, host)))
}
