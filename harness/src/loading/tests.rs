//! Scenario files from text to plan, and the helpers that other modules' tests share.

mod exploration;
mod files;
mod includes;
mod mistakes;
mod variants;
mod warnings;

use std::path::{Path, PathBuf};

use super::load::Scenario;
use super::plan::Plan;
use super::variants::Overrides;
use crate::input::Problems;

/// Tests replace its lines by number.
const CLEAN: &str = r#"version: 1
about: A kubelet stops.
params: {pause: 2s}
cluster: {workers: 1, kubernetes: "1.30"}
probes:
  get: {api: {get: configmap/site}}
  web: {pods: app=web}
steps:
  - name: outage
    do: {stop: {component: kubelet, node: worker}}
    for: 90s
    expect: {get.errors: 0}
  - heal: outage
    for: $pause
    expect: {get.errors: 0}
"#;

/// `CLEAN` with these lines, counted from 1, replaced.
fn edited(changes: &[(usize, &str)]) -> String {
    let mut lines: Vec<_> = CLEAN.lines().collect();
    for (number, line) in changes {
        lines[number - 1] = line;
    }
    lines.join("\n") + "\n"
}

fn load(text: &str, overrides: &Overrides) -> Result<Vec<Plan>, Problems> {
    Scenario::from_text(Path::new("test.yaml"), "test.yaml", text)?.plans(overrides)
}

fn plans(text: &str, overrides: &Overrides) -> Vec<Plan> {
    load(text, overrides).unwrap_or_else(|problems| panic!("{}", problems.render(false)))
}

/// The first plan of a valid scenario.
pub fn plan(text: &str) -> Plan {
    plans(text, &Overrides::default()).remove(0)
}

fn refusal(text: &str) -> Problems {
    load(text, &Overrides::default()).err().unwrap_or_else(|| panic!("accepted:\n{text}"))
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Compares a generated file with the repository's copy, or replaces the copy if asked to.
pub fn assert_current(file: &str, generated: &str) {
    let path = repository().join(file);
    if std::env::var_os("UNKIND_UPDATE").is_some() {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, generated).unwrap();
    } else {
        let saved = std::fs::read_to_string(path).unwrap_or_default();
        assert!(saved == generated, "{file} is out of date; run `just reference`");
    }
}
