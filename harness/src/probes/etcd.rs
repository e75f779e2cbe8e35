//! etcd, asked directly: its members, or writes to it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use etcd_client::GetOptions;
use futures::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_agent::sampling::schedule::Samples;
use unkind_core::history::Cadence;
use unkind_core::vocabulary::metric::{Metric, REQUESTS};
use unkind_core::vocabulary::{Hostname, Outcome};

use super::etcd_clients::Clients;
use super::journal::Store;
use super::probe::{Probe, token};
use super::{etcd_members, ledger};
use crate::cluster::Cluster;

/// Short enough that a silent member does not make the others' lists stale.
const LIST_LIMIT: Duration = Duration::from_millis(900);

/// Asks each etcd member directly, with no API server in between.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct EtcdProbe {
    /// `members` reads their status every 250ms. `writes` puts a new key every 100ms, through each in turn.
    of: Aspect,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Aspect {
    Members,
    Writes,
}

pub fn metrics() -> Vec<Metric> {
    [&etcd_members::METRICS[..], &REQUESTS, &ledger::METRICS].concat()
}

#[async_trait]
impl Probe for EtcdProbe {
    fn metrics(&self) -> Vec<Metric> {
        match self.of {
            Aspect::Members => etcd_members::METRICS.to_vec(),
            Aspect::Writes => [&REQUESTS[..], &ledger::METRICS].concat(),
        }
    }

    fn every(&self) -> Duration {
        Duration::from_millis(match self.of {
            Aspect::Members => 250,
            Aspect::Writes => 100,
        })
    }

    async fn store(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Option<Arc<dyn Store>>> {
        Ok(Some(Arc::new(AnyMember { clients: Clients::new(cluster), limit: cadence.timeout })))
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        Ok(match self.of {
            Aspect::Members => etcd_members::samples(Clients::new(cluster), cadence),
            Aspect::Writes => writes(Clients::new(cluster), cadence),
        })
    }
}

/// Each call goes to a member that is drawn at random.
struct AnyMember {
    clients: Clients,
    limit: Duration,
}

impl AnyMember {
    fn draw(&self, key: &str) -> Result<(Hostname, String)> {
        Ok((self.clients.in_turn(fastrand::usize(..))?, format!("/unkind/registers/{key}")))
    }
}

#[async_trait]
impl Store for AnyMember {
    async fn write(&self, key: &str, value: &str) -> Result<()> {
        let (host, key) = self.draw(key)?;
        self.clients
            .call(host, self.limit, |mut client| async move { client.put(key, value, None).await })
            .await
            .map(drop)
    }

    async fn read(&self, key: &str) -> Result<String> {
        let (host, key) = self.draw(key)?;
        let answer = self
            .clients
            .call(host, self.limit, |mut client| async move { client.get(key, None).await })
            .await?;
        Ok(answer
            .kvs()
            .first()
            .map(|pair| String::from_utf8_lossy(pair.value()).into_owned())
            .unwrap_or_default())
    }
}

fn writes(clients: Clients, cadence: Cadence) -> Samples {
    let (prefix, reader, mut turn) = (format!("/unkind/writes/{}/", token()), clients.clone(), 0);
    let write = move |key: String| {
        turn += 1;
        put(clients.clone(), turn, key, cadence.timeout)
    };
    ledger::samples(cadence, prefix.clone(), write, move || present(reader.clone(), prefix.clone()))
}

async fn put(clients: Clients, turn: usize, key: String, limit: Duration) -> Result<Outcome> {
    clients
        .call(clients.in_turn(turn)?, limit, |mut client| async move { client.put(key, "", None).await })
        .await?;
    Ok(Outcome::Ok)
}

async fn keys(clients: &Clients, host: Hostname, prefix: String) -> Option<HashSet<String>> {
    let options = GetOptions::new().with_prefix().with_keys_only();
    let answer = clients
        .call(host, LIST_LIMIT, |mut client| async move { client.get(prefix, Some(options)).await })
        .await
        .ok()?;
    Some(answer.kvs().iter().map(|pair| String::from_utf8_lossy(pair.key()).into_owned()).collect())
}

/// The keys that every answering member has. Reads are linearizable, so none may lack one.
async fn present(clients: Clients, prefix: String) -> Result<HashSet<String>> {
    let asked: Vec<_> =
        clients.hosts().into_iter().map(|host| keys(&clients, host, prefix.clone())).collect();
    join_all(asked).await.into_iter().flatten().reduce(|all, more| &all & &more).context("no member answers")
}
