//! An audit's files: the scenario of each check, and each cure with its patches.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::app::App;
use super::cure::Cure;
use super::script::Script;
use super::setting::{self, kubectl};
use super::source::Source;
use crate::input::Problems;
use crate::loading::{Overrides, Plan, Scenario};
use crate::report::AuditCheck;
use crate::run::folders;

const SCENARIOS: &str = "scenarios";
const CURES: &str = "cures";
const COMMON: &str = "common.yaml";

/// Marks the pods that a cure replaces, so that the check can wait until they are gone.
const UNCURED: &str = "unkind.local/uncured";

/// A folder that an audit would write, and that may hold its user's edits by now.
pub fn earlier_audit(out: &Path) -> Option<PathBuf> {
    [SCENARIOS, CURES].into_iter().map(|name| out.join(name)).find(|folder| folder.exists())
}

/// A script as it was written, and as `run` reads that file.
pub struct Written {
    pub script: Script,
    pub plan: Arc<Plan>,
    /// From the output folder.
    pub file: String,
}

pub struct Output<'a> {
    pub out: &'a Path,
    pub source: &'a Source,
}

impl Output<'_> {
    fn write(&self, file: &str, text: &str) -> Result<PathBuf> {
        let path = self.out.join(file);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("writing {}", path.display())).map(|()| path)
    }

    fn write_script(&self, file: String, script: Script, common: &str) -> Result<Written> {
        let path = self.write(&file, &script.text(common))?;
        let scenario = Scenario::read(&path, &path.display().to_string()).map_err(Problems::from)?;
        let plan = scenario.plans(&Overrides::default())?.pop().context("the scenario has no run")?;
        Ok(Written { script, plan: Arc::new(plan), file })
    }

    fn write_common(&self, folder: &str, app: &App, with_doors: bool) -> Result<()> {
        let install = self.source.install(&self.out.canonicalize()?.join(folder))?;
        self.write(&format!("{folder}/{COMMON}"), &setting::common(app, &install, with_doors)).map(drop)
    }

    /// In a hidden folder, since they are no part of the suite.
    pub fn surveys(&self, app: &App, scripts: Vec<Script>) -> Result<Vec<Written>> {
        let folder = folders::fresh(self.out, ".survey")?;
        let folder = folder.file_name().unwrap_or_default().to_string_lossy();
        self.write_common(&folder, app, false)?;
        let write =
            |(script, number)| self.write_script(format!("{folder}/survey-{number}.yaml"), script, COMMON);
        scripts.into_iter().zip(1usize..).map(write).collect()
    }

    pub fn common(&self, app: &App) -> Result<()> {
        self.write_common(SCENARIOS, app, true)
    }

    pub fn check(&self, check: AuditCheck, script: Script) -> Result<Written> {
        self.write_script(format!("{SCENARIOS}/{check}.yaml"), script, COMMON)
    }

    /// Writes a cure's patches and adds them to a script's set-up. Returns them as one text.
    pub fn patch(&self, check: AuditCheck, cure: &Cure, app: &App, script: &mut Script) -> Result<String> {
        let (workload, mut texts) = (cure.workload, Vec::new());
        let selector = workload.selector();
        let place = ["--namespace", &workload.namespace];
        if cure.replaces_pods() {
            script.setup.push(kubectl(
                ["label", "pods", "--selector", &selector, &format!("{UNCURED}=true")]
                    .into_iter()
                    .chain(place),
            ));
        }
        for (change, number) in cure.changes(app).iter().zip(1..) {
            let (file, text) =
                (format!("{check}/{}-{number}.yaml", workload.id), serde_yaml::to_string(&change.body)?);
            self.write(&format!("{CURES}/{file}"), &text)?;
            script.setup.push(change.action(&file));
            texts.push(text);
        }
        Ok(texts.join("---\n"))
    }

    pub fn cured_check(&self, check: AuditCheck, mut script: Script, cures: &[Cure]) -> Result<Written> {
        if cures.iter().any(Cure::replaces_pods) {
            script.setup.push(kubectl([
                "wait",
                "pods",
                "--for",
                "delete",
                "--all-namespaces",
                "--selector",
                UNCURED,
                "--timeout",
                "5m",
            ]));
        }
        self.write_script(format!("{CURES}/{check}-cured.yaml"), script, &format!("../{SCENARIOS}/{COMMON}"))
    }
}
