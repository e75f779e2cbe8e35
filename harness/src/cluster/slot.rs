//! A numbered slot fixes a cluster's name, subnet, addresses and ports. They live in certificates
//! and in etcd's membership, so they must not change when a machine restarts.

use std::collections::HashMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use unkind_agent::files::write_private;
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::Hostname;

use crate::engine::{Engine, HOME_LABEL, NewNetwork, SLOT_LABEL};
use crate::local::{Home, Lock};

pub const SLOTS: u8 = 64;
const PORTS_PER_SLOT: u16 = 32;
const FIRST_PORT: u16 = 21_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub number: u8,
    /// The first two octets of every slot's subnet.
    prefix: [u8; 2],
    owner: String,
    /// The cluster's keys and configuration, readable by their owner only.
    pub folder: PathBuf,
}

impl Slot {
    pub fn new(home: &Home, number: u8) -> Result<Self> {
        let setting = std::env::var("UNKIND_SUBNET").unwrap_or_else(|_| "10.213.0.0".into());
        let base: Ipv4Addr = (setting.trim_end_matches("/16").parse().ok())
            .with_context(|| format!("UNKIND_SUBNET is `{setting}`, not a range such as 172.29.0.0/16"))?;
        let [first, second, ..] = base.octets();
        let folder = home.folder("slots")?.join(number.to_string());
        Ok(Self { number, prefix: [first, second], owner: home.id().to_owned(), folder })
    }

    /// The name of the network and of the kind cluster.
    pub fn name(&self) -> String {
        format!("unkind-{}", self.number)
    }

    pub fn labels(&self) -> HashMap<String, String> {
        HashMap::from([(HOME_LABEL.into(), self.owner.clone()), (SLOT_LABEL.into(), self.number.to_string())])
    }

    /// The container's name, which for a node is kind's choice.
    pub fn container(&self, host: Hostname) -> String {
        let name = match host {
            Hostname::ControlPlane(number @ 2..) => format!("control-plane{number}"),
            Hostname::Worker(number @ 2..) => format!("worker{number}"),
            Hostname::LoadBalancer => "external-load-balancer".to_owned(),
            _ => host.to_string(),
        };
        format!("{}-{name}", self.name())
    }

    fn nth_address(&self, last: u8) -> Ipv4Addr {
        Ipv4Addr::new(self.prefix[0], self.prefix[1], self.number, last)
    }

    pub fn address(&self, host: Hostname) -> Ipv4Addr {
        self.nth_address(match host {
            Hostname::LoadBalancer => 2,
            Hostname::Client => 3,
            Hostname::Edge => 4,
            Hostname::ControlPlane(number) => number.saturating_add(10),
            Hostname::Worker(number) => number.saturating_add(20),
            Hostname::Etcd(number) => number.saturating_add(100),
        })
    }

    fn nth_port(&self, index: u8) -> u16 {
        FIRST_PORT + u16::from(self.number) * PORTS_PER_SLOT + u16::from(index)
    }

    /// The loopback port of the API server on a control plane, or of the load balancer.
    pub fn api_port(&self, host: Hostname) -> Option<u16> {
        match host {
            Hostname::LoadBalancer => Some(self.nth_port(1)),
            Hostname::ControlPlane(number) => Some(self.nth_port(1 + number)),
            _ => None,
        }
    }

    /// The loopback port of the etcd member on a machine.
    pub fn etcd_port(&self, host: Hostname) -> Option<u16> {
        match host {
            Hostname::ControlPlane(number) => Some(self.nth_port(8 + number)),
            Hostname::Etcd(number) => Some(self.nth_port(15 + number)),
            _ => None,
        }
    }

