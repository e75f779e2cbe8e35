//! The disks that a fault is aimed at.

use unkind_agent::protocol::{DiskName, ETCD_DATA, MountedDisk};
use unkind_core::vocabulary::Pods;

use super::prelude::*;
use crate::cluster::{Cluster, Machine};

/// Each disk once, with the machine on which a pod has it.
pub async fn disks_of_pods(cluster: &Cluster, pods: &Pods) -> Result<Vec<(Machine, MountedDisk)>> {
    cluster.disks.are_real()?;
    let (containers, mut found) = (cluster.pods.choose(pods.clone(), None), Vec::new());
    for host in cluster.pods.hosting(pods)? {
        let machine = cluster.machines.get(host);
        found.extend(
            machine.find_disks(containers.clone()).await?.into_iter().map(|disk| (machine.clone(), disk)),
        );
    }
    ensure!(!found.is_empty(), "no container of {pods} can write to a claim that is a disk");
    Ok(found)
}

pub async fn disks_of_members(cluster: &Cluster, members: &[Target]) -> Result<Vec<(Machine, MountedDisk)>> {
    let mut found = Vec::new();
    for host in cluster.resolve_for(Component::Etcd, members).await? {
        let process = cluster.components.process(Component::Etcd, host);
        // A member that is stopped still has its disk.
        let pid = process.instances().await?.first().map_or(1, |instance| instance.pid);
        found.push((
            process.machine,
            MountedDisk { disk: DiskName::of_member(host)?, at: ETCD_DATA.to_owned(), pid },
        ));
    }
    Ok(found)
}
