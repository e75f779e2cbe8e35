//! From a scenario's text to its plans.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use unkind_core::vocabulary::{Criteria, Mistake, Settings, Shape, limits};

use super::decode::decode;
use super::file::{ScenarioFile, check_format};
use super::include;
use super::params::Params;
use super::plan::Plan;
use super::shapes::shape;
use super::sources::{Included, Sources};
use super::tree::{Document, Node};
use super::validate::Validator;
use super::variants::{Overrides, Variant, variants};
use super::warnings;
use crate::actions::Remark;
use crate::input::manifest::Shelf;
use crate::input::{Problem, Problems, kind_patches, read_text};

/// Locating a mistake reads the file again, and nobody mends more than these at once.
const SHOWN: usize = 20;

/// A scenario file, read but not yet checked.
pub struct Scenario {
    pub name: String,
    /// What the user called it.
    origin: String,
    folder: PathBuf,
    sources: Sources,
    /// Its own keys, with the parameters of the files that it includes.
    root: Node,
}

impl Scenario {
    pub fn read(path: &Path, origin: &str) -> Result<Self, Problem> {
        Self::from_text(path, origin, &read_text(path, limits::SCENARIO_BYTES)?)
    }

    pub fn from_text(path: &Path, origin: &str, text: &str) -> Result<Self, Problem> {
        Self::including(path, origin, text, &|_, file| read_text(file, limits::SCENARIO_BYTES))
    }

    /// `saved` stands for the files that it includes: for all of them, or only for those that are not at hand.
    pub fn with_saved(
        path: &Path,
        origin: &str,
        text: &str,
        saved: &Included,
        is_edited: bool,
    ) -> Result<Self, Problem> {
        Self::including(path, origin, text, &|name, file| match saved.get(name) {
            Some(text) if !is_edited || !file.is_file() => Ok(text.clone()),
            _ => read_text(file, limits::SCENARIO_BYTES),
        })
    }

