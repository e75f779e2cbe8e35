//! Running a command on a machine or in a pod.

use unkind_agent::protocol::{Containers, Executed};
use unkind_agent::wait::limited;
use unkind_core::vocabulary::Pods;

use super::act::each;
use super::prelude::*;
use crate::cluster::{Cluster, users_command};

/// Runs a command on machines or in pods, without the API. On `client` kubectl works, and on an etcd
/// member's machine etcdctl does.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Exec {
    /// The command, split as a shell would split it and run without one.
    run: Words,
    /// The machines: `client` by default, or with `pods` those that host them.
    #[serde(default)]
    node: Vec<Target>,
    /// The pods in which it runs.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// The pods' container, if they have several.
    container: Option<Name>,
    /// Whether the run goes on if it fails.
    #[serde(default)]
    may_fail: bool,
    /// Whether the command is the scenario's fault, which `--without-faults` leaves out.
    #[serde(default)]
    fault: bool,
    /// The command that heals it, in the same places. With this it is a fault.
    undo: Option<Words>,
    /// 60s by default.
    timeout: Option<Span>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

impl Exec {
    async fn execute(
        &self,
        cluster: &Cluster,
        host: Hostname,
        inside: Option<&Containers>,
        words: &Words,
    ) -> Result<Vec<Executed>> {
        let (machine, limit) = (cluster.machines.get(host), self.timeout.map_or(seconds(60), |span| span.0));
        let Some(containers) = inside else {
            let executed = machine.launch(users_command(host, &words.0), limit + seconds(1));
            return Ok(vec![limited(limit, &format!("the command on {host}"), executed).await?]);
        };
        let inventory = machine.inventory().await?;
        let ids: Vec<_> = containers.running(&inventory).map(|container| container.id.clone()).collect();
        let run = |container| machine.exec_in(container, words.0.clone(), limit);
        futures::future::try_join_all(ids.into_iter().map(run)).await
    }

    /// Says how it went.
    fn tell(&self, cluster: &Cluster, host: Hostname, words: &Words, ends: Vec<Executed>) -> Result<String> {
        let mut said = "done".to_owned();
        ends.iter().for_each(|executed| cluster.teller.printed(format!("on {host}: {words}"), executed));
        for executed in ends.into_iter().filter(|executed| executed.status != 0) {
            said = format!("the command ended with status {}", executed.status);
            if !self.may_fail {
                executed.checked("the command")?;
            }
        }
        Ok(format!("on {host}: {said}"))
    }

    async fn run_on(&self, stage: &Stage<'_>, host: Hostname, inside: Option<Containers>) -> Result<Done> {
        let ends = self.execute(stage.cluster, host, inside.as_ref(), &self.run).await?;
        ensure!(!ends.is_empty(), "no such container runs on {host}");
        let done = Done::new(self.tell(stage.cluster, host, &self.run, ends)?);
        let (Some(undo), exec, cluster) = (self.undo.clone(), self.clone(), stage.cluster.clone()) else {
            return Ok(done);
        };
        Ok(done.healed_by(async move {
            match exec.execute(&cluster, host, inside.as_ref(), &undo).await? {
                ends if ends.is_empty() => Ok(format!("on {host}: its containers have gone")),
                ends => exec.tell(&cluster, host, &undo, ends),
            }
        }))
    }
}

#[async_trait]
impl Act for Exec {
    fn validate(&self, scope: &Scope) -> Result<()> {
        goes_with_pods(self.count, self.pods.as_ref())?;
        ensure!(self.container.is_none() || self.pods.is_some(), "`container` goes with `pods`");
        if self.node.is_empty() { Ok(()) } else { scope.shape.has(&self.node) }
    }

    fn is_declared_fault(&self) -> bool {
        self.fault || self.undo.is_some()
    }

    fn commands(&self) -> Vec<&Words> {
        [&self.run].into_iter().chain(&self.undo).collect()
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let pods = match &self.pods {
            Some(pods) => Some(stage.pick(pods, self.count, &self.node).await?),
            None => None,
        };
        let hosts = match &pods {
            None if self.node.is_empty() => vec![Hostname::Client],
            Some(pods) if self.node.is_empty() || self.count.is_some() => {
                until(seconds(2), "the pods", || async { stage.cluster.pods.hosting(pods) }).await?
            }
            _ => stage.cluster.resolve(&self.node).await?,
        };
        let choose = |pods| stage.cluster.pods.choose(pods, self.container.as_deref().map(Into::into));
        each(hosts, self.every, |host| self.run_on(stage, host, pods.clone().map(choose))).await
    }
}
