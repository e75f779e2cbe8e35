//! Faults of a whole machine.

use super::act::each;
use super::prelude::*;
use crate::cluster::Power;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Machines")]
pub struct MachineTargets {
    /// The machines.
    node: Vec<Target>,
    /// One at a time, this far apart.
    every: Option<Span>,
}

macro_rules! machine_fault {
    ($(#[$doc:meta])* $type:ident, $hit:ident) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, JsonSchema)]
        pub struct $type(MachineTargets);

        #[async_trait]
        impl Act for $type {
            fn validate(&self, scope: &Scope) -> Result<()> {
                let is_client = self.0.node.contains(&Target::Hostname(Hostname::Client));
                anyhow::ensure!(!is_client, "`client` does the measuring, so it must stay up");
                scope.shape.has(&self.0.node)
            }

            async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
                let hosts = stage.cluster.resolve(&self.0.node).await?;
                each(hosts, self.0.every, |host| $hit(stage, host)).await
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

async fn hold(stage: &Stage<'_>, host: Hostname, power: Power, state: &str) -> Result<Done> {
    let (cluster, overlaps, id) =
        (stage.cluster.clone(), stage.overlaps.clone(), stage.cluster.machines.serial());
    let found = cluster.machines.power(host).0;
    if found != power {
        cluster.machines.set_power(host, power).await?;
    }
    overlaps.books().power.cover(id, host, found);
    Ok(Done::new(format!("{host} is {state}")).shown_by([Proof::Power(host, power)]).healed_by(async move {
        if overlaps.books().power.lift(id, &host) != Some(Power::On) {
            return Ok(format!("{host} is left to another fault"));
        }
        cluster.machines.set_power(host, Power::On).await.map(|()| format!("{host} runs again"))
    }))
}

async fn stop(stage: &Stage<'_>, host: Hostname) -> Result<Done> {
    hold(stage, host, Power::Off, "off").await
}

async fn freeze(stage: &Stage<'_>, host: Hostname) -> Result<Done> {
    hold(stage, host, Power::Frozen, "frozen").await
}

async fn reboot(stage: &Stage<'_>, host: Hostname) -> Result<Done> {
    stage.cluster.machines.set_power(host, Power::Off).await?;
    stage.cluster.machines.set_power(host, Power::On).await?;
    Ok(Done::new(format!("{host} was off and has started again")))
}
