//! The `explore` section, and the scenarios that are written from it.

use std::time::Duration;

use super::*;
use crate::loading::{Exploration, Move};

const FILE: &str = r#"version: 1
params: {pause: 9s}
cluster: {workers: 2, kubernetes: 1.30}
setup: [{exec: "sh -c 'echo a, b: #c'"}, {exec: $$pause}]
probes: {web: {pods: app=web}}
always: {web.killed: 0}
explore:
  faults:
    cut: {partition: {node: workers, port: 6443}}
    kick: {restart: kubelet}
  longest: $pause
  healed: {within: 30s, expect: {web.ready: 2}}
"#;

#[test]
fn a_written_scenario_is_readable_and_valid() {
    let Some(Exploration::Faults(exploration)) = plan(FILE).exploration else { panic!() };
    assert_eq!((exploration.at_once, &exploration.lengths), (2, &(5..=9)));
    let wait = |seconds| Move::Wait(Duration::from_secs(seconds));
    let moves = [
        Move::Hit { fault: 0, targets: vec![1] },
        wait(3),
        Move::Hit { fault: 1, targets: vec![] },
        wait(5),
        Move::Heal { fault: 1 },
        wait(1),
        Move::Heal { fault: 0 },
    ];
    let text = exploration.scenario("Found: by\nchance", Path::new("../my things"), &moves);
    insta::assert_snapshot!(text, @r#"
    version: 1
    about: "Found: by\nchance"
    folder: ../my things
    cluster:
      workers: 2
      kubernetes: 1.30
    setup:
      - {exec: "sh -c 'echo a, b: #c'"}
      - {exec: "$$pause"}
    probes:
      web: {pods: app=web}
    always:
      web.killed: 0
    steps:
      - {name: cut, do: {partition: {node: worker-2, port: 6443}}, for: 3s}
      - {name: kick, do: {restart: kubelet}, for: 5s}
      - {for: 1s}
      - {heal: cut}
      - {name: all is healed, within: 30s, expect: {web.ready: 2}}
    "#);
    let written = plan(&text);
    assert_eq!((written.folder.as_path(), written.criteria.steps.len()), (Path::new("../my things"), 5));
}

#[test]
fn what_cannot_be_explored_is_refused() {
    for (old, new, message) in [
        ("always:", "steps: [{for: 1s}]\nalways:", "has no `steps`"),
        ("{restart: kubelet}", "{kubectl: version}", "not a fault"),
        ("node: workers", "node: worker-3", "no `worker-3`"),
        ("kick:", "always:", "is taken"),
        ("longest: $pause", "longest: 2s", "at most `longest`"),
        ("longest: $pause", "at-once: 0", "`at-once`"),
        ("web.ready", "web.redy", "ready"),
        ("  healed:", "  # healed:", "`healed` is missing"),
        ("longest: $pause", "settle: 2s", "`settle` goes with `client`"),
        ("longest: $pause", "client: {pods: app=a}", "`faults` does not go with `client`"),
    ] {
        let said = refusal(&FILE.replace(old, new)).render(false);
        assert!(said.contains(message), "{said}");
    }
}

#[test]
fn a_client_that_cannot_be_driven_is_refused() {
    let file = "version: 1\nexplore: {client: {component: kubelet}, steps: [{name: a, do: {kubectl: version}}], settle: 1s}";
    assert!(matches!(plan(file).exploration, Some(Exploration::Client(_))));
    for (old, new, message) in [
        ("kubelet", "etcd", "not a client"),
        ("name: a", "name: explore-a", "is taken"),
        ("1s", "0s", "1s to 1h"),
        ("{name: a, do: {kubectl: version}}", "", "1 to 12 `steps`"),
        ("name: a", "for: 2s", "`for`"),
    ] {
        let said = refusal(&file.replace(old, new)).render(false);
        assert!(said.contains(message), "{said}");
    }
}
