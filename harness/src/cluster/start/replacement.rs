//! Replacing a worker.

use anyhow::Result;
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Component, Hostname};

use super::likeness::KUBELET_CONFIG;
use super::networking::Networking;
use crate::cluster::handles::Cluster;
use crate::cluster::process::parked;

/// The new one has the old one's name, address and credentials, and the images that were loaded into it.
pub async fn replace_worker(cluster: &Cluster, host: Hostname) -> Result<()> {
    cluster.spares.exchange(host).await?;
    cluster.disks.forget(host);
    let machine = cluster.machines.get(host);
    until(seconds(120), "containerd", || machine.systemctl(&["start", "containerd"])).await?;
    for archive in cluster.machines.images_of(host) {
        machine.import_image(&archive).await?;
    }
    if !cluster.network.is_foreign() {
        Networking { cluster, egress: cluster.spares.outfit.egress }.write_cni_config(&[host]).await?;
    }
    cluster.api_proxy.equip(host).await?;
    machine.move_file(&parked(KUBELET_CONFIG), KUBELET_CONFIG).await?;
    machine.systemctl(&["restart", "kubelet"]).await?;
    cluster.components.process(Component::Kubelet, host).await_running(1).await
}
