//! TCP connections, closed as soon as they are made.

use std::net::SocketAddrV4;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::net::TcpStream;

use super::destination::Destination;
use super::{Probe, Remote, Samples, Vantage, exactly_one, schedule};
use crate::cluster::Cluster;
use crate::history::{Cadence, Outcome};
use crate::scenario::metric::{Metric, REQUESTS};
use crate::scenario::values::Name;
use crate::scenario::{Pods, Scope, Target};

/// Opens a connection every 100ms, to one of `service`, `pod` and `node`, and sends nothing.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct TcpProbe {
    /// A service, at its cluster IP.
    service: Option<Name>,
    /// The first of these pods that is ready, and when that goes, the next.
    pod: Option<Pods>,
    /// A machine.
    node: Option<Target>,
    /// The namespace of the service (`default` by default) or of the pod.
    namespace: Option<Name>,
    /// 80 by default, and for a service its first port.
    port: Option<u16>,
    /// A machine, or `{pod: SELECTOR}`. By default a node for a service or a pod, and else `client`.
    from: Option<Vantage>,
}

pub fn metrics() -> Vec<Metric> {
    REQUESTS.to_vec()
}

impl TcpProbe {
    fn destination(&self) -> Result<Destination> {
        Destination::chosen(
            self.service.as_ref(),
            self.pod.as_ref(),
            self.node.as_ref(),
            self.namespace.as_ref(),
        )
    }
}

#[async_trait]
impl Probe for TcpProbe {
    fn metrics(&self) -> Vec<Metric> {
        metrics()
    }

    fn validate(&self, scope: &Scope) -> Result<()> {
        exactly_one(&[
            ("service", self.service.is_some()),
            ("pod", self.pod.is_some()),
            ("node", self.node.is_some()),
        ])?;
        self.destination()?.validate(self.from.as_ref(), scope.shape)
    }

    async fn start(&self, cluster: &Arc<Cluster>, cadence: Cadence) -> Result<Samples> {
        self.destination()?.follow(cluster, (self.from.as_ref(), self.port), Remote::Tcp, cadence).await
    }
}

pub fn samples(address: SocketAddrV4, cadence: Cadence) -> Samples {
    schedule::requests(cadence, move || async move { Ok(connect(address).await.map(|_| Outcome::Ok)?) })
}

/// A connection that ends with a reset. An orderly close holds its port for a minute, and a fast
/// probe would run out of ports.
pub async fn connect(address: SocketAddrV4) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_zero_linger().map(|()| stream)
}

#[cfg(test)]
mod tests {
    use std::io::{ErrorKind, Read};
    use std::net::{Ipv4Addr, TcpListener};

    use super::*;

    #[tokio::test]
    async fn a_connection_ends_with_a_reset_and_so_frees_its_port() {
        let server = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, server.local_addr().unwrap().port());
        let client = connect(address).await.unwrap();
        let (mut accepted, _) = server.accept().unwrap();
        drop(client);
        assert_eq!(accepted.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
    }
}
