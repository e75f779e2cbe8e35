//! What runs on this node. The runtime says what exists; the process table says what is alive, so
//! the answer stays true while the runtime is stopped.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use anyhow::Result;
use futures::Stream;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use tokio::time::sleep;

use super::cri::{self, ContainerState, Runtime, SandboxState};
use super::standing::is_alive;
use crate::scenario::Pods;

const TASKS: &str = "/run/containerd/io.containerd.runtime.v2.task/k8s.io";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory(pub Vec<Sandbox>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub id: String,
    pub uid: String,
    pub namespace: String,
    pub name: String,
    pub labels: BTreeMap<String, String>,
    /// Absent once it has stopped.
    pub pid: Option<i32>,
    pub containers: Vec<Container>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Container {
    pub id: String,
    pub name: String,
    pub pid: Option<i32>,
}

impl Sandbox {
    pub fn title(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn is_in(&self, pods: &Pods) -> bool {
        pods.include(&self.namespace, &self.labels)
    }

    pub fn is_running(&self) -> bool {
        self.pid.is_some() && self.containers.iter().any(|container| container.pid.is_some())
    }
}

/// The containers of some pods: all of them, or those of one name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Containers {
    pub pods: Pods,
    pub name: Option<String>,
}

impl Containers {
    pub fn running<'a>(&'a self, inventory: &'a Inventory) -> impl Iterator<Item = &'a Container> {
        let sandboxes = inventory.0.iter().filter(|sandbox| sandbox.is_in(&self.pods));
        sandboxes.flat_map(|sandbox| &sandbox.containers).filter(|container| {
            container.pid.is_some() && self.name.as_ref().is_none_or(|name| *name == container.name)
        })
    }

    /// Signals each of these containers as it appears, since the kubelet keeps starting new ones.
    pub async fn hold(&self, number: i32) -> Result<()> {
        let mut observer = Observer::new()?;
        let mut done = Vec::new();
        super::announce()?;
        loop {
            let inventory = observer.look().await.unwrap_or_default();
            for container in self.running(&inventory) {
                if !done.contains(&container.id) && signal(&container.id, number)? > 0 {
                    done.push(container.id.clone());
                }
            }
            sleep(Duration::from_millis(150)).await;
        }
    }
}

/// Signals every process of a container, and says how many there were.
pub fn signal(container: &str, number: i32) -> Result<usize> {
    let signal = Signal::try_from(number)?;
    let pids = fs::read_dir("/proc")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let inside = |pid: &i32| {
        fs::read_to_string(format!("/proc/{pid}/cgroup")).is_ok_and(|groups| groups.contains(container))
    };
    Ok(pids.filter(inside).filter(|pid| kill(Pid::from_raw(*pid), signal).is_ok()).count())
}

fn live_pid(id: &str) -> Option<i32> {
    let pid = fs::read_to_string(format!("{TASKS}/{id}/init.pid")).ok()?.trim().parse().ok()?;
    is_alive(pid).then_some(pid)
}

struct Observer {
    runtime: Runtime,
    listed: Option<(Vec<cri::Container>, Vec<cri::Sandbox>)>,
}

impl Observer {
    fn new() -> Result<Self> {
        Ok(Self { runtime: Runtime::new()?, listed: None })
    }

    async fn look(&mut self) -> Result<Inventory> {
        // Nothing new can start while the runtime is away, so its last list will do.
        let (containers, sandboxes) = match (self.runtime.list().await, self.listed.take()) {
            (Ok(listed), _) | (Err(_), Some(listed)) => self.listed.insert(listed),
            (Err(error), None) => return Err(error),
        };
        containers.sort_by(|a, b| a.id.cmp(&b.id));
        sandboxes.sort_by(|a, b| a.id.cmp(&b.id));
        // A process can outlive the runtime's record of it, and the kubelet then starts another.
        let container = |container: &cri::Container| Container {
            id: container.id.clone(),
            name: container.metadata.name.clone(),
            pid: live_pid(&container.id).filter(|_| container.state() != ContainerState::Exited),
        };
        let describe = |sandbox: &cri::Sandbox| Sandbox {
            id: sandbox.id.clone(),
            uid: sandbox.metadata.uid.clone(),
            namespace: sandbox.metadata.namespace.clone(),
            name: sandbox.metadata.name.clone(),
            labels: sandbox.labels.clone(),
            pid: live_pid(&sandbox.id).filter(|_| sandbox.state() == SandboxState::Ready),
            containers: (containers.iter())
                .filter(|listed| listed.sandbox == sandbox.id && listed.state() != ContainerState::Created)
                .map(container)
                .collect(),
        };
        Ok(Inventory(sandboxes.iter().map(describe).collect()))
    }
}

pub async fn inventory() -> Result<Inventory> {
    Observer::new()?.look().await
}

/// The inventory when it has changed, and `None` when it has not.
pub fn changes() -> impl Stream<Item = Result<Option<Inventory>>> {
    futures::stream::try_unfold((None, None), |(observer, last): (Option<Observer>, _)| async move {
        let mut observer = observer.map_or_else(Observer::new, Ok)?;
        // After a reboot, the runtime comes up some time after the agent.
        let now = loop {
            sleep(Duration::from_millis(if last.is_some() { 400 } else { 100 })).await;
            if let Ok(now) = observer.look().await {
                break Some(now);
            }
        };
        let change = now.clone().filter(|_| now != last);
        Ok(Some((change, (Some(observer), now))))
    })
}
