//! How packets leave a node.

use std::net::{Ipv4Addr, SocketAddrV4};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Routing {
    pub routes: Vec<Route>,
    /// Its own, but for those of the loopback range.
    pub addresses: Vec<Ipv4Addr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Route {
    pub range: Ipv4Net,
    /// Unspecified if it has none.
    pub gateway: Ipv4Addr,
}

/// Packets that a pod sends, and that its node looks out for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    /// The process from whose network they start.
    pub sandbox: i32,
    pub to: SocketAddrV4,
    /// The destination under which the node looks for them.
    pub as_for: Ipv4Addr,
}
