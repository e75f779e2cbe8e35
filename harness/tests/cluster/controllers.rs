//! One client's calls, and the search of a controller.

use std::fs;

use serde_json::Value;

use crate::support::files::fixture;
use crate::support::process::Launch;
use crate::support::unkind::{Turn, assert_nothing_is_left, run, unkind};

#[test]
fn a_fault_that_meets_no_call_is_inconclusive_though_a_step_fails() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    run(fixture("mistyped-resource.yaml"), out.path()).exits(3).says("never hit a call");
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_the_three_bugs_of_the_sample_controller_are_found_with_no_hint() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let mut explore = unkind("explore");
    explore
        .args(["scenarios/explore/sample-controller.yaml", "--source", "packages", "--out"])
        .arg(out.path());
    let said = explore.exits(1);

    let report: Value = serde_json::from_slice(&fs::read(out.path().join("report.json")).unwrap()).unwrap();
    let findings = report["explored"]["findings"].as_array().unwrap();
    let mut differences = Vec::from_iter(findings.iter().map(|found| found["difference"].as_str().unwrap()));
    differences.sort_unstable();
    assert_eq!(
        differences,
        [
            "configmaps default/tea-key is missing",
            "configmaps default/tea-notes is missing",
            "configmaps default/tea-receipt* exists 2 times, not 1"
        ],
        "{said}"
    );
    let again = tempfile::tempdir().unwrap();
    run(out.path().join("finding-1.yaml"), again.path()).exits(1).says("configmaps default/tea-");
    assert_nothing_is_left(&said);
}
