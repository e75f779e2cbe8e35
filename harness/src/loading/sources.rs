//! The files that one scenario is made of, and which of them a value came from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use unkind_core::vocabulary::{Mistake, Place};

use super::tree::{Document, Node};
use crate::input::Problem;

/// The places of each file's values are this far from the next file's, which is more than a file can have.
const STRIDE: usize = 1 << 24;

/// The texts of included files, by their `name`.
pub type Included = BTreeMap<String, String>;

pub struct IncludedFile {
    /// Its path from the scenario's own file, which stays the same wherever a run is saved.
    pub name: String,
    pub path: PathBuf,
    /// What its own paths are relative to.
    pub folder: PathBuf,
    pub document: Document,
    /// The keys that it hands on.
    pub shared: Node,
}

pub struct Sources {
    pub own: Document,
    /// Each comes after those that it includes.
    pub included: Vec<IncludedFile>,
}

impl Sources {
    pub fn alone(own: Document) -> Self {
        Self { own, included: Vec::new() }
    }

    pub fn roots(&self) -> Vec<Node> {
        self.included
            .iter()
            .zip(1..)
            .map(|(file, number)| file.shared.clone().shifted(number * STRIDE))
            .collect()
    }

    pub fn texts(&self) -> Included {
        self.included.iter().map(|file| (file.name.clone(), file.document.text.clone())).collect()
    }

    fn holder(&self, place: Place) -> Option<&IncludedFile> {
        self.included.get((place.0 / STRIDE).checked_sub(1)?)
    }

    /// `own` is the folder of the scenario itself.
    pub fn folder_of<'a>(&'a self, place: Place, own: &'a Path) -> &'a Path {
        self.holder(place).map_or(own, |file| &file.folder)
    }

    pub fn problem(&self, mistake: Mistake) -> Problem {
        let document =
            mistake.place.and_then(|place| self.holder(place)).map_or(&self.own, |file| &file.document);
        document.problem(Mistake { place: mistake.place.map(|place| Place(place.0 % STRIDE)), ..mistake })
    }

    /// One line, which names only a file that is included.
    pub fn worded(&self, warning: &Mistake) -> String {
        let line = warning.place.and_then(|place| {
            let holder = self.holder(place);
            let at = holder.map_or(&self.own, |file| &file.document).locate(Place(place.0 % STRIDE))?;
            let file = holder.map(|file| format!(" of {}", file.name)).unwrap_or_default();
            Some(format!("line {}{file}: ", at.line()))
        });
        let help = warning.help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
        format!("{}{warning}{help}", line.unwrap_or_default())
    }
}
