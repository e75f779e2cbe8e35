//! The table of all faults and actions.

use schemars::JsonSchema;
use serde::Deserialize;
use unkind_core::vocabulary::{Client, Nature};

use super::act::Act;
use super::{
    addon, api_fault, apply, certificate, clock, clone, configure, delete, disk, dns, drain, etcd, exec,
    fill, helm, image, kubectl, load, network, node, patch, pressure, process, rollout, swap, tls_secret,
    upgrade, write,
};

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

        pub fn action_kinds() -> Vec<(&'static str, Nature)> {
            vec![$(($name, Nature::$nature),)*]
        }
    };
}

actions! {
    "stop" Stop(process::Stop) Fault,
    "kill" Kill(process::Kill) Fault,
    "pause" Pause(process::Pause) Fault,
    "hang" Hang(process::Hang) Fault,
    "restart" Restart(process::Restart) Fault,
    "configure" Configure(configure::Configure) Fault,
    "swap" Swap(swap::Swap) Fault,
    "upgrade" Upgrade(upgrade::Upgrade) Fault,
    "node-stop" NodeStop(node::NodeStop) Fault,
    "reboot" Reboot(node::Reboot) Fault,
    "freeze" Freeze(node::Freeze) Fault,
    "shutdown" Shutdown(node::Shutdown) Fault,
    "node-replace" NodeReplace(node::NodeReplace) Fault,
    "drain" Drain(drain::Drain) Fault,
    "rollout" Rollout(rollout::Rollout) Fault,
    "clock" Clock(clock::Clock) Fault,
    "partition" Partition(network::partition::Partition) Fault,
    "loss" Loss(network::loss::Loss) Fault,
    "delay" Delay(network::shaping::Delay) Fault,
    "bandwidth" Bandwidth(network::shaping::Bandwidth) Fault,
    "api-fault" ApiFault(api_fault::ApiFault) Fault,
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
    "disk" Disk(disk::Disk) Fault,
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
    "write" Write(write::WriteFile) Plain,
    "kubectl" Kubectl(kubectl::Kubectl) Plain,
    "exec" Exec(exec::Exec) Plain,
}

impl Action {
    /// Whether it, or its heal, can start a process that a fault holds down, or empty a volume.
    pub fn may_undo_faults(&self) -> bool {
        use Action::*;
        matches!(
            self,
            Stop(_) | Kill(_) | Restart(_) | Configure(_) | Swap(_) | Upgrade(_) | Exec(_) | Write(_)
        ) || matches!(
            self,
            NodeStop(_) | Reboot(_) | EtcdSplit(_) | EtcdWipe(_) | EtcdEmpty(_) | EtcdRestore(_)
        ) || matches!(
            self,
            EtcdLoseQuorum(_) | EtcdRemove(_) | EtcdExhaustQuota(_) | Shutdown(_) | NodeReplace(_)
        )
    }

    /// Whose calls to the API server it hits.
    pub fn api_client(&self) -> Option<&Client> {
        if let Self::ApiFault(fault) = self { Some(&fault.client) } else { None }
    }

    /// Whether it is over once it is confirmed, and leaves nothing to heal.
    pub fn is_momentary(&self) -> bool {
        use Action::*;
        matches!(self, Kill(_) | Restart(_) | Reboot(_) | NodeReplace(_) | Swap(_) | Upgrade(_))
            || matches!(self, EtcdRestore(_) | EtcdMoveLeader(_) | EtcdCompact(_) | EtcdDefragment(_))
            || matches!(self, Rollout(_))
            || (matches!(self, Exec(_) | Kubectl(_)) && self.commands().len() == 1)
    }
}
