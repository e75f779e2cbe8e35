//! Fixtures, and the folders that runs leave.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::process::Launch;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn fixture(name: &str) -> PathBuf {
    repository().join("harness/tests/fixtures").join(name)
}

pub fn copy(from: &Path, to: &Path) {
    Command::new("cp").arg("-a").args([from, to]).exits(0);
}

/// The entries of a folder whose names start with `prefix`.
pub fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let wanted = all.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    wanted.map(|entry| entry.path()).collect()
}

#[track_caller]
pub fn only_entry(folder: &Path, prefix: &str) -> PathBuf {
    let mut found = entries(folder, prefix);
    assert_eq!(found.len(), 1, "expected one `{prefix}*` in {}: {found:?}", folder.display());
    found.remove(0)
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let expand = |path: PathBuf| if path.is_dir() { files_under(&path) } else { vec![path] };
    entries(folder, "").into_iter().flat_map(expand).collect()
}

pub fn files_holding(folder: &Path, text: &str) -> Vec<PathBuf> {
    let mut files = files_under(folder);
    files.retain(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text));
    files
}

#[track_caller]
pub fn assert_no_file_holds(folder: &Path, text: &str) {
    let files = files_holding(folder, text);
    assert!(files.is_empty(), "`{text}` is in {files:?}");
}

/// The runs in an output folder's `report.json`.
#[track_caller]
pub fn runs(out: &Path) -> Vec<Value> {
    let text = fs::read_to_string(out.join("report.json")).expect("there is a report.json");
    let report: Value = serde_json::from_str(&text).expect("report.json is JSON");
    assert_eq!(report["format"], 1, "{report:#}");
    report["runs"].as_array().expect("report.json lists runs").clone()
}

#[track_caller]
pub fn only_run(out: &Path) -> Value {
    let mut runs = runs(out);
    assert_eq!(runs.len(), 1, "{runs:#?}");
    runs.remove(0)
}

/// A run's first check of a metric.
#[track_caller]
pub fn check<'a>(run: &'a Value, metric: &str) -> &'a Value {
    let found = run["checks"].as_array().into_iter().flatten().find(|check| check["metric"] == metric);
    found.unwrap_or_else(|| panic!("{metric} was not checked: {run:#}"))
}
