//! What all the checks share: a cluster that has room for the application, its set-up, and the probes.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::PodSpec;
use serde_json::{Map, Value, json};
use unkind_agent::protocol::ZONE_LABEL;
use unkind_core::vocabulary::limits;
use unkind_core::vocabulary::values::Name;

use super::app::App;
use super::doors::Door;
use super::objects::selects;
use super::workload::{Kind, Workload};
use crate::loading::as_yaml;

pub const HOST_LABEL: &str = "kubernetes.io/hostname";

/// The seconds after which a silent node counts as dead. Kubernetes' own 50 would double the wait in each loss.
pub const NOTICE: u32 = 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Nodes {
    pub workers: usize,
    pub zones: Vec<String>,
}

/// The zones that it requires or prefers, by name.
fn named_zones(pod: &PodSpec) -> Vec<String> {
    let affinity = pod.affinity.iter().flat_map(|affinity| &affinity.node_affinity);
    let required =
        affinity.clone().flat_map(|wish| &wish.required_during_scheduling_ignored_during_execution);
    let preferred =
        affinity.flat_map(|wish| wish.preferred_during_scheduling_ignored_during_execution.iter().flatten());
    let terms = required
        .flat_map(|required| &required.node_selector_terms)
        .chain(preferred.map(|preferred| &preferred.preference));
    let wishes = terms.flat_map(|term| term.match_expressions.iter().flatten());
    let named = wishes
        .filter(|wish| wish.key == ZONE_LABEL && wish.operator == "In")
        .flat_map(|wish| wish.values.iter().flatten());
    let selected = pod.node_selector.iter().flat_map(|labels| labels.get(ZONE_LABEL));
    selected.chain(named).filter(|zone| zone.parse::<Name>().is_ok()).cloned().collect()
}

/// How many nodes or zones it needs, if no two of its pods may share one. A rollout adds a pod before it takes one.
fn places(workload: &Workload, label: &str) -> usize {
    let apart = workload.pod.affinity.iter().flat_map(|affinity| &affinity.pod_anti_affinity);
    let mut apart =
        apart.flat_map(|apart| apart.required_during_scheduling_ignored_during_execution.iter().flatten());
    let is_apart = apart.any(|term| {
        term.topology_key == label && term.label_selector.iter().any(|other| selects(other, &workload.labels))
    });
    // The control plane is a node with none of its pods, so a spread that heeds no taint allows one to a worker.
    let is_thin = workload.pod.topology_spread_constraints.iter().flatten().any(|spread| {
        (label, label, "DoNotSchedule") == (HOST_LABEL, &spread.topology_key, &spread.when_unsatisfiable)
            && spread.node_taints_policy.as_deref() != Some("Honor")
    });
    let count = workload.replicas as usize + usize::from(workload.kind == Kind::Deployment);
    if (is_apart || is_thin) && workload.kind != Kind::DaemonSet { count } else { 0 }
}

impl Nodes {
    /// With as few zones as it needs, so that a wish for one zone does not put all its pods on one node.
    pub fn usual(app: &App) -> Self {
        let most = |label| app.workloads.iter().map(|workload| places(workload, label)).max().unwrap_or(0);
        let named = BTreeSet::from_iter(app.workloads.iter().flat_map(|workload| named_zones(&workload.pod)));
        let workers =
            most(HOST_LABEL).max(most(ZONE_LABEL)).max(2 * named.len()).clamp(2, limits::AUDITED_WORKERS);
        Self { workers, zones: named.into_iter().collect() }.with_zones(most(ZONE_LABEL).max(1))
    }

    /// Its first zone has more than one worker, or its loss would be a node's.
    pub fn zoned(app: &App) -> Self {
        let nodes = Self::usual(app).with_zones(2);
        Self { workers: nodes.workers.max(nodes.zones.len() + 1), ..nodes }
    }

    fn with_zones(mut self, least: usize) -> Self {
        let spare = ('a'..='z').map(String::from).filter(|name| !self.zones.contains(name));
        self.zones.extend(Vec::from_iter(spare.take(least.saturating_sub(self.zones.len()))));
        self.zones.truncate(self.workers);
        self
    }

    pub fn names(&self) -> impl Iterator<Item = String> {
        (1..=self.workers)
            .map(|number| if number == 1 { "worker".to_owned() } else { format!("worker-{number}") })
    }

    pub fn keys(&self) -> Value {
        json!({"workers": self.workers, "zones": self.zones})
    }
}

pub fn kubectl<'a>(words: impl IntoIterator<Item = &'a str>) -> Value {
    json!({"kubectl": shell_words::join(words)})
}

fn setup(app: &App, install: &[Value]) -> Vec<Value> {
    // On a worker it would go down with the application, and its outage would pass for the application's.
    let dns = json!({"spec": {
        "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": 2}},
        "template": {"spec": {"nodeSelector": {"node-role.kubernetes.io/control-plane": ""}}},
    }});
    let mut actions = vec![kubectl([
        "patch",
        "deployment/coredns",
        "--namespace",
        "kube-system",
        "--patch",
        &dns.to_string(),
    ])];
    let wanted = app.workloads.iter().flat_map(|workload| workload.pod.node_selector.iter().flatten());
    let wanted = wanted.filter(|(key, _)| !key.contains("kubernetes.io/") && !key.starts_with('-'));
    for label in BTreeSet::from_iter(wanted.map(|(key, value)| format!("{key}={value}"))) {
        actions.push(kubectl([
            "label",
            "nodes",
            "--overwrite",
            "--selector",
            "!node-role.kubernetes.io/control-plane",
            &label,
        ]));
    }
    if app.workloads.iter().flat_map(|workload| &workload.doors).any(Door::is_ingress) {
        actions.push(json!({"addon": "ingress"}));
    }
    let namespace = |name| json!({"apply": {"objects": [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}]}});
    actions.extend(app.missing_namespaces.iter().map(namespace));
    actions.extend_from_slice(install);
    actions.push(kubectl(["rollout", "status", "deployment/coredns", "--namespace", "kube-system"]));
    actions
}

pub fn door_probes(workload: &Workload) -> impl Iterator<Item = (String, Value)> {
    workload.door_probes().into_iter().zip(workload.doors.iter().map(|door| door.probe(&workload.namespace)))
}

/// The text of the file that every check includes. A survey brings the probes of the doors itself.
pub fn common(app: &App, install: &[Value], with_doors: bool) -> String {
    let mut cluster = Nodes::usual(app).keys();
    let patch = format!(
        "{{kind: ClusterConfiguration, controllerManager: {{extraArgs: {{node-monitor-grace-period: {NOTICE}s}}}}}}"
    );
    cluster["kind"] = json!({"kubeadmConfigPatches": [patch]});
    let mut probes = Map::new();
    for workload in &app.workloads {
        probes.insert(workload.pods_probe(), json!({"pods": workload.pods()}));
        probes.extend(door_probes(workload).filter(|_| with_doors));
    }
    format!(
        "# What the checks share. A dead node is noticed after {NOTICE}s here, and after 50s by default.\n\
         # CoreDNS is moved to the control plane, so that the loss of a worker does not take it along.\n{}",
        as_yaml(&json!({"cluster": cluster, "setup": setup(app, install), "probes": probes}))
    )
}
