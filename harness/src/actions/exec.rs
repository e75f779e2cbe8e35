//! Running a command on a machine or in a pod.

use unkind_agent::protocol::Executed;
use unkind_agent::wait::limited;
use unkind_core::vocabulary::Pods;

use super::act::{each, gist};
use super::prelude::*;
use crate::cluster::users_command;

/// Runs a command on machines or in pods, without the API. On `client` kubectl works, and on an etcd
/// member's machine etcdctl does.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Exec {
    /// The command, split as a shell would split it and run without one.
    run: Words,
    /// The machines: `client` by default, or with `pods` those that host them.
    #[serde(default)]
    node: Vec<Target>,
    /// The pods in which it runs.
    pods: Option<Pods>,
    /// The pods' container, if they have several.
    container: Option<Name>,
    /// Whether the run goes on if it fails.
    #[serde(default)]
    may_fail: bool,
    /// Whether the command is the scenario's fault, which `--without-faults` leaves out.
    #[serde(default)]
    fault: bool,
    /// 60s by default.
    timeout: Option<Span>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

impl Exec {
    async fn run_on(&self, stage: &Stage<'_>, host: Hostname) -> Result<Vec<Executed>> {
        let (machine, limit) =
            (stage.cluster.machines.get(host), self.timeout.map_or(seconds(60), |span| span.0));
        let Some(pods) = self.pods.clone() else {
            let executed = machine.launch(users_command(host, &self.run.0), limit + seconds(1));
            return Ok(vec![limited(limit, &format!("the command on {host}"), executed).await?]);
        };
        let containers = stage.cluster.pods.choose(pods, self.container.as_deref().map(Into::into));
        let inventory = machine.inventory().await?;
        let ids: Vec<_> = containers.running(&inventory).map(|container| container.id.clone()).collect();
        ensure!(!ids.is_empty(), "no such container runs on {host}");
        let run = |container| machine.exec_in(container, self.run.0.clone(), limit);
        futures::future::try_join_all(ids.into_iter().map(run)).await
    }
}

#[async_trait]
impl Act for Exec {
    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.container.is_none() || self.pods.is_some(), "`container` goes with `pods`");
        if self.node.is_empty() { Ok(()) } else { scope.shape.has(&self.node) }
    }

    fn is_declared_fault(&self) -> bool {
        self.fault
    }

    fn command(&self) -> Option<&Words> {
        Some(&self.run)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let hosts = match (&self.node[..], &self.pods) {
            ([], None) => vec![Hostname::Client],
            ([], Some(pods)) => {
                until(seconds(2), "the pods", || async { stage.cluster.pods.hosting(pods) }).await?
            }
            (targets, _) => stage.cluster.resolve(targets).await?,
        };
        each(hosts, self.every, |host| async move {
            let mut outputs = Vec::new();
            for executed in self.run_on(stage, host).await? {
                outputs.push(match executed.checked("the command") {
                    Err(error) if self.may_fail => error.to_string(),
                    result => result?,
                });
            }
            let output = gist(&outputs.join(" "));
            Ok(Done::new(format!("on {host}: {}", if output.is_empty() { "done" } else { &output })))
        })
        .await
    }
}
