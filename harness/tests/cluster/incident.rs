//! The main job: an etcd split, on both sides of the change to lists in Kubernetes 1.31.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};

use crate::support::files::{assert_no_file_holds, check, entries, repository, runs};
use crate::support::process::Launch;
use crate::support::unkind::{Turn, assert_nothing_is_left, prepare, run, unkind};

const SCENARIO: &str = "scenarios/etcd-split.yaml";
const VERSIONS: [&str; 2] = ["--kubernetes", "1.34,1.30"];
const KUBECONFIG: &str = "# The user's own.\napiVersion: v1\nkind: Config\ncurrent-context: mine\n";

#[test]
fn a_split_etcd_loses_a_third_of_gets_on_both_versions_and_empties_lists_only_on_the_older() {
    let _turn = Turn::take();
    let folder = tempfile::tempdir().unwrap();
    let (out, kubeconfig) = (folder.path().join("out"), folder.path().join("kubeconfig"));
    fs::write(&kubeconfig, KUBECONFIG).unwrap();
    prepare(SCENARIO).args(VERSIONS).exits(0);

    // A prepared run needs no network, and must not send the cluster's traffic to a proxy.
    let dead = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
    let said = run(SCENARIO, &out)
        .args(VERSIONS)
        .args(["--jobs", "2"])
        .env("HTTPS_PROXY", format!("http://{dead}"))
        .env("KUBECONFIG", &kubeconfig)
        .exits(0);

    said.says("private Docker engine").says("get.404").says("index.html");
    assert!(!said.has("\x1b") && !said.has("\r"), "the lines are not plain\n{said}");
    assert_eq!(fs::read_to_string(&kubeconfig).unwrap(), KUBECONFIG);
    assert_nothing_is_left(&said);

    let runs = runs(&out);
    assert_eq!(runs.len(), 2, "{said}");
    let (new, old) = (run_on(&runs, "1.34."), run_on(&runs, "1.30."));
    for run in [new, old] {
        has_the_promised_fields(run);
        has_its_files(&out.join(run["folder"].as_str().unwrap()));
        assert_eq!(check(run, "etcd.clusters")["observed"], "2", "{said}");
        assert!((20.0..=45.0).contains(&percentage(run, "get.404")), "{said}");
    }
    assert_eq!(check(new, "list.empty")["observed"], "0", "{said}");
    assert!((15.0..=50.0).contains(&percentage(old, "list.empty")), "{said}");

    for name in ["junit.xml", "summary.md", "index.html"] {
        let text = fs::read_to_string(out.join(name)).unwrap_or_default();
        assert!(text.contains("etcd-split"), "{name} is missing, or does not name the scenario");
    }
    assert_no_file_holds(&out, "PRIVATE KEY");
    can_be_judged_again(&out, &folder.path().join("etcd-split.yaml"));
}

fn run_on<'a>(runs: &'a [Value], minor: &str) -> &'a Value {
    let is_on = |run: &&Value| run["versions"]["kubernetes"].as_str().is_some_and(|v| v.starts_with(minor));
    runs.iter().find(is_on).unwrap_or_else(|| panic!("no run was on {minor}x: {runs:#?}"))
}

fn percentage(run: &Value, metric: &str) -> f64 {
    let check = check(run, metric);
    let share = check["observed"].as_str().and_then(|text| text.split_once('%')?.0.parse().ok());
    share.unwrap_or_else(|| panic!("no share was observed: {check:#}"))
}

fn has_the_promised_fields(run: &Value) {
    assert_eq!(run["scenario"], "etcd-split");
    assert_eq!(run["verdict"], "pass");
    assert_eq!(run["models"], json!([]));
    assert!(run["versions"]["etcd"].as_str().is_some_and(|version| version.starts_with("3.")), "{run:#}");
    assert!(run["seconds"]["ready"].is_number() && run["seconds"]["total"].is_number(), "{run:#}");
    for check in run["checks"].as_array().unwrap() {
        let texts = ["step", "metric", "expected", "observed"];
        assert!(texts.iter().all(|key| check[key].is_string()) && check["ok"] == true, "{check:#}");
    }
}

fn has_its_files(folder: &Path) {
    for name in ["events.jsonl", "scenario.yaml", "logs/worker/kubelet.log", "logs/etcd-3/etcd.log"] {
        let found = entries(folder, "");
        assert!(fs::metadata(folder.join(name)).is_ok_and(|file| file.len() > 0), "no {name} in {found:?}");
    }
}

fn can_be_judged_again(out: &Path, edited: &Path) {
    unkind("judge").arg(out).exits(0);

    let workload = json!(repository().join("scenarios/workloads/web.yaml")).to_string();
    let text = fs::read_to_string(repository().join(SCENARIO)).unwrap();
    let text = text.replace("workloads/web.yaml", &workload);
    // Without `within`, since a later window than the recorded one might have held.
    let text = text.replace("    within: 20s\n", "");
    let text = Regex::new(r"get\.404: [0-9%.]+").unwrap().replace(&text, "get.404: 0");
    fs::write(edited, text.as_bytes()).unwrap();
    unkind("judge").args([out, edited]).exits(1).says("get.404");
}
