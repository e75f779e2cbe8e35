//! However a run ends, nothing stays that `ps` does not show and `clean` does not remove.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::support::files::{files_holding, fixture, only_entry};
use crate::support::process::{Launch, Running};
use crate::support::unkind::{Turn, assert_nothing_is_left, ps, run, unkind};

fn run_until_faulted(out: &Path) -> Running {
    let mut running = run(fixture("long-outage.yaml"), out).start();
    running.await_text(" stop: ");
    running
}

#[track_caller]
fn assert_everything_is(state: &str) {
    let listed = ps();
    listed.says("container").says("network");
    assert!(listed.stdout.lines().all(|line| line.ends_with(state)), "not all are {state}\n{listed}");
}

#[test]
fn clean_spares_a_live_run_and_a_second_signal_leaves_the_rest_to_clean() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let mut running = run_until_faulted(out.path());
    unkind("clean").exits(0);
    assert_everything_is("running");

    // Two kinds, since two of one kind can arrive as one.
    running.signal(Signal::SIGINT);
    running.signal(Signal::SIGTERM);
    running.exits(130);
    assert_everything_is("orphan");
    assert_nothing_is_left(&unkind("clean").exits(0));
}

#[test]
fn after_sigkill_the_cut_history_can_be_judged_and_clean_removes_the_orphans() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    run_until_faulted(out.path()).kill();
    assert_everything_is("orphan");

    // A kill seldom lands in the middle of a line by itself.
    let history = only_entry(out.path(), "long-outage").join("events.jsonl");
    let history = File::options().write(true).open(history).unwrap();
    history.set_len(history.metadata().unwrap().len() - 5).unwrap();
    unkind("judge").arg(out.path()).exits(3).says("inconclusive");

    assert_nothing_is_left(&unkind("clean").exits(0));
}

#[test]
fn a_kept_cluster_answers_the_printed_kubectl_line_until_clean_is_told_to_remove_it() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let said = run(fixture("healthy.yaml"), out.path()).arg("--keep").exits(0);
    unkind("clean").exits(0).says("--kept");
    assert_everything_is("kept");

    let words = shell_words::split(said.line_with("--kubeconfig")).unwrap();
    let flag = words.iter().position(|word| word == "--kubeconfig").unwrap();
    let mut kubectl = Command::new(&words[flag - 1]);
    // kubectl keeps a cache in the home folder.
    kubectl.args(&words[flag..]).env("HOME", out.path()).exits(0).says("control-plane").says(" Ready");

    let kubeconfig = Path::new(&words[flag + 1]);
    let keys = files_holding(kubeconfig.parent().unwrap(), "PRIVATE KEY");
    for file in keys.iter().map(AsRef::as_ref).chain([kubeconfig]) {
        let mode = fs::metadata(file).unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "others may read {}", file.display());
    }

    assert_nothing_is_left(&unkind("clean").arg("--kept").exits(0));
    assert!(!kubeconfig.exists(), "the cluster's kubeconfig is left");
}
