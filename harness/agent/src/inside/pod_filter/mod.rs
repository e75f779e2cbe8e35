//! Keeping a filter aimed at some pods. The harness tells of those on other nodes. Those on this node are seen
//! here first, as a rule before their containers start.

mod rules;
mod tenants;

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, sleep};

use self::tenants::Tenants;
pub use self::tenants::{counted, remove};
use super::containers::{Observer, task_ids};
use super::filter;
use super::output::announce;
use crate::protocol::{InsidePods, Inventory, KnownPods, PodFilter};

const PAUSE: Duration = Duration::from_millis(20);

/// How long after a task has come or gone the runtime is asked, since it lists a sandbox a little later.
const UNREST: Duration = Duration::from_secs(1);

pub async fn follow(wanted: PodFilter, inside: Option<&InsidePods>) -> Result<()> {
    let (mut observer, mut inventory, mut tenants) =
        (Observer::new()?, Inventory::default(), Tenants::default());
    let (mut tasks, mut changed, mut applied) = (Vec::new(), Instant::now(), None);
    // At boot there is no runtime yet, and no pod.
    if inside.is_some() && !task_ids().is_empty() {
        inventory = observer.look_with_addresses().await.unwrap_or(inventory);
    }
    loop {
        let mut known: KnownPods = serde_json::from_slice(&std::fs::read(wanted.known_file())?)?;
        inventory.0.iter().for_each(|pod| known.note(&wanted, pod, true));
        let sandboxes = Vec::from_iter(inventory.0.iter().map(|pod| (pod.pid, pod.address)));
        let now = (known, sandboxes);
        if applied.as_ref() != Some(&now) {
            match inside {
                Some(inside) => tenants.update(&wanted, inside, &now.0, &inventory)?,
                None => filter::regroup(&wanted.table, &rules::groups(&wanted, &now.0))?,
            }
            if applied.replace(now).is_none() {
                announce()?;
            }
        }
        ensure!(!tenants.have_lost_a_queue(), "a pod's queue has broken");
        sleep(PAUSE).await;
        let now = task_ids();
        if now != tasks {
            (tasks, changed) = (now, Instant::now());
        }
        if changed.elapsed() < UNREST {
            inventory = observer.look_with_addresses().await.unwrap_or(inventory);
        }
    }
}
