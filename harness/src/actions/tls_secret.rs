//! Certificates for workloads, so that no key need be kept in a manifest.

use super::prelude::*;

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

#[async_trait]
impl Act for TlsSecret {
    fn validate(&self, _: &Scope) -> Result<()> {
        ensure!(self.hosts.iter().all(|host| host.is_ascii()), "`hosts` must be ASCII");
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let secret = stage.cluster.tls_secret(&self.name, self.hosts.clone())?;
        stage.cluster.objects.apply(&[secret], self.namespace.as_deref()).await?;
        Ok(Done::new(format!("secret/{} for {}", self.name, listed(&self.hosts))))
    }
}
