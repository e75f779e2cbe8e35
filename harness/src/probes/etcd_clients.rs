//! A kept connection to each etcd member, since a handshake per sample would be load.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use etcd_client::Client;
use tokio::time::timeout;

use crate::cluster::Cluster;
use crate::scenario::Host;

#[derive(Clone)]
pub struct Clients {
    cluster: Arc<Cluster>,
    kept: Arc<Mutex<BTreeMap<Host, Client>>>,
}

impl Clients {
    pub fn new(cluster: &Arc<Cluster>) -> Self {
        Self { cluster: cluster.clone(), kept: Arc::default() }
    }

    /// Asked each time, because a step may add a member.
    pub fn hosts(&self) -> Vec<Host> {
        self.cluster.members().iter().map(|member| member.host).collect()
    }

    pub fn in_turn(&self, turn: usize) -> Result<Host> {
        self.hosts().into_iter().cycle().nth(turn % self.hosts().len().max(1)).context("etcd has no members")
    }

    fn kept(&self) -> MutexGuard<'_, BTreeMap<Host, Client>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes one call to one member. After a failure, the next call connects afresh.
    pub async fn call<T, F>(&self, host: Host, limit: Duration, call: impl FnOnce(Client) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, etcd_client::Error>>,
    {
        let known = self.kept().get(&host).cloned();
        let work = async move {
            let client = match known {
                Some(client) => client,
                None => self.cluster.member(host).client().await?,
            };
            self.kept().insert(host, client.clone());
            anyhow::Ok(call(client).await?)
        };
        let result = timeout(limit, work).await.context("no answer in time").and_then(|result| result);
        if result.is_err() {
            self.kept().remove(&host);
        }
        result
    }
}
