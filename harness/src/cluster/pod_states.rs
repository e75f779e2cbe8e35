//! Which pods live and which have died, from the nodes' runtimes. No I/O.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use unkind_agent::protocol::{Inventory, Relabelled, Sandbox};
use unkind_core::history::ContainerChange;
use unkind_core::moment::Moment;
use unkind_core::vocabulary::{Hostname, Pods};

use super::described::Described;
use super::readiness::is_ready_pod;

/// A sandbox that stopped or vanished, or a container that exited, unless its work was done.
#[derive(Clone, Debug)]
pub struct Ending {
    pub node: Hostname,
    pub pod: Sandbox,
    pub container: Option<String>,
}

pub struct View {
    pub inventory: Inventory,
    /// Absent from when the scenario stops the node until its agent is back.
    pub heard: Option<Moment>,
}

#[derive(Default)]
pub struct PodStates {
    pub nodes: BTreeMap<Hostname, View>,
    pub endings: Vec<Ending>,
    started: HashSet<String>,
    ended: HashSet<String>,
    /// By uid. The last word stands while the API is away, and after a pod is deleted.
    described: HashMap<String, Described>,
    /// The uids of pods whose labels have differed from those that their runtime knows.
    relabelled: HashSet<String>,
    /// The uids of pods that have become ready in the API, and that no node has yet reported as running.
    pub unreported: HashSet<String>,
}

impl PodStates {
    pub fn pods(&self) -> impl Iterator<Item = (Hostname, &Sandbox)> {
        self.nodes.iter().flat_map(|(node, view)| view.inventory.0.iter().map(|pod| (*node, pod)))
    }

    pub fn described(&self, pod: &Sandbox) -> Option<&Described> {
        self.described.get(&pod.uid)
    }

    /// The pod that has this address, or else one that had it.
    pub fn at(&self, address: Ipv4Addr) -> Option<&Described> {
        let holders = self.described.values().filter(|pod| pod.address == Some(address));
        holders.min_by_key(|pod| (pod.is_leaving, !pod.is_ready))
    }

    /// The pod that a client of these would use. That is the one with the uid `current` until it goes, and then
    /// the first by name that runs and `suits`. One that is being deleted is kept until there is another.
    pub fn follow(
        &self,
        pods: &Pods,
        current: Option<&str>,
        suits: impl Fn(&Sandbox) -> bool,
    ) -> Option<(Hostname, &Sandbox)> {
        let live = || self.pods().filter(|(_, pod)| pod.pid.is_some());
        let stays = |pod: &Sandbox| pod.is_in(pods) && self.described(pod).is_none_or(|pod| !pod.is_leaving);
        let current = live().find(|(_, pod)| Some(pod.uid.as_str()) == current);
        let next = || {
            live()
                .filter(|(_, pod)| stays(pod) && pod.is_running() && suits(pod))
                .min_by_key(|(_, pod)| pod.title())
        };
        current.filter(|(_, pod)| stays(pod)).or_else(next).or(current)
    }

    /// Takes in what the API says of a pod.
    pub fn describe(&mut self, pod: &Pod) {
        let uid = pod.metadata.uid.as_deref().unwrap_or_default();
        let was_ready = self.described.insert(uid.to_owned(), Described::of(pod)).map(|pod| pod.is_ready);
        // A static pod has another uid on its node. One that is ready when first heard of may be from a snapshot.
        if !is_ready_pod(pod) || pod.annotations().contains_key("kubernetes.io/config.mirror") {
            self.unreported.remove(uid);
        } else if was_ready == Some(false) && !self.pods().any(|(_, pod)| pod.uid == uid && pod.is_running())
        {
            self.unreported.insert(uid.to_owned());
        }
        let known = self.nodes.values_mut().flat_map(|view| &mut view.inventory.0);
        for sandbox in known.filter(|sandbox| sandbox.uid == uid) {
            relabel(sandbox, &self.described, &mut self.relabelled);
        }
    }

    pub fn relabelled(&self, node: Hostname) -> Relabelled {
        let pods = self.pods().filter(|(on, pod)| *on == node && self.relabelled.contains(&pod.uid));
        Relabelled(pods.map(|(_, pod)| (pod.uid.clone(), pod.labels.clone())).collect())
    }

    /// Whether this container or sandbox of a pod has ended because its work was done.
    fn is_done(&self, pod: &Sandbox, id: &str) -> bool {
        let Some(Described { preparing, finishing, .. }) = self.described.get(&pod.uid) else { return false };
        let mut succeeded = pod.containers.iter().filter(|container| container.exit_code == Some(0));
        let has_finished = |name: &String| succeeded.clone().any(|container| container.name == *name);
        let is_pod_done = !finishing.is_empty() && finishing.iter().all(has_finished);
        let is_meant_to_end = |name| preparing.contains(name) || finishing.contains(name);
        let is_failed_attempt = pod.containers.iter().any(|container| {
            container.id == id && container.exit_code != Some(0) && is_meant_to_end(&container.name)
        });
        // A pod that is done takes its sidecars and its sandbox with it.
        (is_pod_done && !is_failed_attempt)
            || succeeded.any(|container| container.id == id && is_meant_to_end(&container.name))
    }

