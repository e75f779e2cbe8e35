//! `watch`, through a mistake, a spare, new bounds, a changed manifest and Ctrl-C.

use std::fs;

use nix::sys::signal::Signal;
use serde_json::Value;

use crate::support::files::{entries, only_run};
use crate::support::process::{GRACE, Launch, Running};
use crate::support::unkind::{Turn, assert_nothing_is_left, prepared_home, unkind};

const SCENARIO: &str = "version: 1
setup: [{apply: map.yaml}]
probes:
  map: {object: {get: configmap/a, field: .data.colour}}
steps:
  - {for: 1s, expect: {map.value: red}}
  # A cluster that served twice would start with this colour.
  - {do: {kubectl: \"patch configmap a -p 'data: {colour: blue}'\"}, within: 10s, for: 1s, expect: {map.value: blue}}
";
const MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {colour: red}}";

#[track_caller]
fn await_times(watching: &mut Running, text: &str, times: usize) {
    watching
        .await_that(text, GRACE * 3, |running| running.transcript().stdout.matches(text).count() >= times);
}

#[test]
fn each_save_is_a_round_on_a_new_cluster_unless_the_last_recording_settles_it() {
    let (_turn, _) = (Turn::take(), prepared_home());
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let out = folder.path().join("out");
    save("map.yaml", MAP);
    save("a.yaml", &SCENARIO.replace("probes", "porbes"));
    let mut watching =
        unkind("watch").args(["a.yaml", "--source=packages", "--out=out"]).current_dir(&folder).start();
    let round = |watching: &mut Running, number: usize| -> Value {
        await_times(watching, "report: ", number);
        only_run(&out.join(number.to_string()))
    };
    watching.await_text("did you mean `probes`");

    save("a.yaml", SCENARIO);
    assert_eq!(round(&mut watching, 1)["verdict"], "pass");
    let bounds = SCENARIO.replace("map.value: red", "map.value: green");
    save("a.yaml", &bounds);
    let judged = round(&mut watching, 2);
    assert!(judged["verdict"] == "fail" && judged["notes"].to_string().contains("round 1"), "{judged}");

    await_times(&mut watching, "the next cluster is ready", 1);
    let renamed = SCENARIO.replace("map:", "shade:").replace("map.value", "shade.value");
    save("a.yaml", &renamed);
    assert_eq!(round(&mut watching, 3)["verdict"], "pass");
    assert!(!watching.transcript().has("discarded"), "{}", watching.transcript());

    save("map.yaml", &MAP.replace("red", "pink"));
    assert_eq!(round(&mut watching, 4)["checks"][0]["observed"], "pink");
    watching.signal(Signal::SIGINT);
    let said = watching.exits(130);
    assert_nothing_is_left(said.says("the spare cluster is discarded"));
    assert_eq!(
        (entries(&out, ".").len(), only_run(&out.join("latest"))["verdict"].as_str()),
        (0, Some("fail"))
    );
}
