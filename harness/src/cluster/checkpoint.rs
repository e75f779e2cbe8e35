//! A stored cluster: what kind ran, what kubeadm wrote, and a snapshot of etcd. It is taken before
//! the pod network and any set-up, so nothing of a scenario is ever in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use etcd_client::DeleteOptions;
use futures::TryFutureExt;
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::etcd::{self, InitialState, Member};
use super::pki::Pki;
use super::process::{manifest_path, parked};
use super::{Cluster, seed};
use crate::agent::files::{Files, write_private};
use crate::scenario::{Component, Host};
use crate::supply::digest;
use crate::wait::{seconds, until};

/// Far less than the life of its certificates.
const LIFE: Duration = seconds(7 * 24 * 3600);

/// The most that all checkpoints may take. The oldest go first.
const CACHE_BYTES: u64 = 256 << 20;

const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";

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

/// What belonged to the processes that ran before. Without their leases, the controllers need not
/// wait for those to run out.
const STALE: [&str; 4] =
    ["/registry/pods/", "/registry/leases/", "/registry/masterleases/", "/registry/events/"];

/// Started one after the other, since each would back off if what it needs were not yet there.
const HELD_BACK: [Component; 4] =
    [Component::Etcd, Component::KubeApiserver, Component::KubeControllerManager, Component::KubeScheduler];

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub pki: Pki,
    /// For each machine, kind's arguments to `docker` and the files.
    machines: BTreeMap<Host, (Vec<String>, Files)>,
    snapshot: String,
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

    pub(super) async fn save_checkpoint(&self) -> Result<()> {
        let shim = &self.shim().await?;
        let capture = |host| async move {
            let arguments =
                serde_json::from_slice(&fs::read(shim.saved_arguments(&self.slot.container(host)))?)?;
            anyhow::Ok((host, (arguments, self.machine(host).read(&SAVED).await?)))
        };
        let leader = self.leader().await?;
        let (machines, snapshot) =
            tokio::try_join!(try_join_all(self.kind_hosts().into_iter().map(capture)), leader.snapshot())?;
        let snapshot = BASE64_STANDARD.encode(snapshot);
        Checkpoint { pki: self.pki.clone(), machines: machines.into_iter().collect(), snapshot }
            .store(&self.checkpoint_path().await?)
    }

    async fn restore_machines(&self, checkpoint: &Checkpoint) -> Result<()> {
        let shim = &self.shim().await?;
        let start = |(host, (arguments, files)): (&Host, &(Vec<String>, Files))| {
            let (host, arguments, mut files) = (*host, arguments.clone(), files.clone());
            async move {
                let kubelet = (!matches!(host, Host::ControlPlane(_))).then(|| KUBELET_CONFIG.to_owned());
                for path in HELD_BACK.map(manifest_path).into_iter().chain(kubelet) {
                    if let Some(file) = files.0.remove(Path::new(&path)) {
                        files.0.insert(parked(&path).into(), file);
                    }
                }
                self.write_seed(host, files)?;
                let amendment =
                    shim.containers.get(&self.slot.container(host)).context("a machine too many")?;
                self.supply.engine.cli().args(amendment.apply(&arguments)?).run().await
            }
        };
        try_join_all(checkpoint.machines.iter().map(start).collect::<Vec<_>>()).await.map(drop)
    }

    async fn restore_etcd(&self, snapshot: &[u8]) -> Result<()> {
        let members = self.members();
        let roster = &etcd::roster(&members);
        let start = |member: Member| async move {
            member.restore(snapshot, roster, 0).await?;
            match member.host {
                Host::Etcd(_) => member.launch(roster, InitialState::New).await,
                host => self.unpark(host, &[manifest_path(Component::Etcd)]).await,
            }
        };
        try_join_all(members.iter().cloned().map(start)).await?;
        let member = members.first().context("no members")?;
        member.await_healthy().await?;
        let mut client = member.client().await?;
        for prefix in STALE {
            client.delete(prefix, Some(DeleteOptions::new().with_prefix())).await?;
        }
        Ok(())
    }

    async fn unpark(&self, host: Host, paths: &[String]) -> Result<()> {
        let pairs: Vec<_> = paths.iter().flat_map(|path| [parked(path), path.clone()]).collect();
        let script =
            r#"while [ $# -gt 0 ]; do mkdir -p "${2%/*}"; [ ! -e "$1" ] || mv "$1" "$2"; shift 2; done"#;
        // The seed is in place a moment after the container starts.
        let (machine, pairs) = (self.machine(host), pairs.iter().map(String::as_str).collect::<Vec<_>>());
        until(seconds(30), "the machine's seed", || {
            machine.run(&["test", "-e", crate::agent::standing::SEEDED])
        })
        .await?;
        machine.script(script, &pairs).await.map(drop)
    }

    pub(super) async fn restore(&self, checkpoint: &Checkpoint) -> Result<()> {
        let snapshot = BASE64_STANDARD.decode(&checkpoint.snapshot)?;
        let (machines, etcd) = (self.restore_machines(checkpoint), self.restore_etcd(&snapshot));
        if self.shape.external_etcd > 0 {
            tokio::try_join!(machines, self.start_companions().and_then(|()| etcd))?;
        } else {
            tokio::try_join!(machines.and_then(|()| etcd), self.start_companions())?;
        }
        let [_, api_server, controllers @ ..] = &HELD_BACK.map(manifest_path);
        let control_planes = self.shape.control_plane_hosts();
        try_join_all(control_planes.iter().map(|host| self.unpark(*host, std::slice::from_ref(api_server))))
            .await?;
        until(seconds(120), "the API server", || self.api.get("/readyz")).await?;

        let paths = &[&controllers[..], &[KUBELET_CONFIG.to_owned()]].concat();
        let wake = |node| async move {
            self.unpark(node, paths).await?;
            // A kubelet that started before the API server has backed off; a restart ends that.
            let machine = self.machine(node);
            until(seconds(30), "systemd", || machine.run(&["systemctl", "restart", "kubelet"])).await
        };
        try_join_all(self.shape.nodes().into_iter().map(wake)).await.map(drop)
    }
}
