//! A scenario with its parameters filled in and everything checked.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::bound::Bound;
use super::exploration::Exploration;
use super::metric::Measure;
use super::shape::Shape;
use super::version::Versions;
use crate::faults::{Action, Nature};
use crate::probes::ProbeSpec;

/// Parameter values as they are typed after `--set`.
pub type Settings = BTreeMap<String, String>;

/// The versions of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub kubernetes: Version,
    pub etcd: Version,
}

#[derive(Debug)]
pub struct Plan {
    pub name: String,
    /// What the user named: a path or a catalogue name.
    pub origin: String,
    /// The file's text.
    pub text: String,
    /// What its paths are relative to.
    pub folder: PathBuf,
    /// The parameters that differ from the file's.
    pub settings: Settings,
    pub about: String,
    pub tags: Vec<String>,
    pub attempts: u32,
    pub shape: Shape,
    /// The `cluster` key without its bases, which a saved run has too.
    pub written_shape: Option<Shape>,
    pub egress: bool,
    pub setup: Vec<Action>,
    pub probes: IndexMap<String, ProbeSpec>,
    pub always: Vec<Expectation>,
    pub steps: Vec<Step>,
    /// If there is one, there are no steps.
    pub exploration: Option<Exploration>,
    /// What is legal in the file, but probably a mistake.
    pub warnings: Vec<String>,
    /// What its shape and its manifests give cause to say. A saved run's plan has none.
    pub remarks: Vec<Remark>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remark {
    Note(String),
    Warning(String),
}

#[derive(Debug)]
pub struct Step {
    /// Its name, or `step 3`.
    pub title: String,
    pub when: Condition,
    pub after: Vec<Expectation>,
    /// The numbers of the steps that it heals.
    pub heal: Vec<usize>,
    pub actions: Vec<Action>,
    pub within: Option<Duration>,
    pub length: Duration,
    pub expect: Vec<Expectation>,
    pub broken: Option<Broken>,
}

impl Step {
    pub fn has_fault(&self) -> bool {
        self.actions.iter().any(|action| action.nature() == Nature::Fault)
    }

    /// Those of `expect`, and the symptom's.
    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.expect.iter().chain(self.broken.iter().flat_map(|broken| &broken.expect))
    }

    /// Whether it acts or heals.
    pub fn changes_something(&self) -> bool {
        !self.actions.is_empty() || !self.heal.is_empty()
    }
}

#[derive(Debug)]
pub struct Broken {
    pub on: Condition,
    pub expect: Vec<Expectation>,
}

#[derive(Clone, Debug)]
pub struct Expectation {
    /// `probe.metric`.
    pub name: String,
    pub probe: String,
    pub measure: Measure,
    pub bound: Bound,
    /// Whether its probe is meant to match nothing.
    pub may_be_empty: bool,
}

/// Holds if the parameters did, and each list has a match or is empty.
#[derive(Debug)]
pub struct Condition {
    pub parameters_hold: bool,
    pub kubernetes: Vec<Versions>,
    pub etcd: Vec<Versions>,
    pub containerd: Vec<Versions>,
}

impl Condition {
    pub fn holds(&self, release: &Release, containerd: Option<&Version>) -> bool {
        let any = |list: &[Versions], version: Option<&Version>| {
            list.is_empty() || version.is_some_and(|version| list.iter().any(|one| one.matches(version)))
        };
        self.parameters_hold
            && any(&self.kubernetes, Some(&release.kubernetes))
            && any(&self.etcd, Some(&release.etcd))
            && any(&self.containerd, containerd)
    }
}

impl Plan {
    /// Every bound on one gauge of one probe.
    pub fn bounds_on(&self, probe: &str, gauge: &str) -> Vec<&Bound> {
        let stepped = self.steps.iter().flat_map(|step| step.expectations().chain(&step.after));
        let is_on_it = |expectation: &&Expectation| {
            expectation.probe == probe
                && matches!(expectation.measure, Measure::Gauge(name, _) if name == gauge)
        };
        self.always.iter().chain(stepped).filter(is_on_it).map(|expectation| &expectation.bound).collect()
    }

    /// Every action, of the set-up, the steps and the exploration.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let allowed = self.exploration.iter().flat_map(|exploration| &exploration.faults);
        let stepped = self.steps.iter().flat_map(|step| &step.actions);
        self.setup.iter().chain(stepped).chain(allowed.map(|fault| &fault.action))
    }
}
