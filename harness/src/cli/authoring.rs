//! `check`, `list` and `new`: the commands for finding and writing scenarios.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::Dir;
use indexmap::IndexSet;
use unkind_core::vocabulary::Mistake;

use super::exit::{Exit, refusal};
use super::select;
use crate::actions::Remark;
use crate::input::{Problem, Problems};
use crate::loading::catalogue::EVERYTHING;
use crate::loading::{Overrides, schema};
use crate::local::built_in::{CLUSTERS, SCENARIOS};
use crate::report::Terminal;
use crate::supply::Source;

const WORKLOAD: &str = "workloads/web.yaml";

pub fn check(paths: &[PathBuf], source: Option<Source>, strict: bool, terminal: &Terminal) -> Result<Exit> {
    let overrides = Overrides { controls: true, ..Overrides::default() };
    let mut problems = Vec::new();
    for scenario in select::scenarios(paths)? {
        let checked = scenario.plans(&overrides).and_then(|plans| {
            plans.iter().try_for_each(|plan| select::check_versions(plan, source))?;
            Ok(plans)
        });
        let plans = checked.as_deref().unwrap_or_default();
        // The runs of one file share most of their warnings.
        let (mut warnings, mut notes) = (IndexSet::new(), IndexSet::new());
        for plan in plans {
            warnings.extend(plan.criteria.warnings.iter().map(|warning| (&plan.origin, warning)));
            for remark in &plan.remarks {
                match remark {
                    Remark::Note(note) => notes.insert((&plan.origin, note)),
                    Remark::Warning(warning) => warnings.insert((&plan.origin, warning)),
                };
            }
        }
        for (origin, note) in notes {
            terminal.line(&format!("note: {origin}: {note}"));
        }
        if strict && !warnings.is_empty() {
            problems.extend(
                warnings.iter().map(|(origin, warning)| Problem::about(origin, Mistake::new(warning))),
            );
            continue;
        }
        for (origin, warning) in warnings {
            terminal.line(&format!("warning: {origin}: {warning}"));
        }
        match checked.as_deref() {
            Ok([plan]) => terminal.line(&format!("ok  {}", plan.origin)),
            Ok(plans @ [plan, ..]) => terminal.line(&format!("ok  {} ({} runs)", plan.origin, plans.len())),
            _ => problems.extend(checked.err().into_iter().flat_map(|found| found.0)),
        }
    }
    if problems.is_empty() { Ok(Exit::Success) } else { Err(Problems(problems).into()) }
}

pub fn list(paths: &[PathBuf], tags: &[String], terminal: &Terminal) -> Result<Exit> {
    let everything = [PathBuf::from(EVERYTHING)];
    let scenarios = select::scenarios(if paths.is_empty() { &everything } else { paths })?;
    let mut plans = select::plans(&scenarios, tags, &Overrides::default())?;
    plans.dedup_by(|a, b| a.origin == b.origin);
    let names = plans.iter().map(|plan| plan.name.chars().count()).max().unwrap_or_default();
    let tags = plans.iter().map(|plan| plan.tags.join(",").chars().count()).max().unwrap_or_default();
    for plan in &plans {
        let line =
            format!("{:names$}  {:tags$}  {}", plan.name, plan.tags.join(","), first_sentence(&plan.about));
        terminal.line(line.trim_end());
    }
    Ok(Exit::Success)
}

fn first_sentence(text: &str) -> String {
    let mut words = Vec::new();
    for word in text.split_whitespace() {
        words.push(word);
        if word.ends_with(['.', '?', '!']) {
            break;
        }
    }
    words.join(" ")
}

pub fn new(name: &Path, terminal: &Terminal) -> Result<Exit> {
    let is_yaml = name.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
    let mut file = name.as_os_str().to_owned();
    file.push(if is_yaml { "" } else { ".yaml" });
    let file = PathBuf::from(file);
    let write = |path: &Path, content: &[u8]| {
        let is_new =
            write_new(path, content).map_err(|error| refusal(path.display(), Mistake::new(error)))?;
        if is_new {
            terminal.line(&format!("wrote {}", path.display()));
        }
        anyhow::Ok(is_new)
    };

    if !write(&file, built_in(&CLUSTERS, "templates/scenario.yaml")?)? {
        return Err(refusal(file.display(), Mistake::new("it exists already").help("choose another name")));
    }
    write(&file.with_file_name(WORKLOAD), built_in(&SCENARIOS, WORKLOAD)?)?;
    write(&file.with_file_name("schema.json"), schema::json().as_bytes())?;
    terminal.line(&format!("run it with: unkind run {}", shell_words::quote(&file.to_string_lossy())));
    Ok(Exit::Success)
}

fn built_in(files: &'static Dir<'static>, path: &str) -> Result<&'static [u8]> {
    Ok(files.get_file(path).with_context(|| format!("{path} is not built in"))?.contents())
}

/// Says whether it wrote. A file that exists is left alone.
fn write_new(path: &Path, content: &[u8]) -> io::Result<bool> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match File::create_new(path) {
        Ok(mut file) => file.write_all(content).map(|()| true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_does_not_end_a_sentence() {
        assert_eq!(
            first_sentence("Before 1.31 lists\ncome back empty. Then not."),
            "Before 1.31 lists come back empty."
        );
    }

    #[test]
    fn nothing_is_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("deep/mine.yaml");
        assert!(write_new(&path, b"first").unwrap());
        assert!(!write_new(&path, b"second").unwrap());
        assert_eq!(fs::read(path).unwrap(), b"first");
    }
}
