//! How the runs of a suite share the machine.

use std::fs;
use std::path::Path;

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use serde_json::Value;

use crate::support::files::{fixture, runs};
use crate::support::process::Launch;
use crate::support::unkind::{Turn, assert_nothing_is_left, run};

/// What this thread starts sees two cores, on any machine.
fn keep_to_two_cores() {
    let (this_thread, mut two) = (Pid::from_raw(0), CpuSet::new());
    let allowed = sched_getaffinity(this_thread).unwrap();
    let cores = (0..CpuSet::count()).filter(|core| allowed.is_set(*core).unwrap());
    cores.take(2).for_each(|core| two.set(core).unwrap());
    sched_setaffinity(this_thread, &two).unwrap();
}

/// When a run's event happened, in seconds of the wall clock.
fn moment(out: &Path, run: &Value, name: &str) -> f64 {
    let text = fs::read_to_string(out.join(run["folder"].as_str().unwrap()).join("events.jsonl")).unwrap();
    let events: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let event = events.iter().find(|event| event.get(name).is_some()).unwrap();
    (events[0]["begin"]["unix_micros"].as_f64().unwrap() + event["at"].as_f64().unwrap()) / 1e6
}

#[test]
#[ignore = "slow: `just slow` and `.ci/run` run it"]
fn slow_on_two_cores_a_third_cluster_boots_early_and_waits_for_its_turn() {
    let _turn = Turn::take();
    keep_to_two_cores();
    let folder = tempfile::tempdir().unwrap();
    let (scenarios, out) = (folder.path().join("scenarios"), folder.path().join("out"));
    fs::create_dir(&scenarios).unwrap();
    let healthy = fs::read_to_string(fixture("healthy.yaml")).unwrap();
    for name in ["a.yaml", "b.yaml", "c.yaml"] {
        let text =
            healthy.replace("within: 20s, for: 2s", "for: 90s").replace("api.errors: 0", "api.ok: 1..");
        fs::write(scenarios.join(name), text).unwrap();
    }

    let said = run(&scenarios, &out).exits(0);
    said.says("waiting for another run to end");
    assert_nothing_is_left(&said);

    let mut runs = runs(&out);
    runs.sort_by(|a, b| moment(&out, a, "ready").total_cmp(&moment(&out, b, "ready")));
    let (first_ends, third) = (moment(&out, &runs[0], "finished"), &runs[2]);
    let (asked, ready) = (moment(&out, third, "creating"), moment(&out, third, "ready"));
    assert!(asked < first_ends && first_ends < ready, "{said}");
    assert!(third["seconds"]["ready"].as_f64().unwrap() < ready - asked - 1.0, "the wait counts\n{said}");
}
