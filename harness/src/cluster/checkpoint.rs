//! A stored cluster: what kind ran, what kubeadm wrote, and a snapshot of etcd. It is taken before
//! the pod network and any set-up, so nothing of a scenario is ever in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use base64::prelude::*;
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{SYSTEM_PODS, items};
use super::pki::Pki;
use super::{Cluster, seed};
use crate::agent::files::{Files, write_private};
use crate::scenario::Host;
use crate::supply::digest;
use crate::wait::{seconds, until};

/// Far less than the life of its certificates.
const LIFE: Duration = seconds(7 * 24 * 3600);

/// The most that all checkpoints may take. The oldest go first.
const CACHE_BYTES: u64 = 256 << 20;

pub const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";

const SAVED: [&str; 8] = [
    "/etc/kubernetes",
    "/etc/containerd/config.toml",
    "/kind/kubeadm.conf",
    "/var/lib/kubelet/pki",
    "/var/lib/kubelet/kubeadm-flags.env",
    "/var/lib/kubelet/instance-config.yaml",
    KUBELET_CONFIG,
    seed::HAPROXY_CONFIG,
];

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub pki: Pki,
    /// For each machine, kind's arguments to `docker` and the files.
    pub machines: BTreeMap<Host, (Vec<String>, Files)>,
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

    fn store(&self, path: &Path) -> Result<()> {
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

impl Cluster {
    /// Named after all that shapes a cluster up to the point where its checkpoint is taken.
    pub(super) async fn checkpoint_path(&self) -> Result<PathBuf> {
        let image = self.supply.engine.docker.inspect_image(&self.parts.node_image).await?.id;
        let (name, address) = (self.slot.name(), self.slot.address(Host::Client));
        let inputs =
            format!("{image:?} {:?} {name} {address} {} {}", self.parts, self.egress, self.kind_config()?);
        let code =
            [include_str!("checkpoint.rs"), include_str!("network.rs"), include_str!("seed.rs")].concat();
        let seeds =
            crate::scenario::catalogue::CLUSTERS.get_dir("seed").into_iter().flat_map(|seeds| seeds.files());
        let parts: Vec<_> = [inputs.as_bytes(), code.as_bytes()]
            .into_iter()
            .chain(seeds.map(|file| file.contents()))
            .collect();
        Ok(self.supply.home.folder("checkpoints")?.join(digest(&parts)))
    }

    async fn proxy_pods(&self) -> Result<Vec<Value>> {
        let unborn = |pod: &Value| {
            let kept = ["generateName", "labels", "ownerReferences"]
                .map(|key| (key.to_owned(), pod["metadata"][key].clone()));
            json!({"metadata": serde_json::Map::from_iter(kept), "spec": pod["spec"]})
        };
        until(seconds(120), "kube-proxy's pods", || async {
            let pods = self.api.get(&format!("{SYSTEM_PODS}?labelSelector=k8s-app%3Dkube-proxy")).await?;
            let placed: Vec<_> =
                items(&pods).iter().filter(|pod| pod["spec"]["nodeName"].is_string()).map(unborn).collect();
            ensure!(placed.len() == self.shape.nodes().len(), "a node has none");
            Ok(placed)
        })
        .await
    }

    pub(super) async fn save_checkpoint(&self) -> Result<()> {
        let shim = &self.shim().await?;
        let capture = |host| async move {
            let arguments =
                serde_json::from_slice(&fs::read(shim.saved_arguments(&self.slot.container(host)))?)?;
            anyhow::Ok((host, (arguments, self.machine(host).read(&SAVED).await?)))
        };
        let leader = self.leader().await?;
        let proxies = self.proxy_pods().await?;
        let (machines, snapshot) =
            tokio::try_join!(try_join_all(self.kind_hosts().into_iter().map(capture)), leader.snapshot())?;
        let snapshot = BASE64_STANDARD.encode(snapshot);
        Checkpoint { pki: self.pki.clone(), machines: machines.into_iter().collect(), snapshot, proxies }
            .store(&self.checkpoint_path().await?)
    }
}
