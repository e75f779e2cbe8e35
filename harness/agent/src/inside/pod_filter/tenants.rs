//! A fault's tables inside the pods' own networks, which no pod network can take packets past.

use std::collections::BTreeMap;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::{Result, bail};

use super::rules;
use crate::inside::containers::inventory;
use crate::inside::filter;
use crate::inside::processes::{enter_network, in_network, is_alive};
use crate::protocol::filter::{Clause, Rule, Table};
use crate::protocol::{InsidePods, Inventory, KnownPods, PodFilter, Shaping};

/// A queue that nobody reads. A plain drop would tell the sender, which a lost packet does not.
const NOWHERE: Clause = Clause::Queue(u16::MAX);

/// It serves one pod's queue until this is dropped.
struct Shaper {
    thread: JoinHandle<Result<()>>,
    _wanted: Arc<()>,
}

impl Shaper {
    fn start(pid: i32, shaping: Shaping) -> Result<Self> {
        let (wanted, (begun, has_begun)) = (Arc::new(()), mpsc::channel());
        let is_wanted = Arc::downgrade(&wanted);
        let thread = std::thread::spawn(move || {
            enter_network(pid)?;
            shaping.run(move || Ok(begun.send(())?), || is_wanted.strong_count() > 0)
        });
        match has_begun.recv() {
            Ok(()) => Ok(Self { thread, _wanted: wanted }),
            Err(_) => {
                bail!("no queue could be opened in a pod: {:?}", thread.join().ok().and_then(Result::err))
            }
        }
    }
}

struct Tenant {
    groups: Vec<Vec<Rule>>,
    shaper: Option<Shaper>,
}

/// By the id of their sandboxes.
#[derive(Default)]
pub struct Tenants(BTreeMap<String, Tenant>);

fn move_in(pid: i32, inside: &InsidePods, groups: Vec<Vec<Rule>>) -> Result<Tenant> {
    let shaper = inside.shaping.clone().map(|shaping| Shaper::start(pid, shaping)).transpose()?;
    let mut table = Table { groups: groups.clone(), ..inside.table.clone() };
    table
        .selected
        .iter_mut()
        .flatten()
        .filter(|clause| **clause == Clause::Drop)
        .for_each(|drop| *drop = NOWHERE);
    in_network(pid, || filter::add(&table)).map(|()| Tenant { groups, shaper })
}

impl Tenants {
    pub fn update(
        &mut self,
        wanted: &PodFilter,
        inside: &InsidePods,
        known: &KnownPods,
        pods: &Inventory,
    ) -> Result<()> {
        self.0.retain(|id, _| pods.0.iter().any(|pod| pod.id == *id && pod.pid.is_some()));
        for pod in &pods.0 {
            let Some((pid, address)) = pod.pid.zip(pod.address) else { continue };
            let groups = rules::groups_inside(wanted, known, address, inside.may_hit_twice).to_vec();
            let outcome = match self.0.get_mut(&pod.id) {
                Some(tenant) if tenant.groups == groups => Ok(()),
                Some(tenant) => in_network(pid, || filter::regroup(&wanted.table, &groups))
                    .map(|()| tenant.groups = groups),
                None if known.victims.contains(&address) || known.peers.contains(&address) => {
                    move_in(pid, inside, groups).map(|tenant| drop(self.0.insert(pod.id.clone(), tenant)))
                }
                None => Ok(()),
            };
            unless_gone(pid, outcome)?;
        }
        Ok(())
    }

    pub fn have_lost_a_queue(&self) -> bool {
        self.0.values().flat_map(|tenant| &tenant.shaper).any(|shaper| shaper.thread.is_finished())
    }
}

fn unless_gone<T: Default>(pid: i32, outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| if is_alive(pid) { Err(error) } else { Ok(T::default()) })
}

async fn in_each<T: Default + Send>(work: impl Fn() -> Result<T> + Sync) -> Result<Vec<T>> {
    let pids = inventory().await?.0.into_iter().filter_map(|pod| pod.pid);
    pids.map(|pid| unless_gone(pid, in_network(pid, &work))).collect()
}

pub async fn counted(table: &str) -> Result<Option<u64>> {
    Ok(in_each(|| filter::counted(table)).await?.into_iter().flatten().reduce(u64::saturating_add))
}

pub async fn remove(table: &str) -> Result<()> {
    in_each(|| filter::counted(table)?.map_or(Ok(()), |_| filter::delete(table))).await.map(drop)
}
