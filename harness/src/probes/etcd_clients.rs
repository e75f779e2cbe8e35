//! A kept connection to each etcd member, since a handshake per sample would be load.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use etcd_client::Client;
use tokio::time::timeout;
use unkind_agent::clock::Monotonic;
use unkind_core::moment::Moment;
use unkind_core::vocabulary::Hostname;

use crate::cluster::Cluster;

/// The least time between two connections to a member. One for each failed call would be a storm of
/// handshakes that keeps a slow member from recovering.
const RECONNECT: Duration = Duration::from_millis(500);

struct Kept {
    client: Client,
    made: Moment,
}

#[derive(Clone)]
pub struct Clients {
    cluster: Arc<Cluster>,
    kept: Arc<Mutex<BTreeMap<Hostname, Kept>>>,
}

impl Clients {
    pub fn new(cluster: &Arc<Cluster>) -> Self {
        Self { cluster: cluster.clone(), kept: Arc::default() }
    }

    /// Asked each time, because a step may add a member.
    pub fn hosts(&self) -> Vec<Hostname> {
        self.cluster.etcd.members().iter().map(|member| member.host).collect()
    }

    pub fn in_turn(&self, turn: usize) -> Result<Hostname> {
        self.hosts().into_iter().cycle().nth(turn % self.hosts().len().max(1)).context("etcd has no members")
    }

    fn kept(&self) -> MutexGuard<'_, BTreeMap<Hostname, Kept>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes one call to one member. A time-out keeps the connection, and any other failure renews it.
    pub async fn call<T, F>(
        &self,
        host: Hostname,
        limit: Duration,
        call: impl FnOnce(Client) -> F,
    ) -> Result<T>
    where
        F: Future<Output = Result<T, etcd_client::Error>>,
    {
        let known = self.kept().get(&host).map(|kept| kept.client.clone());
        let work = async move {
            let client = match known {
                Some(client) => client,
                None => self.cluster.etcd.member(host).client().await?,
            };
            self.kept().entry(host).or_insert_with(|| Kept { client: client.clone(), made: Moment::now() });
            call(client).await.map_err(unwrapped)
        };
        let result = timeout(limit, work).await.context("no answer in time")?;
        if result.is_err() {
            self.kept().retain(|member, kept| *member != host || kept.made.elapsed() < RECONNECT);
        }
        result
    }
}

/// The client's error hides its cause, which says how the call failed.
fn unwrapped(error: etcd_client::Error) -> anyhow::Error {
    match error {
        etcd_client::Error::IoError(inner) => inner.into(),
        etcd_client::Error::TransportError(inner) => inner.into(),
        etcd_client::Error::GRpcStatus(inner) => inner.into(),
        other => other.into(),
    }
}
