//! Starting a cluster from its checkpoint. Each part starts when what it needs is there, and no
//! sooner: one that starts early backs off for longer than the wait would have been.

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use etcd_client::DeleteOptions;
use futures::TryFutureExt;
use futures::future::try_join_all;
use http::Method;
use serde_json::json;
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Component, Hostname};

use super::checkpoint::Checkpoint;
use super::kind::Kind;
use super::likeness::KUBELET_CONFIG;
use super::networking::Networking;
use super::phase::{Phase, Phases};
use crate::cluster::api::SYSTEM_PODS;
use crate::cluster::handles::Cluster;
use crate::cluster::member::{InitialState, Member, roster};
use crate::cluster::process::{manifest_path, parked};
use crate::engine::Switch;

/// What belonged to the processes that ran before. Without their leases, the controllers need not
/// wait for those to run out.
const STALE: [&str; 4] =
    ["/registry/pods/", "/registry/leases/", "/registry/masterleases/", "/registry/events/"];

const CONTROLLERS: [Component; 2] = [Component::KubeControllerManager, Component::KubeScheduler];

/// The files that start a node's components, which are parked until their turn.
fn held_back(host: Hostname) -> Vec<String> {
    match host {
        Hostname::ControlPlane(_) => [Component::Etcd, Component::KubeApiserver]
            .into_iter()
            .chain(CONTROLLERS)
            .map(manifest_path)
            .collect(),
        _ => vec![KUBELET_CONFIG.to_owned()],
    }
}

pub struct Restore<'a> {
    pub cluster: &'a Cluster,
    pub kind: Kind<'a>,
    pub networking: Networking<'a>,
    pub phases: &'a Phases,
}

impl Restore<'_> {
    pub async fn run(&self, checkpoint: &Checkpoint) -> Result<()> {
        let (first, later): (Vec<_>, Vec<_>) = self
            .cluster
            .shape
            .kind_hosts()
            .into_iter()
            .partition(|host| !matches!(host, Hostname::Worker(_)));
        let snapshot = BASE64_STANDARD.decode(&checkpoint.snapshot)?;
        let (machines, etcd) = (self.restore_machines(checkpoint, &first), self.restore_etcd(&snapshot));
        if self.cluster.shape.external_etcd > 0 {
            tokio::try_join!(machines, self.cluster.companions.start_external_etcd().and_then(|()| etcd))?;
        } else {
            machines.and_then(|()| etcd).await?;
        }
        self.phases.reach(Phase::ControlPlane);
        self.unpark_on_control_planes(&[Component::KubeApiserver]).await?;
        // The API server's start leaves a core free for the other machines.
        tokio::try_join!(
            self.restore_machines(checkpoint, &later).and_then(|()| self.networking.prepare_pod_network()),
            self.cluster.companions.ensure_client(),
            self.start_controllers(),
        )?;
        self.phases.reach(Phase::Nodes);
        try_join_all(self.cluster.shape.nodes().into_iter().map(|node| self.wake_node(checkpoint, node)))
            .await?;
        until(seconds(120), "the API server", || self.cluster.api.get("/readyz")).await.map(drop)
    }

    async fn restore_machines(&self, checkpoint: &Checkpoint, hosts: &[Hostname]) -> Result<()> {
        let start = |host: Hostname| async move {
            checkpoint.machines.create(&self.kind, host, &held_back(host)).await?;
            self.kind.engine.switch(&self.cluster.machines.slot.container(host), Switch::Start).await
        };
        try_join_all(hosts.iter().copied().map(start)).await.map(drop)
    }

    async fn restore_etcd(&self, snapshot: &[u8]) -> Result<()> {
        self.phases.reach(Phase::Etcd);
        let members = self.cluster.etcd.members();
        let roster = &roster(&members);
        let start = |member: Member| async move {
            member.restore(snapshot, roster, 0).await?;
            match member.host {
                Hostname::Etcd(_) => member.launch(roster, InitialState::New).await,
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
            let answer = self.cluster.api.send(Method::POST, path, Some(review)).await?.json()?;
            ensure!(answer["status"]["allowed"] == true, "it has not loaded its roles");
            Ok(())
        })
        .await?;
        self.unpark_on_control_planes(&CONTROLLERS).await
    }

    async fn wake_node(&self, checkpoint: &Checkpoint, node: Hostname) -> Result<()> {
        let needs_start = if let Hostname::ControlPlane(_) = node {
            for component in CONTROLLERS {
                self.cluster.components.process(component, node).await_running(1).await?;
            }
            // A kubelet that has made no mirror pod is still backing off from the absent API server.
            let mirror = format!("{SYSTEM_PODS}/{}-{node}", Component::KubeScheduler);
            self.cluster.api.get(&mirror).await.is_err()
        } else {
            self.unpark(node, KUBELET_CONFIG).await?;
            true
        };
        if needs_start {
            let machine = self.cluster.machines.get(node);
            until(seconds(120), "the kubelet", || machine.systemctl(&["restart", "kubelet"])).await?;
        }
        // Only now: a restart in the middle of a container's start stalls the next kubelet for seconds.
        for pod in checkpoint.proxies.iter().filter(|pod| pod["spec"]["nodeName"] == node.to_string()) {
            // A load balancer drops API servers until their first healthy check, though they have answered.
            let create =
                || async { self.cluster.api.send(Method::POST, SYSTEM_PODS, Some(pod)).await?.json() };
            until(seconds(120), "the API server", create).await?;
        }
        Ok(())
    }

    async fn unpark_on_control_planes(&self, components: &[Component]) -> Result<()> {
        let hosts = self.cluster.shape.control_plane_hosts();
        let each = hosts
            .iter()
            .flat_map(|host| components.iter().map(|component| (*host, manifest_path(*component))));
        let each: Vec<_> = each.collect();
        try_join_all(each.iter().map(|(host, path)| self.unpark(*host, path))).await.map(drop)
    }

    async fn unpark(&self, host: Hostname, path: &str) -> Result<()> {
        let moved = self.cluster.machines.get(host).move_file(&parked(path), path).await?;
        ensure!(moved, "the checkpoint has no {path} for {host}");
        Ok(())
    }
}
