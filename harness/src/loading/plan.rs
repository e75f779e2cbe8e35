//! A scenario with its parameters filled in and everything checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use unkind_core::vocabulary::metric::{Conclusion, Measure};
use unkind_core::vocabulary::{Calls, Client, Criteria, Settings, Shape, Step};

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
    /// The files that it includes, and those of its shape's bases.
    pub drawn_from: Vec<PathBuf>,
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
        let stepped = self.step_actions.iter().flatten();
        self.setup.iter().chain(stepped).chain(self.exploration.iter().flat_map(Exploration::actions))
    }

    /// What a step does and when. Options are told as they print, so that two spellings of one thing are equal.
    pub fn doing(&self, index: usize, step: &Step) -> String {
        let cues: Vec<_> = step.after.iter().map(|cue| (&cue.name, &cue.bound)).collect();
        format!("{:?}", (&step.when, cues, &step.heal, self.actions_of(index)))
    }

    /// For each probe, all that its samples depend on.
    pub fn samplings(&self) -> BTreeMap<&str, String> {
        let scraped = Vec::from_iter(self.probes.values().filter(|spec| spec.probe.scraped().is_some()));
        let sampling = |name, spec: &ProbeSpec| match spec.probe.scraped() {
            // They may share a scrape, and so a pace.
            Some(_) => format!("{:?}", (spec, &scraped)),
            None => format!(
                "{:?}",
                (spec, self.criteria.asks(name, Measure::Conclusion(Conclusion::Linearizable)))
            ),
        };
        self.probes.iter().map(|(name, spec)| (name.as_str(), sampling(name, spec))).collect()
    }

    /// Whether its kubelets are to be ready for a graceful shutdown.
    pub fn shuts_down(&self) -> bool {
        self.actions().any(|action| matches!(action, Action::Shutdown(_)))
    }

    fn counted_calls(&self) -> impl Iterator<Item = &Calls> {
        self.probes.values().filter_map(|spec| spec.probe.calls())
    }

    /// Those whose calls to the API server go through a proxy.
    pub fn api_clients(&self) -> Vec<Client> {
        let named = self
            .actions()
            .filter_map(Action::api_client)
            .chain(self.counted_calls().map(|calls| &calls.client));
        let mut clients = Vec::new();
        for client in named {
            if !clients.contains(client) {
                clients.push(client.clone());
            }
        }
        clients
    }

    /// Those of them of which no probe counts every call.
    pub fn unwatched_clients(&self) -> Vec<Client> {
        let mut clients = self.api_clients();
        clients.retain(|client| !self.counted_calls().any(|calls| *calls == Calls::all_of(client.clone())));
        clients
    }
}
