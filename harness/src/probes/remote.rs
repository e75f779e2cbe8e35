//! The part of a probe that runs in the agent, and the way from the harness to it.

use std::net::SocketAddrV4;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::vantage::Post;
use super::{Samples, audit, certificate, command, dns, http, logs, schedule, tcp};
use crate::agent::Task;
use crate::agent::standing::is_alive;
use crate::clock::Moment;
use crate::cluster::{Cluster, Power};
use crate::history::{Cadence, Sample, Stamped};
use crate::scenario::Host;

/// The slowest pace of an agent whose samples are merged, since their delay adds to the probe's.
const REPORTS: Duration = Duration::from_millis(100);

/// An agent that is this far behind no longer vouches for its machine.
const SILENCE: Duration = Duration::from_millis(1500);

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
    async fn samples(self, cadence: Cadence) -> Result<Samples> {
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

    /// The network of a sandbox that has ended is taken down, and what fails then says nothing of a destination.
    pub async fn samples_beside(self, sandbox: Option<i32>, cadence: Cadence) -> Result<Samples> {
        let discount = move |sample: Stamped<Sample>| match sandbox.is_none_or(is_alive) {
            true => sample,
            false => Stamped { item: Sample::away(), ..sample },
        };
        Ok(self.samples(cadence).await?.map_ok(discount).boxed())
    }

    pub(super) fn start_on(self, cluster: &Arc<Cluster>, host: Host, cadence: Cadence) -> Result<Samples> {
        self.start_at(cluster, Post::on(host), cadence)
    }

    pub(super) fn start_at(
        self,
        cluster: &Arc<Cluster>,
        Post { host, pod, is_inside }: Post,
        cadence: Cadence,
    ) -> Result<Samples> {
        let sandbox = pod.filter(|_| is_inside);
        let enter =
            sandbox.into_iter().flat_map(|pid| ["nsenter".to_owned(), format!("--net=/proc/{pid}/ns/net")]);
        let words = enter.chain(Task::Sample { probe: self, cadence, sandbox }.command()?).collect();
        let lines = cluster.follow::<Stamped<Sample>>(host, words);
        Ok(lines.try_filter_map(|line| std::future::ready(Ok(line))).boxed())
    }
}

/// Gathers the tallies of several machines into one sample per tick.
pub fn merged(cluster: &Arc<Cluster>, remotes: Vec<(Host, Remote)>, cadence: Cadence) -> Result<Samples> {
    let reports = Cadence { every: cadence.every.min(REPORTS), ..cadence };
    let mut agents = Vec::new();
    for (host, remote) in remotes {
        agents.push((host, remote.start_on(cluster, host, reports)?, None));
    }
    let (cluster, mut vacuous) = (cluster.clone(), true);
    Ok(schedule::sequential(cadence, move || {
        let (mut seen, mut blind) = (Vec::new(), None);
        for (host, samples, heard) in &mut agents {
            for Stamped { at, item } in schedule::backlog(samples)? {
                *heard = Some(at);
                vacuous &= item.vacuous;
                seen.extend(item.seen);
            }
            // Nothing is written on a machine that is off or frozen.
            if cluster.power(*host).0 != Power::On {
                *heard = Some(Moment::now());
            }
            if heard.is_none_or(|heard: Moment| heard.elapsed() > SILENCE) {
                blind = Some(format!("the reader on {host} is silent"));
            }
        }
        Ok(Sample { seen, blind, vacuous, ..Sample::default() })
    }))
}
