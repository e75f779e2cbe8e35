//! How exact the probes are, and what they and their history cost.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::cpu::used_by;
use crate::driver::{ROUNDS, file, passed, run, scratch, seconds_of, show, unkind};

pub fn outage() -> Result<()> {
    let out = scratch()?;
    seconds_of(&run(file("outage.yaml"), &[], out.path()))?;
    let (run, events) = passed(out.path())?;
    let details = events.iter().filter_map(|event| event["acted"]["detail"].as_str());
    let mut errors = Vec::new();
    for (detail, check) in details.zip(&run.checks) {
        let (_, micros) = detail.rsplit_once(' ').context("the script printed no length")?;
        let measured = humantime::parse_duration(&check.observed)?;
        errors.push((measured.as_secs_f64() * 1e3 - micros.parse::<f64>()? / 1e3).abs());
    }
    ensure!(errors.len() == ROUNDS, "only {} outages were measured", errors.len());
    show("error in an outage's length", "ms", errors);
    Ok(())
}

/// What some processes have used.
#[derive(Clone)]
struct Usage {
    seconds: f64,
    megabytes: f64,
}

impl Usage {
    fn of(processes: &[PathBuf]) -> Result<Self> {
        let mut usage = Self { seconds: 0.0, megabytes: 0.0 };
        for process in processes {
            usage.seconds += used_by(process).context("a process has ended")?.1;
            // Proportional, since the agents share one binary.
            let memory = fs::read_to_string(process.join("smaps_rollup"))?;
            let size = memory.lines().find_map(|line| line.strip_prefix("Pss:")?.strip_suffix("kB"));
            usage.megabytes += size.context("no Pss")?.trim().parse::<f64>()? * 1024.0 / 1e6;
        }
        Ok(usage)
    }
}

fn agents() -> Result<Vec<PathBuf>> {
    let is_agent =
        |path: &PathBuf| fs::read(path.join("cmdline")).is_ok_and(|line| line.starts_with(b"/opt/unkind/"));
    Ok(fs::read_dir("/proc")?.flatten().map(|entry| entry.path()).filter(is_agent).collect())
}

pub fn load() -> Result<()> {
    for (length, connections) in [(10, "new"), (10, "kept"), (100, "kept")] {
        println!("10 probes at 100 samples a second, for {length}s, on {connections} connections");
        let flags = [format!("--set=length={length}s"), format!("--set=kept={}", connections == "kept")];
        let out = scratch()?;
        let running = run(file("load.yaml"), &flags.each_ref().map(String::as_str), out.path()).reader()?;
        let mut lines = BufReader::new(&running).lines().map_while(Result::ok);
        lines.find(|line| line.contains("the baseline is healthy")).context("the probes did not start")?;
        let harness = running.pids().iter().map(|pid| format!("/proc/{pid}").into()).collect();
        watch(&[("the harness", harness), ("its agents", agents()?)], Duration::from_secs(length - 1))?;
        lines.for_each(drop);
        show("  events", "", [passed(out.path())?.1.len() as f64]);

        let folder = out.path().as_os_str();
        let judge = || seconds_of(&unkind(["judge".as_ref(), folder]));
        let render = || {
            let copy = scratch()?;
            seconds_of(&unkind(["report".as_ref(), folder, "--out".as_ref(), copy.path().as_os_str()]))
        };
        show("  judge", "s", (0..ROUNDS).map(|_| judge()).collect::<Result<Vec<_>>>()?);
        show("  report", "s", (0..ROUNDS).map(|_| render()).collect::<Result<Vec<_>>>()?);
        show("  the page", "kB", [fs::metadata(out.path().join("index.html"))?.len() as f64 / 1e3]);
    }
    Ok(())
}

/// Shows what each group of processes uses, in five equal parts of a time.
fn watch(groups: &[(&str, Vec<PathBuf>)], length: Duration) -> Result<()> {
    let mut readings = vec![Vec::new(); groups.len()];
    for round in 0..=ROUNDS {
        if round > 0 {
            sleep(length / u32::try_from(ROUNDS)?);
        }
        for ((_, processes), own) in groups.iter().zip(&mut readings) {
            own.push((Instant::now(), Usage::of(processes)?));
        }
    }
    for ((name, _), own) in groups.iter().zip(&readings) {
        let parts = own.iter().zip(&own[1..]);
        let shares =
            parts.map(|((from, old), (to, new))| (new.seconds - old.seconds) / (*to - *from).as_secs_f64());
        show(&format!("  {name}"), "% of a core", shares.map(|share| share * 100.0));
        show(&format!("  {name}"), "MB", own[1..].iter().map(|(_, usage)| usage.megabytes));
    }
    Ok(())
}
