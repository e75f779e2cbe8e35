//! The new lines of a log.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::sleep;
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::{Component, Pods};

use crate::inside::containers::relabelled_inventory;
use crate::inside::logs::{Tail, of_pod};
use crate::inside::processes::state;
use crate::inside::supervisor;
use crate::protocol::{Containers, LogFilter, LogSource};
use crate::sampling::produced;
use crate::sampling::schedule::{self, Samples};
use crate::wait::{seconds, until};

/// The lines of one report that keep their text. The rest are only counted.
const QUOTED: usize = 3;

const PAUSE: Duration = Duration::from_millis(200);

impl LogFilter {
    pub async fn samples(self, cadence: Cadence) -> Result<Samples> {
        let pattern = Regex::new(&self.matching)?;
        Ok(match self.source {
            LogSource::Unit(unit) => {
                let mut lines = produced(move |sender| async move {
                    // Just after a boot there may be no journal yet, and then journalctl exits.
                    loop {
                        follow_journal(unit, |line| drop(sender.send(Ok(line)))).await?;
                        sleep(PAUSE).await;
                    }
                });
                schedule::sequential(cadence, move || {
                    Ok(counted(&pattern, schedule::backlog::<String>(&mut lines)?.iter().map(String::as_str)))
                })
            }
            LogSource::ExternalEtcd => tail(supervisor::LOG, cadence, move |lines| {
                counted(&pattern, lines.iter().map(String::as_str))
            }),
            LogSource::Pods(containers) => tail_pods(containers, pattern, cadence).await?,
        })
    }
}

async fn follow_journal(unit: Component, emit: impl Fn(String)) -> Result<()> {
    let mut command = Command::new("journalctl");
    // `--merge`, because each boot has a machine id of its own.
    command.args(["--merge", "-q", "-f", "-n0", "-ocat", "-u", unit.name()]);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("journalctl has no output")?).split(b'\n');
    let read = async {
        while let Some(line) = lines.next_segment().await? {
            emit(String::from_utf8_lossy_owned(line));
        }
        Ok(())
    };
    // Its silence would read as a quiet log.
    let paused = async {
        while child.id().and_then(|pid| state(pid.try_into().ok()?)) != Some('T') {
            sleep(PAUSE).await;
        }
        anyhow::bail!("journalctl hangs")
    };
    tokio::select! {
        ended = read => ended,
        ended = paused => ended,
    }
}

/// Makes each sample from the lines that a file has gained.
pub fn tail(path: &str, cadence: Cadence, read: impl Fn(&[String]) -> Sample + Send + 'static) -> Samples {
    let files = [PathBuf::from(path)];
    let mut tail = Tail::from_the_end_of(&files);
    schedule::sequential(cadence, move || {
        let vacuous = !files.iter().any(|file| file.exists());
        Ok(Sample { vacuous, ..read(&tail.new_lines(&files)) })
    })
}

/// The name of each pod's log folder, and whether it is one of these pods.
type Folders = BTreeMap<String, bool>;

async fn folders(pods: &Pods) -> Result<Folders> {
    let all = relabelled_inventory().await?.0.into_iter();
    Ok(all.map(|pod| (format!("{}_{}_{}", pod.namespace, pod.name, pod.uid), pod.is_in(pods))).collect())
}

async fn tail_pods(
    Containers { pods, name, .. }: Containers,
    pattern: Regex,
    cadence: Cadence,
) -> Result<Samples> {
    let files = move |folders: &Folders, matching: bool| -> Vec<PathBuf> {
        let all = folders
            .iter()
            .filter(|(_, matches)| **matches == matching)
            .flat_map(|(folder, _)| of_pod(folder));
        all.filter(|(container, _)| name.as_ref().is_none_or(|name| name == container))
            .map(|(_, file)| file)
            .collect()
    };
    // Without a first list, the old lines of pods that are already there would count as new.
    let mut known = until(seconds(120), "the container runtime", || folders(&pods)).await?;
    let mut tail = Tail::from_the_end_of(&[files(&known, true), files(&known, false)].concat());
    let mut updates = produced(move |sender| async move {
        loop {
            sleep(PAUSE).await;
            // No pod can start while the runtime is away.
            sender.send(Ok(folders(&pods).await.unwrap_or_default())).ok();
        }
    });
    let mut vacuous = true;
    Ok(schedule::sequential(cadence, move || {
        for update in schedule::backlog::<Folders>(&mut updates)? {
            // What a pod wrote before it gained a label does not count.
            tail.pass_over(&files(&update, false));
            known.extend(update);
        }
        let files = files(&known, true);
        vacuous &= files.is_empty();
        let lines = tail.new_lines(&files);
        Ok(Sample { vacuous, ..counted(&pattern, lines.iter().map(|line| message(line))) })
    }))
}

/// A container's line, without the time, the stream and the flag that the runtime puts first.
fn message(line: &str) -> &str {
    line.splitn(4, ' ').nth(3).unwrap_or_default()
}

fn counted<'a>(pattern: &Regex, lines: impl Iterator<Item = &'a str>) -> Sample {
    let mut sample = Sample::default();
    for (index, line) in lines.filter(|line| pattern.is_match(line)).enumerate() {
        sample.count("lines", if index < QUOTED { line } else { "" });
    }
    sample
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_match_counts_and_the_first_few_are_quoted() {
        let lines =
            ["2020-01-01T00:00:00Z stderr F lost the leader", "2020-01-01T00:00:00Z stdout F fine"].repeat(5);
        let sample = counted(&Regex::new("^lost").unwrap(), lines.into_iter().map(message));
        let texts: Vec<_> = sample.seen.iter().map(|(_, text)| text.as_str()).collect();
        assert_eq!(texts, ["lost the leader", "lost the leader", "lost the leader", "", ""]);
    }
}
