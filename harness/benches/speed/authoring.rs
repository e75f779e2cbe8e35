//! What somebody waits for who is writing a scenario.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use duct::ReaderHandle;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::driver::{ROUNDS, file, repository, scratch, seconds_of, show, unkind};

/// `unkind watch` on a copy of ready.yaml.
struct Watching<'a> {
    output: BufReader<&'a ReaderHandle>,
    scenario: &'a Path,
    text: String,
}

impl Watching<'_> {
    fn await_line(&mut self, text: &str) -> Result<()> {
        let found = (&mut self.output).lines().map_while(Result::ok).find(|line| line.contains(text));
        found.map(drop).with_context(|| format!("`watch` ended before it said `{text}`"))
    }

    /// The seconds from saving an edit until this line.
    fn time(&mut self, old: &str, new: &str, line: &str) -> Result<f64> {
        self.text = self.text.replace(old, new);
        let saved = Instant::now();
        fs::write(self.scenario, &self.text)?;
        self.await_line(line).map(|()| saved.elapsed().as_secs_f64())
    }
}

/// The seconds from a save to the first step, after an edit to a step and after one to a probe, and then from a save
/// of new bounds to their verdict.
pub fn time_saves() -> Result<[f64; 3]> {
    let work = scratch()?;
    let scenario = work.path().join("ready.yaml");
    let text = fs::read_to_string(file("ready.yaml"))?.replace("../../..", &repository().to_string_lossy());
    fs::write(&scenario, &text)?;
    let running = unkind([
        "watch".as_ref(),
        scenario.as_os_str(),
        "--out".as_ref(),
        work.path().join("out").as_os_str(),
    ]);
    let running = running.unchecked().reader()?;
    let mut watching = Watching { output: BufReader::new(&running), scenario: &scenario, text };
    let mut timed = || {
        watching.await_line("the next cluster is ready")?;
        let step = watching.time("for: 2s", "for: 3s", "[1/1]")?;
        watching.await_line("the next cluster is ready")?;
        let probe = watching.time("{ingress: /}", "{ingress: /index.html}", "[1/1]")?;
        watching.await_line("watching for a save")?;
        anyhow::Ok([step, probe, watching.time("errors: 0", "errors: ..1", "pass  ready")?])
    };
    let times = timed();
    running.pids().into_iter().try_for_each(|id| kill(Pid::from_raw(id.cast_signed()), Signal::SIGINT))?;
    watching.output.lines().map_while(Result::ok).for_each(drop);
    times
}

/// `check` on a scenario with 2,000 objects, alone and with a matrix.
pub fn check() -> Result<()> {
    let work = scratch()?;
    let web = fs::read_to_string(repository().join("scenarios/workloads/web.yaml"))?;
    let copies =
        (0..2000 / web.matches("\nkind:").count()).map(|copy| web.replace("web", &format!("web{copy}")));
    fs::write(work.path().join("app.yaml"), copies.collect::<Vec<_>>().join("---\n"))?;
    let time = |runs: usize| {
        let lengths = Vec::from_iter((1..=runs).map(|seconds| format!("{seconds}s"))).join(", ");
        let scenario = work.path().join("scenario.yaml");
        let rest = "setup: [{apply: app.yaml}]\nsteps: [{for: $length}]";
        fs::write(
            &scenario,
            format!("version: 1\nparams: {{length: 1s}}\nmatrix: {{length: [{lengths}]}}\n{rest}"),
        )?;
        let times =
            (0..ROUNDS).map(|_| Ok(1e3 * seconds_of(&unkind(["check".as_ref(), scenario.as_os_str()]))?));
        anyhow::Ok(show(&format!("check, on a matrix of {runs}"), "ms", times.collect::<Result<Vec<_>>>()?))
    };
    let (one, many) = (time(1)?, time(16)?);
    show("  against one run", "times", [many / one]);
    Ok(())
}
