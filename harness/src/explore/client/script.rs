//! The scenarios of a client's search. No I/O.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use unkind_core::vocabulary::values::Span;

use super::healthy::{Healthy, calls_probe, state_probe};
use super::places::{Mishap, Place, Silence};
use crate::loading::{ADDED, Drive, Scene};
use crate::probes::{ALL_KINDS, Likeness};

/// The step that sets the fault.
pub const FAULT: &str = "explore-fault";

/// The longest that a step of a healthy run may take to settle.
const SETTLING: &str = "5m";

/// For how long the objects must be right, where nothing more is to be feared.
const GLANCE: Duration = Duration::from_secs(1);

fn own(keys: Value) -> Scene {
    Scene { drives: None, keys }
}

pub fn healthy(name: &str, drive: &Drive, folder: &Path) -> String {
    let settle = |number: usize| {
        let expect = json!({format!("{}.changing", state_probe()): 0});
        own(
            json!({"name": format!("{ADDED}settled-{number}"), "within": SETTLING, "for": Span(drive.settle), "expect": expect}),
        )
    };
    let driven = (0..drive.steps.len())
        .flat_map(|step| [Scene { drives: Some(step), keys: json!({}) }, settle(step + 1)]);
    let probes = json!({calls_probe(): {"calls": {"client": drive.client}}, state_probe(): {"state": {"kinds": ALL_KINDS}}});
    let scenes = Vec::from_iter([settle(0)].into_iter().chain(driven));
    drive.scenario(&format!("From {name}: a run without faults."), folder, &probes, &scenes)
}

/// What the healthy runs have taught.
pub struct Lesson {
    /// Where its `files` are.
    folder: PathBuf,
    /// Those that had any object.
    kinds: BTreeSet<String>,
    /// Of each step, in whole seconds.
    lengths: Vec<Duration>,
    has_watches: bool,
}

/// Stage 0 is before the first step.
fn file(stage: usize) -> String {
    format!("stage-{stage}.json")
}

fn fault(drive: &Drive, place: &Place) -> Value {
    let options = match place {
        Place::Write { call, nth, mishap, .. } => json!({
            "client": drive.client,
            "verbs": call.verb,
            "resource": call.resource(),
            "name": call.name,
            "namespace": call.namespace,
            "nth": nth,
            (if *mishap == Mishap::Crash { "crash-client" } else { "lose-reply" }): true,
        }),
        Place::Watch { kind, silence, .. } => json!({
            "client": drive.client,
            "resource": kind,
            (if *silence == Silence::Stall { "stall-watches" } else { "skip-events" }): true,
        }),
    };
    json!({"name": FAULT, "do": {"api-fault": options}})
}

impl Lesson {
    pub fn files(one: &Healthy, other: &Healthy) -> Result<Vec<(String, String)>> {
        let likenesses = one.stages().zip(other.stages()).map(|(one, other)| Likeness::of(one, other));
        likenesses
            .enumerate()
            .map(|(stage, likeness)| Ok((file(stage), serde_json::to_string_pretty(&likeness)?)))
            .collect()
    }

    pub fn new(one: &Healthy, other: &Healthy, folder: PathBuf) -> Self {
        let lengths = one.steps.iter().zip(&other.steps).map(|(one, other)| one.length.max(other.length));
        Self {
            folder,
            kinds: one.stages().chain(other.stages()).flat_map(|state| state.0.keys()).cloned().collect(),
            lengths: lengths.map(|length| Duration::from_secs(length.as_secs() + 1)).collect(),
            has_watches: !one.watched.is_empty(),
        }
    }

    /// Each step waits until the objects are as it left them in the healthy runs, unless a silence keeps them from it.
    pub fn scenario(&self, drive: &Drive, place: &Place, about: &str, folder: &Path) -> String {
        let (hit, last) = (place.steps(), self.lengths.len().saturating_sub(1));
        let mut probes = json!({calls_probe(): {"calls": {"client": drive.client}}});
        let mut reach = |stage: usize, name: Option<&str>, length: Duration| {
            let (probe, usual) = (
                format!("{}-{stage}", state_probe()),
                stage.checked_sub(1).and_then(|step| self.lengths.get(step)),
            );
            probes[&probe] = json!({"state": {"kinds": self.kinds, "like": self.folder.join(file(stage)).to_string_lossy()}});
            json!({
                "name": name.map(|name| format!("{ADDED}{name}")),
                "within": Span(drive.within + usual.copied().unwrap_or_default()),
                "for": Span(length),
                "expect": {format!("{probe}.differences"): 0},
            })
        };
        let (restarts, watches) = (
            self.has_watches && matches!(place, Place::Write { mishap: Mishap::Crash, .. }),
            format!("{ADDED}watches"),
        );
        let mut scenes = vec![own(reach(0, Some("start"), GLANCE))];
        for (step, usual) in self.lengths.iter().enumerate() {
            scenes.extend((step == *hit.start()).then(|| own(fault(drive, place))));
            let is_silent = hit.contains(&step) && matches!(place, Place::Watch { .. });
            let mut keys = match is_silent {
                true => json!({"for": Span(*usual)}),
                false => reach(
                    step + 1,
                    None,
                    if step == last && step != *hit.end() { drive.settle } else { GLANCE },
                ),
            };
            if restarts && hit.contains(&step) {
                // The harm may come only once the client is back.
                keys["expect"][format!("{watches}.seen")] = "1..".into();
            }
            scenes.push(Scene { drives: Some(step), keys });
            if step == *hit.end() {
                let mut keys = reach(step + 1, Some("aftermath"), drive.settle);
                keys["heal"] = is_silent.then_some(FAULT).into();
                scenes.push(own(keys));
            }
        }
        if restarts {
            probes[watches] = json!({"calls": {"client": drive.client, "verbs": "watch"}});
        }
        drive.scenario(about, folder, &probes, &scenes)
    }
}