    /// The volume that holds the cluster's disks.
    pub fn disks_volume(&self) -> String {
        format!("{}-disks", self.name())
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    pub fn first_boot_files(&self, host: Hostname) -> PathBuf {
        self.folder.join(format!("{host}.files"))
    }

    fn kept_mark(&self) -> PathBuf {
        self.folder.join("kept")
    }

    pub fn is_kept(&self) -> bool {
        self.kept_mark().exists()
    }

    /// Held by the run that uses the slot. The kernel lets go of it if that run is killed.
    pub fn try_lock(&self, home: &Home) -> Result<Option<Lock>> {
        home.try_lock(&format!("slot-{}", self.number))
    }

    /// Removes all that carries this slot's labels, and says how many things that was.
    pub async fn clear(&self, engine: &dyn Engine) -> Result<usize> {
        let removed = std::sync::atomic::AtomicUsize::new(0);
        until(seconds(10), "the engine", || engine.ping()).await?;
        // A request that was cut off may still create a container, so look until nothing is left.
        until(seconds(60), "the cluster's removal", || async {
            let mut things = engine.owned().await?;
            things.retain(|thing| thing.slot == Some(self.number));
            removed.fetch_max(things.len(), std::sync::atomic::Ordering::Relaxed);
            if things.is_empty() {
                return Ok(());
            }
            engine.remove(&things).await?;
            bail!("{} things are left", things.len())
        })
        .await?;
        if self.folder.exists() {
            std::fs::remove_dir_all(&self.folder)?;
        }
        Ok(removed.into_inner())
    }

    /// Creates the slot's network, or says that the engine has its name or subnet in use.
    async fn create_network(&self, engine: &dyn Engine, egress: bool) -> Result<bool> {
        // The seal. Every machine's default route leads to an address that nothing holds, so from
        // the first packet on, whatever is not for the cluster's own subnets fails in ARP.
        let network = NewNetwork {
            name: self.name(),
            labels: self.labels(),
            subnet: Ipv4Net::new(self.nth_address(0), 24)?,
            free_range: Ipv4Net::new(self.nth_address(128), 26)?,
            bridge: self.nth_address(1),
            dead_end: (!egress).then(|| self.nth_address(254)),
        };
        engine.create_network(network).await
    }
}

/// Whether a route in the text of `/proc/net/route` covers part of this /24.
/// Routes of /1 and /0 are default routes, which say nothing about what is in use.
fn is_routed(table: &str, subnet: Ipv4Addr) -> bool {
    table.lines().any(|line| {
        let column = |n| u32::from_str_radix(line.split('\t').nth(n)?, 16).ok().map(u32::from_be);
        column(1).zip(column(7)).is_some_and(|(destination, mask)| {
            mask.count_ones() > 1 && (destination ^ u32::from(subnet)) & mask & 0xffff_ff00 == 0
        })
    })
}

/// A slot in use by this process.
pub struct Claim {
    pub slot: Slot,
    _lock: Lock,
    /// Keeps out harnesses with another state folder or engine, which share only the ports.
    _port: TcpListener,
}

impl Claim {
    /// Takes the first free slot from the number `first` on, going round. `routes` are those of the engine's machine.
    pub async fn take(
        home: &Home,
        engine: &dyn Engine,
        first: u8,
        egress: bool,
        routes: &str,
    ) -> Result<Self> {
        let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        for number in (first..=SLOTS).chain(1..first) {
            let slot = Slot::new(home, number)?;
            let Some(lock) = slot.try_lock(home)?.filter(|_| !slot.is_kept()) else { continue };
            slot.clear(engine).await?;
            let Ok(port) = listen(slot.nth_port(0)) else { continue };
            let ports_are_free = (1..PORTS_PER_SLOT).all(|n| listen(slot.nth_port(0) + n).is_ok());

            if ports_are_free
                && !is_routed(routes, slot.nth_address(0))
                && slot.create_network(engine, egress).await?
            {
                return Ok(Self { slot, _lock: lock, _port: port });
            }
        }
        bail!(
            "none of the {SLOTS} cluster slots is free: each one's subnet or ports (from {FIRST_PORT}) \
             are in use. Run `unkind clean --kept`, or set UNKIND_SUBNET to a free range such as 172.29.0.0/16"
        )
    }

    /// Leaves the cluster to the user, until `clean --kept`.
    pub fn keep(self) -> Result<()> {
        write_private(&self.slot.kept_mark(), b"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wider_or_narrower_route_takes_a_subnet_and_the_default_route_does_not() {
        let taken = |destination: Ipv4Addr, bits: u32| {
            let mask = u32::MAX.checked_shl(32 - bits).unwrap_or(0);
            let (destination, mask) = (u32::from(destination).to_be(), mask.to_be());
            let table = format!("Iface\tDestination\nx\t{destination:08X}\t0\t1\t0\t0\t0\t{mask:08X}\t0");
            is_routed(&table, Ipv4Addr::new(10, 213, 2, 0))
        };
        assert!(taken(Ipv4Addr::new(10, 0, 0, 0), 8));
        assert!(taken(Ipv4Addr::new(10, 213, 2, 7), 32));
        assert!(!taken(Ipv4Addr::new(10, 213, 1, 0), 24));
        assert!(!taken(Ipv4Addr::UNSPECIFIED, 0));
    }
}
