//! The proxy between some clients and the API server. Each node runs one. They take their faults from a folder
//! that all machines share, and count and log there, so that they act as one.

use std::fmt;
use std::net::SocketAddrV4;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use unkind_core::history::SeenCall;
use unkind_core::moment::brief;
use unkind_core::vocabulary::{Calls, Client};

use super::disks::DISKS_FOLDER;

/// Where a node's proxy listens, and a port where nothing does.
pub const PROXY_PORT: u16 = 10398;
pub const CLOSED_PORT: u16 = 10397;

/// The queue in which a new connection to an API server waits for one of these marks, or for none.
pub const PROXY_QUEUE: u16 = 0;
pub const DIVERTED: u32 = 0x80;
pub const REFUSED: u32 = 0x40;

/// A file of the shared folder.
#[derive(Clone, Copy)]
pub enum ProxyFile {
    Setting,
    /// A `LoggedCall` to a line.
    Log,
    Faults,
    Fault(u16),
    /// A byte for each call that matched a fault, and for each of those that it hit.
    Matched(u16),
    Hit(u16),
}

impl ProxyFile {
    pub fn path(self) -> String {
        let name = match self {
            Self::Setting => "setting".to_owned(),
            Self::Log => "log".to_owned(),
            Self::Faults => "faults".to_owned(),
            Self::Fault(id) => format!("faults/{id}"),
            Self::Matched(id) => format!("matched-{id}"),
            Self::Hit(id) => format!("hit-{id}"),
        };
        format!("{DISKS_FOLDER}/api-proxy/{name}")
    }
}

/// Certificates and keys are in PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct ProxySetting {
    pub clients: Vec<Client>,
    /// Every address under which an API server is reached.
    pub servers: Vec<SocketAddrV4>,
    pub authority: String,
    /// What the proxy shows to clients.
    pub serving: String,
    /// With this the API server takes its word for who a client is.
    pub front_proxy: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ApiFault {
    pub id: u16,
    pub calls: Calls,
    pub choice: Choice,
    pub effect: Effect,
}

/// Which of the calls that match are hit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    Nth(usize),
    /// From 0 to 1.
    Share(f64),
}

impl Choice {
    /// Calls are numbered from 1. A share is spread evenly, so that a run can be repeated.
    pub fn takes(self, number: usize) -> bool {
        match self {
            Self::Nth(nth) => number == nth,
            Self::Share(share) => {
                let due = |number: usize| (number as f64 * share - 1e-9).ceil();
                due(number) > due(number.saturating_sub(1))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Effect {
    Delay(Duration),
    Status(u16),
    LoseReply,
    CrashClient,
    StallWatches,
    SkipEvents,
}

impl Effect {
    pub fn silences(self) -> bool {
        matches!(self, Self::StallWatches | Self::SkipEvents)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Delay(delay) => write!(f, "delayed by {}", brief(*delay)),
            Self::Status(status) => write!(f, "turned away with {status}"),
            Self::LoseReply => f.write_str("reply lost"),
            Self::CrashClient => f.write_str("client killed"),
            Self::StallWatches => f.write_str("stalled"),
            Self::SkipEvents => f.write_str("events skipped"),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct LoggedCall {
    /// One pod may meet several selectors.
    pub clients: Vec<Client>,
    pub seen: SeenCall,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_starts_with_the_first_call_and_is_exact() {
        let taken = |choice: Choice| Vec::from_iter((1..=100).filter(|number| choice.takes(*number)));
        assert_eq!(taken(Choice::Share(0.25))[..3], [1, 5, 9]);
        assert_eq!([0.07, 0.3, 1.0].map(|share| taken(Choice::Share(share)).len()), [7, 30, 100]);
        assert_eq!(taken(Choice::Nth(3)), [3]);
    }
}
