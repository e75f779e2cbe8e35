//! `audit`, from a chart to a finding and its cure.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::files::{fixture, repository};
use crate::support::process::Launch;
use crate::support::unkind::{Turn, assert_nothing_is_left, unkind};

fn audit(application: impl AsRef<Path>, out: &Path) -> Command {
    let mut command = unkind("audit");
    command.arg(application.as_ref()).args(["--source", "packages", "--out"]).arg(out);
    command
}

#[test]
fn a_weakness_is_found_twice_and_cured_while_a_sound_part_is_left_in_peace() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let said = audit("samples/kiosk", out.path()).args(["--only", "dependency-outage"]).exits(1);

    let report: Value = serde_json::from_slice(&fs::read(out.path().join("report.json")).unwrap()).unwrap();
    let [finding] = report["audit"]["findings"].as_array().unwrap().as_slice() else { panic!("{said}") };
    let fields = ["check", "workload", "scenario", "cure"].map(|field| finding[field].as_str().unwrap());
    assert_eq!(
        fields,
        ["dependency-outage", "deployment/web", "scenarios/dependency-outage.yaml", "a local liveness probe"]
    );
    assert_eq!((&finding["shown"], &finding["cured"]), (&2.into(), &true.into()), "{said}");
    assert!(fs::read_to_string(out.path().join("index.html")).unwrap().contains("tcpSocket"));
    unkind("check").args([out.path().join("scenarios"), out.path().join("cures")]).arg("--strict").exits(0);
    audit("samples/kiosk", out.path()).exits(2).says("may hold your edits");
    assert_nothing_is_left(&said);
}

#[test]
fn an_application_with_nothing_to_observe_is_not_clean() {
    let _turn = Turn::take();
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("map.yaml");
    fs::write(&file, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}").unwrap();
    audit(&file, &folder.path().join("out")).exits(3).says("no Deployment, StatefulSet or DaemonSet");
}

#[test]
fn bad_input_is_refused_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let (out, chart) = (folder.path().join("out"), repository().join("samples/kiosk"));
    audit("no-such-chart", &out).exits(2).says("no-such-chart");
    audit(&chart, &out).args(["--only", "rolout"]).exits(2).says("rollout");
    audit(&chart, &out).args(["--values", "absent.yaml"]).exits(2).says("absent.yaml");
    audit(fixture("own/published"), &out).args(["--values", "README.md"]).exits(2).says("goes with a chart");
    audit(&chart, &chart.join("out")).exits(2).says("inside the application");
    assert!(!out.exists() && !chart.join("out").exists());
}
