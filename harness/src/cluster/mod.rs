//! Creating, reaching into and deleting one cluster.

pub mod api;
mod census;
mod changes;
mod checkpoint;
mod companions;
mod create;
mod described;
pub mod etcd;
mod ignored;
mod kind;
mod launch;
mod logs;
mod machine;
pub mod network;
mod observe;
pub mod pki;
mod power;
pub mod process;
mod produced;
pub mod readiness;
mod relabel;
mod restore;
mod seed;
pub mod shim;
mod slot;
mod starting;
mod targets;
mod tools;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
pub use changes::Change;
pub use create::Blueprint;
pub use machine::Machine;
pub use power::{Power, Tenancy};
pub use produced::produced;
pub use slot::{Claim, SLOTS, Slot};
pub use starting::Phase;
use testcontainers::bollard::models::ContainerUpdateBody;
pub use workloads::{addon, rank};

use crate::history::Secrets;
use crate::scenario::{Host, Shape};
use crate::supply::{Parts, Supply};

pub struct Cluster {
    pub supply: Arc<Supply>,
    pub slot: Slot,
    pub shape: Shape,
    pub parts: Parts,
    pub pki: pki::Pki,
    pub api: api::Api,
    pub secrets: Secrets,
    egress: bool,
    cold: bool,
    checkpoint: Option<checkpoint::Checkpoint>,
    phase: tokio::sync::watch::Sender<Phase>,
    state: Mutex<State>,
    census: Mutex<census::Census>,
}

#[derive(Default)]
struct State {
    /// Each machine's power, and how often it has been stopped.
    power: BTreeMap<Host, (Power, u32)>,
    tenancies: BTreeMap<Host, Tenancy>,
    companions: BTreeSet<Host>,
    /// Added etcd members that were taken out again. Their machines stay, for their logs.
    retired: BTreeSet<Host>,
    models: Vec<String>,
    /// The pod ranges of a network that leaves their choice to Kubernetes.
    allotted_ranges: BTreeMap<Host, ipnet::Ipv4Net>,
    serial: u16,
    is_measured: bool,
}

impl Cluster {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn machine(&self, host: Host) -> Machine {
        Machine::new(&self.supply.engine.docker, &self.slot, host)
    }

    /// Every machine, with those added since the start.
    pub fn hosts(&self) -> Vec<Host> {
        self.kind_hosts().into_iter().chain(self.state().companions.clone()).collect()
    }

    /// The machine at which clients reach the API.
    fn api_host(&self) -> Host {
        if self.shape.has_load_balancer() { Host::LoadBalancer } else { Host::ControlPlane(1) }
    }

    /// For the API server on one control plane, or for the load balancer.
    pub fn kubeconfig(&self, host: Host) -> String {
        self.pki.kubeconfig(&format!("127.0.0.1:{}", self.slot.api_port(host).unwrap_or_default()))
    }

    /// The components for which a model stands in.
    pub fn models(&self) -> Vec<String> {
        self.state().models.clone()
    }

    /// A number that no other caller gets, for naming what a fault leaves on a machine.
    pub fn serial(&self) -> u16 {
        let mut state = self.state();
        state.serial = state.serial.wrapping_add(1);
        state.serial
    }

    /// A booting cluster gets little weight, so that it cannot starve one that is being measured.
    /// Within it, the workers wait for the control plane and not the other way round.
    fn cpu_shares(&self, host: Host) -> u16 {
        match host {
            _ if self.state().is_measured => 2048,
            Host::Worker(_) | Host::Client => 48,
            _ => 256,
        }
    }

    pub async fn begin_measuring(&self) -> Result<()> {
        self.state().is_measured = true;
        let raise = |host| async move {
            let Machine { docker, container, .. } = self.machine(host);
            let update =
                ContainerUpdateBody { cpu_shares: Some(self.cpu_shares(host).into()), ..Default::default() };
            docker.update_container(&container, update).await
        };
        futures::future::try_join_all(self.hosts().into_iter().map(raise)).await?;
        Ok(())
    }
}
