//! Starting a cluster from its checkpoint. Each part starts when what it needs is there, and no
//! sooner: one that starts early backs off for longer than the wait would have been.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use etcd_client::DeleteOptions;
use futures::TryFutureExt;
use futures::future::try_join_all;
use http::Method;
use serde_json::json;

use super::api::SYSTEM_PODS;
use super::checkpoint::{Checkpoint, KUBELET_CONFIG};
use super::etcd::{self, InitialState, Member};
use super::process::{manifest_path, parked};
use super::{Cluster, Phase};
use crate::agent::standing::SEEDED;
use crate::scenario::{Component, Host};
use crate::wait::{seconds, until};

/// What belonged to the processes that ran before. Without their leases, the controllers need not
/// wait for those to run out.
const STALE: [&str; 4] =
    ["/registry/pods/", "/registry/leases/", "/registry/masterleases/", "/registry/events/"];

const CONTROLLERS: [Component; 2] = [Component::KubeControllerManager, Component::KubeScheduler];

/// The files that start a node's components, which are parked until their turn.
fn held_back(host: Host) -> Vec<String> {
    match host {
        Host::ControlPlane(_) => [Component::Etcd, Component::KubeApiserver]
            .into_iter()
            .chain(CONTROLLERS)
            .map(manifest_path)
            .collect(),
        _ => vec![KUBELET_CONFIG.to_owned()],
    }
}

impl Cluster {
    pub(super) async fn restore(&self, checkpoint: &Checkpoint) -> Result<()> {
        let (first, later): (Vec<_>, Vec<_>) =
            self.kind_hosts().into_iter().partition(|host| !matches!(host, Host::Worker(_)));
        let snapshot = BASE64_STANDARD.decode(&checkpoint.snapshot)?;
        let (machines, etcd) = (self.restore_machines(checkpoint, &first), self.restore_etcd(&snapshot));
        if self.shape.external_etcd > 0 {
            tokio::try_join!(machines, self.start_etcd_machines().and_then(|()| etcd))?;
        } else {
            machines.and_then(|()| etcd).await?;
        }
        self.reach(Phase::ControlPlane);
        self.unpark_on_control_planes(&[Component::KubeApiserver]).await?;
        // The API server's start leaves a core free for the other machines.
        tokio::try_join!(
            self.restore_machines(checkpoint, &later).and_then(|()| self.prepare_pod_network()),
            self.start_companion(Host::Client),
            self.start_controllers(),
        )?;
        self.reach(Phase::Nodes);
        try_join_all(self.shape.nodes().into_iter().map(|node| self.wake_node(checkpoint, node))).await?;
        until(seconds(120), "the API server", || self.api.get("/readyz")).await.map(drop)
    }

    async fn restore_machines(&self, checkpoint: &Checkpoint, hosts: &[Host]) -> Result<()> {
        let shim = &self.shim().await?;
        let start = |host: Host| async move {
            let (arguments, mut files) =
                checkpoint.machines.get(&host).context("a machine is missing")?.clone();
            for path in held_back(host) {
                if let Some(file) = files.0.remove(Path::new(&path)) {
                    files.0.insert(parked(&path).into(), file);
                }
            }
            self.write_seed(host, files)?;
            let amendment = shim.containers.get(&self.slot.container(host)).context("a machine too many")?;
            // The engine first copies the image's `/var`, which in kind's own image holds every pod's layers.
            self.supply.engine.cli().args(amendment.apply(&arguments)?).limit(seconds(600)).run().await
        };
        try_join_all(hosts.iter().copied().map(start)).await.map(drop)
    }

    async fn restore_etcd(&self, snapshot: &[u8]) -> Result<()> {
        self.reach(Phase::Etcd);
        let members = self.members();
        let roster = &etcd::roster(&members);
        let start = |member: Member| async move {
            member.restore(snapshot, roster, 0).await?;
            match member.host {
                Host::Etcd(_) => member.launch(roster, InitialState::New).await,
                host => self.unpark(host, &manifest_path(Component::Etcd)).await,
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

    /// They start once they would be let in, which is some seconds before the API server is ready.
    async fn start_controllers(&self) -> Result<()> {
        let wanted = json!({"verb": "get", "resource": "configmaps", "namespace": "kube-system"});
        let review =
            &json!({"spec": {"user": "system:kube-controller-manager", "resourceAttributes": wanted}});
        until(seconds(120), "the API server", || async {
            let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
            let answer = self.api.send(Method::POST, path, Some(review)).await?.json()?;
            ensure!(answer["status"]["allowed"] == true, "it has not loaded its roles");
            Ok(())
        })
        .await?;
        self.unpark_on_control_planes(&CONTROLLERS).await
    }

    async fn wake_node(&self, checkpoint: &Checkpoint, node: Host) -> Result<()> {
        let needs_start = if let Host::ControlPlane(_) = node {
            for component in CONTROLLERS {
                self.process(component, node).await_running(1).await?;
            }
            // A kubelet that has made no mirror pod is still backing off from the absent API server.
            let mirror = format!("{SYSTEM_PODS}/{}-{node}", Component::KubeScheduler);
            self.api.get(&mirror).await.is_err()
        } else {
            self.unpark(node, KUBELET_CONFIG).await?;
            true
        };
        if needs_start {
            let machine = self.machine(node);
            until(seconds(120), "the kubelet", || machine.systemctl(&["restart", "kubelet"])).await?;
        }
        // Only now: a restart in the middle of a container's start stalls the next kubelet for seconds.
        for pod in checkpoint.proxies.iter().filter(|pod| pod["spec"]["nodeName"] == node.to_string()) {
            // A load balancer drops API servers until their first healthy check, though they have answered.
            let create = || async { self.api.send(Method::POST, SYSTEM_PODS, Some(pod)).await?.json() };
            until(seconds(120), "the API server", create).await?;
        }
        Ok(())
    }

    async fn unpark_on_control_planes(&self, components: &[Component]) -> Result<()> {
        let hosts = self.shape.control_plane_hosts();
        let each = hosts
            .iter()
            .flat_map(|host| components.iter().map(|component| (*host, manifest_path(*component))));
        let each: Vec<_> = each.collect();
        try_join_all(each.iter().map(|(host, path)| self.unpark(*host, path))).await.map(drop)
    }

    async fn unpark(&self, host: Host, path: &str) -> Result<()> {
        // The seed is in place a moment after the container starts.
        let script = r#"until [ -e "$1" ]; do sleep 0.05; done; mkdir -p "${3%/*}"; mv "$2" "$3""#;
        self.machine(host).script(script, &[SEEDED, &parked(path), path]).await.map(drop)
    }
}
