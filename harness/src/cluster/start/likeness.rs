//! What it takes to make one of kind's machines again, without kind or kubeadm.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};
use unkind_agent::files::Files;
use unkind_agent::wait::seconds;
use unkind_core::vocabulary::Hostname;

use super::kind::Kind;
use crate::cluster::outfit::HAPROXY_CONFIG;
use crate::cluster::process::parked;

pub const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";

const SAVED: [&str; 8] = [
    "/etc/kubernetes",
    "/etc/containerd/config.toml",
    "/kind/kubeadm.conf",
    "/var/lib/kubelet/pki",
    "/var/lib/kubelet/kubeadm-flags.env",
    "/var/lib/kubelet/instance-config.yaml",
    KUBELET_CONFIG,
    HAPROXY_CONFIG,
];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Likenesses(BTreeMap<Hostname, Likeness>);

#[derive(Clone, Serialize, Deserialize)]
struct Likeness {
    /// kind's, to `docker`.
    arguments: Vec<String>,
    files: Files,
}

impl Likenesses {
    /// Of a cluster that kind has just made.
    pub async fn take(kind: &Kind<'_>) -> Result<Self> {
        let (docker, machines) = (&kind.docker().await?, kind.machines);
        let take = |host| async move {
            let arguments = serde_json::from_slice(&std::fs::read(
                docker.saved_arguments(&machines.slot.container(host)),
            )?)?;
            anyhow::Ok((host, Likeness { arguments, files: machines.get(host).read(&SAVED).await? }))
        };
        Ok(Self(try_join_all(machines.shape.kind_hosts().into_iter().map(take)).await?.into_iter().collect()))
    }

    /// Creates a machine, which is yet to be started. The files that are `held_back` are parked.
    pub async fn create(&self, kind: &Kind<'_>, host: Hostname, held_back: &[String]) -> Result<()> {
        let Likeness { arguments, mut files } = self.0.get(&host).context("a machine is missing")?.clone();
        for path in held_back {
            if let Some(file) = files.0.remove(Path::new(path)) {
                files.0.insert(parked(path).into(), file);
            }
        }
        kind.outfit.write_files(host, files)?;
        let name = kind.machines.slot.container(host);
        let [create, copy, _start] = kind.amendment(host).await?.commands(&name, &arguments)?;
        for words in [create, copy] {
            // The engine first copies the image's `/var`, which in kind's own image holds every pod's layers.
            kind.engine.cli().args(words).limit(seconds(600)).run().await?;
        }
        Ok(())
    }
}
