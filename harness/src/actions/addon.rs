//! The built-in add-ons.

use schemars::json_schema;
use serde::de::{Deserializer, Error};

use super::prelude::*;
use super::review::review_in_step;
use crate::supply::{Addon, Supply};
use unkind_core::vocabulary::Network;

/// Installs a built-in add-on. `ingress` is Traefik, on ports 80 and 443 of the shape's `ingress-node`. `edge`
/// is HAProxy, on a machine in front of it. `webhook` is a mutating webhook that fails closed: in
/// namespace `webhook`, it adds `injected=true` to pods labelled `inject=true`. `node-local-dns` is a DNS cache
/// on each node. `calico`, `ingress-nginx` and `istio` are those projects' charts, and need the `upstream` source.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InstallAddon {
    /// The add-on.
    name: Choice,
}

#[derive(Debug)]
enum Choice {
    /// It is a machine, and no part of the cluster.
    Edge,
    Described(String),
}

const EDGE: &str = "edge";

fn names() -> Vec<String> {
    let mut names = [Addon::names(), vec![EDGE.to_owned()]].concat();
    names.sort();
    names
}

impl<'de> Deserialize<'de> for Choice {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        static NAMES: std::sync::LazyLock<Vec<&str>> =
            std::sync::LazyLock::new(|| names().into_iter().map(|name| &*name.leak()).collect());
        match String::deserialize(from)? {
            name if name == EDGE => Ok(Self::Edge),
            name if NAMES.contains(&&*name) => Ok(Self::Described(name)),
            name => Err(D::Error::unknown_variant(&name, &NAMES)),
        }
    }
}

impl JsonSchema for Choice {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Addon".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        json_schema!({"type": "string", "enum": names()})
    }
}

#[async_trait]
impl Act for InstallAddon {
    fn validate(&self, scope: &Scope) -> Result<()> {
        let Choice::Described(name) = &self.name else { return Ok(()) };
        let has_room = !Addon::named(name)?.pod_network || scope.shape.network == Network::None;
        ensure!(has_room, "{name} is a pod network, so the cluster needs `network: none`");
        Ok(())
    }

    async fn prepare(&self, supply: &Supply) -> Result<()> {
        match &self.name {
            Choice::Edge => supply.haproxy().await.map(drop),
            Choice::Described(name) => supply.addon(Addon::named(name)?).await.map(drop),
        }
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done> {
        let (cluster, supply) = (stage.cluster, stage.supply);
        let Choice::Described(name) = &self.name else {
            return cluster
                .companions
                .start_edge(supply.haproxy().await?)
                .await
                .map(|_| Done::new("HAProxy"));
        };
        let fetched = supply.addon(Addon::named(name)?).await?;
        let (addon, mut awaited) = (&fetched.addon, cluster.install(&fetched).await?);
        if stage.step.is_some() || !addon.starts_aside {
            cluster.objects.await_ready(&std::mem::take(&mut awaited)).await?;
        }
        ensure!(
            !addon.diverts_dns || !cluster.hides_dns().await?,
            "this pod network takes pods' questions straight to CoreDNS, so the cache would get none"
        );
        review_in_step(stage).await;
        Ok(Done { awaited, ..Done::new(&addon.title) })
    }
}
