//! From a scenario's text to its plans.

use std::path::{Path, PathBuf};

use unkind_core::vocabulary::{Build, Criteria, Mistake, Settings, Shape, limits};

use super::decode::decode;
use super::file::{FORMAT, ScenarioFile};
use super::params::Params;
use super::plan::Plan;
use super::tree::{Content, Document, Node};
use super::validate::Validator;
use super::variants::{Overrides, Variant, variants};
use super::warnings;
use crate::actions::Remark;
use crate::input::{Problem, Problems, check_build, kind_patches, read_text};
use crate::local::built_in;

/// How many shapes may build on one another.
const BASES: usize = 8;

/// Locating a mistake reads the file again, and nobody mends more than these at once.
const SHOWN: usize = 20;

/// A scenario file, read but not yet checked.
pub struct Scenario {
    pub name: String,
    /// What the user called it.
    origin: String,
    folder: PathBuf,
    document: Document,
}

impl Scenario {
    pub fn read(path: &Path, origin: &str) -> Result<Self, Problem> {
        Self::from_text(path, origin, &read_text(path, limits::SCENARIO_BYTES)?)
    }

    pub fn from_text(path: &Path, origin: &str, text: &str) -> Result<Self, Problem> {
        let scenario = Self {
            name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            origin: origin.to_owned(),
            folder: path.parent().unwrap_or(path).to_owned(),
            document: Document::parse(origin, text)?,
        };
        check_format(&scenario.document.root).map_err(|mistake| scenario.problem(mistake))?;
        Ok(scenario)
    }

    fn problem(&self, mistake: Mistake) -> Problem {
        self.document.problem(mistake)
    }

    pub fn declares(&self, parameter: &str) -> bool {
        self.document.root.near("params").get(parameter).is_some()
            && self.document.root.get("params").is_some()
    }

    /// One plan for each run that the file and the overrides ask for.
    pub fn plans(&self, overrides: &Overrides) -> Result<Vec<Plan>, Problems> {
        let variants = variants(&self.document.root, overrides).map_err(|m| self.problem(m))?;
        variants.iter().map(|variant| self.plan(variant, true)).collect()
    }

    /// The plan of a saved run. Its shape and manifests need not exist any more.
    pub fn plan_as_saved(&self, settings: &Settings) -> Result<Plan, Problems> {
        self.plan(&Variant { settings: settings.clone(), ..Variant::default() }, false)
    }

    fn plan(&self, variant: &Variant, to_run: bool) -> Result<Plan, Problems> {
        let mut root = self.document.root.clone();
        let params = Params::of(&root, &variant.settings).map_err(|m| self.problem(m))?;
        let half_filled = warnings::parameters_inside_values(&root, &params);
        params.fill(&mut root).map_err(|m| self.problem(m))?;
        let file: ScenarioFile = decode(&root).map_err(|m| self.problem(m))?;
        let folder = file.folder.map_or(self.folder.clone(), |folder| self.folder.join(folder));
        let mut shape = match root.get("cluster") {
            Some(cluster) if to_run => shape(&self.document, cluster, &folder, BASES)?.0,
            _ => Shape::default(),
        };
        shape.kubernetes = variant.kubernetes.or(shape.kubernetes);
        shape.etcd = variant.etcd.or(shape.etcd);

        let mut validator = Validator {
            surroundings: to_run.then_some((&shape, &folder)),
            params: &params,
            probes: &file.probes,
            mistakes: Vec::new(),
            warnings: half_filled,
            step_actions: Vec::new(),
            remarks: kind_patches::dropped(&shape.kind).map(Remark::Warning).collect(),
        };
        validator.setup(&file.setup, root.near("setup"));
        validator.probes(root.near("probes"));
        let always = validator.bounds(&file.always, root.near("always"));
        let mut steps = Vec::new();
        for (step, node) in file.steps.into_iter().zip(root.near("steps").items()) {
            steps.push(validator.step(step, node, &steps));
        }
        // An exploration is checked as one more step.
        let step_actions = std::mem::take(&mut validator.step_actions);
        let exploration = file.explore.map(|explore| validator.exploration(explore, &root, &shape));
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
        let warnings = warnings.map(|warning| warnings::worded(&self.document, warning)).collect();
        let remarks = validator.remarks;
        let probes = file.probes.iter().map(|(name, spec)| spec.as_probed(name)).collect();
        Ok(Plan {
            written_shape: root.get("cluster").and_then(|cluster| decode(cluster).ok()),
            remarks,
            name: self.name.clone(),
            origin: self.origin.clone(),
            text: self.document.text.clone(),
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

/// Comes before all else, since a newer format's keys would only be called unknown.
fn check_format(root: &Node) -> Result<(), Mistake> {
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

/// The shape that `node` names or spells out, and the tree that it was decoded from.
fn shape(
    document: &Document,
    node: &Node,
    folder: &Path,
    bases: usize,
) -> Result<(Shape, Vec<(Node, Node)>), Problem> {
    let problem = |mistake: Mistake| document.problem(mistake.at(node.place));
    let own: Shape = decode(node).map_err(problem)?;
    let mut entries = node.entries().to_vec();
    let mut components = own.components;
    for (component, build) in &mut components {
        check_build(build, *component, folder).map_err(|error| problem(Mistake::new(error)))?;
        if let Build::Binary(path) = build {
            *path = folder.join(&path);
        }
    }
    if let Some(name) = own.base {
        let bases = bases.checked_sub(1);
        let bases = bases.ok_or_else(|| problem(Mistake::new("shapes name each other as `base`")))?;
        let path = folder.join(&name);
        let text = match built_in::shape(&name) {
            Some(text) => text.to_owned(),
            None if path.is_file() => read_text(&path, limits::SCENARIO_BYTES)?,
            None => return Err(problem(Mistake::unknown("shape", &name, &built_in::shapes()))),
        };
        let base = Document::parse(&name, &text)?;
        let (inherited, keys) = shape(&base, &base.root, path.parent().unwrap_or(folder), bases)?;
        entries.extend(keys.into_iter().filter(|(key, _)| key.text().and_then(|k| node.get(k)).is_none()));
        if node.get("components").is_none() {
            components = inherited.components;
        }
    }
    let merged = Node { content: Content::Map(entries.clone()), place: node.place };
    let shape = Shape { components, ..decode(&merged).map_err(problem)? };
    shape.validate().map_err(|error| problem(Mistake::new(error)))?;
    Ok((shape, entries))
}
