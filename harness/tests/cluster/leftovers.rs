//! However a run ends, nothing stays that `ps` does not show and `clean` does not remove.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::support::files::{fixture, only_entry, only_run};
use crate::support::process::{GRACE, Launch, Running, Transcript};
use crate::support::unkind::{Turn, assert_nothing_is_left, ps, run, unkind};

fn run_until_faulted(out: &Path) -> Running {
    let mut running = run(fixture("long-outage.yaml"), out).start();
    running.await_text(" stop: ");
    running
}

#[track_caller]
fn interrupt(mut running: Running, signal: Signal, out: &Path) -> Transcript {
    running.signal(signal);
    let said = running.exits(130);
    let report = only_run(out);
    assert_eq!(report["scenario"], "long-outage", "{said}");
    assert_ne!(report["verdict"], "pass", "{said}");
    assert_nothing_is_left(&said);
    said
}

#[track_caller]
fn assert_everything_is(state: &str) {
    let listed = ps();
    listed.says("container").says("network");
    assert!(listed.stdout.lines().all(|line| line.ends_with(state)), "not all are {state}\n{listed}");
}

#[test]
fn sigint_while_creating_leaves_a_report_and_nothing_else() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    // Cold, so that kind is at work when the signal comes.
    let mut running = run(fixture("long-outage.yaml"), out.path()).arg("--cold").start();
    running.await_text("creating the cluster");
    running.await_that("the node's container", GRACE, |_| ps().has("control-plane"));
    let said = interrupt(running, Signal::SIGINT, out.path());
    assert!(!said.has("the baseline is healthy"), "the signal came too late\n{said}");
}

#[test]
fn clean_spares_a_live_run_and_sigterm_while_faulted_leaves_a_report_and_nothing_else() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let running = run_until_faulted(out.path());
    unkind("clean").exits(0);
    assert_everything_is("running");
    interrupt(running, Signal::SIGTERM, out.path());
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
fn a_kept_cluster_answers_the_printed_kubectl_line_until_clean_removes_it() {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let said = run(fixture("healthy.yaml"), out.path()).arg("--keep").exits(0);
    assert_everything_is("kept");

    let words = shell_words::split(said.line_with("--kubeconfig")).unwrap();
    let flag = words.iter().position(|word| word == "--kubeconfig").unwrap();
    let mut kubectl = Command::new(&words[flag - 1]);
    // kubectl keeps a cache in the home folder.
    kubectl.args(&words[flag..]).env("HOME", out.path()).exits(0).says("control-plane").says(" Ready");

    assert_nothing_is_left(&unkind("clean").exits(0));
    assert!(!Path::new(&words[flag + 1]).exists(), "the cluster's kubeconfig is left");
}
