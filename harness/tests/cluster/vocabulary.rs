//! Every fault, action and probe runs on a real cluster.

use std::collections::BTreeSet;
use std::fs;

use serde_yaml::Value as Yaml;

use crate::support::files::{files_under, fixture, repository};
use crate::support::process::Launch;
use crate::support::unkind::{Turn, assert_nothing_is_left, run, unkind};

const FOLDER: &str = "harness/tests/vocabulary";
/// The keys of a probe that do not name its kind.
const PROBE_SETTINGS: [&str; 4] = ["every", "timeout", "baseline", "may-be-empty"];

#[test]
fn every_fault_shows_its_effect_and_every_heal_undoes_it() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    // The bounds allow a few seconds, which a cluster that shares two cores with another can miss.
    assert_nothing_is_left(&run(FOLDER, out.path()).args(["--jobs", "1"]).exits(0));
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_the_faults_of_etcd_work_on_stacked_members_too() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let mut stacked = run(format!("{FOLDER}/etcd.yaml"), out.path());
    assert_nothing_is_left(&stacked.args(["--cold", "--set", "cluster={control-planes: 3}"]).exits(0));
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_the_faults_between_pods_work_on_a_foreign_network_too() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let manifests = "manifests=[../fixtures/pods/own-network.yaml, ../fixtures/pods/callers.yaml]";
    let mut foreign = run(format!("{FOLDER}/between-pods.yaml"), out.path());
    assert_nothing_is_left(&foreign.args(["--set", "network=none", "--set", manifests]).exits(0));
}

#[test]
fn every_fault_action_and_probe_of_the_schema_is_used_by_a_test() {
    let schema: serde_json::Value = serde_json::from_str(&unkind("schema").exits(0).stdout).unwrap();
    let long_forms = schema["definitions"]["action"]["anyOf"][0]["anyOf"].as_array().unwrap();
    let mut actions: BTreeSet<_> =
        long_forms.iter().map(|form| form["required"][0].as_str().unwrap()).collect();
    let keys = schema["definitions"]["probe"]["properties"].as_object().unwrap().keys();
    let mut probes: BTreeSet<_> = keys.map(String::as_str).filter(|k| !PROBE_SETTINGS.contains(k)).collect();
    assert!(actions.contains("etcd-split") && probes.contains("http"), "the schema's layout has changed");

    for scenario in scenarios() {
        let steps = scenario["steps"].as_sequence().into_iter().flatten();
        for name in steps.map(|step| &step["do"]).chain([&scenario["setup"]]).flat_map(names) {
            actions.remove(name);
        }
        for name in scenario["probes"].as_mapping().into_iter().flat_map(|map| map.values()).flat_map(names) {
            probes.remove(name);
        }
    }
    assert!(actions.is_empty() && probes.is_empty(), "no test uses {actions:?}, or the probes {probes:?}");
}

fn scenarios() -> Vec<Yaml> {
    let mut files = [files_under(&repository().join(FOLDER)), files_under(&fixture(""))].concat();
    files.push(repository().join("scenarios/etcd-split.yaml"));
    let documents = files.iter().filter_map(|file| serde_yaml::from_slice(&fs::read(file).ok()?).ok());
    documents.filter(|document: &Yaml| document.get("steps").is_some()).collect()
}

/// The names in `name`, in `{name: options}`, or in a list of those.
fn names(value: &Yaml) -> Vec<&str> {
    match value {
        Yaml::String(name) => vec![name],
        Yaml::Mapping(map) => map.keys().filter_map(Yaml::as_str).collect(),
        Yaml::Sequence(list) => list.iter().flat_map(names).collect(),
        _ => Vec::new(),
    }
}
