//! A cluster's machines, and what the scenario has done to their power.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures::TryStreamExt;
use futures::future::try_join_all;
use futures::stream::BoxStream;
use tokio::time::{Instant, sleep};
use unkind_agent::clock::Monotonic;
use unkind_agent::protocol::DiskRequest;
use unkind_agent::sampling::produced;
use unkind_agent::wait::{limited, seconds, until};
use unkind_core::moment::Moment;
use unkind_core::vocabulary::{Hostname, Shape};

use super::machine::Machine;
use super::slot::Slot;
use crate::engine::{ContainerState, Engine, NewContainer, Switch};

/// How long a machine's loss waits for the probes on it to move to another.
const NOTICE: Duration = seconds(5);
const SHUTDOWN_LIMIT: Duration = seconds(600);

/// What the scenario has done to a machine.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Power {
    #[default]
    On,
    Off,
    Frozen,
}

/// Held by a probe while it samples from a machine.
pub type Tenancy = Arc<()>;

#[derive(Clone)]
pub struct Machines {
    engine: Arc<dyn Engine>,
    pub slot: Arc<Slot>,
    pub shape: Arc<Shape>,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each machine's power, and how often it has been stopped.
    power: BTreeMap<Hostname, (Power, u32)>,
    /// When each last got its power back.
    resumed: BTreeMap<Hostname, Moment>,
    tenancies: BTreeMap<Hostname, Tenancy>,
    /// Those that kind did not create.
    companions: BTreeSet<Hostname>,
    serial: u16,
    is_measured: bool,
    has_disks: bool,
    /// The archives that were imported into each node, in order, since a later one may take over a name.
    images: BTreeMap<Hostname, Vec<PathBuf>>,
}

