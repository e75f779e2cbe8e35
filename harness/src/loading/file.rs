//! A scenario file's keys, as written.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use unkind_core::vocabulary::values::{Name, Span, Text};
use unkind_core::vocabulary::{Client, Mistake, Shape};

use super::decode::decode;
use super::tree::Node;
use crate::actions::Action;
use crate::probes::ProbeSpec;

/// The scenario format that this release writes and reads.
pub const FORMAT: u32 = 1;

/// Comes before all else, since a newer format's keys would only be called unknown.
pub fn check_format(root: &Node) -> Result<(), Mistake> {
    let Some(version) = root.get("version") else {
        let help = format!("a scenario starts with `version: {FORMAT}`");
        return Err(Mistake::new("the key `version` is missing").help(help).at(root.place));
    };
    match decode::<u32>(version)? {
        FORMAT => Ok(()),
        other => Err(Mistake::new(format!("this file has format {other}"))
            .help(format!("this unkind reads format {FORMAT}; a newer file needs a newer unkind"))
            .at(version.place)),
    }
}

/// `probe.metric: bound`.
pub type Bounds = IndexMap<String, Text>;

/// `kubernetes`, `etcd`, `containerd` or a parameter, each with the values for which the condition holds.
pub type Conditions = IndexMap<String, Vec<Text>>;

/// A scenario for unkind.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "scenario")]
pub struct ScenarioFile {
    /// The format of this file: 1.
    #[serde(rename = "version")]
    #[schemars(with = "u32")]
    _version: IgnoredAny,
    /// What happens, in a sentence or a paragraph.
    #[serde(default)]
    pub about: String,
    /// Words for `--tag`.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Files whose `cluster`, `params`, `setup`, `probes` and `always` it takes in.
    #[serde(default, rename = "include")]
    #[schemars(with = "Vec<PathBuf>")]
    _include: IgnoredAny,
    /// Named values, used as `$name` in place of a whole value and changed by `--set`.
    #[serde(default, rename = "params")]
    #[schemars(with = "IndexMap<String, serde_json::Value>")]
    _params: IgnoredAny,
    /// `kubernetes`, `etcd` or a parameter, each with a list: one run per combination.
    #[serde(default, rename = "matrix")]
    #[schemars(with = "IndexMap<String, Vec<serde_json::Value>>")]
    _matrix: IgnoredAny,
    /// Sets of parameter values that show the cause. `--controls` runs each as well.
    #[serde(default, rename = "controls")]
    #[schemars(with = "Vec<IndexMap<String, serde_json::Value>>")]
    _controls: IgnoredAny,
    /// For a racy bug: it counts as reproduced if it shows in one of this many runs.
    pub attempts: Option<u32>,
    /// What paths are relative to: the file's own folder by default.
    pub folder: Option<PathBuf>,
    /// A shape by name or path, or its keys. One node by default.
    #[serde(default, rename = "cluster")]
    #[schemars(with = "Shape")]
    _cluster: IgnoredAny,
    /// Lets packets leave the cluster's own subnets.
    #[serde(default)]
    pub egress: bool,
    /// Actions that run before the baseline.
    #[serde(default)]
    pub setup: Vec<Action>,
    /// What is sampled, by name.
    #[serde(default)]
    pub probes: IndexMap<String, ProbeSpec>,
    /// What holds from the healthy baseline to the end.
    #[serde(default)]
    pub always: Bounds,
    /// What happens, in order.
    #[serde(default)]
    pub steps: Vec<StepFile>,
    /// In place of `steps`: what `unkind explore` may do.
    pub explore: Option<ExploreFile>,
}

/// What `unkind explore` may do: draw schedules from `faults`, or search one `client` while `steps` drive it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(rename = "exploration")]
pub struct ExploreFile {
    /// The faults to choose from, by name. Each hits some of the machines under its `node`.
    #[serde(default)]
    pub faults: IndexMap<Name, Action>,
    /// The most faults that are in force together: 2 by default.
    pub at_once: Option<u8>,
    /// The least that a fault lasts: 5s by default.
    pub shortest: Option<Span>,
    /// The most that a fault lasts: 60s by default.
    pub longest: Option<Span>,
    /// What holds after the last heal.
    pub healed: Option<HealedFile>,
    /// In place of all the above: the client whose writes and watches are each hit in turn.
    pub client: Option<Client>,
    /// What gives that client work, in order.
    #[serde(default)]
    pub steps: Vec<DrivingStepFile>,
    /// A step is over when no object has changed for this long: 5s by default.
    pub settle: Option<Span>,
    /// How much longer than in a healthy run a step may take: 60s by default.
    pub within: Option<Span>,
}

/// One step that drives a client.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "driving step")]
pub struct DrivingStepFile {
    /// Actions, done together. They must not wait for the client.
    #[serde(rename = "do")]
    pub actions: Vec<Action>,
    /// For reports.
    pub name: Option<String>,
}

/// What holds after the last heal.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "healed")]
pub struct HealedFile {
    /// The window may start as late as this.
    pub within: Span,
    /// The window's length: 5s by default.
    #[serde(rename = "for")]
    pub length: Option<Span>,
    /// What holds over the window.
    pub expect: Bounds,
}

/// One step.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "step")]
pub struct StepFile {
    /// For reports, and for `heal` and `etcd-restore` to refer to.
    pub name: Option<String>,
    /// The step runs only on these versions or parameters.
    #[serde(default)]
    pub when: Conditions,
    /// The step acts as soon as these gauges or tallies hold.
    #[serde(default)]
    pub after: Bounds,
    /// Undoes the faults of these steps.
    #[serde(default)]
    pub heal: Vec<String>,
    /// Faults or actions, done together.
    #[serde(default, rename = "do")]
    pub actions: Vec<Action>,
    /// The window may start as late as this after the action is confirmed.
    pub within: Option<Span>,
    /// The window's length: 5s by default. With no `expect`, a pause.
    #[serde(rename = "for")]
    pub length: Option<Span>,
    /// What holds over the window.
    #[serde(default)]
    pub expect: Bounds,
    /// A bug's symptom, which holds in place of `expect` on the broken versions.
    pub broken: Option<BrokenFile>,
}

/// Where a bug shows, and how.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "broken")]
pub struct BrokenFile {
    /// `all`, or conditions as in `when`.
    #[serde(rename = "versions")]
    #[schemars(with = "serde_json::Value")]
    _versions: IgnoredAny,
    /// The symptom.
    pub expect: Bounds,
}
