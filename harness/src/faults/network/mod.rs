//! Faults of the network. Their rules are built from addresses and numbers alone, never from a
//! file's text, and stand across a restart of their machine.

pub mod loss;
pub mod partition;
pub mod shaping;

use std::net::SocketAddrV4;

use super::prelude::*;
use crate::agent::Task;
use crate::agent::standing::{Call, Standing};
use crate::cluster::{Cluster, Machine, Power, network};

/// Which of a machine's packets are hit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    #[default]
    Both,
    In,
    Out,
}

/// nft refuses a rule that names protocols twice, so a rule for TCP alone says so from the start.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocols {
    Any,
    Tcp,
}

/// The packets between one machine and some others, their pods' included.
pub struct Traffic {
    pub machine: Machine,
    peers: Vec<Machine>,
    ranges: Vec<String>,
    port: Option<u16>,
}

pub fn validate(scope: &Scope, node: &[Target], peers: &[Target]) -> Result<()> {
    scope.shape.has(node)?;
    if peers.is_empty() { Ok(()) } else { scope.shape.has(peers) }
}

impl Traffic {
    /// For each machine of `node`. No peers means every machine that is not itself hit.
    pub async fn of(
        cluster: &Cluster,
        node: &[Target],
        peers: &[Target],
        port: Option<u16>,
    ) -> Result<Vec<Self>> {
        let hosts = cluster.resolve(node).await?;
        let peers = match peers {
            [] => cluster.hosts().into_iter().filter(|host| !hosts.contains(host)).collect(),
            named => cluster.resolve(named).await?,
        };
        let traffic = |host: &Host| {
            let mut peers: Vec<_> = peers.iter().filter(|peer| *peer != host).copied().collect();
            ensure!(!peers.is_empty(), "{host} has no peer but itself");
            let pods = peers
                .iter()
                .filter(|peer| peer.is_node())
                .map(|peer| network::pod_range(&cluster.slot, *peer));
            let ranges =
                peers.iter().map(|peer| cluster.slot.address(*peer).to_string()).chain(pods).collect();
            // The first peer is asked to send a packet.
            peers.sort_by_key(|peer| cluster.power(*peer).0 != Power::On);
            Ok(Self {
                machine: cluster.machine(*host),
                peers: peers.into_iter().map(|peer| cluster.machine(peer)).collect(),
                ranges,
                port,
            })
        };
        hosts.iter().map(traffic).collect()
    }

    /// nft expressions, of which every packet matches at most one.
    pub fn matches(&self, direction: Direction, protocols: Protocols) -> Vec<String> {
        let protocols = match (protocols, self.port) {
            (Protocols::Tcp, _) => " meta l4proto tcp",
            (Protocols::Any, Some(_)) => " meta l4proto { tcp, udp }",
            (Protocols::Any, None) => "",
        };
        let sides = [("saddr", Direction::In), ("daddr", Direction::Out)].into_iter();
        let sides = sides.filter(|(_, side)| [*side, Direction::Both].contains(&direction));
        let ports = match self.port {
            None => vec![protocols.to_owned()],
            Some(port) => [format!("dport {port}"), format!("dport != {port} th sport {port}")]
                .map(|test| format!("{protocols} th {test}"))
                .to_vec(),
        };
        let ranges = self.ranges.join(", ");
        sides
            .flat_map(|(side, _)| {
                ports.iter().map(|port| format!("ip {side} {{ {ranges} }}{port}")).collect::<Vec<_>>()
            })
            .collect()
    }

    pub fn describe(&self, direction: Direction) -> String {
        let arrow = match direction {
            Direction::Both => "to and from",
            Direction::In => "from",
            Direction::Out => "to",
        };
        let port = self.port.map(|port| format!(" on port {port}")).unwrap_or_default();
        format!(
            "{}'s packets {arrow} {}{port}",
            self.machine.host,
            listed(self.peers.iter().map(|peer| peer.host))
        )
    }

    /// Sends a packet that the fault must catch.
    pub async fn knock(&self, direction: Direction) -> Result<()> {
        let peer = self.peers.first().context("no peer")?;
        let (from, to) =
            if direction == Direction::In { (peer, &self.machine) } else { (&self.machine, peer) };
        from.ask(Task::Knock(SocketAddrV4::new(to.address, self.port.unwrap_or(9)))).await
    }
}

/// An nftables table of one fault's own.
pub struct Table {
    machine: Machine,
    pub serial: u16,
}

impl Table {
    pub fn new(cluster: &Cluster, machine: &Machine) -> Self {
        Self { machine: machine.clone(), serial: cluster.serial() }
    }

    fn name(&self) -> String {
        format!("unkind_{}", self.serial)
    }

    /// The table with `rules` on each of these hooks. `kind` is `filter` or `nat`.
    pub fn standing(&self, kind: &str, hooks: &[&str], priority: i32, rules: &[String]) -> Standing {
        let rules = rules.join("\n");
        let chain = |hook: &&str| {
            format!("chain on_{hook} {{\ntype {kind} hook {hook} priority {priority}\n{rules}\n}}\n")
        };
        let table =
            format!("table ip {} {{\n{}}}\n", self.name(), hooks.iter().map(chain).collect::<String>());
        let undo = vec![Call::new(["nft", "delete", "table", "ip", &self.name()])];
        Standing { daemon: None, apply: vec![Call::new(["nft", "-f", "-"]).fed(table)], undo }
    }

    pub async fn install(&self, standing: Standing) -> Result<()> {
        self.machine.install(&self.name(), standing).await.map(drop)
    }

    /// Filters after Service addresses are translated, so that a peer behind a Service is hit too.
    pub async fn filter(&self, rules: &[String]) -> Result<()> {
        self.install(self.standing("filter", &["input", "forward", "output"], -10, rules)).await
    }

    pub async fn await_packets(&self) -> Result<()> {
        until(seconds(40), "a packet to hit the rules", || async {
            let listing = self.machine.run(&["nft", "list", "table", "ip", &self.name()]).await?;
            ensure!(
                listing.split("counter packets ").skip(1).any(|count| !count.starts_with('0')),
                "none did"
            );
            Ok(())
        })
        .await
    }

    pub async fn remove(self) -> Result<String> {
        self.machine.uninstall(&self.name()).await?;
        let tables = self.machine.run(&["nft", "list", "tables"]).await?;
        ensure!(!tables.split_whitespace().any(|word| word == self.name()), "the rules are still there");
        Ok(format!("the rules on {} are gone", self.machine.host))
    }
}
