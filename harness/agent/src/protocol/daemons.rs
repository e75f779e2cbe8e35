//! The settings of the daemons behind faults.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Where a node serves its own images to its own runtime.
pub const IMAGE_SERVER: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 10399);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shaping {
    pub queue: u16,
    pub delay: Duration,
    pub jitter: Duration,
    pub bytes_per_second: Option<u64>,
    /// Whether each source address has a line of its own.
    pub is_per_source: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Lie {
    Address(Ipv4Addr),
    /// The answer to reverse lookups.
    Name(String),
    Servfail,
    Nxdomain,
    Silence,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relay {
    pub listen: SocketAddrV4,
    /// `None` means the machine's own resolver.
    pub upstream: Option<SocketAddrV4>,
    /// Put on relayed questions, so that the redirection to this relay can leave them alone.
    pub mark: Option<u32>,
    /// The zones that it lies about, and how.
    pub lies: Vec<(Vec<String>, Lie)>,
}