    /// Whether an exit code is still to come that says if this pod has died or has done its work.
    fn is_undecided(&self, pod: &Sandbox) -> bool {
        let Some(Described { preparing, finishing, .. }) = self.described.get(&pod.uid) else { return false };
        let mut awaited = pod.containers.iter().filter(|container| container.is_exit_code_due);
        awaited.any(|container| preparing.contains(&container.name) || finishing.contains(&container.name))
    }

    /// Takes in a node's inventory, and returns the containers that started or stopped.
    pub fn update(
        &mut self,
        node: Hostname,
        mut now: Inventory,
        heard: Option<Moment>,
    ) -> Vec<ContainerChange> {
        now.0.iter_mut().for_each(|pod| relabel(pod, &self.described, &mut self.relabelled));
        self.unreported.retain(|uid| !now.0.iter().any(|pod| pod.uid == *uid && pod.is_running()));
        let before = self.nodes.remove(&node).map(|view| view.inventory);
        let ids = |pod: &Sandbox| {
            let containers =
                pod.containers.iter().map(|c| (c.id.clone(), Some(c.name.clone()), c.pid.is_some()));
            containers.chain([(pod.id.clone(), None, pod.pid.is_some())]).collect::<Vec<_>>()
        };
        let alive: HashSet<_> =
            now.0.iter().flat_map(ids).filter(|(.., alive)| *alive).map(|(id, ..)| id).collect();
        let undecided: HashSet<_> =
            now.0.iter().filter(|pod| self.is_undecided(pod)).map(|pod| &pod.id).collect();
        let mut changes = Vec::new();
        for pod in now.0.iter().chain(before.iter().flat_map(|inventory| &inventory.0)) {
            for (id, container, _) in ids(pod) {
                let running = alive.contains(&id);
                let is_news = match running {
                    true => self.started.insert(id.clone()),
                    false if before.is_some() && undecided.contains(&pod.id) => false,
                    // What was dead at the first look is history, and a sandbox that failed to start killed nothing.
                    false => {
                        let lived = self.started.contains(&id) || !pod.containers.is_empty();
                        lived && self.ended.insert(id.clone()) && before.is_some()
                    }
                };
                if is_news && !running && !self.is_done(pod, &id) {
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

fn relabel(pod: &mut Sandbox, described: &HashMap<String, Described>, relabelled: &mut HashSet<String>) {
    let Some(described) = described.get(&pod.uid) else { return };
    let before = pod.labels.clone();
    pod.relabel(&described.labels);
    if pod.labels != before {
        relabelled.insert(pod.uid.clone());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use unkind_agent::protocol::Container;

    use super::*;

    const NODE: Hostname = Hostname::Worker(1);

    fn pod(id: &str, alive: bool, containers: &[(&str, bool)]) -> Sandbox {
        let container = |(id, alive): &(&str, bool)| Container {
            id: id.to_string(),
            name: "c".into(),
            pid: alive.then_some(1),
            exit_code: None,
            is_exit_code_due: false,
        };
        Sandbox {
            id: id.into(),
            pid: alive.then_some(1),
            containers: containers.iter().map(container).collect(),
            ..Sandbox::default()
        }
    }

    /// The deaths that count, when a described pod's containers have all exited and its sandbox has stopped.
    fn deaths(described: Value, exits: &[(&str, i32)]) -> Vec<String> {
        let mut states = PodStates::default();
        states.describe(&typed(&described));
        states.update(NODE, Inventory::default(), None);
        let exited = |(index, (name, code)): (usize, &(&str, i32))| Container {
            id: index.to_string(),
            name: name.to_string(),
            pid: None,
            exit_code: Some(*code),
            is_exit_code_due: false,
        };
        let containers = exits.iter().enumerate().map(exited).collect();
        states.update(NODE, Inventory(vec![Sandbox { containers, ..pod("a", false, &[]) }]), None);
        states.endings.into_iter().map(|ending| ending.container.unwrap_or("pod".into())).collect()
    }

    fn typed(pod: &Value) -> Pod {
        serde_json::from_value(pod.clone()).unwrap()
    }

    fn described(policy: &str) -> Value {
        json!({"spec": {
            "restartPolicy": policy,
            "initContainers": [{"name": "init"}, {"name": "sidecar", "restartPolicy": "Always"}],
            "containers": [{"name": "main"}],
        }})
    }

    #[test]
    fn only_the_success_of_what_is_meant_to_end_is_no_death() {
        let clean = [("init", 0), ("sidecar", 0), ("main", 0)];
        assert_eq!(deaths(described("Always"), &clean), ["sidecar", "main", "pod"]);
        assert_eq!(deaths(described("Always"), &[("init", 1)]), ["init", "pod"]);
        assert_eq!(deaths(described("Never"), &[("init", 0), ("sidecar", 143), ("main", 0)]), [""; 0]);
        assert_eq!(deaths(described("Never"), &[("init", 0), ("main", 137)]), ["main", "pod"]);
        assert_eq!(deaths(described("OnFailure"), &[("main", 1), ("main", 0)]), ["main"]);

        let mut deleted = described("Never");
        deleted["metadata"] = json!({"deletionTimestamp": "2020-01-01T00:00:00Z"});
        assert_eq!(deaths(deleted, &[("main", 0)]), ["main", "pod"]);
    }

    #[test]
    fn a_late_exit_code_decides_only_for_what_is_meant_to_end() {
        let counts = |policy, code| {
            let mut states = PodStates::default();
            states.describe(&typed(&described(policy)));
            [(Some(1), None, false), (None, None, true), (None, code, false)].map(
                |(pid, exit_code, is_exit_code_due)| {
                    let main =
                        Container { id: "1".into(), name: "main".into(), pid, exit_code, is_exit_code_due };
                    states.update(
                        NODE,
                        Inventory(vec![Sandbox { containers: vec![main], ..pod("a", true, &[]) }]),
                        None,
                    );
                    states.endings.len()
                },
            )
        };
        assert_eq!(counts("Never", Some(0)), [0, 0, 0]);
        assert_eq!(counts("Never", Some(137)), [0, 0, 1]);
        assert_eq!(counts("Never", None), [0, 0, 1]);
        assert_eq!(counts("Always", Some(0)), [0, 1, 1]);
    }

    #[test]
    fn a_pod_has_the_labels_that_the_api_last_gave_it() {
        let born = || {
            let labels = [("role", "replica"), ("io.kubernetes.pod.name", "db")];
            let labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
            Inventory(vec![Sandbox { labels, ..pod("a", true, &[("1", true)]) }])
        };
        let with_role = |role| json!({"metadata": {"labels": {"role": role}}});
        let role = |states: &PodStates| states.pods().next().unwrap().1.labels["role"].clone();
        let mut states = PodStates::default();
        states.update(NODE, born(), None);
        states.describe(&typed(&with_role("replica")));
        assert!(states.relabelled(NODE).0.is_empty());

        states.describe(&typed(&with_role("primary")));
        assert_eq!(role(&states), "primary");
        states.update(NODE, born(), None);
        assert_eq!(role(&states), "primary");
        assert_eq!(states.relabelled(NODE).0[""]["role"], "primary");
        assert!(states.relabelled(Hostname::Worker(2)).0.is_empty());

        states.update(NODE, Inventory::default(), None);
        assert_eq!(states.endings[0].pod.labels["role"], "primary");
    }

    #[test]
    fn a_pod_that_becomes_ready_is_unreported_until_its_node_shows_it_running() {
        let described = |ready: &str, annotations: &Value| {
            let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
            typed(&json!({"metadata": {"annotations": annotations}, "status": status}))
        };
        let after = |history: &[&str], annotations: Value| {
            let mut states = PodStates::default();
            for event in history {
                match *event {
                    "sandbox" => drop(states.update(NODE, Inventory(vec![pod("a", true, &[])]), None)),
                    "runs" => {
                        drop(states.update(NODE, Inventory(vec![pod("a", true, &[("1", true)])]), None))
                    }
                    ready => states.describe(&described(ready, &annotations)),
                }
            }
            states.unreported.len()
        };
        assert_eq!(after(&["False", "True", "sandbox", "True"], json!({})), 1);
        assert_eq!(after(&["False", "True", "runs"], json!({})), 0);
        assert_eq!(after(&["False", "runs", "True"], json!({})), 0);
        assert_eq!(after(&["False", "True", "False"], json!({})), 0);
        assert_eq!(after(&["True", "True"], json!({})), 0);
        assert_eq!(after(&["False", "True"], json!({"kubernetes.io/config.mirror": "1"})), 0);
    }

    #[test]
    fn a_client_keeps_its_pod_until_that_goes_and_there_is_another() {
        let named = |name: &str| {
            let labels = [("app".to_owned(), "web".to_owned())].into();
            Sandbox {
                uid: name.into(),
                name: name.into(),
                namespace: "default".into(),
                labels,
                ..pod(name, true, &[("1", true)])
            }
        };
        let used = |states: &PodStates| {
            let found = states.follow(&Pods::labelled("app", "web", "default"), Some("b"), |_| true);
            found.map(|(_, pod)| pod.name.clone())
        };
        let mut states = PodStates::default();
        states.update(NODE, Inventory(vec![named("a"), named("b")]), None);
        assert_eq!(used(&states).unwrap(), "b");
        states.describe(&typed(&json!({"metadata": {"uid": "b", "labels": {"app": "web"}, "deletionTimestamp": "2020-01-01T00:00:00Z"}})));
        assert_eq!(used(&states).unwrap(), "a");
        states.update(NODE, Inventory(vec![named("b")]), None);
        assert_eq!(used(&states).unwrap(), "b");
        states.update(NODE, Inventory::default(), None);
        assert_eq!(used(&states), None);
    }

    #[test]
    fn each_death_after_the_first_look_counts_once() {
        let mut states = PodStates::default();
        let mut look = |pods: &[Sandbox]| {
            states.update(Hostname::Worker(1), Inventory(pods.to_vec()), None);
            let killed = states.endings.iter().filter(|ending| ending.container.is_none()).count();
            (killed, states.endings.len() - killed)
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
