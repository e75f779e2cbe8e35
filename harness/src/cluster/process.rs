//! A component's process on one machine, under whichever supervisor it has there.

use std::time::Duration;

use anyhow::{Result, ensure};
use unkind_agent::protocol::{
    Container, Containers, Inventory, SERVICE_FILE, Signal, Standing, Task, standing_file,
};
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Component, Hostname, Pods};

use super::machine::Machine;
use crate::local::digest;

/// Long enough for the kubelet's back-off after a few exits, or for its calls to a hanging API server.
pub const START_LIMIT: Duration = seconds(200);

#[derive(Clone)]
pub enum Supervisor {
    Systemd(Component),
    /// The kubelet, from a manifest on the node.
    Manifest(Component),
    /// The kubelet, from the API.
    Kubelet(Containers),
    /// The agent on an etcd machine.
    Agent,
}

#[derive(Clone)]
pub struct Process {
    pub machine: Machine,
    pub supervisor: Supervisor,
    pub name: String,
    /// Keeps the holds of two faults on one pod apart. 0 for a component that has one file to park.
    pub holder: u16,
}

/// One running copy of a process.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    pub pid: i32,
    container: Option<String>,
}

/// The containers of a component that runs as a pod.
pub fn containers_of(component: Component) -> Containers {
    Containers::matching(Pods::of(component), None)
}

/// Where a file waits while its supervisor must not see it.
pub fn parked(path: &str) -> String {
    format!("/etc/unkind/parked/{}", path.rsplit('/').next().unwrap_or(path))
}

pub fn manifest_path(component: Component) -> String {
    format!("/etc/kubernetes/manifests/{component}.yaml")
}

impl Process {
    pub fn of(component: Component, machine: Machine) -> Self {
        let supervisor = match (component, machine.host) {
            (Component::Kubelet | Component::Containerd, _) => Supervisor::Systemd(component),
            (Component::Etcd, Hostname::Etcd(_)) => Supervisor::Agent,
            (Component::KubeProxy, _) => Supervisor::Kubelet(containers_of(component)),
            _ => Supervisor::Manifest(component),
        };
        Self { machine, supervisor, name: component.to_string(), holder: 0 }
    }

    pub fn containers(&self) -> Option<Containers> {
        match &self.supervisor {
            Supervisor::Manifest(component) => Some(containers_of(*component)),
            Supervisor::Kubelet(containers) => Some(containers.clone()),
            Supervisor::Systemd(_) | Supervisor::Agent => None,
        }
    }

    /// The file from which the supervisor runs it.
    pub fn file(&self) -> Option<String> {
        match &self.supervisor {
            Supervisor::Manifest(component) => Some(manifest_path(*component)),
            Supervisor::Agent => Some(SERVICE_FILE.to_owned()),
            Supervisor::Systemd(_) | Supervisor::Kubelet(_) => None,
        }
    }

    pub async fn instances(&self) -> Result<Vec<Instance>> {
        if let Some(containers) = self.containers() {
            let inventory = self.machine.inventory().await?;
            let instance = |c: &Container| Some(Instance { pid: c.pid?, container: Some(c.id.clone()) });
            return Ok(containers.running(&inventory).filter_map(instance).collect());
        }
        let pids = self.machine.children(&self.name).await?;
        Ok(pids.into_iter().map(|pid| Instance { pid, container: None }).collect())
    }

    /// Its instances, of which there must be some.
    pub async fn running(&self) -> Result<Vec<Instance>> {
        let instances = self.instances().await?;
        ensure!(!instances.is_empty(), "{} is not running on {}", self.name, self.machine.host);
        Ok(instances)
    }

    /// What the program that is running says its version is.
    pub async fn version(&self) -> Result<String> {
        let pid = self.running().await?.first().map_or(0, |instance| instance.pid);
        let said = self.machine.run(&[&format!("/proc/{pid}/exe"), "--version"]).await?;
        Ok(said.lines().next().unwrap_or_default().to_owned())
    }

    pub async fn signal(&self, instances: &[Instance], signal: Signal) -> Result<()> {
        for Instance { pid, container } in instances {
            match container.clone() {
                Some(container) => self.machine.signal_container(container, signal).await?,
                None => self.machine.signal_process(*pid, signal).await?,
            }
        }
        Ok(())
    }

