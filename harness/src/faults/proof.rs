//! What shows, at the end of each step, that a fault still stands.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::Value;

use super::fields::Place;
use super::load::Meter;
use super::overlaps::FaultId;
use super::prelude::*;
use crate::agent::Task;
use crate::cluster::api::Answer;
use crate::cluster::process::{Instance, Process};
use crate::cluster::{Cluster, Power};
use crate::wait::limited;

/// Long enough for a machine that has just booted to apply its faults, and for a new container to be hit.
const LIMIT: Duration = seconds(10);

pub enum Proof {
    /// The daemon and the packet filter of this name.
    Installed(Host, String),
    Stopped(Process),
    Paused(Process),
    Power(Host, Power),
    File(Host, String),
    Load(Arc<Meter>),
    /// An object at this path in the API.
    Object(String),
    /// The values that a fault gave to fields of the object at this path.
    Fields(FaultId, String, Vec<(Place, Option<Value>)>),
}

/// What keeps a fault up may never fail, so that is an error and not one of these.
pub enum Grip {
    Firm,
    /// Something was done to its machine.
    Undone(String),
    /// Its object was changed back, which may be just what a controller is for.
    Repaired(String),
}

impl Proof {
    pub async fn check(&self, cluster: &Cluster, overlaps: &Overlaps) -> Result<Grip> {
        Ok(match self {
            Self::Load(meter) => meter.check().map(|()| Grip::Firm)?,
            Self::Power(host, power) => cluster.has_power(*host, *power).await.map(|()| Grip::Firm)?,
            Self::Installed(host, name) => {
                let machine = cluster.machine(*host);
                let verify = || machine.ask(Task::Verify { name: name.clone() });
                match on_machine(cluster, *host, verify).await {
                    Grip::Undone(why) => anyhow::bail!(why),
                    grip => grip,
                }
            }
            Self::File(host, path) => {
                let machine = cluster.machine(*host);
                let exists = || async {
                    machine.run(&["test", "-e", path]).await.map(drop).context("its file is gone")
                };
                on_machine(cluster, *host, exists).await
            }
            Self::Stopped(process) | Self::Paused(process) => {
                let is_still = || async {
                    let all = instances(process).await;
                    let is_paused =
                        matches!(self, Self::Paused(_)) && process.are_paused(&all, true).await.is_ok();
                    ensure!(all.is_empty() || is_paused, "{} runs on {}", process.name, process.machine.host);
                    Ok(())
                };
                on_machine(cluster, process.machine.host, is_still).await
            }
            Self::Object(path) => match read(cluster, path).await {
                Some(Answer { status: 404, .. }) => Grip::Repaired(format!("{} is gone", name(path))),
                _ => Grip::Firm,
            },
            Self::Fields(id, path, values) => {
                let Some(Ok(now)) = read(cluster, path).await.map(|answer| answer.json()) else {
                    return Ok(Grip::Firm);
                };
                let fields = &overlaps.books().fields;
                let holds = |(place, value): &(Place, Option<Value>)| {
                    place.read(&now) == *value || !fields.is_on_top(*id, &(path.clone(), place.clone()))
                };
                match values.is_empty() || values.iter().any(holds) {
                    true => Grip::Firm,
                    false => Grip::Repaired(format!("something else has changed {}", name(path))),
                }
            }
        })
    }
}

/// A machine that is off or frozen cannot be asked, and runs nothing.
async fn on_machine<F: Future<Output = Result<()>>>(
    cluster: &Cluster,
    host: Host,
    check: impl Fn() -> F,
) -> Grip {
    if cluster.power(host).0 != Power::On {
        return Grip::Firm;
    }
    match until(LIMIT, "it", check).await {
        Ok(()) => Grip::Firm,
        Err(error) => Grip::Undone(error.chain().nth(1).unwrap_or(error.root_cause()).to_string()),
    }
}

/// Without its runtime a node starts no container, and cannot say which it has.
async fn instances(process: &Process) -> Vec<Instance> {
    limited(seconds(3), "the runtime", process.instances()).await.unwrap_or_default()
}

/// While the API is away, no object can change.
async fn read(cluster: &Cluster, path: &str) -> Option<Answer> {
    limited(seconds(1), "the API server", cluster.api.send(Method::GET, path, None)).await.ok()
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
