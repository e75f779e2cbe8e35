//! The part of a probe that runs in the agent, and the way from the harness to it.

use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::{Samples, audit, certificate, command, dns, http, logs, schedule, tcp};
use crate::agent::Task;
use crate::cluster::Cluster;
use crate::history::{Cadence, Sample, Stamped};
use crate::scenario::Host;

/// The slowest pace of an agent whose samples are merged, since their delay adds to the probe's.
const REPORTS: Duration = Duration::from_millis(100);

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Remote {
    Http(http::Request),
    Tcp(SocketAddrV4),
    Dns(dns::Question),
    Logs(logs::Search),
    Audit(audit::Subject),
    /// The path of the file.
    Certificate(String),
    Command(command::Run),
    Pulse,
}

impl Remote {
    pub async fn samples(self, cadence: Cadence) -> Result<Samples> {
        Ok(match self {
            Self::Http(request) => request.samples(cadence),
            Self::Tcp(address) => tcp::samples(address, cadence),
            Self::Dns(question) => question.samples(cadence),
            Self::Logs(search) => search.samples(cadence).await?,
            Self::Audit(subject) => subject.samples(cadence),
            Self::Certificate(path) => certificate::samples(path, cadence),
            Self::Command(run) => run.samples(cadence),
            Self::Pulse => super::pulse::samples(cadence),
        })
    }

    /// Runs it on a machine, behind the words of `wrapper`.
    pub(super) fn start_on(
        self,
        cluster: &Arc<Cluster>,
        host: Host,
        wrapper: &[String],
        cadence: Cadence,
    ) -> Result<Samples> {
        let words = [wrapper, &Task::Sample { probe: self, cadence }.command()?[..]].concat();
        let lines = cluster.follow::<Stamped<Sample>>(host, words);
        Ok(lines.try_filter_map(|line| std::future::ready(Ok(line))).boxed())
    }
}

/// Gathers the tallies of several machines into one sample per tick.
pub fn merged(cluster: &Arc<Cluster>, remotes: Vec<(Host, Remote)>, cadence: Cadence) -> Result<Samples> {
    let reports = Cadence { every: cadence.every.min(REPORTS), ..cadence };
    let mut silent: Vec<Host> = remotes.iter().map(|(host, _)| *host).collect();
    let mut agents = Vec::new();
    for (host, remote) in remotes {
        agents.push((host, remote.start_on(cluster, host, &[], reports)?));
    }
    let mut vacuous = true;
    Ok(schedule::sequential(cadence, move || {
        let mut seen = Vec::new();
        for (host, samples) in &mut agents {
            for Stamped { item, .. } in schedule::backlog(samples)? {
                silent.retain(|other| *other != *host);
                vacuous &= item.vacuous;
                seen.extend(item.seen);
            }
        }
        let blind = silent.first().map(|host| format!("{host} has not reported"));
        Ok(Sample { seen, blind, vacuous, ..Sample::default() })
    }))
}
