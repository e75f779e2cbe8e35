//! A real `kubeadm upgrade`.

use super::prelude::*;
use super::yes;
use crate::cluster::api::text;
use crate::scenario::{Build, Wanted};
use crate::supply::Supply;

/// Preflight wants to pull images, which a sealed cluster cannot and need not. Before 1.31 it also
/// insists on a crictl, only to ask whether they are there.
const KUBEADM: &str = r#"spare=$(mktemp -d); ln -s /bin/true "$spare/crictl"
    PATH=$PATH:$spare exec kubeadm upgrade "$@" --ignore-preflight-errors=all"#;

/// Upgrades the cluster with kubeadm, node by node and without draining. It cannot be healed.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upgrade {
    /// The Kubernetes version.
    to: Wanted,
    /// Whether the kubelets follow the control plane: true by default.
    #[serde(default = "yes")]
    kubelets: bool,
}

#[async_trait]
impl Act for Upgrade {
    fn versions(&self) -> Vec<(Component, Wanted)> {
        vec![(Component::KubeApiserver, self.to)]
    }

    async fn prepare(&self, supply: &Supply) -> Result<()> {
        let version = supply.source.kubernetes(self.to)?;
        supply.kubeadm(&version).await?;
        supply.control_plane_images(&version).await?;
        supply.program(Component::Kubelet, &Build::Version(self.to)).await.map(drop)
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, supply) = (stage.cluster, &stage.cluster.supply);
        let (version, nodes) = (supply.source.kubernetes(self.to)?, cluster.shape.nodes());
        for archive in supply.control_plane_images(&version).await? {
            cluster.import_image(&archive, &nodes).await?;
        }
        let (kubeadm, tag) = (supply.kubeadm(&version).await?, format!("v{version}"));
        for node in &nodes {
            let machine = cluster.machine(*node);
            machine.upload("/usr/bin/kubeadm", &tokio::fs::read(&kubeadm).await?[..]).await?;
            let verb: &[&str] =
                if *node == Host::ControlPlane(1) { &["apply", &tag, "--yes", "--force"] } else { &["node"] };
            machine
                .execute(&[&["sh", "-ec", KUBEADM, "sh"], verb].concat(), tokio::io::empty(), seconds(600))
                .await?
                .checked(&format!("kubeadm on {node}"))?;
        }
        if self.kubelets {
            let kubelet = supply.program(Component::Kubelet, &Build::Version(self.to)).await?;
            cluster.swap(Component::Kubelet, &nodes, &kubelet).await?;
        }
        until(seconds(60), "the new API server", || async {
            let reported = cluster.api.get("/version").await?;
            ensure!(
                text(&reported, "/gitVersion").starts_with(&tag),
                "it reports {}",
                reported["gitVersion"]
            );
            Ok(Done::new(format!("kubeadm upgraded {}; the API server reports {tag}", listed(&nodes))))
        })
        .await
    }
}
