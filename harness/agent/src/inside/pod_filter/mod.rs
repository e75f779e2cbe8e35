//! Keeping a filter aimed at some pods. The harness tells of those on other nodes. Those on this node are seen
//! here first, as a rule before their containers start.

mod rules;

use std::time::Duration;

use anyhow::Result;
use tokio::time::{Instant, sleep};

use super::containers::{Observer, task_ids};
use super::filter;
use super::output::announce;
use crate::protocol::{Inventory, KnownPods, PodFilter};

const PAUSE: Duration = Duration::from_millis(20);

/// How long after a task has come or gone the runtime is asked, since it lists a sandbox a little later.
const UNREST: Duration = Duration::from_secs(1);

pub async fn follow(wanted: PodFilter) -> Result<()> {
    let (mut observer, mut inventory) = (Observer::new()?, Inventory::default());
    let (mut tasks, mut changed, mut applied) = (Vec::new(), Instant::now(), None);
    loop {
        let mut known: KnownPods = serde_json::from_slice(&std::fs::read(wanted.known_file())?)?;
        inventory.0.iter().for_each(|pod| known.note(&wanted, pod, true));
        if applied.as_ref() != Some(&known) {
            filter::regroup(&wanted.table, &rules::groups(&wanted, &known))?;
            if applied.replace(known).is_none() {
                announce()?;
            }
        }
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
