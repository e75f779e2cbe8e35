//! A real `kubeadm upgrade`.

use k8s_openapi::apimachinery::pkg::version::Info;
use unkind_core::vocabulary::{Build, VersionRequest};

use super::act::yes;
use super::prelude::*;
use crate::supply::Supply;

/// Upgrades the cluster with kubeadm, node by node and without draining. It cannot be healed.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upgrade {
    /// The Kubernetes version.
    to: VersionRequest,
    /// Whether the kubelets follow the control plane: true by default.
    #[serde(default = "yes")]
    kubelets: bool,
}

#[async_trait]
impl Act for Upgrade {
    fn versions(&self) -> Vec<(Component, VersionRequest)> {
        vec![(Component::KubeApiserver, self.to)]
    }

    async fn prepare(&self, supply: &Supply) -> Result<()> {
        let version = supply.source.kubernetes(self.to)?;
        supply.kubeadm(&version).await?;
        supply.control_plane_images(&version).await?;
        supply.program(Component::Kubelet, &Build::Version(self.to)).await.map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, supply) = (stage.cluster, stage.supply);
        let (version, nodes) = (supply.source.kubernetes(self.to)?, cluster.shape.nodes());
        for archive in supply.control_plane_images(&version).await? {
            cluster.machines.import_image(&archive, &nodes).await?;
        }
        let (kubeadm, tag) = (supply.kubeadm(&version).await?, format!("v{version}"));
        for node in &nodes {
            let machine = cluster.machines.get(*node);
            machine.upload(&kubeadm, "/usr/bin/kubeadm").await?;
            let verb: &[&str] = if *node == Hostname::ControlPlane(1) {
                &["apply", &tag, "--yes", "--force"]
            } else {
                &["node"]
            };
            machine.upgrade(verb).await?;
        }
        if self.kubelets {
            let kubelet = supply.program(Component::Kubelet, &Build::Version(self.to)).await?;
            cluster.components.swap(Component::Kubelet, &nodes, &kubelet).await?;
        }
        until(seconds(60), "the new API server", || async {
            let reported = cluster.api.read::<Info>("/version").await?.git_version;
            ensure!(reported.starts_with(&tag), "it reports {reported}");
            Ok(Done::new(format!("kubeadm upgraded {}; the API server reports {tag}", listed(&nodes))))
        })
        .await
    }
}
