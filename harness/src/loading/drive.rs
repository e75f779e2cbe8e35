//! The steps that drive one client in an exploration, and the ordinary scenarios that are written from them.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use unkind_core::vocabulary::values::Span;
use unkind_core::vocabulary::{Client, limits};

use super::file::ExploreFile;
use super::params::as_source;
use super::surroundings::Surroundings;
use super::tree::Node;
use super::validate::Validator;
use super::writing::{keys, on_one_line};
use crate::actions::Action;

/// The names of the probes and the steps that the search adds start with this.
pub const ADDED: &str = "explore-";

#[derive(Debug)]
pub struct Drive {
    pub client: Client,
    pub steps: Vec<DrivingStep>,
    pub settle: Duration,
    pub within: Duration,
    surroundings: Surroundings,
}

#[derive(Debug)]
pub struct DrivingStep {
    pub name: String,
    pub actions: Vec<Action>,
    as_written: Node,
}

/// A step of a written scenario.
pub struct Scene {
    /// The position of the driving step whose actions it does.
    pub drives: Option<usize>,
    pub keys: Value,
}

impl Validator<'_> {
    pub fn drive(&mut self, client: Client, file: ExploreFile, root: &Node) -> Drive {
        let node = root.near("explore");
        if let Err(error) = client.validate() {
            self.refuse(node.place_of("client"), error);
        }
        if !(1..=limits::DRIVING_STEPS).contains(&file.steps.len()) {
            self.refuse(
                node.place_of("steps"),
                format!("give 1 to {} `steps` that drive the client", limits::DRIVING_STEPS),
            );
        }
        for name in self.probes.keys().filter(|name| name.starts_with(ADDED)) {
            self.refuse(
                root.near("probes").place_of(name),
                format!("names that start with `{ADDED}` are taken"),
            );
        }
        let mut steps: Vec<DrivingStep> = Vec::new();
        for (step, written) in file.steps.into_iter().zip(node.near("steps").items()) {
            let name = step.name.unwrap_or_else(|| format!("step {}", steps.len() + 1));
            if name == "always" || name.starts_with(ADDED) || steps.iter().any(|step| step.name == name) {
                self.refuse(written.place_of("name"), format!("the name `{name}` is taken"));
            }
            if step.actions.is_empty() {
                self.refuse(written.place, "this step does nothing");
            }
            self.actions(&step.actions, written.near("do"), &[]);
            steps.push(DrivingStep { name, actions: step.actions, as_written: written.near("do").clone() });
        }
        let mut length = |key, given: Option<Span>, default| {
            let length = given.map_or(Duration::from_secs(default), |Span(length)| length);
            if !(1..=3600).contains(&length.as_secs()) {
                self.refuse(node.place_of(key), format!("the limit of `{key}` is 1s to 1h"));
            }
            length
        };
        let (settle, within) = (length("settle", file.settle, 5), length("within", file.within, 60));
        Drive { client, steps, settle, within, surroundings: Surroundings::of(root, self.params) }
    }
}

impl Drive {
    /// The text of a scenario with these further probes. Its paths will be relative to `folder`.
    pub fn scenario(&self, about: &str, folder: &Path, probes: &Value, scenes: &[Scene]) -> String {
        let step = |Scene { drives, keys: own }: &Scene| {
            let driving = drives.and_then(|position| self.steps.get(position));
            let driving = driving.map(|step| {
                vec![
                    format!("name: {}", on_one_line(&step.name.as_str().into())),
                    format!("do: {}", as_source(&step.as_written)),
                ]
            });
            [driving.unwrap_or_default(), keys(own)].concat()
        };
        self.surroundings.scenario(about, folder, &keys(probes), &Vec::from_iter(scenes.iter().map(step)))
    }
}
