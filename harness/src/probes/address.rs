//! Where a destination is now.

use std::net::{Ipv4Addr, SocketAddrV4};

use anyhow::Result;
use futures::stream::BoxStream;
use k8s_openapi::api::core::v1::Service;
use unkind_agent::sampling::schedule;
use unkind_core::vocabulary::Pods;

use crate::cluster::{Change, Cluster};

pub const DEFAULT_PORT: u16 = 80;

/// While the API is away, or the destination has gone, this is where it last was.
pub struct Address {
    pub last: SocketAddrV4,
    pub source: Source,
}

pub enum Source {
    Fixed,
    Pod { pods: Pods, uid: String },
    Service { changes: BoxStream<'static, Result<Change<Service>>>, port: Option<u16> },
}

impl Address {
    pub fn latest(&mut self, cluster: &Cluster) -> SocketAddrV4 {
        match &mut self.source {
            Source::Fixed => {}
            Source::Pod { pods, uid } => {
                if let Some((found, address)) = ready_pod(cluster, pods, Some(uid)) {
                    *uid = found;
                    self.last.set_ip(address);
                }
            }
            Source::Service { changes, port } => {
                for change in schedule::backlog(changes).unwrap_or_default() {
                    let service = match &change {
                        Change::Listed(services) => services.first(),
                        Change::Event(event) => Some(&event.object),
                        Change::Broken(_) => None,
                    };
                    self.last =
                        service.and_then(|service| service_address(service, *port)).unwrap_or(self.last);
                }
            }
        }
        self.last
    }
}

pub fn service_address(service: &Service, port: Option<u16>) -> Option<SocketAddrV4> {
    let spec = service.spec.as_ref()?;
    let first = spec.ports.iter().flatten().next().and_then(|first| u16::try_from(first.port).ok());
    Some(SocketAddrV4::new(spec.cluster_ip.as_ref()?.parse().ok()?, port.or(first).unwrap_or(DEFAULT_PORT)))
}

/// The uid and the address of the pod to ask. Only a new one must be ready.
pub fn ready_pod(cluster: &Cluster, pods: &Pods, current: Option<&str>) -> Option<(String, Ipv4Addr)> {
    let states = cluster.pods.states();
    let (_, pod) =
        states.follow(pods, current, |pod| states.described(pod).is_some_and(|pod| pod.is_ready))?;
    Some((pod.uid.clone(), states.described(pod)?.address?))
}
