//! A component's process on one machine, under whichever supervisor it has there.

use std::time::Duration;

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;

use super::{Cluster, Machine};
use crate::agent::standing::{self, Standing};
use crate::agent::{Containers, Inventory, Task, supervisor};
use crate::scenario::{Component, Host, Pods};
use crate::wait::{seconds, until};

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

impl Cluster {
    pub fn process(&self, component: Component, host: Host) -> Process {
        let supervisor = match (component, host) {
            (Component::Kubelet | Component::Containerd, _) => Supervisor::Systemd(component),
            (Component::Etcd, Host::Etcd(_)) => Supervisor::Agent,
            (Component::KubeProxy, _) => Supervisor::Kubelet(containers_of(component)),
            _ => Supervisor::Manifest(component),
        };
        Process { machine: self.machine(host), supervisor, name: component.to_string(), holder: 0 }
    }

    /// Whether two processes have an instance in common, or would if they ran.
    pub fn coincide(&self, one: &Process, other: &Process) -> bool {
        let same_machine = one.machine.host == other.machine.host;
        let is_pods = |process: &Process| matches!(process.supervisor, Supervisor::Kubelet(_));
        let (Some((a, b)), true) = (one.containers().zip(other.containers()), is_pods(one) || is_pods(other))
        else {
            return same_machine && one.name == other.name;
        };
        let same_container = a.name.as_ref().zip(b.name.as_ref()).is_none_or(|(a, b)| a == b);
        let is_shared = |(node, pod)| node == one.machine.host && a.include(pod) && b.include(pod);
        same_machine && same_container && self.census().pods().any(is_shared)
    }
}

/// The containers of a component that runs as a pod.
pub fn containers_of(component: Component) -> Containers {
    let label = if component == Component::KubeProxy { "k8s-app" } else { "component" };
    Containers::matching(Pods::labelled(label, component.name(), "kube-system"), None)
}

/// Where a file waits while its supervisor must not see it.
pub fn parked(path: &str) -> String {
    format!("/etc/unkind/parked/{}", path.rsplit('/').next().unwrap_or(path))
}

pub fn manifest_path(component: Component) -> String {
    format!("/etc/kubernetes/manifests/{component}.yaml")
}

impl Process {
    fn containers(&self) -> Option<Containers> {
        match &self.supervisor {
            Supervisor::Manifest(component) => Some(containers_of(*component)),
            Supervisor::Kubelet(containers) => Some(containers.clone()),
            Supervisor::Systemd(_) | Supervisor::Agent => None,
        }
    }

    /// The file from which the supervisor runs it.
    pub(super) fn file(&self) -> Option<String> {
        match &self.supervisor {
            Supervisor::Manifest(component) => Some(manifest_path(*component)),
            Supervisor::Agent => Some(supervisor::FILE.to_owned()),
            Supervisor::Systemd(_) | Supervisor::Kubelet(_) => None,
        }
    }

    pub async fn instances(&self) -> Result<Vec<Instance>> {
        if let Some(containers) = self.containers() {
            let inventory: Inventory = self.machine.ask(Task::Inventory).await?;
            let instance =
                |c: &crate::agent::Container| Some(Instance { pid: c.pid?, container: Some(c.id.clone()) });
            return Ok(containers.running(&inventory).filter_map(instance).collect());
        }
        // Both are children of the first process; a pod's program of the same name is not.
        let pids = self.machine.script(r#"pgrep -x -P 1 "$1" || true"#, &[&self.name]).await?;
        Ok(pids
            .lines()
            .filter_map(|pid| Some(Instance { pid: pid.parse().ok()?, container: None }))
            .collect())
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
            if let Some(container) = container.clone() {
                self.machine.ask::<usize>(Task::Signal { container, signal: signal as i32 }).await?;
            } else {
                // It may have gone by itself, and callers confirm the effect.
                self.machine
                    .script(r#"kill "-$1" "$2" || true"#, &[&(signal as i32).to_string(), &pid.to_string()])
                    .await?;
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
            let state = self.machine.run(&["ps", "-o", "state=", "-p", &pid.to_string()]).await?;
            ensure!(state.starts_with('T') == paused, "its state is {state}");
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
        let digest = crate::supply::digest(&[self.name.as_bytes()]);
        self.containers().map(|_| format!("hold-{}-{}-{digest}", signal as i32, self.holder))
    }

    /// Sends the signal to each of its containers, now and whenever the kubelet starts another.
    pub async fn hold(&self, signal: Signal) -> Result<()> {
        self.release(signal).await?;
        if let Some((containers, name)) = self.containers().zip(self.hold_name(signal)) {
            let daemon = Some(Task::Hold { containers, signal: signal as i32 });
            self.machine.install(&name, Standing { daemon, ..Standing::default() }).await?;
        }
        Ok(())
    }

    pub async fn release(&self, signal: Signal) -> Result<()> {
        if let Some(name) = self.hold_name(signal)
            && !self.machine.read(&[&standing::path(&name).to_string_lossy()]).await?.0.is_empty()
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
            self.machine
                .script(r#"mkdir -p "${2%/*}"; [ ! -e "$1" ] || mv "$1" "$2""#, &[&file, &parked(&file)])
                .await?;
        }
        // A kubelet that has never reached the API server keeps a static pod whose manifest is gone.
        self.hold(Signal::SIGKILL).await?;
        self.await_gone(&old, seconds(30)).await
    }

    /// Gives the kubelet time to take down a halted static pod. Until it has, it may start the old
    /// container once more. A kubelet that is stopped, or has never reached the API server, never does.
    pub async fn await_dropped(&self) {
        let Supervisor::Manifest(component) = self.supervisor else { return };
        let dropped = until(seconds(10), "the kubelet", || async {
            let Inventory(pods) = self.machine.ask(Task::Inventory).await?;
            let ours = containers_of(component).pods;
            ensure!(!pods.iter().any(|pod| pod.is_in(&ours) && pod.pid.is_some()), "its sandbox runs");
            Ok(())
        });
        dropped.await.ok();
    }

    /// Lets its supervisor start it again.
    pub async fn resume(&self) -> Result<()> {
        self.release(Signal::SIGKILL).await?;
        match (&self.supervisor, self.file()) {
            (Supervisor::Systemd(_), _) => self.machine.systemctl(&["enable", "--now", &self.name]).await,
            (_, None) => Ok(()),
            (supervisor, Some(file)) => {
                if let Supervisor::Manifest(_) = supervisor {
                    self.renew_pod().await?;
                }
                self.machine
                    .script(r#"[ ! -e "$2" ] || mv "$2" "$1""#, &[&file, &parked(&file)])
                    .await
                    .map(drop)
            }
        }
    }
}