    fn including(path: &Path, origin: &str, text: &str, read: &include::Reader) -> Result<Self, Problem> {
        let (document, folder) = (Document::parse(origin, text)?, path.parent().unwrap_or(path));
        check_format(&document.root).map_err(|mistake| document.problem(mistake))?;
        let sources = include::gather(document, folder, read)?;
        Ok(Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            origin: origin.to_owned(),
            folder: folder.to_owned(),
            root: include::merged(sources.own.root.clone(), &sources.roots(), &["params"]),
            sources,
        })
    }

    fn problem(&self, mistake: Mistake) -> Problem {
        self.sources.problem(mistake)
    }

    pub fn parameters(&self) -> impl Iterator<Item = &str> {
        self.root.get("params").into_iter().flat_map(Node::entries).filter_map(|(name, _)| name.text())
    }

    pub fn included_files(&self) -> impl Iterator<Item = &Path> {
        self.sources.included.iter().map(|file| &*file.path)
    }

    /// Whether it has steps or an exploration, and so is more than a part of others.
    pub fn stands_alone(&self) -> bool {
        self.root.get("steps").or(self.root.get("explore")).is_some()
    }

    /// One plan for each run that the file and the overrides ask for.
    pub fn plans(&self, overrides: &Overrides) -> Result<Vec<Plan>, Problems> {
        let variants = variants(&self.root, overrides).map_err(|m| self.problem(m))?;
        let shelf = RefCell::default();
        variants.iter().map(|variant| self.plan(variant, true, &shelf)).collect()
    }

    /// The plan of a saved run. Its shape and manifests need not exist any more.
    pub fn plan_as_saved(&self, settings: &Settings) -> Result<Plan, Problems> {
        self.plan(&Variant { settings: settings.clone(), ..Variant::default() }, false, &RefCell::default())
    }

    fn plan(&self, variant: &Variant, to_run: bool, shelf: &RefCell<Shelf>) -> Result<Plan, Problems> {
        let (mut own, mut included) = (self.root.clone(), self.sources.roots());
        let params = Params::of(&own, &variant.settings).map_err(|m| self.problem(m))?;
        let mut half_filled = Vec::new();
        for root in included.iter_mut().chain([&mut own]) {
            half_filled.extend(warnings::parameters_inside_values(root, &params));
            params.fill(root).map_err(|m| self.problem(m))?;
        }
        let root = include::merged(own.clone(), &included, &["cluster", "setup", "probes", "always"]);
        let mut file: ScenarioFile = decode(&root).map_err(|m| self.problem(m))?;
        let folder = file.folder.map_or(self.folder.clone(), |folder| self.folder.join(folder));
        let mut drawn_from = Vec::from_iter(self.included_files().map(Path::to_owned));
        let mut shape = match root.get("cluster") {
            Some(cluster) if to_run => shape(&self.sources, cluster, &folder, &mut drawn_from)?,
            _ => Shape::default(),
        };
        shape.kubernetes = variant.kubernetes.or(shape.kubernetes);
        shape.etcd = variant.etcd.or(shape.etcd);

        for (name, spec) in file.probes.iter_mut().filter(|_| to_run) {
            let place = root.near("probes").place_of(name);
            let read = spec.probe.read_files(self.sources.folder_of(place, &folder));
            read.map_err(|error| self.problem(Mistake::new(format!("{name}: {error:#}")).at(place)))?;
        }

        let mut validator = Validator {
            surroundings: to_run.then_some((&shape, &folder)),
            shelf,
            params: &params,
            probes: &file.probes,
            mistakes: Vec::new(),
            warnings: half_filled,
            step_actions: Vec::new(),
            remarks: kind_patches::dropped(&shape.kind).map(Remark::Warning).collect(),
        };
        let places = root.near("setup").items().iter().take(file.setup.len()).map(|action| action.place);
        let setup_folders: Vec<_> =
            places.map(|place| self.sources.folder_of(place, &folder).to_owned()).collect();
        validator.setup(&file.setup, root.near("setup"), &setup_folders);
        if let Some(left) = shape.left_to_setup().filter(|_| file.setup.is_empty()) {
            validator.refuse(root.place_of("cluster"), format!("{left} to `setup`, and there is no `setup`"));
        }
        validator.probes(root.near("probes"));
        let always = validator.bounds(&file.always, root.near("always"));
        let mut steps = Vec::new();
        for (step, node) in file.steps.into_iter().zip(root.near("steps").items()) {
            steps.push(validator.step(step, node, &steps));
        }
        // An exploration is checked as one more step.
        let step_actions = std::mem::take(&mut validator.step_actions);
        let exploration = file.explore.map(|explore| validator.exploration(explore, &own, &shape));
        if steps.is_empty() && exploration.is_none() {
            validator.refuse(root.place_of("steps"), "there are no steps");
        }
        let attempts = file.attempts.unwrap_or(1);
        if !(1..=limits::ATTEMPTS).contains(&attempts) {
            let message = format!("`attempts` is {attempts}; the limit is 1 to {}", limits::ATTEMPTS);
            validator.refuse(root.place_of("attempts"), message);
        }
        if !validator.mistakes.is_empty() {
            let first = validator.mistakes.into_iter().take(SHOWN);
            return Err(Problems(first.map(|mistake| self.problem(mistake)).collect()));
        }
        let warnings = validator.warnings.iter().take(SHOWN);
        let warnings = warnings.map(|warning| self.sources.worded(warning)).collect();
        let remarks = validator.remarks;
        let probes = file.probes.iter().map(|(name, spec)| spec.as_probed(name)).collect();
        Ok(Plan {
            written_shape: root.get("cluster").and_then(|cluster| decode(cluster).ok()),
            remarks,
            name: self.name.clone(),
            origin: self.origin.clone(),
            text: self.sources.own.text.clone(),
            included: self.sources.texts(),
            drawn_from,
            setup_folders,
            settings: variant.settings.clone(),
            about: file.about.trim().to_owned(),
            tags: file.tags,
            egress: file.egress,
            setup: file.setup,
            probes: file.probes,
            attempts,
            folder,
            exploration,
            shape,
            criteria: Criteria { probes, always, steps, warnings },
            step_actions,
        })
    }
}
