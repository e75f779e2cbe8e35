//! One Deployment, StatefulSet or DaemonSet, and how long Kubernetes is patient with its pods.

use std::collections::BTreeSet;

use anyhow::Result;
use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec, Probe};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;
use unkind_core::vocabulary::Selector;

use super::doors::Door;
use super::objects::{Labels, Object, typed};
use crate::input::manifest::Manifest;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Kind {
    Deployment,
    StatefulSet,
    DaemonSet,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Replacement {
    Rolling,
    Recreate,
    /// It is paused, or spares some pods, or waits for each to be deleted.
    Manual,
}

/// One of the application's own admission webhooks, which fails closed and is asked about new pods.
#[derive(Clone, Debug)]
pub struct Webhook {
    pub kind: String,
    pub configuration: String,
    pub name: String,
    pub objects: LabelSelector,
}

#[derive(Clone, Debug)]
pub struct Workload {
    /// Unique in the application, and fit for the name of a probe or a file.
    pub id: String,
    pub kind: Kind,
    pub name: String,
    pub namespace: String,
    /// All that its pods have.
    pub labels: Labels,
    /// Those of them by which it is told from the others.
    pub marks: Labels,
    /// For a DaemonSet, the fewest nodes that an audit has.
    pub replicas: u32,
    pub pod: PodSpec,
    pub has_claims: bool,
    pub replacement: Replacement,
    pub autoscaler: Option<String>,
    pub budgets: Vec<String>,
    pub services: Vec<String>,
    pub webhooks: Vec<Webhook>,
    pub doors: Vec<Door>,
    /// The program that speaks to its store, if its writes can be checked.
    pub store: Option<Store>,
    /// The ids of the workloads that it calls.
    pub calls: BTreeSet<String>,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub container: String,
    pub client: &'static str,
}

#[derive(Deserialize)]
struct Body {
    kind: Kind,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    replicas: Option<u32>,
    selector: LabelSelector,
    template: PodTemplateSpec,
    paused: bool,
    #[serde(alias = "updateStrategy")]
    strategy: Strategy,
    volume_claim_templates: Vec<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    r#type: String,
    rolling_update: Rolling,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rolling {
    partition: u32,
}

/// No probe's figures make an audit wait longer than this many seconds for one thing.
const LONGEST_WAIT: u32 = 180;

fn seconds(given: Option<i32>, usual: u32) -> u32 {
    given
        .and_then(|given| u32::try_from(given).ok())
        .filter(|given| *given > 0)
        .unwrap_or(usual)
        .min(LONGEST_WAIT)
}

/// The longest that a probe can take to give up on a container, in seconds.
fn patience(probe: &Probe) -> u32 {
    let timeout = seconds(probe.timeout_seconds, 1);
    (seconds(probe.period_seconds, 10).max(timeout) * seconds(probe.failure_threshold, 3) + timeout)
        .min(LONGEST_WAIT)
}

fn store_in(container: &Container) -> Option<Store> {
    let program = container.image.as_deref()?.rsplit('/').next()?.split([':', '@']).next()?;
    let client = match program {
        "valkey" => "valkey-cli",
        "redis" => "redis-cli",
        _ => return None,
    };
    Some(Store { container: container.name.clone(), client })
}

impl Workload {
    pub fn is_one(manifest: &Manifest) -> bool {
        manifest.api_version == "apps/v1" && Kind::deserialize(&manifest.value["kind"]).is_ok()
    }

    pub fn read(manifest: &Manifest) -> Result<Self> {
        let Object { name, namespace, body: Body { kind, spec } } = typed(manifest)?;
        let labels = spec.template.metadata.and_then(|metadata| metadata.labels).unwrap_or_default();
        let pod = spec.template.spec.unwrap_or_default();
        let has_claims = !spec.volume_claim_templates.is_empty()
            || pod.volumes.iter().flatten().any(|volume| volume.persistent_volume_claim.is_some());
        let replacement = match spec.strategy.r#type.as_str() {
            _ if spec.paused || spec.strategy.rolling_update.partition > 0 => Replacement::Manual,
            "OnDelete" => Replacement::Manual,
            "Recreate" => Replacement::Recreate,
            _ => Replacement::Rolling,
        };
        Ok(Self {
            id: name.replace(|c: char| !c.is_ascii_alphanumeric(), "-"),
            marks: spec.selector.match_labels.filter(|marks| !marks.is_empty()).unwrap_or(labels.clone()),
            replicas: if kind == Kind::DaemonSet { 2 } else { spec.replicas.unwrap_or(1) },
            store: pod.containers.iter().find_map(store_in).filter(|_| has_claims),
            kind,
            name,
            namespace,
            labels,
            pod,
            has_claims,
            replacement,
            autoscaler: None,
            budgets: Vec::new(),
            services: Vec::new(),
            webhooks: Vec::new(),
            doors: Vec::new(),
            calls: BTreeSet::new(),
        })
    }

    /// As in `deployment/web`.
    pub fn object(&self) -> String {
        format!("{:?}/{}", self.kind, self.name).to_ascii_lowercase()
    }

    pub fn title(&self) -> String {
        match self.namespace.as_str() {
            "default" => self.object(),
            namespace => format!("{} in {namespace}", self.object()),
        }
    }

    pub fn selector(&self) -> String {
        Selector::of_labels(&self.marks).map(|selector| selector.to_string()).unwrap_or_default()
    }

    pub fn speaks_http(&self) -> bool {
        self.doors.iter().any(Door::is_http)
    }

    /// The container behind its first door.
    pub fn server(&self) -> Option<&Container> {
        let door = self.doors.first()?;
        self.pod.containers.iter().find(|container| container.name == door.container)
    }

    /// In seconds, or 0 if it has no such probe.
    pub fn liveness_patience(&self) -> u32 {
        self.pod
            .containers
            .iter()
            .flat_map(|container| &container.liveness_probe)
            .map(patience)
            .max()
            .unwrap_or(0)
    }

    /// The seconds that its probes may add to a pod's start.
    pub fn start_delay(&self) -> u32 {
        let first_success =
            |probe: &Probe| seconds(probe.initial_delay_seconds, 0) + seconds(probe.period_seconds, 10);
        let of = |container: &Container| {
            container.startup_probe.iter().chain(&container.readiness_probe).map(first_success).sum()
        };
        self.pod.containers.iter().map(of).max().unwrap_or(0)
    }

    pub fn grace(&self) -> u32 {
        seconds(self.pod.termination_grace_period_seconds.and_then(|grace| grace.try_into().ok()), 30)
    }

    /// The seconds by which a frozen pod must be out of service. A readiness probe sees to that if another pod can
    /// take over. Otherwise it takes a restart, and a frozen process heeds no SIGTERM.
    pub fn hang_patience(&self) -> u32 {
        let readiness = self.server().and_then(|server| server.readiness_probe.as_ref()).map(patience);
        let liveness = Some(self.liveness_patience()).filter(|patience| *patience > 0);
        let restart = liveness.map(|patience| patience + self.grace() + self.start_delay());
        readiness.filter(|_| self.replicas > 1 && self.speaks_http()).or(readiness.max(restart)).unwrap_or(0)
    }
}
