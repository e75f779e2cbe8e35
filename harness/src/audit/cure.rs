//! The patches that remedies come to.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Container;
use serde_json::{Value, json};
use unkind_agent::protocol::ZONE_LABEL;

use super::app::App;
use super::remedies::{Remedy, local_port, own_label, readiness};
use super::setting::{HOST_LABEL, kubectl};
use super::workload::{Kind, Replacement, Workload};

const PRE_STOP: u32 = 5;

/// A new object, or a strategic merge patch that names its object.
#[derive(Clone, Debug)]
pub struct Change {
    pub is_new: bool,
    pub body: Value,
}

impl Change {
    pub fn object(&self) -> String {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
        format!("{}/{}", text(&self.body["kind"]), text(&self.body["metadata"]["name"]))
    }

    pub fn action(&self, file: &str) -> Value {
        let namespace = self.body["metadata"]["namespace"].as_str().unwrap_or("default");
        match self.is_new {
            true => json!({"apply": file}),
            false => kubectl(["patch", &self.object(), "--namespace", namespace, "--patch-file", file]),
        }
    }
}

/// Some remedies for one workload.
pub struct Cure<'a> {
    pub workload: &'a Workload,
    pub remedies: BTreeSet<Remedy>,
}

impl Cure<'_> {
    fn has(&self, remedy: Remedy) -> bool {
        self.remedies.contains(&remedy)
    }

    pub fn replaces_pods(&self) -> bool {
        self.remedies.iter().any(|remedy| remedy.changes_pods())
    }

    /// The workload as the check must then see it.
    pub fn outcome(&self) -> Workload {
        let mut cured = self.workload.clone();
        cured.replicas = if self.has(Remedy::Replicas) { 2 } else { cured.replicas };
        cured.replacement = if self.has(Remedy::Rolling) { Replacement::Rolling } else { cured.replacement };
        cured.budgets.extend(self.has(Remedy::Budget).then(|| cured.name.clone()));
        for container in cured
            .pod
            .containers
            .iter_mut()
            .filter(|container| self.has(Remedy::Readiness) && self.is_server(container))
        {
            container.readiness_probe = readiness(self.workload);
        }
        cured
    }

    fn is_server(&self, container: &Container) -> bool {
        self.workload.server().is_some_and(|server| server.name == container.name)
    }

    fn container_patch(&self, container: &Container) -> Option<Value> {
        let mut patch = json!({"name": container.name});
        if self.has(Remedy::PreStop) && self.is_server(container) {
            patch["lifecycle"]["preStop"]["sleep"]["seconds"] = PRE_STOP.into();
        }
        if self.has(Remedy::Readiness) && self.is_server(container) {
            patch["readinessProbe"] = json!(readiness(self.workload));
            // With nothing to replace, the API server would drop the whole probe.
            if container.readiness_probe.is_some() {
                patch["readinessProbe"]["$patch"] = "replace".into();
            }
        }
        if let Some(port) = local_port(self.workload, container).filter(|_| self.has(Remedy::LocalLiveness)) {
            patch["livenessProbe"] =
                json!({"tcpSocket": {"port": port}, "httpGet": null, "exec": null, "grpc": null});
        }
        patch.as_object().is_some_and(|fields| fields.len() > 1).then_some(patch)
    }

    fn spec_patch(&self) -> Value {
        let (workload, mut spec) = (self.workload, Value::Null);
        if self.has(Remedy::Replicas) {
            spec["replicas"] = 2.into();
        }
        if self.has(Remedy::Rolling) {
            spec["strategy"]["type"] = "RollingUpdate".into();
        }
        for (_, label) in [(Remedy::NodeSpread, HOST_LABEL), (Remedy::ZoneSpread, ZONE_LABEL)]
            .iter()
            .filter(|(remedy, _)| self.has(*remedy))
        {
            let mut spread = json!({
                "topologyKey": label,
                "maxSkew": 1,
                "whenUnsatisfiable": "DoNotSchedule",
                "nodeTaintsPolicy": "Honor",
                "labelSelector": {"matchLabels": workload.marks},
            });
            if workload.kind == Kind::Deployment {
                spread["matchLabelKeys"] = json!(["pod-template-hash"]);
            }
            spec["template"]["spec"]["topologySpreadConstraints"] = json!([spread]);
        }
        if self.has(Remedy::PreStop) && workload.grace() < 2 * PRE_STOP {
            spec["template"]["spec"]["terminationGracePeriodSeconds"] = (workload.grace() + PRE_STOP).into();
        }
        let containers = Vec::from_iter(
            workload.pod.containers.iter().filter_map(|container| self.container_patch(container)),
        );
        if !containers.is_empty() {
            spec["template"]["spec"]["containers"] = containers.into();
        }
        spec
    }

    pub fn changes(&self, app: &App) -> Vec<Change> {
        let (workload, mut changes) = (self.workload, Vec::new());
        let mut add = |is_new, version: &str, kind: &str, name: &str, spec: Value| {
            let metadata = json!({"name": name, "namespace": workload.namespace});
            changes.push(Change {
                is_new,
                body: json!({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}),
            });
        };
        if let Some(spec) = Some(self.spec_patch()).filter(|spec| !spec.is_null()) {
            add(false, "apps/v1", &format!("{:?}", workload.kind), &workload.name, spec);
        }
        if let Some(name) = workload.autoscaler.as_ref().filter(|_| self.has(Remedy::Replicas)) {
            add(false, "autoscaling/v2", "HorizontalPodAutoscaler", name, json!({"minReplicas": 2}));
        }
        if self.has(Remedy::Budget) {
            add(
                true,
                "policy/v1",
                "PodDisruptionBudget",
                &workload.name,
                json!({"maxUnavailable": 1, "selector": {"matchLabels": workload.marks}}),
            );
        }
        if let Some(name) = workload.budgets.first().filter(|_| self.has(Remedy::LooserBudget)) {
            add(
                false,
                "policy/v1",
                "PodDisruptionBudget",
                name,
                json!({"maxUnavailable": 1, "minAvailable": null}),
            );
        }
        if let Some((key, value)) = own_label(workload, app).filter(|_| self.has(Remedy::Exemption)) {
            for webhook in &workload.webhooks {
                let kept = webhook.objects.match_expressions.iter().flatten().map(|term| json!(term));
                let terms =
                    Vec::from_iter(kept.chain([json!({"key": key, "operator": "NotIn", "values": [value]})]));
                let body = json!({
                    "apiVersion": "admissionregistration.k8s.io/v1",
                    "kind": webhook.kind,
                    "metadata": {"name": webhook.configuration},
                    "webhooks": [{"name": webhook.name, "objectSelector": {"matchExpressions": terms}}],
                });
                changes.push(Change { is_new: false, body });
            }
        }
        changes
    }
}
