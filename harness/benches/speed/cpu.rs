//! How much processor time the whole machine uses, and on which programs.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{JoinHandle, available_parallelism, spawn};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::driver::show;

const LISTED: usize = 12;

/// In seconds: user, nice, system and interrupts.
fn busy() -> Result<f64> {
    let stat = fs::read_to_string("/proc/stat")?;
    let counts: Vec<f64> =
        stat.split_whitespace().skip(1).take(7).map(str::parse).collect::<Result<_, _>>()?;
    Ok([0, 1, 2, 5, 6].iter().filter_map(|column| counts.get(*column)).sum::<f64>() / 100.0)
}

/// A process's name, and the seconds that it has used.
pub fn used_by(process: &Path) -> Option<(String, f64)> {
    let stat = fs::read_to_string(process.join("stat")).ok()?;
    let (name, rest) = stat.split_once(" (")?.1.rsplit_once(") ")?;
    // After the name come the state, ten fields, and user and system time in hundredths.
    let ticks: Option<f64> = rest.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<f64>().ok()).sum();
    let name = if name == "ld.so" { "unkind's agents" } else { name.split('/').next()? };
    Some((name.to_owned(), ticks? / 100.0))
}

fn processes() -> HashMap<String, (String, f64)> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let numbered = entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
    numbered
        .filter(|(id, _)| id.parse::<u32>().is_ok())
        .filter_map(|(id, path)| Some((id, used_by(&path)?)))
        .collect()
}

pub struct Spent {
    before: f64,
    stop: Sender<()>,
    by_name: JoinHandle<BTreeMap<String, f64>>,
}

impl Spent {
    /// It looks once a second, and so misses the programs that are briefer.
    pub fn from_now() -> Result<Self> {
        let (stop, stopped) = channel();
        let by_name = spawn(move || {
            let (mut by_name, mut earlier) = (BTreeMap::new(), processes());
            while stopped.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                let now = processes();
                for (id, (name, used)) in &now {
                    let before = earlier.get(id).map_or(0.0, |(_, used)| *used);
                    *by_name.entry(name.clone()).or_default() += (used - before).max(0.0);
                }
                earlier = now;
            }
            by_name
        });
        Ok(Self { before: busy()?, stop, by_name })
    }

    pub fn show(self, seconds: f64) -> Result<()> {
        let all = busy()? - self.before;
        let floor = show(
            "  its floor, if no core were ever idle",
            "s",
            [all / available_parallelism().map_or(1, NonZeroUsize::get) as f64],
        );
        show("  against that floor", "times", [seconds / floor]);
        drop(self.stop);
        let mut by_name = Vec::from_iter(self.by_name.join().ok().context("the count of processes failed")?);
        by_name.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        by_name.truncate(LISTED);
        by_name.push((
            "brief programs, and the rest".to_owned(),
            all - by_name.iter().map(|(_, used)| used).sum::<f64>(),
        ));
        by_name.iter().for_each(|(name, used)| _ = show(&format!("    {name}"), "%", [100.0 * used / all]));
        Ok(())
    }
}
