//! Long-lived streams from a cluster, which outlast the restarts that a scenario causes.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::api::{Location, WatchEvent, text};
use super::census::Census;
use super::{Change, Cluster, Power, produced};
use crate::agent::{Inventory, Task};
use crate::clock::Moment;
use crate::history::Event;
use crate::scenario::Host;
use crate::wait::{seconds, until};

/// A node that is silent for longer than this cannot be vouched for.
const SILENCE: Duration = seconds(5);

impl Cluster {
    /// The lines of an agent. `None` says that the scenario stopped its machine; the agent starts
    /// again when the machine does. Any other end is an error.
    pub fn follow<T: DeserializeOwned + Send + 'static>(
        self: &Arc<Self>,
        host: Host,
        words: Vec<String>,
    ) -> BoxStream<'static, Result<Option<T>>> {
        let cluster = self.clone();
        produced(|sender| async move {
            loop {
                let (power, stops) = cluster.power(host);
                if power != Power::On {
                    sleep(Duration::from_millis(50)).await;
                    continue;
                }
                let relayed = async {
                    let mut lines = cluster.machine(host).stream(words.clone()).await?.boxed();
                    while let Some(item) = lines.try_next().await? {
                        sender.send(Ok(Some(item))).ok();
                    }
                    anyhow::Ok(())
                };
                let end = relayed.await.err().unwrap_or_else(|| anyhow!("it exited"));
                ensure!(cluster.power(host).1 > stops, "the agent on {host} stopped: {end:#}");
                sender.send(Ok(None)).ok();
            }
        })
    }

    pub fn census(&self) -> MutexGuard<'_, Census> {
        self.census.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails if a node is silent for a reason that is not the scenario's own.
    pub fn check_census(&self) -> Result<()> {
        for node in self.shape.nodes() {
            let heard = self
                .census()
                .nodes
                .get(&node)
                .map(|view| view.heard)
                .ok_or(anyhow!("{node} has not reported"))?;
            let is_silent = heard.is_some_and(|heard| heard.elapsed() > SILENCE);
            ensure!(
                !is_silent || self.power(node).0 != Power::On,
                "the runtime on {node} cannot be observed"
            );
        }
        Ok(())
    }

    pub async fn await_census(&self) -> Result<()> {
        until(seconds(30), "the nodes' runtimes", || async { self.check_census() }).await
    }

    /// Keeps the census, and yields container changes and Kubernetes warnings.
    pub fn observe(self: &Arc<Self>) -> Result<BoxStream<'static, Result<Event>>> {
        let mut streams = vec![self.warnings(), self.follow_pods()];
        for node in self.shape.nodes() {
            let cluster = self.clone();
            let reports = self.follow::<Option<Inventory>>(node, Task::WatchInventory.command()?);
            let changes = reports.map_ok(move |report| {
                let (mut census, now) = (cluster.census(), Some(Moment::now()));
                let changes = match report {
                    Some(Some(inventory)) => census.update(node, inventory, now),
                    Some(None) => {
                        census.nodes.entry(node).and_modify(|view| view.heard = now);
                        Vec::new()
                    }
                    None => census.update(node, Inventory::default(), None),
                };
                stream::iter(changes).map(|change| Ok(Event::Container(change)))
            });
            streams.push(changes.try_flatten().boxed());
        }
        Ok(stream::select_all(streams).boxed())
    }

    fn warnings(&self) -> BoxStream<'static, Result<Event>> {
        let warning = |change| {
            let Change::Event(WatchEvent { object: event, r#type }) = change else { return None };
            (r#type != "DELETED" && event["type"] == "Warning").then(|| Event::Warning {
                object: format!(
                    "{}/{}",
                    text(&event, "/involvedObject/kind"),
                    text(&event, "/involvedObject/name")
                ),
                reason: text(&event, "/reason").to_owned(),
                message: text(&event, "/message").to_owned(),
            })
        };
        let changes = self.api.changes(Location::at("/api/v1/events"));
        changes.try_filter_map(move |change| std::future::ready(Ok(warning(change)))).boxed()
    }

    /// Learns every Secret's values, so that they can be kept out of what is saved.
    pub fn learn_secrets(self: &Arc<Self>) -> BoxStream<'static, Result<Event>> {
        let secrets = self.secrets.clone();
        let learn = move |change| {
            match change {
                Change::Listed(all) => all.iter().for_each(|secret| secrets.learn(secret)),
                Change::Event(event) => secrets.learn(&event.object),
                Change::Broken(_) => {}
            }
            std::future::ready(Ok(None))
        };
        self.api.changes(Location::at("/api/v1/secrets")).try_filter_map(learn).boxed()
    }
}