    pub async fn await_gone(&self, old: &[Instance], limit: Duration) -> Result<()> {
        until(limit, &format!("{} to exit", self.name), || async {
            ensure!(!self.instances().await?.iter().any(|instance| old.contains(instance)), "it still runs");
            Ok(())
        })
        .await
    }

    pub async fn await_running(&self, count: usize) -> Result<()> {
        until(START_LIMIT, &format!("{} to start", self.name), || async {
            ensure!(self.running().await?.len() >= count, "some of it is not running");
            Ok(())
        })
        .await
    }

    /// Checks that each of these is, or is not, stopped by a signal.
    pub async fn are_paused(&self, instances: &[Instance], paused: bool) -> Result<()> {
        for Instance { pid, .. } in instances {
            let is_paused = self.machine.is_paused(*pid).await?;
            ensure!(is_paused == paused, "process {pid} {}", if is_paused { "is paused" } else { "runs" });
        }
        Ok(())
    }

    /// Waits until every instance but those `spared` is, or is not, stopped by a signal.
    pub async fn await_paused(&self, paused: bool, spared: &[Instance]) -> Result<()> {
        until(seconds(10), &format!("{} to take the signal", self.name), || async {
            let mut instances = self.running().await?;
            instances.retain(|instance| !spared.contains(instance));
            self.are_paused(&instances, paused).await
        })
        .await
    }

    /// The name of the daemon that holds it, if it runs in containers.
    pub fn hold_name(&self, signal: Signal) -> Option<String> {
        let digest = digest(&[self.name.as_bytes()]);
        self.containers().map(|_| format!("hold-{signal:?}-{}-{digest}", self.holder))
    }

    /// Sends the signal to each of its containers, now and whenever the kubelet starts another.
    pub async fn hold(&self, signal: Signal) -> Result<()> {
        self.release(signal).await?;
        if let Some((containers, name)) = self.containers().zip(self.hold_name(signal)) {
            let daemon = Some(Task::Hold { containers, signal });
            self.machine.install(&name, Standing { daemon, ..Standing::default() }).await?;
        }
        Ok(())
    }

    pub async fn release(&self, signal: Signal) -> Result<()> {
        if let Some(name) = self.hold_name(signal)
            && self.machine.has(standing_file(&name)).await?
        {
            self.machine.uninstall(&name).await?;
        }
        Ok(())
    }

    /// Stops it until `resume`, across restarts of its machine too.
    pub async fn halt(&self) -> Result<()> {
        let old = self.instances().await?;
        if let Supervisor::Systemd(_) = self.supervisor {
            self.machine.systemctl(&["disable", "--now", &self.name]).await?;
        }
        if let Some(file) = self.file() {
            self.machine.move_file(&file, &parked(&file)).await?;
        }
        // A kubelet that has never reached the API server keeps a static pod whose manifest is gone.
        self.hold(Signal::Kill).await?;
        self.await_gone(&old, seconds(30)).await
    }

    /// Gives the kubelet time to take down a halted static pod. Until it has, it may start the old
    /// container once more. A kubelet that is stopped, or has never reached the API server, never does.
    pub async fn await_dropped(&self) {
        let Supervisor::Manifest(component) = self.supervisor else { return };
        let dropped = until(seconds(10), "the kubelet", || async {
            let Inventory(pods) = self.machine.inventory().await?;
            let ours = containers_of(component).pods;
            ensure!(!pods.iter().any(|pod| pod.is_in(&ours) && pod.pid.is_some()), "its sandbox runs");
            Ok(())
        });
        dropped.await.ok();
    }

    /// Lets its supervisor start it again.
    pub async fn resume(&self) -> Result<()> {
        self.release(Signal::Kill).await?;
        match (&self.supervisor, self.file()) {
            (Supervisor::Systemd(_), _) => self.machine.systemctl(&["enable", "--now", &self.name]).await,
            (_, None) => Ok(()),
            (supervisor, Some(file)) => {
                if let Supervisor::Manifest(_) = supervisor {
                    self.renew_pod().await?;
                }
                self.machine.move_file(&parked(&file), &file).await.map(drop)
            }
        }
    }
}
