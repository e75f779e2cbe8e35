//! What a step can do. A fault returns only once it has proved that it took hold, and hands back
//! its heal, which returns only once the fault has let go.

mod addon;
mod apply;
mod certificate;
mod clone;
mod configure;
mod delete;
mod dns;
mod etcd;
mod exec;
mod fields;
mod fill;
mod helm;
mod image;
mod kubectl;
mod load;
mod network;
mod node;
mod overlaps;
mod patch;
mod pressure;
mod process;
mod proof;
mod swap;
mod tls_secret;
mod upgrade;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
pub use certificate::CertificateFile;
use futures::future::{BoxFuture, try_join_all};
pub use overlaps::Overlaps;
pub use proof::{Grip, Proof};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::cluster::Cluster;
use crate::scenario::values::{Span, Words};
use crate::scenario::{Component, Group, Remark, Scope, Target, Wanted};
use crate::supply::Supply;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nature {
    /// Left out by `--without-faults`.
    Fault,
    Plain,
}

#[async_trait]
pub trait Act: Send + Sync {
    fn validate(&self, _scope: &Scope) -> Result<()> {
        Ok(())
    }

    /// What its files give cause to say, once `validate` has passed.
    fn remarks(&self, _folder: &Path) -> Vec<Remark> {
        Vec::new()
    }

    /// Whether the scenario makes a fault of what is otherwise a plain action.
    fn is_declared_fault(&self) -> bool {
        false
    }

    /// The command line that the scenario gives it.
    fn command(&self) -> Option<&Words> {
        None
    }

    /// The versions that it needs beside the cluster's own.
    fn versions(&self) -> Vec<(Component, Wanted)> {
        Vec::new()
    }

    /// Fetches what it needs, so that no download falls into a measurement.
    async fn prepare(&self, _supply: &Supply) -> Result<()> {
        Ok(())
    }

    async fn perform(&self, stage: &Stage<'_>) -> Result<Done>;
}

macro_rules! actions {
    ($($name:literal $variant:ident($options:ty) $nature:ident,)*) => {
        /// A fault or an action.
        #[derive(Debug, Deserialize, JsonSchema)]
        #[schemars(rename = "action")]
        pub enum Action {
            $(#[serde(rename = $name)] $variant(Box<$options>),)*
        }

        impl Action {
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $name,)* }
            }

            pub fn nature(&self) -> Nature {
                if self.is_declared_fault() {
                    return Nature::Fault;
                }
                match self { $(Self::$variant(_) => Nature::$nature,)* }
            }
        }

        impl std::ops::Deref for Action {
            type Target = dyn Act;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$variant(options) => options.as_ref(),)* }
            }
        }

        pub fn kinds() -> Vec<(&'static str, Nature)> {
            vec![$(($name, Nature::$nature),)*]
        }
    };
}

actions! {
    "stop" Stop(process::Stop) Fault,
    "kill" Kill(process::Kill) Fault,
    "pause" Pause(process::Pause) Fault,
    "restart" Restart(process::Restart) Fault,
    "configure" Configure(configure::Configure) Fault,
    "swap" Swap(swap::Swap) Fault,
    "upgrade" Upgrade(upgrade::Upgrade) Fault,
    "node-stop" NodeStop(node::NodeStop) Fault,
    "reboot" Reboot(node::Reboot) Fault,
    "freeze" Freeze(node::Freeze) Fault,
    "partition" Partition(network::partition::Partition) Fault,
    "loss" Loss(network::loss::Loss) Fault,
    "delay" Delay(network::shaping::Delay) Fault,
    "bandwidth" Bandwidth(network::shaping::Bandwidth) Fault,
    "etcd-split" EtcdSplit(etcd::data::EtcdSplit) Fault,
    "etcd-wipe" EtcdWipe(etcd::data::EtcdWipe) Fault,
    "etcd-empty" EtcdEmpty(etcd::data::EtcdEmpty) Fault,
    "etcd-snapshot" EtcdSnapshot(etcd::snapshot::EtcdSnapshot) Plain,
    "etcd-restore" EtcdRestore(etcd::snapshot::EtcdRestore) Fault,
    "etcd-lose-quorum" EtcdLoseQuorum(etcd::membership::EtcdLoseQuorum) Fault,
    "etcd-add" EtcdAdd(etcd::membership::EtcdAdd) Fault,
    "etcd-remove" EtcdRemove(etcd::membership::EtcdRemove) Fault,
    "etcd-move-leader" EtcdMoveLeader(etcd::membership::EtcdMoveLeader) Fault,
    "etcd-compact" EtcdCompact(etcd::space::EtcdCompact) Fault,
    "etcd-defragment" EtcdDefragment(etcd::space::EtcdDefragment) Fault,
    "etcd-exhaust-quota" EtcdExhaustQuota(etcd::space::EtcdExhaustQuota) Fault,
    "fill" Fill(fill::Fill) Fault,
    "cpu-pressure" CpuPressure(pressure::CpuPressure) Fault,
    "memory-pressure" MemoryPressure(pressure::MemoryPressure) Fault,
    "dns" Dns(dns::DnsFault) Fault,
    "certificate" Certificate(certificate::BadCertificate) Fault,
    "plant" Plant(apply::Plant) Fault,
    "clone" CloneObject(clone::CloneObject) Fault,
    "patch" Patch(patch::PatchObject) Fault,
    "scale" Scale(patch::Scale) Fault,
    "delete" Delete(delete::Delete) Fault,
    "load" Load(load::Load) Fault,
    "apply" Apply(apply::Apply) Plain,
    "kustomize" Kustomize(apply::Kustomize) Plain,
    "helm" Helm(helm::Helm) Plain,
    "image" Image(image::LoadImage) Plain,
    "addon" Addon(addon::InstallAddon) Plain,
    "tls-secret" TlsSecret(tls_secret::TlsSecret) Plain,
    "kubectl" Kubectl(kubectl::Kubectl) Plain,
    "exec" Exec(exec::Exec) Plain,
}

