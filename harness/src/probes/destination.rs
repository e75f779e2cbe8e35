//! Where requests go. It is always a part of the cluster: no scenario can name an address.

use std::net::{Ipv4Addr, SocketAddrV4};

use anyhow::{Context, Result};

use super::{Vantage, pods};
use crate::cluster::Cluster;
use crate::cluster::api::{items, text};
use crate::cluster::readiness::is_ready_pod;
use crate::scenario::values::Name;
use crate::scenario::{Pods, Shape, Target};

const DEFAULT_PORT: u16 = 80;

pub enum Destination {
    Service { name: Name, namespace: Option<Name> },
    Pod(Pods),
    Machine(Target),
}

impl Destination {
    /// The first of these options that is given.
    pub fn chosen(
        service: Option<&Name>,
        pod: Option<&Pods>,
        node: Option<&Target>,
        namespace: Option<&Name>,
    ) -> Result<Self> {
        let service = service.map(|name| Self::Service { name: name.clone(), namespace: namespace.cloned() });
        let pod = pod
            .cloned()
            .map(|pods| Self::Pod(Pods { namespace: pods.namespace.or(namespace.cloned()), ..pods }));
        service.or(pod).or(node.cloned().map(Self::Machine)).context("there is no destination")
    }

    pub fn validate(&self, from: Option<&Vantage>, shape: &Shape) -> Result<()> {
        if let Self::Machine(target) = self {
            shape.has(std::slice::from_ref(target))?;
        }
        self.vantage(from, shape).validate(shape)
    }

    pub fn vantage(&self, from: Option<&Vantage>, shape: &Shape) -> Vantage {
        from.cloned().unwrap_or_else(|| match self {
            Self::Machine(_) => Vantage::outside(),
            Self::Service { .. } | Self::Pod(_) => Vantage::inside(shape),
        })
    }

    /// Resolved once, so that the requests need no API server.
    pub async fn address(&self, cluster: &Cluster, port: Option<u16>) -> Result<SocketAddrV4> {
        let (address, own_port) = match self {
            Self::Machine(target) => (cluster.slot.address(cluster.resolve_one(target).await?), None),
            Self::Pod(pods) => (pod_address(cluster, pods).await?, None),
            Self::Service { name, namespace } => {
                let path = format!(
                    "/api/v1/namespaces/{}/services/{name}",
                    namespace.as_deref().unwrap_or("default")
                );
                let service = cluster.api.get(&path).await?;
                let address = text(&service, "/spec/clusterIP").parse::<Ipv4Addr>().ok();
                let first =
                    service["spec"]["ports"][0]["port"].as_u64().and_then(|port| u16::try_from(port).ok());
                (address.with_context(|| format!("the service {name} has no cluster IP"))?, first)
            }
        };
        Ok(SocketAddrV4::new(address, port.or(own_port).unwrap_or(DEFAULT_PORT)))
    }
}

/// The address of the first ready pod by name.
pub async fn pod_address(cluster: &Cluster, wanted: &Pods) -> Result<Ipv4Addr> {
    let list = cluster.api.list(&pods::location(wanted)).await?;
    let first =
        items(&list).iter().filter(|pod| is_ready_pod(pod)).min_by_key(|&pod| text(pod, "/metadata/name"));
    first
        .and_then(|pod| text(pod, "/status/podIP").parse().ok())
        .with_context(|| format!("no ready pod matches {wanted}"))
}
