//! Sending a node's questions for the cluster's DNS to a cache on that node.

use std::net::SocketAddrV4;

use anyhow::Result;
use tokio::net::TcpStream;
use tokio::signal::unix::{SignalKind, signal};

use super::filter;
use crate::protocol::CLUSTER_DNS;
use crate::protocol::filter::{Clause, End, Hook, Kind, Protocol, Table};
use crate::wait::{seconds, until};

const TABLE: &str = "unkind_node_local_dns";

/// After a fault's relay, and before kube-proxy's rules.
const PRIORITY: i32 = -105;

/// As with NodeLocal DNSCache, the rules go when the pod is deleted, and stay if it crashes.
pub async fn run() -> Result<()> {
    let (cache, mut ended) =
        (SocketAddrV4::new(std::env::var("NODE_IP")?.parse()?, 53), signal(SignalKind::terminate())?);
    until(seconds(120), "the cache", || async { Ok(TcpStream::connect(cache).await?) }).await?;
    let rule = |protocol| {
        let asked = Clause::Address(End::Destination, CLUSTER_DNS.into());
        vec![asked, Clause::Protocol(protocol), Clause::Port(End::Destination, 53), Clause::Redirect(cache)]
    };
    if filter::counted(TABLE)?.is_none() {
        let rules = vec![rule(Protocol::Udp), rule(Protocol::Tcp)];
        filter::add(&Table::new(TABLE, Kind::Nat, &[Hook::Prerouting, Hook::Output], PRIORITY, rules))?;
    }
    std::fs::write("/tmp/ready", "")?;
    ended.recv().await;
    filter::delete(TABLE)
}
