//! Certificates for workloads, so that no key need be kept in a manifest.

use serde_json::json;

use super::prelude::*;
use crate::cluster::Cluster;
use crate::cluster::pki::Identity;
use crate::input::manifest::Manifest;

/// Creates a Secret with `tls.crt`, `tls.key` and `ca.crt`, signed by the cluster's authority.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TlsSecret {
    /// The Secret's name.
    name: Name,
    /// The host names, wildcards and addresses that the certificate carries.
    hosts: Vec<String>,
    /// `default` by default.
    namespace: Option<Name>,
}

pub fn manifest(cluster: &Cluster, name: &str, hosts: Vec<String>) -> Result<Manifest> {
    let authority = &cluster.pki.kubernetes;
    let pair = authority.sign(&Identity::new(name, hosts))?;
    Manifest::from_value(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "kubernetes.io/tls",
        "metadata": {"name": name},
        "stringData": {"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": authority.certificate},
    }))
}

#[async_trait]
impl Act for TlsSecret {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(self.hosts.iter().all(|host| host.is_ascii()), "`hosts` must be ASCII");
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let secret = manifest(stage.cluster, &self.name, self.hosts.clone())?;
        stage.cluster.objects.apply(&[secret], self.namespace.as_deref()).await?;
        Ok(Done::new(format!("secret/{} for {}", self.name, listed(&self.hosts))))
    }
}
