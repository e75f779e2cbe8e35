//! Stopping, killing, pausing and restarting a component or a pod's container.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use unkind_agent::protocol::Signal;
use unkind_core::vocabulary::{Group, Pods};

use super::act::{all, each};
use super::overlaps::FaultId;
use super::prelude::*;
use crate::cluster::{Cluster, LivePods, Process, Supervisor};

/// How long a restarted process may take to exit by itself.
const GRACE: std::time::Duration = seconds(3);

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Victim {
    /// The component. Give this or `pods`.
    component: Option<Component>,
    /// The pods whose containers are hit.
    pods: Option<Pods>,
    /// Only so many of the pods: the first by name.
    count: Option<Count>,
    /// Only the pods' containers of this name.
    container: Option<Name>,
    /// Wherever it runs, by default.
    #[serde(default = "all")]
    node: Vec<Target>,
    /// One machine at a time, this far apart.
    every: Option<Span>,
}

impl Victim {
    fn validate(&self, scope: &Scope) -> Result<()> {
        goes_with_pods(self.count, self.pods.as_ref())?;
        ensure!(self.component.is_some() != self.pods.is_some(), "give either `component` or `pods`");
        ensure!(self.container.is_none() || self.pods.is_some(), "`container` goes with `pods`");
        scope.shape.runs(self.component.unwrap_or(Component::Kubelet), &self.node)
    }

    async fn processes(&self, stage: &Stage<'_>, adds_up: bool) -> Result<Vec<Process>> {
        let cluster = stage.cluster;
        if let Some(component) = self.component {
            let hosts = cluster.resolve_for(component, &self.node).await?;
            return Ok(hosts.into_iter().map(|host| cluster.components.process(component, host)).collect());
        }
        let pods = stage.pick(self.pods.as_ref().context("no victim")?, self.count, &self.node).await?;
        let hosting = cluster.pods.hosting(&pods);
        let name = format!("{} of {pods}", self.container.as_deref().unwrap_or("each container"));
        let supervisor =
            Supervisor::Kubelet(cluster.pods.choose(pods, self.container.as_deref().map(Into::into)));
        let process = |host| Process {
            machine: cluster.machines.get(host),
            supervisor: supervisor.clone(),
            name: name.clone(),
            holder: 0,
        };
        let mut hosts = cluster.shape.nodes();
        if self.node == [Target::Group(Group::All)] {
            let runs = |host: &Hostname| hosting.as_ref().is_ok_and(|hosts| hosts.contains(host));
            // A second `stop` must outlast the first, so it also hits what that keeps from running.
            hosts.retain(|host| {
                runs(host) || (adds_up && is_stopped(cluster, stage.overlaps, &process(*host)))
            });
            if hosts.is_empty() {
                hosting?;
            }
        } else {
            hosts = cluster.resolve(&self.node).await?;
            hosts.retain(|host| {
                self.count.is_none() || hosting.as_ref().is_ok_and(|hosts| hosts.contains(host))
            });
        }
        Ok(hosts.into_iter().map(process).collect())
    }
}

