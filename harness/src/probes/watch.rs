//! Whether a watch delivers every write, once and in order.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use etcd_client::WatchOptions;
use futures::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::sleep;
use unkind_agent::sampling::produced;
use unkind_agent::sampling::schedule::{self, Samples};
use unkind_agent::wait::{limited, seconds};
use unkind_core::history::{Cadence, Sample};
use unkind_core::vocabulary::metric::Metric;
use unkind_core::vocabulary::{Component, Hostname, Scope, Target, Unit};

use super::etcd_clients::Clients;
use super::probe::{Probe, token};
use crate::cluster::{Api, Cause, Cluster, Location, Patch, version_of};

const REOPEN: Duration = Duration::from_millis(250);
/// A watch that is further behind may be stuck, and then shows no gap because it shows nothing.
const MOST_BEHIND: usize = 10;
const OPEN_LIMIT: Duration = seconds(5);

/// Sets one value to 1, 2, 3 and so on, and checks what a watch on it receives. After a break, the
/// watch resumes from its last version.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct WatchProbe {
    /// `api` for a ConfigMap in `default`, or `etcd` for a key. With a `member` it is `etcd`.
    of: Option<Watched>,
    /// The etcd member that serves the watch. The writes still go to each member in turn.
    member: Option<Target>,
    /// The control plane whose API server serves the watch. The writes still go where any client's do.
    node: Option<Target>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Watched {
    Api,
    Etcd,
}

pub fn metrics() -> Vec<Metric> {
    vec![
        Metric::tally(
            "gaps",
            "acknowledged values that the watch skipped, unless it was told of a compaction",
        ),
        Metric::tally("reordered", "values that were not above the one before"),
        Metric::tally("breaks", "times that the watch ended"),
        Metric::gauge(
            "behind",
            Unit::Number,
            "values acknowledged but not yet received; 1 may just be on its way",
        ),
    ]
}

#[async_trait]
impl Probe for WatchProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn every(&self) -> Duration {
        Duration::from_millis(100)
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        ensure!(self.of.is_some() || self.member.is_some(), "give `of: api`, `of: etcd` or a `member`");
        let is_of_api = matches!(self.of, Some(Watched::Api));
        ensure!(
            self.member.is_none() || !is_of_api,
            "`member` goes with `of: etcd`; an API server is chosen with `node`"
        );
        ensure!(self.node.is_none() || is_of_api, "`node` goes with `of: api`");
        let component = if is_of_api { Component::KubeApiserver } else { Component::Etcd };
        self.member
            .iter()
            .chain(&self.node)
            .try_for_each(|server| scope.shape.runs(component, std::slice::from_ref(server)))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        let name = format!("unkind-watch-{}", token());
        let server = match self.member.as_ref().or(self.node.as_ref()) {
            Some(target) => Some(cluster.resolve_one(target).await?),
            None => None,
        };
        let store = match self.of.unwrap_or(Watched::Etcd) {
            Watched::Api => {
                let watcher = match server {
                    Some(host) => cluster.api_on(host).await?,
                    None => cluster.api.clone(),
                };
                let maps = Location::at("/api/v1/namespaces/default/configmaps");
                Store::Api {
                    writer: cluster.api.clone(),
                    watcher: watcher.into(),
                    location: Location { name: Some(name), ..maps },
                }
            }
            Watched::Etcd => {
                Store::Etcd { clients: Clients::new(cluster), server, key: format!("/unkind/{name}") }
            }
        };
        let version = store.set(0, OPEN_LIMIT).await?;
        // One channel for both, so that a write's fate is known before the next value can arrive.
        let mut news = produced(move |sender| async move {
            tokio::join!(store.keep_writing(cadence, &sender), store.keep_watching(version, &sender));
            Ok(())
        });
        let mut order = Order::default();
        Ok(schedule::sequential(cadence, move || Ok(order.sample(schedule::backlog(&mut news)?))))
    }
}

enum News {
    Acknowledged(usize),
    /// The write failed, and may still take effect at any time.
    Doubtful(usize),
    Opened,
    Received(usize),
    Broken(String),
    /// The store has said that it no longer has the history from which the watch would resume.
    Compacted,
}

type Sender = UnboundedSender<Result<News>>;

enum Store {
    Api { writer: Api, watcher: Box<Api>, location: Location },
    Etcd { clients: Clients, server: Option<Hostname>, key: String },
}

impl Store {
    /// Returns the version of the write.
    async fn set(&self, value: usize, limit: Duration) -> Result<i64> {
        match self {
            Self::Api { writer: api, location, .. } => {
                let data = json!({"value": value.to_string()});
                let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": location.name}, "data": data});
                let map = limited(limit, "a write", api.patch(&location.path(), Patch::Apply, &map)).await?;
                Ok(version_of(&map)?.parse()?)
            }
            Self::Etcd { clients, key, .. } => {
                let key = key.clone();
                let put = move |mut client: etcd_client::Client| async move {
                    client.put(key, value.to_string(), None).await
                };
                Ok(clients
                    .call(clients.in_turn(value)?, limit, put)
                    .await?
                    .header()
                    .context("no header")?
                    .revision())
            }
        }
    }

    async fn keep_writing(&self, cadence: Cadence, sender: &Sender) {
        for value in 1..usize::MAX {
            let written = self.set(value, cadence.timeout).await;
            sender
                .send(Ok(if written.is_ok() { News::Acknowledged(value) } else { News::Doubtful(value) }))
                .ok();
            sleep(cadence.every).await;
        }
    }

