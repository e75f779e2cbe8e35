//! Which pods live and which have died, from the nodes' runtimes. No I/O.

use std::collections::{BTreeMap, HashSet};

use crate::agent::{Inventory, Sandbox};
use crate::clock::Moment;
use crate::history::ContainerChange;
use crate::scenario::Host;

/// A sandbox that stopped or vanished, or a container that exited.
#[derive(Clone, Debug)]
pub struct Ending {
    pub node: Host,
    pub pod: Sandbox,
    pub container: Option<String>,
}

pub struct View {
    pub inventory: Inventory,
    /// Absent from when the scenario stops the node until its agent is back.
    pub heard: Option<Moment>,
}

#[derive(Default)]
pub struct Census {
    pub nodes: BTreeMap<Host, View>,
    pub endings: Vec<Ending>,
    started: HashSet<String>,
    ended: HashSet<String>,
}

impl Census {
    pub fn pods(&self) -> impl Iterator<Item = (Host, &Sandbox)> {
        self.nodes.iter().flat_map(|(node, view)| view.inventory.0.iter().map(|pod| (*node, pod)))
    }

    /// Takes in a node's inventory, and returns the containers that started or stopped.
    pub fn update(&mut self, node: Host, now: Inventory, heard: Option<Moment>) -> Vec<ContainerChange> {
        let before = self.nodes.remove(&node).map(|view| view.inventory);
        let ids = |pod: &Sandbox| {
            let containers =
                pod.containers.iter().map(|c| (c.id.clone(), Some(c.name.clone()), c.pid.is_some()));
            containers.chain([(pod.id.clone(), None, pod.pid.is_some())]).collect::<Vec<_>>()
        };
        let alive: HashSet<_> =
            now.0.iter().flat_map(ids).filter(|(.., alive)| *alive).map(|(id, ..)| id).collect();
        let mut changes = Vec::new();
        for pod in now.0.iter().chain(before.iter().flat_map(|inventory| &inventory.0)) {
            for (id, container, _) in ids(pod) {
                let running = alive.contains(&id);
                let is_news = match running {
                    true => self.started.insert(id.clone()),
                    // What was dead at the first look is history, and a sandbox that failed to start killed nothing.
                    false => {
                        let lived = self.started.contains(&id) || !pod.containers.is_empty();
                        lived && self.ended.insert(id.clone()) && before.is_some()
                    }
                };
                if is_news && !running {
                    self.endings.push(Ending { node, pod: pod.clone(), container: container.clone() });
                }
                if let Some(container) = container.filter(|_| is_news) {
                    changes.push(ContainerChange { node, pod: pod.title(), container, id, running });
                }
            }
        }
        self.nodes.insert(node, View { inventory: now, heard });
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::Container;

    fn pod(id: &str, alive: bool, containers: &[(&str, bool)]) -> Sandbox {
        let container = |(id, alive): &(&str, bool)| Container {
            id: id.to_string(),
            name: "c".into(),
            pid: alive.then_some(1),
        };
        Sandbox {
            id: id.into(),
            pid: alive.then_some(1),
            containers: containers.iter().map(container).collect(),
            ..Sandbox::default()
        }
    }

    #[test]
    fn each_death_after_the_first_look_counts_once() {
        let mut census = Census::default();
        let mut look = |pods: &[Sandbox]| {
            census.update(Host::Worker(1), Inventory(pods.to_vec()), None);
            let killed = census.endings.iter().filter(|ending| ending.container.is_none()).count();
            (killed, census.endings.len() - killed)
        };
        let old = pod("old", false, &[("o", false)]);
        assert_eq!(look(&[old.clone(), pod("a", true, &[("1", true)])]), (0, 0));
        // One container exited, and another came and went between two looks.
        assert_eq!(look(&[old.clone(), pod("a", true, &[("1", false), ("2", false), ("3", true)])]), (0, 2));
        // The node stops, then shows its dead again after the reboot.
        assert_eq!(look(&[]), (1, 3));
        assert_eq!(look(&[old, pod("a", false, &[("3", false)]), pod("never", false, &[])]), (1, 3));
    }
}
