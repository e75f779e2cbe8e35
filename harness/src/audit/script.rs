//! A scenario in the making, with what each of its steps is for.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::doors::Protocol;
use super::workload::{Kind, Workload};
use crate::loading::as_yaml;

/// A cluster's start and the application's, in seconds.
const START: u32 = 40;

/// What a step's failure would mean.
#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    /// The check could not begin or go on.
    Prepare,
    Budgets,
    /// Of the workload with this id.
    Rollout(String),
    Hang(String),
    /// A dead node is not yet noticed.
    Loss,
    Noticed,
    /// Somebody else's, or a drain.
    Outage,
    Recovery,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub role: Role,
    /// The steps of one fault and its heal share this.
    pub round: usize,
    /// In seconds, if it passes.
    usual_length: u32,
    keys: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Script {
    pub about: String,
    pub cluster: Option<Value>,
    pub setup: Vec<Value>,
    pub probes: Map<String, Value>,
    pub always: Bounds,
    pub steps: Vec<Step>,
    round: usize,
}

/// Each `probe.metric` with its bound.
pub type Bounds = BTreeMap<String, Value>;

/// The names of probes. No Kubernetes name has an underscore, so none can be taken for another workload's.
impl Workload {
    pub fn pods_probe(&self) -> String {
        format!("{}_pods", self.id)
    }

    pub fn budget_probe(&self) -> String {
        format!("{}_budget", self.id)
    }

    pub fn data_probe(&self) -> String {
        format!("{}_data", self.id)
    }

    /// One for each door, in their order.
    pub fn door_probes(&self) -> Vec<String> {
        let word = |protocol: &Protocol| match protocol {
            Protocol::Ingress { .. } => "ingress",
            Protocol::Http { .. } => "http",
            Protocol::Tcp => "tcp",
        };
        let number = |index: usize| if index == 0 { String::new() } else { (index + 1).to_string() };
        self.doors
            .iter()
            .enumerate()
            .map(|(index, door)| format!("{}_{}{}", self.id, word(&door.protocol), number(index)))
            .collect()
    }

    pub fn owns(&self, probe: &str) -> bool {
        probe.rsplit_once('_').is_some_and(|(id, _)| id == self.id)
    }

    pub fn pods(&self) -> Value {
        json!({"selector": self.selector(), "namespace": self.namespace})
    }

    pub fn store_probe(&self) -> Option<Value> {
        let store = self.store.as_ref()?;
        let (write, read) =
            (format!("{} -e set $KEY $VALUE", store.client), format!("{} -e get $KEY", store.client));
        Some(
            json!({"store": {"pod": self.pods(), "container": store.container, "write": write, "read": read}}),
        )
    }

    pub fn pods_are(&self, metric: &str, bound: impl Into<Value>) -> Bounds {
        [(format!("{}.{metric}", self.pods_probe()), bound.into())].into()
    }

    pub fn errors_are(&self, bound: impl Into<Value> + Copy) -> Bounds {
        self.door_probes().into_iter().map(|probe| (format!("{probe}.errors"), bound.into())).collect()
    }

    pub fn no_errors(&self) -> Bounds {
        self.errors_are(0)
    }

    /// It has all its pods, and none that is still ending.
    pub fn is_whole(&self) -> Bounds {
        let count: Value = match self.kind {
            Kind::DaemonSet => format!("{}..", self.replicas).into(),
            Kind::Deployment | Kind::StatefulSet => self.replicas.into(),
        };
        self.pods_are("ready", count.clone()).into_iter().chain(self.pods_are("running", count)).collect()
    }
}

pub fn span(seconds: u32) -> String {
    format!("{seconds}s")
}

impl Script {
    pub fn new(about: &str) -> Self {
        Self { about: about.to_owned(), ..Self::default() }
    }

    pub fn next_round(&mut self) {
        self.round += 1;
    }

    pub fn step(&mut self, role: Role, usual_length: u32, keys: Value) {
        self.steps.push(Step { role, round: self.round, usual_length, keys });
    }

    /// In seconds, if it passes.
    pub fn usual_length(&self) -> u32 {
        START + self.steps.iter().map(|step| step.usual_length).sum::<u32>()
    }

    /// `common` is the path from its file to what all the checks share.
    pub fn text(&self, common: &str) -> String {
        let steps = Vec::from_iter(self.steps.iter().map(|step| &step.keys));
        as_yaml(&json!({
            "version": 1,
            "about": self.about,
            "include": common,
            "cluster": self.cluster,
            "setup": self.setup,
            "probes": self.probes,
            "always": self.always,
            "steps": steps,
        }))
    }
}
