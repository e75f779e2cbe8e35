//! True verdicts on scenarios with overlapping faults, things that move, and files as people keep them.

use crate::support::files::{fixture, only_run};
use crate::support::process::Launch;
use crate::support::unkind::{Turn, assert_nothing_is_left, run, unkind};

#[track_caller]
fn passes_strictly(name: &str) {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    assert_nothing_is_left(&run(fixture(name), out.path()).arg("--strict").exits(0));
}

#[test]
fn overlapping_faults_heal_in_any_order() {
    passes_strictly("awkward/overlaps.yaml");
}

#[test]
fn probes_follow_what_moves() {
    passes_strictly("awkward/following.yaml");
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_a_watch_leaves_an_api_server_that_hangs() {
    passes_strictly("awkward/balanced.yaml");
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_a_compaction_is_no_gap_in_a_watch() {
    passes_strictly("awkward/compacted.yaml");
}

#[test]
fn ordinary_files_are_applied_and_ignored_settings_are_named() {
    let _turn = Turn::take();
    let (scenario, out) = (fixture("awkward/files.yaml"), tempfile::tempdir().unwrap());
    unkind("check").arg(&scenario).exits(0).says("values.yaml is no manifest").says("KubeProxyConfiguration");

    let said = run(&scenario, out.path()).exits(0);
    let warnings = only_run(out.path())["warnings"].as_array().unwrap().clone();
    let named = ["`KubeProxyConfig`", "configmap/party", "`maxPod`", "`max_concurrent_download`"];
    assert_eq!(warnings.len(), named.len(), "{said}");
    for (warning, name) in warnings.iter().zip(named) {
        assert!(warning.as_str().unwrap().contains(name), "{name}\n{said}");
    }
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_a_fault_or_a_reader_that_gives_out_is_noticed() {
    let _turn = Turn::take();
    let spoilt = [
        ("{stop: kubelet}", "systemctl start kubelet", "the `stop` of `fault` no longer stands"),
        ("{dns: {name: web, fail: nxdomain}}", "pkill -KILL -f [u]pstream", "this fault has died"),
        ("{kill: kube-proxy}", "pkill -STOP -f [s]ample", "the reader on control-plane is silent"),
        ("{load: {dns: kubernetes}}", "pkill -STOP -f [s]ample.*dns", "of its requests"),
    ];
    for (fault, spoil, reason) in spoilt {
        let out = tempfile::tempdir().unwrap();
        let settings = ["--set", &format!("fault={fault}"), "--set", &format!("spoil={spoil}")];
        let said = run(fixture("awkward/lapse.yaml"), out.path()).args(settings).arg("--strict").exits(3);
        assert!(only_run(out.path())["reason"].as_str().unwrap().contains(reason), "{said}");
    }
}
