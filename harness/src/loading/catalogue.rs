//! Finding scenarios by what users name: files, folders and built-in names.

use std::path::{Path, PathBuf};

use regex::Regex;
use unkind_core::history::HISTORY_FILE;
use unkind_core::vocabulary::Mistake;

use super::load::Scenario;
use crate::input::{Problem, Problems, glance, is_in_chart, yaml_files};
use crate::local::built_in::stem;

/// Whether a file in a folder is meant as a scenario, and not a manifest, a shape, values or a CI pipeline.
/// It does not parse, so that a scenario with broken YAML is reported and not passed over.
fn is_meant_as_scenario(text: &str) -> bool {
    let finds = |pattern: String| Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(text));
    let has_at_top = |key: &str| finds(format!(r#"(?m)^["']?{key}["' ]*:"#));
    let has = |key: &str| finds(format!(r#"(?m)(^|[{{,]|- )\s*["']?({key})["' ]*:"#));
    let count = ["version", "probes", "steps"].into_iter().filter(|key| has(key)).count();
    let has_the_frame = has_at_top("steps") || (count >= 2 && !has_at_top("apiVersion"));
    let is_version_one = finds(r#"(?m)^["']?version["' ]*: *1 *(#|$)"#.to_owned());
    let has_our_words = has("do|heal|expect|broken|for|after|within|always|explore");
    has_the_frame && (has_our_words || (has("steps") && (is_version_one || has("probes"))))
}

fn scenario_files(folder: &Path) -> Result<Vec<PathBuf>, Problem> {
    let files = yaml_files(folder, &["yaml", "yml"]);
    let mut scenarios = Vec::new();
    for file in files.map_err(|error| Problem::about(folder.display(), Mistake::new(error)))? {
        let in_report = file.with_file_name(HISTORY_FILE).exists();
        if in_report || is_in_chart(&file, folder) || !file.is_file() {
            continue;
        }
        let text = glance(&file).map_err(|error| Problem::about(file.display(), Mistake::new(error)))?;
        if is_meant_as_scenario(&text) {
            scenarios.push(file);
        }
    }
    Ok(scenarios)
}

/// The word that stands for every built-in scenario.
pub const EVERYTHING: &str = "catalogue";

/// Reads files, folders and catalogue names. `unpack` gives the built-in scenarios as a folder.
pub fn find(
    names: &[PathBuf],
    unpack: impl Fn() -> anyhow::Result<PathBuf>,
) -> Result<Vec<Scenario>, Problems> {
    let (mut read, mut problems, mut seen) = (Vec::new(), Vec::new(), Vec::new());
    for name in names {
        let found = locate(name, &unpack).map_err(|problem| problems.push(problem));
        for (path, origin) in found.unwrap_or_default() {
            let real = path.canonicalize().unwrap_or(path.clone());
            if !seen.contains(&real) {
                seen.push(real);
                read.push(Scenario::read(&path, &origin));
            }
        }
    }
    let included = read.iter().flatten().flat_map(Scenario::included_files);
    let (included, mut scenarios) = (Vec::from_iter(included.flat_map(Path::canonicalize)), Vec::new());
    for (file, scenario) in seen.iter().zip(read) {
        if !included.contains(file) || scenario.as_ref().is_ok_and(Scenario::stands_alone) {
            scenarios.extend(scenario.map_err(|problem| problems.push(problem)));
        }
    }
    if problems.is_empty() { Ok(scenarios) } else { Err(Problems(problems)) }
}

fn locate(
    name: &Path,
    unpack: impl Fn() -> anyhow::Result<PathBuf>,
) -> Result<Vec<(PathBuf, String)>, Problem> {
    let shown = name.display().to_string();
    let refuse = |mistake| Problem::about(&shown, mistake);
    if name.is_dir() {
        let files = scenario_files(name)?.into_iter();
        return Ok(files.map(|file| (file.clone(), file.display().to_string())).collect());
    }
    if name.exists() {
        return Ok(vec![(name.to_owned(), shown)]);
    }
    if name.extension().is_some() || name.components().count() > 1 {
        return Err(refuse(Mistake::new("no such file or folder")));
    }
    let folder = unpack().map_err(|error| refuse(Mistake::new(format!("{error:#}"))))?;
    let mut all: Vec<_> = scenario_files(&folder)?.into_iter().map(|f| (f.clone(), stem(&f))).collect();
    let names: Vec<_> = all.iter().map(|(_, name)| name.clone()).collect();
    all.retain(|(_, name)| shown == EVERYTHING || *name == shown);
    match all.is_empty() {
        true => Err(refuse(Mistake::unknown("file, folder or catalogue name", &shown, &names))),
        false => Ok(all),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_tools_files_are_passed_over_and_broken_scenarios_are_not() {
        let root = tempfile::tempdir().unwrap();
        let is_found = |content: &[u8]| {
            std::fs::write(root.path().join("a.yaml"), content).unwrap();
            !scenario_files(root.path()).unwrap().is_empty()
        };
        assert!(!is_found(b"steps:\n- name: builder\n  args: [build]\n"));
        assert!(!is_found(b"version: 2.1\njobs:\n  test:\n    steps:\n      - checkout\n"));
        assert!(!is_found(b"version: 1.4.0\nprobes:\n  liveness: true\n"));
        assert!(!is_found(b"title: caf\xe9\n"));
        assert!(is_found(b"steps:\n\t- do: {stop: etcd}\n"));
        assert!(is_found(b"version: 1\r\nsteps: [{doo: x}] # caf\xe9\r\n"));
        assert!(is_found(br#"{"version": 1, "steps": [{"for": "1s"}]}"#));
    }

    #[test]
    fn a_chart_hides_its_files_only_from_a_search_that_enters_it() {
        let root = tempfile::tempdir().unwrap();
        let chaos = root.path().join("chart/chaos");
        std::fs::create_dir_all(&chaos).unwrap();
        std::fs::write(root.path().join("chart/Chart.yaml"), "name: shop\n").unwrap();
        std::fs::write(chaos.join("outage.yaml"), "version: 1\nsteps: []\n").unwrap();
        assert_eq!(scenario_files(&chaos).unwrap(), [chaos.join("outage.yaml")]);
        assert!(scenario_files(root.path()).unwrap().is_empty());
    }
}
