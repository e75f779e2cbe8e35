//! The value of a request's header.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::Secret;
use schemars::JsonSchema;
use serde::Deserialize;
use unkind_core::vocabulary::values::{Name, Text};

use crate::cluster::Cluster;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Header {
    /// The value, or what comes before the Secret's.
    text: Option<Text>,
    /// A Secret in the probe's namespace.
    secret: Option<Name>,
    /// The key in that Secret.
    key: Option<Text>,
}

fn is_sendable(value: &str) -> bool {
    http::HeaderValue::from_bytes(value.as_bytes()).is_ok()
}

impl Header {
    pub fn is_secret(&self) -> bool {
        self.secret.is_some()
    }

    pub fn validate(&self, name: &str) -> Result<()> {
        ensure!(name.parse::<http::HeaderName>().is_ok(), "`{name}` is not a header's name");
        ensure!(
            self.secret.is_some() == self.key.is_some(),
            "the header `{name}` needs both `secret` and `key`"
        );
        ensure!(is_sendable(self.start()), "the header `{name}` holds a line end or a control character");
        Ok(())
    }

    fn start(&self) -> &str {
        self.text.as_deref().unwrap_or_default().trim_end_matches('\n')
    }

    pub async fn value(&self, cluster: &Cluster, namespace: &str) -> Result<String> {
        let Some((name, key)) = self.secret.as_ref().zip(self.key.as_deref()) else {
            return Ok(self.start().to_owned());
        };
        let secret = cluster.api.get(&format!("/api/v1/namespaces/{namespace}/secrets/{name}")).await?;
        cluster.objects.secrets.learn(&secret);
        let data = Secret::deserialize(&secret)?.data.unwrap_or_default();
        let bytes = data.get(key).with_context(|| format!("the Secret {name} has no key `{key}`"))?;
        let value = format!("{}{}", self.start(), String::from_utf8_lossy(&bytes.0).trim_end());
        ensure!(is_sendable(&value), "`{key}` of the Secret {name} cannot be a header's value");
        Ok(value)
    }
}
