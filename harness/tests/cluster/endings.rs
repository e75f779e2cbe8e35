//! Every way to end a run, in every phase, leaves a report and nothing else.

use std::fs;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

use crate::support::files::{fixture, only_run};
use crate::support::process::{GRACE, Launch, Running, Transcript, poll, processes};
use crate::support::unkind::{Turn, prepared_home, ps, run, unkind};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Preparing,
    Creating,
    Faulted,
    Collecting,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Signalled(Signal),
    Panic,
    ClosedPipe,
}

use Ending::{ClosedPipe, Panic, Signalled};
use Phase::{Collecting, Creating, Faulted, Preparing};

/// Each ending and each phase at least once.
const SAMPLE: [(Ending, Phase); 5] = [
    (Signalled(SIGHUP), Preparing),
    (Signalled(SIGINT), Creating),
    (Signalled(SIGTERM), Faulted),
    (Panic, Creating),
    (ClosedPipe, Collecting),
];

#[test]
fn each_ending_leaves_a_report_and_nothing_else() {
    for (ending, phase) in SAMPLE {
        end(ending, phase);
    }
}

#[test]
#[ignore = "slow: `just slow` runs it"]
fn slow_each_ending_does_so_in_every_other_phase() {
    for (ending, _) in SAMPLE {
        for phase in [Preparing, Creating, Faulted, Collecting] {
            if !SAMPLE.contains(&(ending, phase)) {
                end(ending, phase);
            }
        }
    }
}

fn end(ending: Ending, phase: Phase) {
    let _turn = Turn::take();
    let out = tempfile::tempdir().unwrap();
    let usual = prepared_home();
    let fresh = (phase == Preparing).then(|| with_only_the_downloads(&usual));
    let home = fresh.as_ref().map_or(usual.as_path(), TempDir::path);

    let mut command = run(fixture("long-outage.yaml"), out.path());
    command.env("UNKIND_HOME", home);
    match phase {
        // Cold, so that kind is at work when the signal comes.
        Creating if ending != Panic => command.arg("--cold"),
        Collecting => command.args(["--set", "length=2s"]),
        _ => &mut command,
    };
    let said = match ending {
        Signalled(signal) => {
            let mut running = reach(phase, command.start());
            running.signal(signal);
            running.exits(130)
        }
        ClosedPipe => {
            let mut running = reach(phase, command.start_piped());
            running.close_pipe();
            running.exits(130)
        }
        Panic => {
            command.env("UNKIND_PANIC", format!("{phase:?}").to_lowercase());
            // By then the verdict stands, and only the logs are lost.
            let said = command.exits(if phase == Collecting { 0 } else { 3 });
            said.says("unkind panicked");
            said
        }
    };

    let report = only_run(out.path());
    assert_eq!(report["scenario"], "long-outage", "{said}");
    if phase != Collecting {
        assert_eq!(report["verdict"], "inconclusive", "{said}");
    }
    assert_eq!(said.has("the baseline is healthy"), matches!(phase, Faulted | Collecting), "{said}");
    assert_no_trace(home, &said);
}

/// A state folder in which the images are still to be built.
fn with_only_the_downloads(usual: &Path) -> TempDir {
    let home = tempfile::tempdir_in(usual.parent().unwrap()).unwrap();
    Command::new("cp").arg("-al").arg(usual.join("parts")).arg(home.path()).exits(0);
    home
}

fn reach(phase: Phase, mut running: Running) -> Running {
    match phase {
        Preparing => running.await_text("preparing the layer"),
        Creating => {
            running.await_text("creating the cluster");
            running.await_that("the node's container", GRACE, |_| ps().has("control-plane"));
        }
        Faulted => running.await_text(" stop: "),
        Collecting => running.await_text("scheduler.running"),
    }
    running
}

#[track_caller]
fn assert_no_trace(home: &Path, said: &Transcript) {
    let name = format!("{}/", home.display());
    let left =
        || processes().into_iter().filter(|process| process.command.contains(&name)).collect::<Vec<_>>();
    assert!(poll(GRACE, || left().is_empty().then_some(())).is_some(), "{:#?} after\n{said}", left());
    assert!(!fs::read_to_string("/proc/self/mountinfo").unwrap().contains(&name), "a mount is left\n{said}");
    let routes = Command::new("ip").args(["route", "show", "root", "10.213.0.0/16"]).exits(0).stdout;
    assert_eq!(routes, "", "{said}");
    assert_eq!(unkind("ps").env("UNKIND_HOME", home).exits(0).stdout, "", "{said}");
}
