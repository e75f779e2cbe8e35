//! How long a cluster takes to come and go, and a suite to run.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::authoring::time_saves;
use crate::cpu::Spent;
use crate::driver::{ROUNDS, file, passed, repository, run, runs, scratch, seconds_of, show, unkind};

struct Timing {
    ready: f64,
    teardown: f64,
    warm: bool,
}

fn time_run(flags: &[&str]) -> Result<Timing> {
    let out = scratch()?;
    seconds_of(&run(file("ready.yaml"), flags, out.path()))?;
    let (run, events) = passed(out.path())?;
    let at = |name: &str| events.iter().find(|event| event.get(name).is_some())?["at"].as_f64();
    let (finished, end) = at("finished").zip(at("end")).context("the run has no end")?;
    let ready = run.seconds.ready.context("the cluster was never ready")?;
    Ok(Timing { ready, teardown: (end - finished) / 1e6, warm: run.warm })
}

pub fn start() -> Result<()> {
    let said = unkind(["prepare".as_ref(), file("ready.yaml").as_os_str()]).read()?;
    let (_, home) = said.rsplit_once("prepared, in ").context("`prepare` names no state folder")?;
    let work = scratch()?;
    let isolated = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "bash"];
    let script = [file("plain-kind.sh"), repository(), home.into(), work.path().into()];
    let plain_kind = duct::cmd("unshare", isolated.map(Into::into).into_iter().chain(script));

    // Each side first warms what it can: the checkpoint, and the page cache.
    time_run(&[])?;
    plain_kind.read()?;
    let (mut plain, mut cold, mut warm, mut saves) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        plain.push(plain_kind.read()?.parse::<f64>()? / 1000.0);
        cold.push(time_run(&["--cold"])?);
        warm.push(time_run(&[])?);
        saves.push(time_saves()?);
    }
    ensure!(warm.iter().all(|timing| timing.warm), "a run did not use its checkpoint");

    let plain = show("ready, plain kind", "s", plain);
    for (name, timings) in [("cold", &cold), ("warm", &warm)] {
        let ready = show(&format!("ready, {name}"), "s", timings.iter().map(|timing| timing.ready));
        show("  against plain kind", "times", [ready / plain]);
    }
    for (index, what) in
        ["a step, to the first step", "a probe, to the first step", "a bound, to its verdict"]
            .iter()
            .enumerate()
    {
        let took = show(&format!("watch, from saving {what}"), "s", saves.iter().map(|times| times[index]));
        show("  against plain kind", "times", [took / plain]);
    }
    show("teardown, with logs", "s", warm.iter().map(|timing| timing.teardown));
    Ok(())
}

/// The state folder, after preparing more and more in an empty one.
pub fn disk() -> Result<()> {
    let home = scratch()?;
    for (what, scenarios) in [("etcd-split", &["etcd-split"][..]), ("the catalogue", &["catalogue"])] {
        let prepare = unkind(["prepare"].iter().chain(scenarios)).env("UNKIND_HOME", home.path());
        show(&format!("preparing {what}"), "s", [seconds_of(&prepare)?]);
        let used = duct::cmd!("du", "--summarize", "--block-size=1", home.path()).read()?;
        show(
            "  the state folder",
            "GB",
            [used.split_whitespace().next().context("no size")?.parse::<f64>()? / 1e9],
        );
    }
    Ok(())
}

/// The same from release to release, so that figures compare.
const INCIDENTS: [&str; 16] = [
    "control-plane-node-loss",
    "duplicate-ciliumnode",
    "empty-etcd-api-restart",
    "empty-etcd",
    "etcd-cert-expiry",
    "etcd-leader-loss",
    "etcd-peer-reverse-dns",
    "etcd-restore-revision",
    "etcd-split-kubelet-restart",
    "etcd-split",
    "kubelet-dead-connection",
    "kubelet-restart-etcd-down",
    "kubelet-restart-readiness",
    "service-write-conflict",
    "worker-reboot-etcd-down",
    "workers-cut-off",
];

/// One round, since five would take hours.
pub fn suite() -> Result<()> {
    let time = |name: &str, flags: &[&str]| {
        let (out, spent) = (scratch()?.keep(), Spent::from_now()?);
        let seconds = seconds_of(&run(INCIDENTS[0], &[&INCIDENTS[1..], flags].concat(), &out))?;
        let runs = runs(&out)?;
        let warm = runs.iter().filter(|run| run.warm).count();
        let verdicts: BTreeMap<_, _> = runs.into_iter().map(|run| (run.scenario, run.verdict)).collect();
        let passes = verdicts.values().filter(|verdict| *verdict == "pass").count();
        show(&format!("the incidents, {name}"), "s", [seconds]);
        println!(
            "  {passes} of {} pass, {warm} were warm; the report is in {}",
            verdicts.len(),
            out.display()
        );
        spent.show(seconds)?;
        anyhow::Ok((seconds, verdicts))
    };
    seconds_of(&unkind(["prepare"].iter().chain(&INCIDENTS)))?;
    time("storing checkpoints", &[])?;
    let (together, verdicts) = time("default jobs", &[])?;
    let (alone, expected) = time("--jobs 1 --cold", &["--jobs", "1", "--cold"])?;
    show("  default jobs against that", "times", [together / alone]);
    ensure!(verdicts == expected, "the verdicts differ: {verdicts:#?} and {expected:#?}");
    Ok(())
}
