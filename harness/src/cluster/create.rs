//! From an empty slot to a working cluster.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use semver::Version;

use super::api::{Api, SYSTEM_PODS, items, text};
use super::checkpoint::Checkpoint;
use super::etcd::{self, InitialState};
use super::pki::Pki;
use super::{Cluster, Phase, SLOTS, Slot, readiness};
use crate::agent::files::{Files, write_private};
use crate::history::Secrets;
use crate::scenario::{Host, Network, Release, Shape};
use crate::supply::{Parts, Supply};
use crate::wait::{seconds, until};

/// All that decides what a cluster is.
#[derive(Clone)]
pub struct Blueprint {
    pub shape: Shape,
    pub parts: Parts,
    pub egress: bool,
    /// Neither use nor store a checkpoint.
    pub cold: bool,
}

impl Blueprint {
    /// A checkpoint fits only the slot that it was taken in. So that a suite finds its checkpoints
    /// in whatever order it runs, each kind of cluster looks for a slot from a place of its own.
    pub fn usual_slot(&self) -> u8 {
        let Self { shape, parts, .. } = self;
        let kind =
            (shape.nodes(), shape.external_etcd, shape.audit, &parts.node_image, &parts.etcd_image.name);
        let sum = ring::digest::digest(&ring::digest::SHA256, format!("{kind:?}").as_bytes());
        1 + sum.as_ref()[0] % SLOTS
    }
}

impl Cluster {
    /// A cluster that does not run yet. It takes the keys of its checkpoint, if it has one.
    pub async fn new(
        supply: Arc<Supply>,
        slot: Slot,
        blueprint: Blueprint,
        secrets: Secrets,
    ) -> Result<Self> {
        let Blueprint { shape, parts, egress, cold } = blueprint;
        let pki = Pki::generate()?;
        let api = Api::new(&pki.kubeconfig("127.0.0.1")).await?;
        let (phase, state, census) = Default::default();
        let mut cluster = Self {
            supply,
            slot,
            shape,
            parts,
            egress,
            cold,
            pki,
            api,
            secrets,
            checkpoint: None,
            phase,
            state,
            census,
        };
        if !cold && let Some(checkpoint) = Checkpoint::load(&cluster.checkpoint_path().await?) {
            cluster.pki = checkpoint.pki.clone();
            cluster.checkpoint = Some(checkpoint);
        }
        let kubeconfig = cluster.kubeconfig(cluster.api_host());
        cluster.api = Api::new(&kubeconfig).await?;
        cluster.api.is_balanced = cluster.shape.has_load_balancer();
        write_private(&cluster.slot.kubeconfig(), kubeconfig.as_bytes())?;
        Ok(cluster)
    }

    pub fn is_warm(&self) -> bool {
        self.checkpoint.is_some()
    }

    pub async fn discard_checkpoint(&self) -> Result<()> {
        Ok(std::fs::remove_file(self.checkpoint_path().await?)?)
    }

    pub(super) async fn start_etcd_machines(&self) -> Result<()> {
        let hosts = self.shape.external_etcd_hosts().into_iter();
        try_join_all(hosts.map(|host| self.start_companion(host))).await.map(drop)
    }

    async fn boot_cold(&self) -> Result<()> {
        self.kind_hosts().into_iter().try_for_each(|host| self.write_seed(host, Files::default()))?;
        let beside = async {
            self.start_etcd_machines().await?;
            let members: Vec<_> =
                self.shape.external_etcd_hosts().into_iter().map(|host| self.member(host)).collect();
            let roster = etcd::roster(&members);
            try_join_all(members.iter().map(|member| member.launch(&roster, InitialState::New))).await
        };
        tokio::select! {
            created = async { tokio::try_join!(self.run_kind(), beside) } => created?,
            never = self.follow_kind() => match never {},
        };
        // A load balancer drops an API server that is still slow.
        let dns = until(seconds(120), "the API server", || self.configure_dns());
        // Only now is there time to spare, while the workers wait for their leases.
        tokio::try_join!(dns, self.start_companion(Host::Client))?;
        if !self.cold {
            self.save_checkpoint().await.context("storing the checkpoint")?;
        }
        self.prepare_pod_network().await
    }

