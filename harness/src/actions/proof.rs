//! What shows, at the end of each step, that a fault still stands.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use http::Method;
use jiff::Timestamp;
use serde_json::Value;
use unkind_agent::protocol::DiskName;
use unkind_agent::wait::{limited, seconds, until};
use unkind_core::vocabulary::{CertificateFile, Client, Component, Hostname};

use super::fields::Place;
use super::installed_certificate::read_certificate;
use super::meter::Meter;
use super::overlaps::{FaultId, Overlaps};
use crate::cluster::{Answer, Cluster, Instance, Meetings, Power, Process};

/// Long enough for a machine that has just booted to apply its faults, and for a new container to be hit.
const LIMIT: Duration = seconds(10);

pub enum Proof {
    /// The daemon and the packet filter of this name.
    Installed(Hostname, String),
    Stopped(Process),
    Paused(Process),
    Power(Hostname, Power),
    File(Hostname, String),
    /// On whichever machine has that disk.
    FileOnDisk(DiskName, String),
    Load(Arc<Meter>),
    /// The `api-fault` of this number has hit a call of this client.
    Met(u16, Client),
    /// The flags that a fault gave to a component.
    Flags(FaultId, Component, Process, BTreeMap<String, Option<String>>),
    /// When the certificate that a fault signed expires.
    Expiry(FaultId, Hostname, CertificateFile, Timestamp),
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
    /// It stands, but has had nothing to hit so far.
    Idle(String),
}

impl Proof {
    pub async fn check(&self, cluster: &Cluster, overlaps: &Overlaps) -> Result<Grip> {
        Ok(match self {
            Self::Load(meter) => meter.check().map(|()| Grip::Firm)?,
            Self::Met(id, client) => match cluster.api_proxy.meetings(*id).await? {
                Meetings { matched: 0, .. } => Grip::Idle(format!("{client} made no call that matches")),
                Meetings { matched, hit: 0 } => {
                    Grip::Idle(format!("`nth` is more than the {matched} that {client} made of such calls"))
                }
                Meetings { .. } => Grip::Firm,
            },
            Self::Power(host, power) => {
                cluster.machines.has_power(*host, *power).await.map(|()| Grip::Firm)?
            }
            Self::Installed(host, name) => {
                let machine = cluster.machines.get(*host);
                let verify = || machine.verify(name);
                match on_machine(cluster, *host, verify).await {
                    Grip::Undone(why) => anyhow::bail!(why),
                    grip => grip,
                }
            }
            Self::File(host, path) => has_file(cluster, *host, path).await,
            Self::FileOnDisk(disk, path) => match cluster.disks.user_of(disk).await? {
                Some(machine) => has_file(cluster, machine.host, path).await,
                None => Grip::Firm,
            },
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
            Self::Flags(id, component, process, flags) => {
                let host = process.machine.host;
                let is_ours = |name: &&String| {
                    overlaps.books().flags.is_on_top(*id, &(host, *component, (*name).clone()))
                };
                let has_them = || async {
                    for Instance { pid, .. } in instances(process).await {
                        let launch = process.machine.command_line(pid).await?;
                        for (name, value) in flags.iter().filter(|(name, value)| {
                            is_ours(name) && !value.iter().any(|value| value.contains("$("))
                        }) {
                            ensure!(
                                launch.flag(name) == value.as_deref(),
                                "{component} on {host} has another `--{name}`"
                            );
                        }
                    }
                    Ok(())
                };
                on_machine(cluster, host, has_them).await
            }
            Self::Expiry(id, host, file, expires) => {
                let is_ours = || async {
                    let now = read_certificate(&cluster.machines.get(*host), *file).await?.expires;
                    let is_covered = !overlaps.books().expiries.is_on_top(*id, &(*host, *file));
                    ensure!(
                        is_covered || now.as_second() == expires.as_second(),
                        "{host} has another certificate"
                    );
                    Ok(())
                };
                on_machine(cluster, *host, is_ours).await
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
    host: Hostname,
    check: impl Fn() -> F,
) -> Grip {
    if !cluster.machines.is_on(host) {
        return Grip::Firm;
    }
    match until(LIMIT, "it", check).await {
        Ok(()) => Grip::Firm,
        Err(error) => Grip::Undone(error.chain().nth(1).unwrap_or(error.root_cause()).to_string()),
    }
}

async fn has_file(cluster: &Cluster, host: Hostname, path: &str) -> Grip {
    let exists = || async {
        ensure!(cluster.machines.get(host).has(path).await?, "its file is gone");
        Ok(())
    };
    on_machine(cluster, host, exists).await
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
