//! A cluster's pods, by their nodes' runtimes and by the API. What it last heard stands while either is away.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::Pod;
use tokio::time::sleep;
use unkind_agent::clock::Monotonic;
use unkind_agent::protocol::{Containers, Inventory, LABELS_FILE, Relabelled, Sandbox, Task};
use unkind_agent::sampling::produced;
use unkind_agent::wait::{limited, seconds, until};
use unkind_core::history::Event;
use unkind_core::moment::Moment;
use unkind_core::vocabulary::{Hostname, Pods};

use super::api::Api;
use super::changes::Change;
use super::location::Location;
use super::machines::Machines;
use super::pod_states::PodStates;

const PAUSE: Duration = Duration::from_millis(100);

/// A node that is silent for longer than this cannot be vouched for.
const SILENCE: Duration = seconds(5);

#[derive(Clone)]
pub struct LivePods {
    machines: Machines,
    api: Api,
    states: Arc<Mutex<PodStates>>,
}

impl LivePods {
    pub fn new(machines: Machines, api: Api) -> Self {
        Self { machines, api, states: Arc::default() }
    }

    pub fn states(&self) -> MutexGuard<'_, PodStates> {
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails if a node is silent for a reason that is not the scenario's own.
    pub fn check(&self) -> Result<()> {
        for node in self.machines.shape.nodes() {
            let heard = self
                .states()
                .nodes
                .get(&node)
                .map(|view| view.heard)
                .ok_or(anyhow!("{node} has not reported"))?;
            // A frozen node has been silent through no fault of its own.
            let since = heard.and(heard.max(self.machines.resumed(node)));
            let is_silent = since.is_some_and(|since| since.elapsed() > SILENCE);
            ensure!(!is_silent || !self.machines.is_on(node), "the runtime on {node} cannot be observed");
        }
        Ok(())
    }

    pub async fn await_reports(&self) -> Result<()> {
        until(seconds(30), "the nodes' runtimes", || async { self.check() }).await
    }

    /// Waits for the nodes to report the pods that have just become ready, which the API can tell us first.
    /// A pod that is still missing by then is not waited for again.
    pub async fn catch_up(&self) {
        let due = self.states().unreported.clone();
        let reported = until(SILENCE, "the nodes' runtimes", || async {
            ensure!(self.states().unreported.is_disjoint(&due), "a ready pod is not reported");
            Ok(())
        });
        if reported.await.is_err() {
            self.states().unreported.retain(|uid| !due.contains(uid));
        }
    }

    /// Keeps the states up to date for as long as it is polled, and yields the changes of containers.
    pub fn observe(&self) -> BoxStream<'static, Result<Event>> {
        let mut streams = vec![self.follow_pods()];
        for node in self.machines.shape.nodes() {
            let live = self.clone();
            let reports = self
                .machines
                .follow(node, |machine| machine.stream::<Option<Inventory>>(Task::WatchInventory));
            let changes = reports.map_ok(move |report| {
                let (mut states, now) = (live.states(), Some(Moment::now()));
                let changes = match report {
                    Some(Some(inventory)) => states.update(node, inventory, now),
                    Some(None) => {
                        states.nodes.entry(node).and_modify(|view| view.heard = now);
                        Vec::new()
                    }
                    None => states.update(node, Inventory::default(), None),
                };
                stream::iter(changes).map(|change| Ok(Event::Container(change)))
            });
            streams.push(changes.try_flatten().boxed());
        }
        stream::select_all(streams).boxed()
    }

    /// The nodes on which these pods run, by the nodes' own account.
    pub fn hosting(&self, pods: &Pods) -> Result<Vec<Hostname>> {
        let states = self.states();
        let mut nodes: Vec<_> = states
            .pods()
            .filter(|(_, pod)| pod.is_running() && pod.is_in(pods))
            .map(|(node, _)| node)
            .collect();
        nodes.dedup();
        ensure!(!nodes.is_empty(), "no running pod matches {pods}");
        Ok(nodes)
    }

    /// The names of those that run on these nodes and are not being deleted, in order.
    pub fn names(&self, pods: &Pods, nodes: &[Hostname]) -> BTreeSet<String> {
        let states = self.states();
        let stays = |pod: &Sandbox| states.described(pod).is_none_or(|pod| !pod.is_leaving);
        let found =
            states.pods().filter(|(node, pod)| nodes.contains(node) && pod.is_running() && pod.is_in(pods));
        found.filter(|(_, pod)| stays(pod)).map(|(_, pod)| pod.name.clone()).collect()
    }

    /// A fault's victims. They stay the same if the fault makes a label move to another pod.
    pub fn choose(&self, pods: Pods, name: Option<String>) -> Containers {
        let chosen = self.states().pods().map(|(_, pod)| (pod.uid.clone(), pod.is_in(&pods))).collect();
        Containers { pods, name, chosen }
    }

    /// Yields nothing, and works for as long as it is polled.
    fn follow_pods(&self) -> BoxStream<'static, Result<Event>> {
        let live = self.clone();
        let learn = move |change| {
            match change {
                Change::Listed(pods) => pods.iter().for_each(|pod| live.states().describe(pod)),
                Change::Event(event) => live.states().describe(&event.object),
                Change::Broken(_) => {}
            }
            std::future::ready(Ok(None))
        };
        let learning = self.api.changes_of::<Pod>(Location::at("/api/v1/pods")).try_filter_map(learn).boxed();
        let telling =
            self.machines.shape.nodes().into_iter().map(|node| produced(|_| self.clone().tell(node)));
        stream::select_all(telling.chain([learning])).boxed()
    }

    async fn tell(self, node: Hostname) -> Result<()> {
        let mut told = Relabelled::default();
        loop {
            sleep(PAUSE).await;
            let news = self.states().relabelled(node);
            if news != told && self.machines.is_on(node) {
                let (machine, text) = (self.machines.get(node), serde_json::to_string(&news)?);
                // The scenario may be stopping this node. It is told when it is back.
                if limited(seconds(5), "the node", machine.write_text(LABELS_FILE, &text)).await.is_ok() {
                    told = news;
                }
            }
        }
    }
}
