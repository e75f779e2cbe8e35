//! What a run is judged by: the part of a scenario that is left when its actions are taken out.

use std::collections::BTreeMap;
use std::time::Duration;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::bound::Bound;
use super::metric::Measure;
use super::version::Versions;

/// Parameter values as they are typed after `--set`.
pub type Settings = BTreeMap<String, String>;

/// The versions of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub kubernetes: Version,
    pub etcd: Version,
}

#[derive(Debug)]
pub struct Criteria {
    pub probes: Vec<Probed>,
    pub always: Vec<Expectation>,
    pub steps: Vec<Step>,
    /// What is legal in the file, but probably a mistake.
    pub warnings: Vec<String>,
}

/// What the judge must know of a probe.
#[derive(Debug)]
pub struct Probed {
    pub name: String,
    /// Whether it is meant to match nothing.
    pub may_be_empty: bool,
    pub asks_ingress: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    /// Left out by `--without-faults`.
    Fault,
    Plain,
}

#[derive(Debug)]
pub struct Step {
    /// Its name, or `step 3`.
    pub title: String,
    pub when: Condition,
    pub after: Vec<Expectation>,
    /// The numbers of the steps that it heals.
    pub heal: Vec<usize>,
    /// That of each of its actions.
    pub natures: Vec<Nature>,
    pub within: Option<Duration>,
    pub length: Duration,
    pub expect: Vec<Expectation>,
    pub broken: Option<Broken>,
}

impl Step {
    pub fn has_fault(&self) -> bool {
        self.natures.contains(&Nature::Fault)
    }

    /// Those of `expect`, and the symptom's.
    pub fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        self.expect.iter().chain(self.broken.iter().flat_map(|broken| &broken.expect))
    }

    /// Whether it acts or heals.
    pub fn changes_something(&self) -> bool {
        !self.natures.is_empty() || !self.heal.is_empty()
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

impl Criteria {
    fn expectations(&self) -> impl Iterator<Item = &Expectation> {
        let stepped = self.steps.iter().flat_map(|step| step.expectations().chain(&step.after));
        self.always.iter().chain(stepped)
    }

    pub fn asks(&self, probe: &str, measure: Measure) -> bool {
        self.expectations().any(|expectation| expectation.probe == probe && expectation.measure == measure)
    }

    /// Every bound on one gauge of one probe.
    pub fn bounds_on(&self, probe: &str, gauge: &str) -> Vec<&Bound> {
        let is_on_it = |expectation: &&Expectation| {
            expectation.probe == probe
                && matches!(expectation.measure, Measure::Gauge(name, _) if name == gauge)
        };
        self.expectations().filter(is_on_it).map(|expectation| &expectation.bound).collect()
    }
}
