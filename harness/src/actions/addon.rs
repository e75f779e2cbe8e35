//! The built-in add-ons.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::prelude::*;
use super::review::review_in_step;
use super::tls_secret;
use crate::cluster::{Cluster, addon};
use crate::supply::Supply;

/// Installs a built-in add-on. `ingress` is Traefik, on ports 80 and 443 of the shape's `ingress-node`. `edge`
/// is HAProxy, on a machine in front of it. `webhook` is a mutating webhook that fails closed: in
/// namespace `webhook`, it adds `injected=true` to pods labelled `inject=true`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InstallAddon {
    /// The add-on.
    name: Addon,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Addon {
    Ingress,
    Edge,
    Webhook,
}

async fn ingress(cluster: &Cluster) -> Result<Vec<String>> {
    let (image, node) = (&cluster.parts.traefik, cluster.shape.ingress_node);
    if let Some(archive) = &image.archive {
        cluster.machines.import_image(archive, &[node]).await?;
    }
    cluster
        .objects
        .apply(&addon("ingress", &[("IMAGE", &image.name), ("NODE", &node.to_string())])?, None)
        .await
}

async fn webhook(cluster: &Cluster) -> Result<Vec<String>> {
    let authority = BASE64_STANDARD.encode(&cluster.pki.kubernetes.certificate);
    let mut objects = addon("webhook", &[("AUTHORITY", &authority)])?;
    objects.push(tls_secret::manifest(cluster, "webhook", vec!["webhook.webhook.svc".into()])?);
    cluster.objects.apply(&objects, Some("webhook")).await
}

#[async_trait]
impl Act for InstallAddon {
    async fn prepare(&self, supply: &Supply) -> Result<()> {
        if self.name == Addon::Edge {
            supply.haproxy().await?;
        }
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (detail, mut awaited) = match self.name {
            Addon::Ingress => ("Traefik", ingress(stage.cluster).await?),
            Addon::Webhook => ("the webhook", webhook(stage.cluster).await?),
            Addon::Edge => (
                "HAProxy",
                stage
                    .cluster
                    .companions
                    .start_edge(stage.supply.haproxy().await?)
                    .await
                    .map(|_| Vec::new())?,
            ),
        };
        // Nothing in a set-up needs the ingress, so it starts while the rest goes on.
        if stage.step.is_some() || self.name != Addon::Ingress {
            stage.cluster.objects.await_ready(&std::mem::take(&mut awaited)).await?;
        }
        review_in_step(stage).await;
        Ok(Done { awaited, ..Done::new(detail) })
    }
}
