//! What runs on a node, by its runtime's account.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};
use unkind_core::vocabulary::Pods;

pub type Labels = BTreeMap<String, String>;

/// The labels of the pods whose labels have changed, by uid. A runtime keeps only those that a pod was born with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Relabelled(pub BTreeMap<String, Labels>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory(pub Vec<Sandbox>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    pub id: String,
    pub uid: String,
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    /// Absent once it has stopped.
    pub pid: Option<i32>,
    /// Known only in a watched inventory. A pod in its node's network has none.
    pub address: Option<Ipv4Addr>,
    pub containers: Vec<Container>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Container {
    pub id: String,
    pub name: String,
    pub pid: Option<i32>,
    /// Known only in a watched inventory.
    pub exit_code: Option<i32>,
    /// It is dead, and the runtime is expected to say how it ended.
    pub is_exit_code_due: bool,
}

impl Sandbox {
    pub fn relabel(&mut self, now: &Labels) {
        self.labels = renewed(&self.labels, now);
    }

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
    /// Pods, by uid, that are in or out whatever their labels.
    pub chosen: BTreeMap<String, bool>,
}

impl Containers {
    pub fn matching(pods: Pods, name: Option<String>) -> Self {
        Self { pods, name, chosen: BTreeMap::new() }
    }

    pub fn include(&self, sandbox: &Sandbox) -> bool {
        self.chosen.get(&sandbox.uid).copied().unwrap_or_else(|| sandbox.is_in(&self.pods))
    }

    pub fn covers(&self, container: &str) -> bool {
        self.name.as_ref().is_none_or(|name| name == container)
    }

    pub fn running<'a>(&'a self, inventory: &'a Inventory) -> impl Iterator<Item = &'a Container> {
        let sandboxes = inventory.0.iter().filter(|sandbox| self.include(sandbox));
        sandboxes
            .flat_map(|sandbox| &sandbox.containers)
            .filter(|container| container.pid.is_some() && self.covers(&container.name))
    }
}

/// A sandbox's labels, with its pod's replaced by those that the pod has now.
fn renewed(born: &Labels, now: &Labels) -> Labels {
    let is_runtimes = |key: &str| key.starts_with("io.kubernetes.") || key.starts_with("io.cri-containerd.");
    let kept = born.iter().filter(|(key, _)| is_runtimes(key));
    kept.chain(now).map(|(key, value)| (key.clone(), value.clone())).collect()
}