    async fn keep_watching(&self, mut version: i64, sender: &Sender) {
        for turn in 0..usize::MAX {
            let watched = self.watch(turn, &mut version, sender).await;
            // The API server has forgotten that version, and 0 asks for the present.
            if watched.as_ref().is_err_and(|error| Cause::of(error) == Some(Cause::Expired)) {
                version = 0;
                sender.send(Ok(News::Compacted)).ok();
            }
            let why = watched.map_or_else(|error| format!("{error:#}"), |()| "the watch ended".to_owned());
            sender.send(Ok(News::Broken(why))).ok();
            sleep(REOPEN).await;
        }
    }

    /// Receives what comes after `version`, and moves that along.
    async fn watch(&self, turn: usize, version: &mut i64, sender: &Sender) -> Result<()> {
        match self {
            Self::Api { watcher: api, location, .. } => {
                let mut events = api.watch(location, &version.to_string()).await?.boxed();
                sender.send(Ok(News::Opened)).ok();
                while let Some(event) = events.try_next().await? {
                    *version = version_of(&event.object)?.parse()?;
                    if !event.is_deletion {
                        let value = event.object["data"]["value"].as_str().context("the value has gone")?;
                        sender.send(Ok(News::Received(value.parse()?))).ok();
                    }
                }
            }
            Self::Etcd { clients, server, key } => {
                let (key, options) = (key.clone(), WatchOptions::new().with_start_revision(*version + 1));
                let open = move |mut client: etcd_client::Client| async move {
                    client.watch(key, Some(options)).await
                };
                let mut answers =
                    clients.call(server.map_or_else(|| clients.in_turn(turn), Ok)?, OPEN_LIMIT, open).await?;
                sender.send(Ok(News::Opened)).ok();
                while let Some(answer) = answers.message().await? {
                    if answer.canceled() {
                        if answer.compact_revision() > 0 {
                            *version = (answer.compact_revision() - 1).max(*version);
                            sender.send(Ok(News::Compacted)).ok();
                        }
                        bail!("etcd cancelled the watch: {}", answer.cancel_reason());
                    }
                    for pair in answer.events().iter().filter_map(etcd_client::Event::kv) {
                        *version = pair.mod_revision();
                        sender.send(Ok(News::Received(pair.value_str()?.parse()?))).ok();
                    }
                }
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Order {
    /// Acknowledged, and not yet received.
    awaited: BTreeSet<usize>,
    doubtful: BTreeSet<usize>,
    highest: usize,
    is_open: bool,
    /// The next value is a new start, as after a client's list.
    starts_afresh: bool,
}

impl Order {
    fn sample(&mut self, news: Vec<News>) -> Sample {
        let mut sample = Sample::default();
        for item in news {
            match item {
                News::Acknowledged(value) => self.awaited.extend((value > self.highest).then_some(value)),
                News::Doubtful(value) => self.doubtful.extend([value]),
                News::Compacted => self.starts_afresh = true,
                News::Opened => self.is_open = true,
                News::Received(value) => self.receive(value, &mut sample),
                // Failing to open it again is the same break.
                News::Broken(why) => {
                    if std::mem::take(&mut self.is_open) {
                        sample.count("breaks", &why);
                    }
                }
            }
        }
        sample.set("behind", self.awaited.len());
        if self.awaited.len() > MOST_BEHIND {
            let why = format!("the watch is {} values behind", self.awaited.len());
            sample.stale = ["gaps", "reordered"].map(|tally| (tally.to_owned(), why.clone())).into();
        }
        let blind = (!self.is_open).then(|| "the watch is not open".to_owned());
        Sample { blind, vacuous: self.highest == 0, ..sample }
    }

    fn receive(&mut self, value: usize, sample: &mut Sample) {
        if std::mem::take(&mut self.starts_afresh) {
            self.awaited.retain(|awaited| *awaited > value);
            self.highest = value;
            return;
        }
        let may_be_late = self.doubtful.remove(&value);
        if value <= self.highest && !may_be_late {
            sample.count("reordered", &format!("{value} came after {}", self.highest));
        }
        for skipped in self.awaited.range(..value) {
            sample.count("gaps", &format!("{skipped} was acknowledged, but {value} came first"));
        }
        self.awaited.retain(|awaited| *awaited > value);
        self.highest = self.highest.max(value);
    }
}

#[cfg(test)]
mod tests {
    use super::News::*;
    use super::*;

    fn tallies(news: Vec<News>) -> Vec<String> {
        Order::default().sample(news).seen.into_iter().map(|(tally, _)| tally).collect()
    }

    #[test]
    fn a_failed_write_may_land_late_or_never() {
        assert!(
            tallies(vec![Doubtful(1), Doubtful(2), Received(3), Acknowledged(3), Received(1), Received(4)])
                .is_empty()
        );
    }

    #[test]
    fn a_compaction_is_a_break_and_no_gap() {
        let before = || {
            vec![
                Opened,
                Received(1),
                Acknowledged(2),
                Acknowledged(3),
                Compacted,
                Broken("old".into()),
                Opened,
            ]
        };
        for resumed in [1, 3] {
            assert_eq!(tallies(before().into_iter().chain([Received(resumed)]).collect()), ["breaks"]);
        }
        assert_eq!(
            tallies(before().into_iter().chain([Received(1), Received(3)]).collect()),
            ["breaks", "gaps"]
        );
    }

    #[test]
    fn a_stuck_watch_cannot_vouch_for_gaps() {
        let after =
            |writes| Order::default().sample((1..=writes).map(Acknowledged).chain([Opened]).collect());
        assert!(after(2).stale.is_empty() && after(20).stale.contains_key("gaps"));
    }

    #[test]
    fn skips_repeats_and_breaks_each_count_once() {
        let news =
            vec![Opened, Acknowledged(1), Received(2), Received(2), Broken("a".into()), Broken("b".into())];
        assert_eq!(tallies(news), ["gaps", "reordered", "breaks"]);
    }
}
