//! A stored cluster: what kind ran, what kubeadm wrote, and a snapshot of etcd. It is taken before
//! the pod network and any set-up, so nothing of a scenario is ever in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use unkind_agent::files::write_private;
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Component, Hostname};

use super::kind_config::kind_config;
use super::likeness::Likenesses;
use crate::cluster::answer::items;
use crate::cluster::api::SYSTEM_PODS;
use crate::cluster::handles::Cluster;
use crate::cluster::outfit::Outfit;
use crate::cluster::pki::Pki;
use crate::local::built_in::{CLUSTERS, contents};
use crate::local::digest;
use crate::supply::Supply;

/// Far less than the life of its certificates.
const LIFE: Duration = seconds(7 * 24 * 3600);

/// The most that all checkpoints may take. The oldest go first.
const CACHE_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub pki: Pki,
    pub machines: Likenesses,
    pub snapshot: String,
    /// kube-proxy's pods as they were first created, so that they need not wait for the controllers.
    pub proxies: Vec<Value>,
}

impl Checkpoint {
    /// `None` if it is missing, expired or damaged.
    pub fn load(path: &Path) -> Option<Self> {
        let age = fs::metadata(path).ok()?.modified().ok()?.elapsed().ok()?;
        let text = fs::read_to_string(path).ok().filter(|_| age < LIFE)?;
        let (sum, json) = text.split_once('\n')?;
        serde_json::from_str(json).ok().filter(|_| digest(&[json.as_bytes()]) == sum)
    }

    pub fn store(&self, path: &Path) -> Result<()> {
        let json = serde_json::to_string(self)?;
        write_private(path, format!("{}\n{json}", digest(&[json.as_bytes()])).as_bytes())?;
        let entries = fs::read_dir(path.parent().unwrap_or(path))?.flatten();
        let mut stored: Vec<_> =
            entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
        stored.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
        let mut total = 0;
        for (metadata, path) in stored {
            total += metadata.len();
            if total > CACHE_BYTES {
                // Another run may be pruning too.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// Named after all that shapes a cluster up to the point where its checkpoint is taken.
pub async fn checkpoint_path(supply: &Supply, outfit: &Outfit) -> Result<PathBuf> {
    let Outfit { slot, parts, egress, .. } = outfit;
    let image = supply.engine.image_id(&parts.node_image).await?;
    let (name, address) = (slot.name(), slot.address(Hostname::Client));
    let inputs = format!("{image:?} {parts:?} {name} {address} {egress} {}", kind_config(outfit)?);
    let code = [
        include_str!("checkpoint.rs"),
        include_str!("likeness.rs"),
        include_str!("networking.rs"),
        include_str!("../network.rs"),
        include_str!("../outfit.rs"),
    ]
    .concat();
    let files = CLUSTERS.get_dir("first-boot").map(contents).unwrap_or_default();
    let name = digest(&[&[inputs.as_bytes(), code.as_bytes()], &files[..]].concat());
    Ok(supply.home.folder("checkpoints")?.join(name))
}

impl Checkpoint {
    pub async fn take(cluster: &Cluster, machines: Likenesses) -> Result<Self> {
        let proxies = proxy_pods(cluster).await?;
        let snapshot = BASE64_STANDARD.encode(cluster.etcd.leader().await?.snapshot().await?);
        Ok(Self { pki: Pki::clone(&cluster.pki), machines, snapshot, proxies })
    }
}

async fn proxy_pods(cluster: &Cluster) -> Result<Vec<Value>> {
    let unborn = |pod: &Value| {
        let kept = ["generateName", "labels", "ownerReferences"]
            .map(|key| (key.to_owned(), pod["metadata"][key].clone()));
        json!({"metadata": serde_json::Map::from_iter(kept), "spec": pod["spec"]})
    };
    until(seconds(120), "kube-proxy's pods", || async {
        let pods = cluster.api.get(&format!("{SYSTEM_PODS}?labelSelector=k8s-app%3Dkube-proxy")).await?;
        let placed: Vec<_> =
            items(&pods).iter().filter(|pod| pod["spec"]["nodeName"].is_string()).map(unborn).collect();
        ensure!(placed.len() == Component::KubeProxy.hosts(&cluster.shape).len(), "a node has none");
        Ok(placed)
    })
    .await
}
