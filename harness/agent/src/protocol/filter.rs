//! Packet filters.

use std::net::{Ipv4Addr, SocketAddrV4};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

/// A table for IPv4, which belongs to one fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub kind: Kind,
    pub hooks: Vec<Hook>,
    pub priority: i32,
    /// What each hook asks of a packet.
    pub rules: Vec<Rule>,
    /// What is asked of a packet that a rule has selected.
    pub selected: Vec<Rule>,
    /// Rules to `Jump` to. They can be replaced while the table stands.
    pub groups: Vec<Vec<Rule>>,
}

impl Table {
    /// One that selects nothing and has no groups.
    pub fn new(name: &str, kind: Kind, hooks: &[Hook], priority: i32, rules: Vec<Rule>) -> Self {
        let (name, hooks) = (name.to_owned(), hooks.to_vec());
        Self { name, kind, hooks, priority, rules, selected: Vec::new(), groups: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Kind {
    Filter,
    Nat,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Hook {
    Prerouting,
    Input,
    Forward,
    Output,
    Postrouting,
}

/// A packet passes through the clauses in order, as far as it meets them.
pub type Rule = Vec<Clause>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Clause {
    Address(End, Ipv4Net),
    NotAddress(End, Ipv4Net),
    Protocol(Protocol),
    /// This and the next three rest on an earlier `Protocol`.
    Port(End, u16),
    NotPort(End, u16),
    TcpFlags {
        among: u8,
        set: u8,
    },
    IcmpUnreachable,
    /// It leaves by the machine's interface to the other machines.
    LeavesMachine,
    MarkBelow(u32),
    MarkHas(u32),
    ConnectionLacks(u32),
    /// Its connection was opened to this address, or to this port, before any translation.
    OpenedTo(Ipv4Addr),
    OpenedToPort(u16),
    /// Met by so many packets in 10,000, at random.
    Chance(u32),

    Count,
    MarkConnection(u32),
    /// Goes on with the table's `selected` rules, and does not come back.
    Select,
    /// Goes through one of the table's `groups`, as far as a `Return`, and comes back.
    Jump(usize),
    Return,
    Accept,
    Drop,
    /// Answers with a TCP reset.
    Reset,
    /// Answers with ICMP's "port unreachable".
    Refuse,
    Redirect(SocketAddrV4),
    Masquerade,
    /// Gives it this source address.
    Disguise(Ipv4Addr),
    Queue(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum End {
    Source,
    Destination,
}

/// Numbered as in an IP header.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Protocol {
    Icmp = 1,
    Tcp = 6,
    Udp = 17,
}

pub const SYN: u8 = 0x02;
pub const RST: u8 = 0x04;
pub const ACK: u8 = 0x10;
