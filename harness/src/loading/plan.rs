//! A scenario with its parameters filled in and everything checked.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use unkind_core::vocabulary::{Criteria, Settings, Shape};

use super::exploration::Exploration;
use super::sources::Included;
use crate::actions::{Action, Remark};
use crate::probes::ProbeSpec;

#[derive(Debug)]
pub struct Plan {
    pub name: String,
    /// What the user named: a path or a catalogue name.
    pub origin: String,
    /// The file's text.
    pub text: String,
    pub included: Included,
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
    /// What the paths of each of those are relative to.
    pub setup_folders: Vec<PathBuf>,
    pub probes: IndexMap<String, ProbeSpec>,
    pub criteria: Criteria,
    /// The actions of each step.
    pub step_actions: Vec<Vec<Action>>,
    /// If there is one, there are no steps.
    pub exploration: Option<Exploration>,

    /// What its shape and its manifests give cause to say. A saved run's plan has none.
    pub remarks: Vec<Remark>,
}

impl Plan {
    pub fn actions_of(&self, step: usize) -> &[Action] {
        self.step_actions.get(step).map_or(&[], Vec::as_slice)
    }

    /// Each with the folder of the file that holds it.
    pub fn placed_setup(&self) -> impl Iterator<Item = (&Action, &Path)> {
        self.setup.iter().zip(self.setup_folders.iter().map(PathBuf::as_path))
    }

    /// Every action, of the set-up, the steps and the exploration.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let allowed = self.exploration.iter().flat_map(|exploration| &exploration.faults);
        let stepped = self.step_actions.iter().flatten();
        self.setup.iter().chain(stepped).chain(allowed.map(|fault| &fault.action))
    }
}
