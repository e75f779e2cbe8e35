//! Watches that stay open for as long as a run lasts.

use std::time::Duration;

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::sleep;
use unkind_agent::sampling::produced;
use unkind_agent::wait::{limited, seconds};

use super::answer::{Cause, WatchEvent, items, version_of};
use super::api::Api;
use super::location::Location;

/// How long one watch behind a load balancer lasts, and how long its server may then take over anything.
const ROUND: Duration = seconds(1);
const PATIENCE: Duration = seconds(2);

/// What a watch that is kept open says.
pub enum Change<T = Value> {
    /// The watch has started, or started again, from this list.
    Listed(Vec<T>),
    Event(WatchEvent<T>),
    Broken(String),
}

impl Api {
    /// Lists and watches for ever. It comes back at once after a break, where a stock back-off
    /// would distort recovery times.
    pub fn changes(&self, location: Location) -> BoxStream<'static, Result<Change>> {
        let api = self.clone();
        produced(|sender| async move {
            let tell = |change| drop(sender.send(Ok(change)));
            loop {
                let watched = match api.is_balanced {
                    true => api.reconnected()?.watch_warily(&location, tell).await,
                    false => api.watch_to_the_end(&location, tell).await,
                };

                // A short watch gets no bookmarks, so a quiet one's version ages. The next list catches up.
                if api.is_balanced
                    && watched.as_ref().is_err_and(|error| Cause::of(error) == Some(Cause::Expired))
                {
                    sleep(Duration::from_millis(10)).await;
                    continue;
                }
                tell(Change::Broken(
                    watched.map_or_else(|error| format!("{error:#}"), |()| "the watch ended".into()),
                ));
                sleep(Duration::from_millis(250)).await;
            }
        })
    }

    /// The changes to objects of a kind that we know.
    pub fn changes_of<T: DeserializeOwned + 'static>(
        &self,
        location: Location,
    ) -> BoxStream<'static, Result<Change<T>>> {
        let typed = |change: Result<Change>| {
            Ok(match change? {
                Change::Listed(all) => {
                    Change::Listed(all.iter().map(T::deserialize).collect::<Result<_, _>>()?)
                }
                Change::Event(WatchEvent { is_deletion, object }) => {
                    Change::Event(WatchEvent { is_deletion, object: T::deserialize(&object)? })
                }
                Change::Broken(why) => Change::Broken(why),
            })
        };
        self.changes(location).map(typed).boxed()
    }

    /// What silences a lone API server stops the writers too.
    async fn watch_to_the_end(&self, location: &Location, tell: impl Fn(Change)) -> Result<()> {
        let list = self.list(location).await?;
        let mut events = self.watch(location, version_of(&list)?).await?.boxed();
        tell(Change::Listed(items(&list).to_vec()));
        while let Some(event) = events.try_next().await? {
            tell(Change::Event(event));
        }
        Ok(())
    }

    /// One of several API servers can hang, or lose its etcd, while the others take writes. So after each
    /// short watch the server must answer a read from etcd, on the same connection.
    async fn watch_warily(&self, location: &Location, tell: impl Fn(Change)) -> Result<()> {
        let list = limited(PATIENCE * 2, "the API server", self.list(location)).await?;
        let mut version = version_of(&list)?.to_owned();
        tell(Change::Listed(items(&list).to_vec()));
        loop {
            let options = format!("watch=true&timeoutSeconds={}", ROUND.as_secs());
            let path = format!("{}{options}&resourceVersion={version}", location.list_path());
            let round = async {
                let mut events = self.watch_path(&path).await?.boxed();
                while let Some(event) = events.try_next().await? {
                    version_of(&event.object)?.clone_into(&mut version);
                    tell(Change::Event(event));
                }
                self.get("/api/v1/namespaces/default").await
            };
            limited(ROUND + PATIENCE, "the watch's API server", round).await?;
        }
    }
}
