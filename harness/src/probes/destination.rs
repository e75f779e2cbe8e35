//! Where requests go. It is always a part of the cluster: no scenario can name an address.

use std::net::SocketAddrV4;
use std::sync::Arc;

use anyhow::{Context, Result};
use unkind_agent::protocol::Sampler;
use unkind_agent::sampling::schedule::Samples;
use unkind_agent::wait::{seconds, until};
use unkind_core::history::Cadence;
use unkind_core::vocabulary::values::Name;
use unkind_core::vocabulary::{Pods, Shape, Target};

use super::address::{Address, DEFAULT_PORT, Source, ready_pod, service_address};
use super::following::{Aim, Following};
use super::vantage::Vantage;
use crate::cluster::{Cluster, Location};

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
        self.vantage(from).validate(shape)
    }

    fn vantage(&self, from: Option<&Vantage>) -> Vantage {
        from.cloned().unwrap_or_else(|| match self {
            Self::Machine(_) => Vantage::outside(),
            Self::Service { .. } | Self::Pod(_) => Vantage::inside(),
        })
    }

    pub async fn address(&self, cluster: &Cluster, port: Option<u16>) -> Result<Address> {
        let at = |address| SocketAddrV4::new(address, port.unwrap_or(DEFAULT_PORT));
        match self {
            Self::Machine(target) => {
                let last = at(cluster.machines.slot.address(cluster.resolve_one(target).await?));
                Ok(Address { last, source: Source::Fixed })
            }
            Self::Pod(pods) => {
                // We hear of a pod's readiness a moment after the API has it.
                let first = || async {
                    ready_pod(cluster, pods, None).with_context(|| format!("no ready pod matches {pods}"))
                };
                let (uid, address) = until(seconds(3), "a pod", first).await?;
                Ok(Address { last: at(address), source: Source::Pod { pods: pods.clone(), uid } })
            }
            Self::Service { name, namespace } => {
                let services =
                    format!("/api/v1/namespaces/{}/services", namespace.as_deref().unwrap_or("default"));
                let location = Location { name: Some(name.to_string()), ..Location::at(services) };
                let last = service_address(&cluster.api.read(&location.path()).await?, port);
                let last = last.with_context(|| format!("the service {name} has no cluster IP"))?;
                Ok(Address {
                    last,
                    source: Source::Service { changes: cluster.api.changes_of(location), port },
                })
            }
        }
    }

    /// Samples with the task that `remote` makes for each address that this comes to have.
    pub async fn follow(
        &self,
        cluster: &Arc<Cluster>,
        (from, port): (Option<&Vantage>, Option<u16>),
        remote: impl Fn(SocketAddrV4) -> Sampler + Send + 'static,
        cadence: Cadence,
    ) -> Result<Samples> {
        let (address, posting) =
            (Some(self.address(cluster, port).await?), self.vantage(from).posting(cluster).await?);
        let remote = move |aim: Aim| aim.to.map(&remote).context("there is no address");
        Ok(Following { cluster: cluster.clone(), posting, address, remote, cadence }.samples())
    }
}