macro_rules! process_fault {
    ($(#[$doc:meta])* $type:ident, $hit:ident, adds_up: $adds_up:literal) => {
        $(#[$doc])*
        #[derive(Debug, Deserialize, JsonSchema)]
        pub struct $type(Victim);

        #[async_trait]
        impl Act for $type {
            fn validate(&self, scope: &Scope) -> Result<()> {
                self.0.validate(scope)
            }

            async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
                each(self.0.processes(stage, $adds_up).await?, self.0.every, |process| $hit(stage, process)).await
            }
        }
    };
}

process_fault!(
    /// Stops a process until it is healed. A pod's container, kube-proxy's included, is killed again
    /// each time that the kubelet starts it, and returns after the kubelet's back-off.
    Stop, stop, adds_up: true
);
process_fault!(
    /// Kills a process with SIGKILL. Its supervisor brings it back.
    Kill, kill, adds_up: false
);
process_fault!(
    /// Pauses a process with SIGSTOP until it is healed. Its connections stay open.
    Pause, pause, adds_up: false
);
process_fault!(
    /// Like `pause`, but only for what runs now. If a liveness probe has the container restarted, the new one works.
    Hang, hang, adds_up: false
);
process_fault!(
    /// Ends a process with SIGTERM, and SIGKILL 3s later, and waits until it runs again.
    Restart, restart, adds_up: false
);

fn said(process: &Process, what: &str) -> String {
    format!("{} on {} {what}", process.name, process.machine.host)
}

/// Whether two processes have an instance in common, or would if they ran.
fn coincide(pods: &LivePods, one: &Process, other: &Process) -> bool {
    let same_machine = one.machine.host == other.machine.host;
    let is_pods = |process: &Process| matches!(process.supervisor, Supervisor::Kubelet(_));
    let (Some((a, b)), true) = (one.containers().zip(other.containers()), is_pods(one) || is_pods(other))
    else {
        return same_machine && one.name == other.name;
    };
    let same_container = a.name.as_ref().zip(b.name.as_ref()).is_none_or(|(a, b)| a == b);
    let is_shared = |(node, pod)| node == one.machine.host && a.include(pod) && b.include(pod);
    same_machine && same_container && pods.states().pods().any(is_shared)
}

/// The processes of the other faults in `standing` that this one has instances in common with.
fn rivals(cluster: &Cluster, process: &Process, standing: &BTreeMap<FaultId, Process>) -> Vec<Process> {
    standing.values().filter(|other| coincide(&cluster.pods, process, other)).cloned().collect()
}

/// Whether a `stop` keeps it, or some of it, from running.
pub fn is_stopped(cluster: &Cluster, overlaps: &Overlaps, process: &Process) -> bool {
    !rivals(cluster, process, &overlaps.books().stops).is_empty()
}

pub async fn stop(stage: &Stage<'_>, mut process: Process) -> Result<Done> {
    let (cluster, overlaps, id) =
        (stage.cluster.clone(), stage.overlaps.clone(), stage.cluster.machines.serial());
    let is_pods = matches!(process.supervisor, Supervisor::Kubelet(_));
    process.holder = if is_pods { id } else { 0 };
    let count = match is_stopped(&cluster, &overlaps, &process) {
        true => process.instances().await?.len(),
        false => process.running().await?.len(),
    };
    process.halt().await?;
    overlaps.books().stops.insert(id, process.clone());
    // Whatever starts a component again takes its hold away too, so only a pod's hold must last.
    let held = process.hold_name(Signal::Kill).filter(|_| is_pods);
    let proof =
        held.map_or(Proof::Stopped(process.clone()), |name| Proof::Installed(process.machine.host, name));
    Ok(Done::new(said(&process, "has stopped")).shown_by([proof]).healed_by(async move {
        overlaps.books().stops.remove(&id);
        let others = rivals(&cluster, &process, &overlaps.books().stops);
        // The stops of a component share one hold, and each stop of pods has its own.
        if !others.iter().any(|other| other.holder == process.holder) {
            process.resume().await?;
        }
        if !others.is_empty() {
            return Ok(said(&process, "is left to another `stop`"));
        }
        process.await_running(count).await.map(|()| said(&process, "runs again"))
    }))
}

async fn kill(_: &Stage<'_>, process: Process) -> Result<Done> {
    let old = process.running().await?;
    process.signal(&old, Signal::Kill).await?;
    process.await_gone(&old, seconds(30)).await.map(|()| Done::new(said(&process, "was killed")))
}

async fn pause(stage: &Stage<'_>, process: Process) -> Result<Done> {
    suspend(stage, process, true).await
}

async fn hang(stage: &Stage<'_>, process: Process) -> Result<Done> {
    suspend(stage, process, false).await
}

async fn suspend(stage: &Stage<'_>, process: Process, with_successors: bool) -> Result<Done> {
    let (cluster, overlaps, id) =
        (stage.cluster.clone(), stage.overlaps.clone(), stage.cluster.machines.serial());
    let process = Process { holder: id, ..process };
    process.signal(&process.running().await?, Signal::Stop).await?;
    // A failing liveness probe makes the kubelet start another.
    if with_successors {
        process.hold(Signal::Stop).await?;
    }
    process.await_paused(true, &[]).await?;
    overlaps.books().pauses.insert(id, process.clone());
    let held = process.hold_name(Signal::Stop).map(|name| Proof::Installed(process.machine.host, name));
    let proofs = held.into_iter().chain([Proof::Paused(process.clone())]).filter(|_| with_successors);
    Ok(Done::new(said(&process, "is paused")).shown_by(proofs).healed_by(async move {
        overlaps.books().pauses.remove(&id);
        process.release(Signal::Stop).await?;
        if is_stopped(&cluster, &overlaps, &process) && process.instances().await?.is_empty() {
            return Ok(said(&process, "is left to a `stop`"));
        }
        process.await_running(1).await?;
        let others = rivals(&cluster, &process, &overlaps.books().pauses);
        let spared = try_join_all(others.iter().map(Process::instances)).await?.concat();
        let mut freed = process.instances().await?;
        freed.retain(|instance| !spared.contains(instance));
        process.signal(&freed, Signal::Continue).await?;
        process.await_paused(false, &spared).await?;
        Ok(said(&process, if freed.is_empty() { "is left to another `pause`" } else { "goes on" }))
    }))
}

async fn restart(_: &Stage<'_>, process: Process) -> Result<Done> {
    let old = process.running().await?;
    process.signal(&old, Signal::Terminate).await?;
    if process.await_gone(&old, GRACE).await.is_err() {
        process.signal(&old, Signal::Kill).await?;
        process.await_gone(&old, seconds(30)).await?;
    }
    process.await_running(old.len()).await.map(|()| Done::new(said(&process, "is a new process")))
}
