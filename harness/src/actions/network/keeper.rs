//! Keeping a fault between pods on every node, and telling each where those pods are.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::try_join_all;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use unkind_agent::protocol::{Call, InsidePods, KnownPods, PodFilter, Standing, Task, standing_file};
use unkind_agent::wait::limited;
use unkind_core::vocabulary::ProxyMode;

use crate::actions::prelude::*;
use crate::cluster::{API_SERVICE, Cluster, Machine, Power};

const PAUSE: Duration = Duration::from_millis(50);

/// A node may be stopped or frozen while it is being told.
const PATIENCE: Duration = seconds(10);

pub struct Keeper {
    /// Weak, so that waiting for a node that stays off ends with the run.
    cluster: Weak<Cluster>,
    nodes: Vec<Hostname>,
    /// By name: the table, and then the daemon that fills it.
    parts: [(String, Standing); 2],
    filter: PodFilter,
    /// Whether the tables are in the pods' own networks, and not in the nodes'.
    is_inside: bool,
    /// What each node was last told, and how often it had been stopped by then.
    told: BTreeMap<Hostname, (KnownPods, u32)>,
}

impl Keeper {
    pub async fn new(
        cluster: &Arc<Cluster>,
        mut table: Standing,
        filter: PodFilter,
        may_hit_twice: bool,
    ) -> Result<Self> {
        table.filter.iter_mut().for_each(|table| table.groups = vec![Vec::new(); PodFilter::GROUPS]);
        // A foreign network may take packets past a node's filters, and IPVS takes them through twice.
        let is_inside = cluster.network.is_foreign() || cluster.shape.kube_proxy == ProxyMode::Ipvs;
        let mut follower =
            Standing { daemon: Some(Task::FollowPods(filter.clone(), None)), ..Standing::default() };
        if is_inside {
            cluster.learn_routing().await?;
            let shaping = if let Some(Task::Shape(shaping)) = table.daemon { Some(shaping) } else { None };
            let inside = InsidePods { table: table.filter.context("no filter")?, shaping, may_hit_twice };
            let undo = vec![Call::new(Task::RemoveFromPods { table: filter.table.clone() }.command()?)];
            // Once while the daemon still lets packets out of its queues, and once when it can enter no more pods.
            table = Standing { undo, ..Standing::default() };
            follower = Standing {
                daemon: Some(Task::FollowPods(filter.clone(), Some(Box::new(inside)))),
                ..table.clone()
            };
        }
        Ok(Self {
            cluster: Arc::downgrade(cluster),
            nodes: cluster.shape.nodes(),
            parts: [(filter.table.clone(), table), (format!("{}_pods", filter.table), follower)],
            filter,
            is_inside,
            told: BTreeMap::new(),
        })
    }

    /// How many packets it has hit on a node, if it is there.
    pub async fn counted(&self, node: &Machine) -> Result<Option<u64>> {
        match self.is_inside {
            true => node.counted_in_pods(self.filter.table.clone()).await,
            false => node.counted(self.filter.table.clone()).await,
        }
    }

    fn cluster(&self) -> Result<Arc<Cluster>> {
        self.cluster.upgrade().context("the cluster has gone")
    }

    pub fn proofs(&self) -> Vec<Proof> {
        let on =
            |node: Hostname| self.parts.iter().map(move |(name, _)| Proof::Installed(node, name.clone()));
        self.nodes.iter().copied().flat_map(on).collect()
    }

    fn known(&self, cluster: &Cluster, here: Hostname) -> KnownPods {
        let (mut known, states) = (KnownPods::default(), cluster.pods.states());
        for (node, pod) in states.pods() {
            known.note(&self.filter, pod, node == here);
            if pod.address.is_none() && self.filter.peers.includes(pod) {
                known.peer_hosts.extend(cluster.network.addresses_of(node));
            }
        }
        if !self.is_inside {
            return known;
        }
        let pods = || states.pods().filter(|(_, pod)| pod.pid.is_some());
        pods().filter_map(|(_, pod)| pod.address).for_each(|pod| known.note_by_range(&self.filter, pod));
        let address = |node| cluster.machines.slot.address(node);
        let api_servers = Vec::from_iter(cluster.shape.control_plane_hosts().into_iter().map(address));
        known.note_service(&self.filter, *API_SERVICE.ip(), &api_servers);
        for service in cluster.directory.services() {
            let Some((front, selector)) = service.address.zip(service.pods) else { continue };
            let servers = pods().filter(|(_, pod)| pod.is_in(&selector));
            let servers = Vec::from_iter(servers.map(|(node, pod)| pod.address.unwrap_or(address(node))));
            known.note_service(&self.filter, front, &servers);
        }
        known
    }

    /// Brings every node that is on up to date. One that was off or has been replaced may lack the fault.
    pub async fn install(&mut self) -> Result<()> {
        let cluster = self.cluster()?;
        let mut due = Vec::new();
        for node in self.nodes.iter().copied() {
            let (power, stops) = cluster.machines.power(node);
            let now = (self.known(&cluster, node), stops);
            due.extend((power == Power::On && self.told.get(&node) != Some(&now)).then_some((node, now)));
        }
        let tell = async |(node, (known, stops)): &(Hostname, (KnownPods, u32))| {
            let machine = cluster.machines.get(*node);
            machine
                .write_text(&self.filter.known_file().to_string_lossy(), &serde_json::to_string(known)?)
                .await?;
            let may_lack = self.told.get(node).is_none_or(|(_, before)| before != stops);
            for (name, standing) in self.parts.iter().filter(|_| may_lack) {
                if !machine.has(standing_file(name)).await? {
                    machine.install(name, standing.clone()).await?;
                }
            }
            Ok(())
        };
        limited(PATIENCE, "the nodes", try_join_all(due.iter().map(tell))).await?;
        self.told.extend(due);
        Ok(())
    }

    /// Takes it from the nodes that are on.
    async fn remove(&mut self) -> Result<()> {
        let cluster = self.cluster()?;
        let (on, off): (Vec<_>, _) = self.nodes.iter().partition(|node| cluster.machines.is_on(**node));
        let clear = async |node: Hostname| {
            let machine = cluster.machines.get(node);
            for (name, _) in self.parts.iter().rev() {
                if machine.has(standing_file(name)).await? {
                    // A node that has just started may not have applied it yet.
                    until(PATIENCE, "the node", || machine.verify(name)).await?;
                    machine.uninstall(name).await?;
                }
            }
            ensure!(self.counted(&machine).await?.is_none(), "the rules are still there");
            Ok(())
        };
        try_join_all(on.into_iter().map(clear)).await?;
        self.nodes = off;
        Ok(())
    }

    /// Follows the pods from now on, and returns the heal.
    pub fn keep(mut self) -> impl Future<Output = Result<String>> + Send + 'static {
        let (stop, mut stopped) = oneshot::channel::<()>();
        let following = tokio::spawn(async move {
            // What fails is tried again, and the proofs show a node that never takes it.
            while timeout(PAUSE, &mut stopped).await.is_err() {
                self.install().await.ok();
            }
            self
        });
        async move {
            drop(stop);
            let mut keeper = following.await?;
            keeper.remove().await?;
            if keeper.nodes.is_empty() {
                return Ok("the rules are gone from every node".to_owned());
            }
            let said =
                format!("the rules are gone, and will go from {} when it is back", listed(&keeper.nodes));
            tokio::spawn(async move {
                while !keeper.nodes.is_empty() && keeper.cluster().is_ok() {
                    sleep(PAUSE).await;
                    keeper.remove().await.ok();
                }
            });
            Ok(said)
        }
    }
}