    /// Starts the cluster, up to where it takes objects. `await_working` sees it through.
    pub async fn boot(&self) -> Result<()> {
        match &self.checkpoint {
            Some(checkpoint) => self.restore(checkpoint).await?,
            None => self.boot_cold().await?,
        }
        if self.shape.has_load_balancer() {
            self.await_balancer().await?;
        }
        if self.shape.network == Network::Cilium {
            self.reach(Phase::Cilium);
            self.install_cilium().await?;
        }
        for (component, build) in &self.shape.components {
            let program = self.supply.program(*component, build).await?;
            self.await_working().await?;
            self.reach(Phase::Components);
            self.swap(*component, &component.hosts(&self.shape), &program).await?;
            until(seconds(120), "the API server", || self.api.get("/readyz")).await?;
        }
        self.reach(Phase::Pods);
        Ok(())
    }

    /// It drops an API server that is still starting, even after passing it a few requests.
    async fn await_balancer(&self) -> Result<()> {
        for host in self.shape.control_plane_hosts().into_iter().chain([Host::LoadBalancer]) {
            let api = Api::new(&self.kubeconfig(host)).await?;
            until(seconds(120), &format!("the API on {host}"), || api.get("/healthz")).await?;
        }
        Ok(())
    }

    /// Ready means working: every kubelet holds its lease, and the controllers have made pods that
    /// now run. Restored objects could say Ready long before that.
    pub async fn await_working(&self) -> Result<()> {
        let count = self.shape.nodes().len();
        until(seconds(240), "the cluster", || async {
            let pods = self.api.get(&format!("{SYSTEM_PODS}?labelSelector=k8s-app")).await?;
            if let Some((why, _)) = items(&pods).iter().find_map(readiness::trouble) {
                anyhow::bail!(why);
            }
            let cilium = if self.shape.network == Network::Cilium { count } else { 0 };
            // The set-up runs meanwhile, and may scale or delete these.
            let apps = async |kind: &str, app: &str| {
                let system = "/apis/apps/v1/namespaces/kube-system";
                self.api.get(&format!("{system}/{kind}?labelSelector=k8s-app%3D{app}")).await
            };
            let proxies = count * items(&apps("daemonsets", "kube-proxy").await?).len().min(1);
            let dns = apps("deployments", "kube-dns").await?;
            let dns: u64 = items(&dns).iter().filter_map(|dns| dns["spec"]["replicas"].as_u64()).sum();
            for (app, wanted) in [("kube-proxy", proxies), ("kube-dns", dns.try_into()?), ("cilium", cilium)]
            {
                let of_app = items(&pods).iter().filter(|pod| pod["metadata"]["labels"]["k8s-app"] == app);
                ensure!(
                    of_app.filter(|pod| readiness::is_ready_pod(pod)).count() >= wanted,
                    "{app} has too few pods"
                );
            }
            let nodes = self.api.get("/api/v1/nodes").await?;
            ensure!(
                items(&nodes).iter().filter(|node| readiness::is(node, "Ready")).count() == count,
                "a node is not ready"
            );
            let leases =
                self.api.get("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases").await?;
            ensure!(items(&leases).len() == count, "a node holds no lease");
            Ok(())
        })
        .await
    }

    /// What the first node's containerd says of itself. A build of the user's own may name no version.
    pub async fn containerd_version(&self) -> Result<Option<Version>> {
        let said = self.machine(Host::ControlPlane(1)).run(&["containerd", "--version"]).await?;
        Ok(version_in(&said))
    }

    /// The versions that the running API server and etcd report.
    pub async fn versions(&self) -> Result<Release> {
        let parse = |text: &str| {
            let version = Version::parse(text.trim_start_matches('v'))
                .with_context(|| format!("the version `{text}`"))?;
            anyhow::Ok(Version::new(version.major, version.minor, version.patch))
        };
        let version = until(seconds(60), "the API server", || self.api.get("/version")).await?;
        let kubernetes = parse(text(&version, "/gitVersion"))?;
        Ok(Release { kubernetes, etcd: parse(self.leader().await?.await_healthy().await?.version())? })
    }
}

fn version_in(text: &str) -> Option<Version> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| Version::parse(word).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn containerds_version_is_found_in_debians_words_and_in_its_own() {
        let debians = "containerd example.test/containerd 1.7.24~ds1 1.7.24~ds1-6";
        assert_eq!(version_in(debians), Some(Version::new(1, 7, 24)));
        assert_eq!(
            version_in("containerd example.test/containerd/v2 v2.2.0 1c44"),
            Some(Version::new(2, 2, 0))
        );
        assert_eq!(version_in("containerd example.test/containerd/v2 1c44.m"), None);
    }
}