impl Machines {
    pub fn new(engine: Arc<dyn Engine>, slot: Arc<Slot>, shape: Arc<Shape>) -> Self {
        Self { engine, slot, shape, state: Arc::default() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, host: Hostname) -> Machine {
        Machine::new(self.engine.clone(), &self.slot, host)
    }

    /// Every machine, with those added since the start.
    pub fn hosts(&self) -> Vec<Hostname> {
        self.shape.kind_hosts().into_iter().chain(self.state().companions.clone()).collect()
    }

    pub async fn add(&self, host: Hostname, container: NewContainer) -> Result<Machine> {
        self.state().companions.insert(host);
        let started = limited(seconds(120), "the start", self.engine.start(container)).await;
        started.map(|()| self.get(host)).with_context(|| format!("starting {host}"))
    }

    /// A number that no other caller gets, for naming what a fault leaves on a machine.
    pub fn serial(&self) -> u16 {
        let mut state = self.state();
        state.serial = state.serial.wrapping_add(1);
        state.serial
    }

    /// A booting cluster gets little weight, so that it cannot starve one that is being measured.
    /// Within it, the workers wait for the control plane and not the other way round.
    pub fn cpu_shares(&self, host: Hostname) -> u16 {
        match host {
            _ if self.state().is_measured => 2048,
            Hostname::Client if self.shape.durable_etcd => 256,
            Hostname::Worker(_) | Hostname::Client => 48,
            _ => 256,
        }
    }

    pub async fn begin_measuring(&self) -> Result<()> {
        self.state().is_measured = true;
        let raise = |host| async move {
            self.engine.set_cpu_shares(&self.slot.container(host), self.cpu_shares(host)).await
        };
        try_join_all(self.hosts().into_iter().map(raise)).await.map(drop)
    }

    pub async fn import_image(&self, archive: &Path, nodes: &[Hostname]) -> Result<()> {
        for node in nodes {
            self.state().images.entry(*node).or_default().push(archive.to_owned());
        }
        try_join_all(nodes.iter().map(|node| async { self.get(*node).import_image(archive).await }))
            .await
            .map(drop)
    }

    pub fn images_of(&self, node: Hostname) -> Vec<PathBuf> {
        self.state().images.get(&node).cloned().unwrap_or_default()
    }

    /// From now on, a power cut takes a machine's disks from it first.
    pub fn note_disks(&self) {
        self.state().has_disks = true;
    }

    pub fn is_on(&self, host: Hostname) -> bool {
        self.power(host).0 == Power::On
    }

    pub fn has_disks(&self) -> bool {
        self.state().has_disks
    }

    /// The lines of an agent. `None` says that the scenario stopped its machine; the agent starts
    /// again when the machine does. Any other end is an error.
    pub fn follow<T: Send + 'static>(
        &self,
        host: Hostname,
        start: impl Fn(Machine) -> BoxStream<'static, Result<T>> + Send + Sync + 'static,
    ) -> BoxStream<'static, Result<Option<T>>> {
        let machines = self.clone();
        produced(|sender| async move {
            loop {
                let (power, stops) = machines.power(host);
                if power != Power::On {
                    sleep(Duration::from_millis(50)).await;
                    continue;
                }
                let relayed = async {
                    let mut lines = start(machines.get(host));
                    while let Some(item) = lines.try_next().await? {
                        sender.send(Ok(Some(item))).ok();
                    }
                    anyhow::Ok(())
                };
                let end = relayed.await.err().unwrap_or_else(|| anyhow!("it exited"));
                ensure!(machines.power(host).1 > stops, "the agent on {host} stopped: {end:#}");
                sender.send(Ok(None)).ok();
            }
        })
    }

    pub fn occupy(&self, host: Hostname) -> Tenancy {
        self.state().tenancies.entry(host).or_default().clone()
    }

    async fn await_vacated(&self, host: Hostname) {
        let (ours, deadline) = (self.occupy(host), Instant::now() + NOTICE);
        // The state holds one more.
        while Arc::strong_count(&ours) > 2 && Instant::now() < deadline {
            sleep(Duration::from_millis(10)).await;
        }
    }

    /// Checks the engine's account of a machine.
    pub async fn has_power(&self, host: Hostname, wanted: Power) -> Result<()> {
        let state = self.get(host).state().await?;
        let found = match state {
            ContainerState::Running => Power::On,
            ContainerState::Paused => Power::Frozen,
            ContainerState::Exited(_) | ContainerState::Idle => Power::Off,
        };
        ensure!(found == wanted, "{host} is {state}");
        Ok(())
    }

    pub fn resumed(&self, host: Hostname) -> Option<Moment> {
        self.state().resumed.get(&host).copied()
    }

    /// Its power, and how often it has been stopped.
    pub fn power(&self, host: Hostname) -> (Power, u32) {
        self.state().power.get(&host).copied().unwrap_or_default()
    }

    /// Observers must learn that the scenario is the cause before they lose the machine.
    async fn give_notice(&self, host: Hostname, coming: Power) -> Result<()> {
        let (before, stops) = self.power(host);
        ensure!(before == Power::On, "{host} is already stopped or frozen");
        self.state().power.insert(host, (coming, stops + u32::from(coming == Power::Off)));
        self.await_vacated(host).await;
        Ok(())
    }

    /// Has logind power a node off, which waits for the kubelet to end its pods.
    pub async fn shut_down(&self, host: Hostname) -> Result<()> {
        const LOGIND: [&str; 5] = [
            "busctl",
            "call",
            "org.freedesktop.login1",
            "/org/freedesktop/login1",
            "org.freedesktop.login1.Manager",
        ];
        let machine = self.get(host);
        ensure!(self.is_on(host), "{host} is already stopped or frozen");
        until(seconds(30), "logind and the kubelet", || async {
            let holders = machine.run(&[&LOGIND[..], &["ListInhibitors"]].concat()).await?;
            ensure!(holders.contains("kubelet"), "no kubelet on {host} waits for a shutdown");
            Ok(())
        })
        .await?;
        self.give_notice(host, Power::Off).await?;
        // The machine may be gone before this has answered.
        let asked = machine.run(&[&LOGIND[..], &["PowerOff", "b", "false"]].concat()).await;
        let limit = if asked.is_ok() { SHUTDOWN_LIMIT } else { seconds(10) };
        let ended = until(limit, &format!("{host} to power off"), || self.has_power(host, Power::Off)).await;
        ended.or_else(|error| asked.and(Err(error)))
    }

    /// Cuts, freezes or restores a machine's power, and confirms it with the engine.
    pub async fn set_power(&self, host: Hostname, wanted: Power) -> Result<()> {
        let (before, stops) = self.power(host);
        if wanted != Power::On {
            self.give_notice(host, wanted).await?;
        }
        // A container that is killed would still write its dirty pages.
        if wanted == Power::Off && self.has_disks() {
            self.get(Hostname::Client).ask_disks(DiskRequest::Cut(host)).await?;
        }
        let switch = match (wanted, before) {
            (Power::Off, _) => Some(Switch::Kill),
            (Power::Frozen, _) => Some(Switch::Pause),
            (Power::On, Power::Off) => Some(Switch::Start),
            (Power::On, Power::Frozen) => Some(Switch::Unpause),
            (Power::On, Power::On) => None,
        };
        if let Some(switch) = switch {
            self.engine.switch(&self.slot.container(host), switch).await?;
        }
        until(seconds(30), &format!("{host} to be {wanted:?}"), || self.has_power(host, wanted)).await?;
        if wanted == Power::On {
            self.state().resumed.insert(host, Moment::now());
            self.state().power.insert(host, (Power::On, stops));
        }
        Ok(())
    }
}
