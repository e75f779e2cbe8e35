//! Disks and clocks neither hang nor leave anything on the host, and folders stand in where there are no disks.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use crate::support::files::{check, entries, fixture, only_run};
use crate::support::process::{Launch, poll, processes};
use crate::support::unkind::{BINARY, Turn, assert_nothing_is_left, run, unkind};

/// Loop devices in use, FUSE mounts of ours, and agents, of which one traces.
fn footprint() -> [usize; 3] {
    let loops =
        entries(Path::new("/sys/block"), "loop").into_iter().filter(|device| device.join("loop").exists());
    let mounts = fs::read_to_string("/proc/self/mountinfo").unwrap().matches("fuse unkind").count();
    let agents = processes().into_iter().filter(|process| process.command.contains("/opt/unkind/"));
    [loops.count(), mounts, agents.count()]
}

#[test]
fn after_sigkill_amid_stalled_disks_and_a_moved_clock_clean_leaves_nothing() {
    let _turn = Turn::take();
    let (out, before) = (tempfile::tempdir().unwrap(), footprint());
    let mut running = run(fixture("stalled.yaml"), out.path()).start();
    running.await_text("in /var/lib/etcd on control-plane, a sync hangs");
    running.kill();
    assert_eq!(footprint()[0], before[0] + 2);

    assert_nothing_is_left(&unkind("clean").exits(0));
    poll(Duration::from_secs(10), || (footprint() == before).then_some(()));
    assert_eq!(footprint(), before);
}

#[test]
fn the_tracer_of_clocks_starts_while_threaded_programs_call_exec() {
    let _turn = Turn::take();
    let alone = ["--pid", "--fork", "--kill-child", "--mount-proc", "python3"];
    Command::new("unshare").args(alone).arg(fixture("busy-tracer.py")).arg(BINARY).exits(0);
}

#[test]
#[ignore = "slow: `just slow` and `.ci/run` run it"]
fn slow_without_loop_devices_claims_are_folders_and_the_report_says_so() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let said = run(fixture("no-loop-devices.yaml"), out.path()).exits(3);
    let report = only_run(out.path());
    assert_eq!(check(&report, "kept.errors")["observed"], "0", "{said}");
    for text in [&report["warnings"][0], &report["reason"]].map(|text| text.as_str().unwrap()) {
        assert!(text.contains("plain folders") && text.contains("/dev/loop-control"), "{said}");
    }
}