impl Action {
    /// Whether it, or its heal, can start a process that a fault holds down, or empty a volume.
    pub fn may_undo_faults(&self) -> bool {
        use Action::*;
        matches!(self, Stop(_) | Kill(_) | Restart(_) | Configure(_) | Swap(_) | Upgrade(_) | Exec(_))
            || matches!(
                self,
                NodeStop(_) | Reboot(_) | EtcdSplit(_) | EtcdWipe(_) | EtcdEmpty(_) | EtcdRestore(_)
            )
            || matches!(self, EtcdLoseQuorum(_) | EtcdRemove(_) | EtcdExhaustQuota(_))
    }

    /// Whether it is over once it is confirmed, and leaves nothing to heal.
    pub fn is_momentary(&self) -> bool {
        use Action::*;
        matches!(self, Kill(_) | Restart(_) | Reboot(_) | Swap(_) | Upgrade(_))
            || matches!(self, EtcdRestore(_) | EtcdMoveLeader(_) | EtcdCompact(_) | EtcdDefragment(_))
    }
}

/// Where an action is performed.
pub struct Stage<'a> {
    pub cluster: &'a Arc<Cluster>,
    /// What paths are relative to.
    pub folder: &'a Path,
    /// The step's title; `None` in the set-up.
    pub step: Option<&'a str>,
    pub overlaps: &'a Overlaps,
}

/// A confirmed action.
#[derive(Default)]
pub struct Done {
    /// What was done, to which machines, and the proof.
    pub detail: String,
    pub heal: Option<BoxFuture<'static, Result<String>>>,
    /// Checked at the end of each step, until the heal.
    pub proofs: Vec<Proof>,
    /// Objects that must be ready by the end of the set-up.
    pub awaited: Vec<String>,
}

impl Done {
    fn new(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), ..Self::default() }
    }

    fn shown_by(mut self, proofs: impl IntoIterator<Item = Proof>) -> Self {
        self.proofs.extend(proofs);
        self
    }

    fn healed_by(self, heal: impl Future<Output = Result<String>> + Send + 'static) -> Self {
        Self { heal: Some(Box::pin(heal)), ..self }
    }
}

/// Hits each victim: together, or one by one with `every` from one start to the next.
/// They heal together.
async fn each<T, F>(victims: Vec<T>, every: Option<Span>, hit: impl Fn(T) -> F) -> Result<Done>
where
    F: Future<Output = Result<Done>>,
{
    let mut results = Vec::new();
    match every {
        None => results = try_join_all(victims.into_iter().map(hit)).await?,
        Some(Span(every)) => {
            let mut next = tokio::time::Instant::now();
            for victim in victims {
                tokio::time::sleep_until(next).await;
                next = tokio::time::Instant::now() + every;
                results.push(hit(victim).await?);
            }
        }
    }
    let proofs: Vec<_> = results.iter_mut().flat_map(|done| std::mem::take(&mut done.proofs)).collect();
    let (details, heals): (Vec<_>, Vec<_>) = results.into_iter().map(|done| (done.detail, done.heal)).unzip();
    let (done, heals) =
        (Done::new(details.join("; ")).shown_by(proofs), heals.into_iter().flatten().collect::<Vec<_>>());
    Ok(if heals.is_empty() {
        done
    } else {
        done.healed_by(async { Ok(try_join_all(heals).await?.join("; ")) })
    })
}

fn all() -> Vec<Target> {
    vec![Target::Group(Group::All)]
}

fn yes() -> bool {
    true
}

/// The start of a command's output, on one line.
fn gist(output: &str) -> String {
    output.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(200).collect()
}

/// The imports that nearly every action needs.
mod prelude {
    pub use anyhow::{Context, Result, ensure};
    pub use async_trait::async_trait;
    pub use schemars::JsonSchema;
    pub use serde::Deserialize;

    pub use super::{Act, Done, Overlaps, Proof, Stage};
    pub use crate::scenario::values::*;
    pub use crate::scenario::{Component, Host, Scope, Target, listed};
    pub use crate::wait::{seconds, until};
}
