//! A cluster's objects, less what is bound to differ between two clusters.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// By kind, as in `deployments.apps`, and then by title, as in `default/web`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State(pub BTreeMap<String, BTreeMap<String, Namesakes>>);

/// The objects of one title. Those whose names were generated share one, which ends with `*`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Namesakes {
    pub count: usize,
    /// How many have gone since the probe started.
    pub deleted: usize,
    /// By path. Where the objects disagree, their values are sorted and joined.
    pub fields: BTreeMap<String, String>,
}

impl State {
    pub fn get(&self, kind: &str, title: &str) -> Option<&Namesakes> {
        self.0.get(kind)?.get(title)
    }

    /// The titles of one kind that some object has now.
    pub fn present(&self, kind: &str) -> impl Iterator<Item = (&String, &Namesakes)> {
        self.0.get(kind).into_iter().flatten().filter(|(_, namesakes)| namesakes.count > 0)
    }

    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.values_mut().flat_map(BTreeMap::values_mut).flat_map(|namesakes| namesakes.fields.values_mut())
    }
}
