//! Running the binary, reading what it saved, and printing figures.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use duct::Expression;
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

pub const ROUNDS: usize = 5;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

pub fn file(name: &str) -> PathBuf {
    repository().join("harness/benches/speed").join(name)
}

pub fn scratch() -> Result<TempDir> {
    Ok(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?)
}

/// On the private engine, as the baseline is.
pub fn unkind(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Expression {
    duct::cmd(env!("CARGO_BIN_EXE_unkind"), words.into_iter().map(|word| word.as_ref().to_owned()))
        .env("UNKIND_SOURCE", "packages")
        .env("DOCKER_HOST", format!("unix://{}/absent.sock", env!("CARGO_TARGET_TMPDIR")))
        .env_remove("DOCKER_CONTEXT")
}

/// A verdict that is not green is left for the caller to find in the report.
pub fn run(scenario: impl AsRef<OsStr>, flags: &[&str], out: &Path) -> Expression {
    let words = ["run".as_ref(), scenario.as_ref(), "--out".as_ref(), out.as_os_str()];
    unkind(words.into_iter().chain(flags.iter().map(OsStr::new))).unchecked()
}

pub fn seconds_of(command: &Expression) -> Result<f64> {
    let start = Instant::now();
    command.stdout_null().run()?;
    Ok(start.elapsed().as_secs_f64())
}

#[derive(Deserialize)]
pub struct Run {
    pub scenario: String,
    pub verdict: String,
    pub reason: Option<String>,
    pub folder: PathBuf,
    pub warm: bool,
    pub seconds: Seconds,
    pub checks: Vec<Check>,
}

#[derive(Deserialize)]
pub struct Seconds {
    pub ready: Option<f64>,
}

#[derive(Deserialize)]
pub struct Check {
    pub observed: String,
}

pub fn runs(out: &Path) -> Result<Vec<Run>> {
    let mut report: Value = serde_json::from_slice(&fs::read(out.join("report.json"))?)?;
    Ok(serde_json::from_value(report["runs"].take())?)
}

/// The only run in an output folder, and its events.
pub fn passed(out: &Path) -> Result<(Run, Vec<Value>)> {
    let run = runs(out)?.pop().context("nothing ran")?;
    anyhow::ensure!(run.verdict == "pass", "{} did not pass: {:?}", run.scenario, run.reason);
    let history = fs::read_to_string(out.join(&run.folder).join("events.jsonl"))?;
    Ok((run, history.lines().map(serde_json::from_str).collect::<Result<_, _>>()?))
}

/// Prints a row, and returns its median.
pub fn show(what: &str, unit: &str, values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    let each: Vec<_> = values.iter().map(|value| format!("{value:.2}")).collect();
    values.sort_by(f64::total_cmp);
    let median = values.get(values.len() / 2).copied().unwrap_or(f64::NAN);
    let all = if each.len() > 1 { format!("of {}", each.join(" ")) } else { String::new() };
    println!("{what:44} {median:8.2} {unit:10} {all}");
    median
}
