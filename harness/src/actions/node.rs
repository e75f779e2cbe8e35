//! Faults of a whole machine.

use super::act::each;
use super::prelude::*;
use crate::cluster::{Power, replace_worker};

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
    ($(#[$doc:meta])* $type:ident, $hit:ident, $admits:expr) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, JsonSchema)]
        pub struct $type(MachineTargets);

        #[async_trait]
        impl Act for $type {
            fn validate(&self, scope: &Scope) -> Result<()> {
                let mut named = self.0.node.iter().filter_map(|target| scope.shape.fixed_hosts(target)).flatten();
                named.try_for_each($admits)?;
                scope.shape.has(&self.0.node)
            }

            async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
                let hosts = stage.cluster.resolve(&self.0.node).await?;
                hosts.iter().copied().try_for_each($admits)?;
                each(hosts, self.0.every, |host| $hit(stage, host)).await
            }
        }
    };
}

machine_fault!(
    /// Cuts a machine's power until it is healed. Its claims and a durable etcd lose what was not synced.
    NodeStop,
    stop,
    any_but_client
);
machine_fault!(
    /// Cuts a machine's power and restores it. It keeps its address, routes, files and faults. Its claims and a
    /// durable etcd lose what was not synced.
    Reboot,
    reboot,
    any_but_client
);
machine_fault!(
    /// Freezes every process of a machine until it is healed. Its kernel still answers.
    Freeze,
    freeze,
    any_but_client
);
machine_fault!(
    /// Powers a node off in order, until it is healed. Its kubelet first ends its pods, and waits up to 30s for them.
    Shutdown,
    shut_down,
    only_nodes
);
machine_fault!(
    /// Cuts a worker's power, destroys it, and starts an empty machine with its name and address. The Node object stays.
    NodeReplace,
    replace,
    only_workers
);

fn any_but_client(host: Hostname) -> Result<()> {
    ensure!(host != Hostname::Client, "`client` does the measuring, so it must stay up");
    Ok(())
}

fn only_nodes(host: Hostname) -> Result<()> {
    ensure!(host.is_node(), "only a node can be shut down, and `{host}` is none; use `node-stop`");
    Ok(())
}

fn only_workers(host: Hostname) -> Result<()> {
    ensure!(matches!(host, Hostname::Worker(_)), "only a worker can be replaced, and `{host}` is none");
    Ok(())
}

async fn hold(
    stage: &Stage<'_>,
    host: Hostname,
    power: Power,
    state: &str,
    change: impl Future<Output = Result<()>>,
) -> Result<Done> {
    let (cluster, overlaps, id) =
        (stage.cluster.clone(), stage.overlaps.clone(), stage.cluster.machines.serial());
    let found = cluster.machines.power(host).0;
    if found != power {
        change.await?;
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
    hold(stage, host, Power::Off, "off", stage.cluster.machines.set_power(host, Power::Off)).await
}

async fn freeze(stage: &Stage<'_>, host: Hostname) -> Result<Done> {
    hold(stage, host, Power::Frozen, "frozen", stage.cluster.machines.set_power(host, Power::Frozen)).await
}

async fn reboot(stage: &Stage<'_>, host: Hostname) -> Result<Done> {
    stage.cluster.machines.set_power(host, Power::Off).await?;
    stage.cluster.machines.set_power(host, Power::On).await?;
    Ok(Done::new(format!("{host} was off and has started again")))
}

async fn shut_down(stage: &Stage<'_>, host: Hostname) -> Result<Done> {
    hold(stage, host, Power::Off, "shut down", stage.cluster.machines.shut_down(host)).await
}

async fn replace(stage: &Stage<'_>, host: Hostname) -> Result<Done> {
    replace_worker(stage.cluster, host).await?;
    Ok(Done::new(format!("{host} is a new machine, and its kubelet runs")))
}
