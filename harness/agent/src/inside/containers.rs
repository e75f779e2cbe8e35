//! What runs on this node. The runtime says what exists; the process table says what is alive, so
//! the answer stays true while the runtime is stopped.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use futures::Stream;
use tokio::time::{Instant, sleep};

use super::cri::{self, ContainerState, Runtime, SandboxState};
use super::output::announce;
use super::processes::{all_pids, is_alive, send};
use crate::protocol::{Container, Containers, Inventory, LABELS_FILE, Relabelled, Sandbox, Signal};

const TASKS: &str = "/run/containerd/io.containerd.runtime.v2.task/k8s.io";
const EXIT_CODE_LIMIT: Duration = Duration::from_secs(1);
/// How long a busy runtime may take to notice that a process has gone.
const LATE_EXIT_CODE_LIMIT: Duration = Duration::from_secs(10);

impl Containers {
    /// Signals each of these containers as it appears, since the kubelet keeps starting new ones.
    pub async fn hold(&self, signal: Signal) -> Result<()> {
        let mut observer = Observer::new()?;
        let mut done = Vec::new();
        announce()?;
        loop {
            let inventory = observer.look().await.unwrap_or_default();
            for container in self.running(&inventory) {
                if !done.contains(&container.id) && signal_container(&container.id, signal)? > 0 {
                    done.push(container.id.clone());
                }
            }
            sleep(Duration::from_millis(150)).await;
        }
    }
}

/// Signals every process of a container, and says how many there were.
pub fn signal_container(container: &str, signal: Signal) -> Result<usize> {
    let inside = |pid: &i32| {
        fs::read_to_string(format!("/proc/{pid}/cgroup")).is_ok_and(|groups| groups.contains(container))
    };
    Ok(all_pids()?.filter(inside).filter(|pid| send(*pid, signal).is_ok()).count())
}

/// The id of the container or sandbox that a process is in.
pub fn container_of(pid: i32) -> Option<String> {
    let groups = fs::read_to_string(format!("/proc/{pid}/cgroup")).ok()?;
    let mut ids = groups.split(|mark: char| !mark.is_ascii_hexdigit()).filter(|word| word.len() == 64);
    ids.find(|id| std::path::Path::new(TASKS).join(id).exists()).map(str::to_owned)
}

/// Of the sandboxes and containers that the runtime has started and not yet removed.
pub fn task_ids() -> Vec<OsString> {
    fs::read_dir(TASKS).into_iter().flatten().flatten().map(|task| task.file_name()).collect()
}

fn live_pid(id: &str) -> Option<i32> {
    let pid = fs::read_to_string(format!("{TASKS}/{id}/init.pid")).ok()?.trim().parse().ok()?;
    is_alive(pid).then_some(pid)
}

pub struct Observer {
    runtime: Runtime,
    listed: Option<(Vec<cri::Container>, Vec<cri::Sandbox>)>,
    exit_codes: BTreeMap<String, i32>,
    addresses: BTreeMap<String, Option<Ipv4Addr>>,
    has_answered: bool,
    /// Dead containers whose exit code has been waited for, and until when it may still come.
    awaited: BTreeMap<String, Instant>,
}

impl Observer {
    pub fn new() -> Result<Self> {
        Ok(Self {
            runtime: Runtime::new()?,
            listed: None,
            exit_codes: BTreeMap::new(),
            addresses: BTreeMap::new(),
            has_answered: false,
            awaited: BTreeMap::new(),
        })
    }

    /// A process is gone a moment before the runtime knows how it ended, so each death is given that moment.
    async fn look_with_exit_codes(&mut self) -> Result<Inventory> {
        let deadline = Instant::now() + EXIT_CODE_LIMIT;
        let mut late_deadline = deadline;
        loop {
            let mut inventory = self.look_with_addresses().await?;
            if self.has_answered {
                late_deadline = deadline + LATE_EXIT_CODE_LIMIT;
            }
            let mut unknown = Vec::new();
            let containers = inventory.0.iter_mut().flat_map(|sandbox| &mut sandbox.containers);
            for dead in containers.filter(|container| container.pid.is_none()) {
                dead.exit_code = self.exit_code(&dead.id).await;
                if dead.exit_code.is_none() {
                    let awaited = self.awaited.get(&dead.id);
                    dead.is_exit_code_due = Instant::now() < *awaited.unwrap_or(&late_deadline);
                    unknown.extend(awaited.is_none().then(|| (dead.id.clone(), late_deadline)));
                }
            }
            if unknown.is_empty() || Instant::now() >= deadline {
                self.awaited.extend(unknown);
                return Ok(inventory);
            }
            sleep(Duration::from_millis(25)).await;
        }
    }

    pub async fn look_with_addresses(&mut self) -> Result<Inventory> {
        let mut inventory = self.look().await?;
        for pod in inventory.0.iter_mut().filter(|pod| pod.pid.is_some()) {
            if self.has_answered
                && !self.addresses.contains_key(&pod.id)
                && let Ok(address) = self.runtime.address(pod.id.clone()).await
            {
                self.addresses.insert(pod.id.clone(), address);
            }
            pod.address = self.addresses.get(&pod.id).copied().flatten();
        }
        Ok(inventory)
    }

    async fn exit_code(&mut self, id: &str) -> Option<i32> {
        let mut listed = self.listed.iter().flat_map(|(containers, _)| containers);
        let has_exited = listed.any(|listed| listed.id == id && listed.state() == ContainerState::Exited);
        if self.has_answered && has_exited && !self.exit_codes.contains_key(id) {
            let code = self.runtime.exit_code(id.to_owned()).await.ok()?;
            self.exit_codes.insert(id.to_owned(), code);
        }
        self.exit_codes.get(id).copied()
    }

    async fn look(&mut self) -> Result<Inventory> {
        let answer = self.runtime.list().await;
        self.has_answered = answer.is_ok();
        // Nothing new can start while the runtime is away, so its last list will do.
        let (containers, sandboxes) = match (answer, self.listed.take()) {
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
            exit_code: None,
            is_exit_code_due: false,
        };
        let describe = |sandbox: &cri::Sandbox| Sandbox {
            id: sandbox.id.clone(),
            uid: sandbox.metadata.uid.clone(),
            namespace: sandbox.metadata.namespace.clone(),
            name: sandbox.metadata.name.clone(),
            labels: sandbox.labels.clone(),
            pid: live_pid(&sandbox.id).filter(|_| sandbox.state() == SandboxState::Ready),
            address: None,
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

pub async fn relabelled_inventory() -> Result<Inventory> {
    relabelled(inventory().await?)
}

/// With the labels that the harness last saw in the API.
pub fn relabelled(mut inventory: Inventory) -> Result<Inventory> {
    let relabelled = Relabelled::read()?;
    for pod in &mut inventory.0 {
        if let Some(labels) = relabelled.0.get(&pod.uid) {
            pod.relabel(labels);
        }
    }
    Ok(inventory)
}

/// The inventory when it has changed, and `None` when it has not.
pub fn changes() -> impl Stream<Item = Result<Option<Inventory>>> {
    futures::stream::try_unfold((None, None), |(observer, last): (Option<Observer>, _)| async move {
        let mut observer = observer.map_or_else(Observer::new, Ok)?;
        // After a reboot, the runtime comes up some time after the agent.
        let now = loop {
            sleep(Duration::from_millis(if last.is_some() { 400 } else { 100 })).await;
            if let Ok(now) = observer.look_with_exit_codes().await {
                break Some(now);
            }
        };
        let change = now.clone().filter(|_| now != last);
        Ok(Some((change, (Some(observer), now))))
    })
}

impl Relabelled {
    /// There is no file until a pod of this node is relabelled.
    fn read() -> anyhow::Result<Self> {
        match std::fs::read(LABELS_FILE) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            read => Ok(serde_json::from_slice(&read?)?),
        }
    }
}
