//! The default storage class, and the CSI driver behind it, which starts with the first claim.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail};
use futures::TryStreamExt;
use futures::future::try_join_all;
use futures::stream::BoxStream;
use http::Method;
use serde_json::json;
use tokio::sync::OnceCell;
use unkind_agent::protocol::{
    Backing, DISK_PLUGIN, DISK_SERVER, DRIVER, DiskName, DiskRequest, DiskStatus, Provisioning, Standing,
    Task,
};
use unkind_agent::sampling::produced;
use unkind_agent::wait::{seconds, until};
use unkind_core::history::Event;
use unkind_core::vocabulary::Hostname;

use super::api::{Api, Patch};
use super::changes::Change;
use super::location::Location;
use super::machine::Machine;
use super::machines::Machines;
use super::outfit::KUBECONFIG;

const STORAGE: &str = "/apis/storage.k8s.io/v1";

#[derive(Clone)]
pub struct Disks {
    machines: Machines,
    api: Api,
    /// Set once claims are served. It holds the reason if they are only folders.
    lack: Arc<OnceCell<Option<String>>>,
    /// The nodes that have the driver's plugin.
    equipped: Arc<Mutex<BTreeSet<Hostname>>>,
}

impl Disks {
    pub fn new(machines: Machines, api: Api) -> Self {
        Self { machines, api, lack: Arc::default(), equipped: Arc::default() }
    }

    fn equipped(&self) -> MutexGuard<'_, BTreeSet<Hostname>> {
        self.equipped.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_on(&self, host: &Hostname) -> bool {
        self.machines.is_on(*host)
    }

    /// Takes the place of kind's class. Without zones it binds at once, so a pod may name its own node.
    pub async fn offer_class(&self) -> Result<()> {
        let class = json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
            "provisioner": DRIVER,
            "volumeBindingMode": if self.machines.shape.zones.is_empty() { "Immediate" } else { "WaitForFirstConsumer" },
        });
        let driver = json!({
            "apiVersion": "storage.k8s.io/v1",
            "kind": "CSIDriver",
            "metadata": {"name": DRIVER},
            "spec": {"attachRequired": true, "fsGroupPolicy": "File"},
        });
        let path = format!("{STORAGE}/storageclasses/standard");
        until(seconds(120), "the API server", || async {
            self.api.send(Method::DELETE, &path, None).await?;
            self.api.patch(&path, Patch::Apply, &class).await?;
            self.api.patch(&format!("{STORAGE}/csidrivers/{DRIVER}"), Patch::Apply, &driver).await.map(drop)
        })
        .await
    }

    /// Waits for a claim, and then keeps the driver on every node.
    pub fn attend(&self) -> BoxStream<'static, Result<Event>> {
        let disks = self.clone();
        produced(|sender| async move {
            let mut claims = disks.api.changes(Location::at("/api/v1/persistentvolumeclaims"));
            while let Some(change) = claims.try_next().await? {
                match change {
                    Change::Listed(all) if all.is_empty() => {}
                    Change::Broken(_) => {}
                    Change::Listed(_) | Change::Event(_) => break,
                }
            }
            drop(claims);
            disks.serve_claims().await?;
            if let Err(lack) = disks.are_real() {
                sender
                    .send(Ok(Event::Warned { text: format!("{lack}; no power cut loses their data") }))
                    .ok();
            }
            loop {
                tokio::time::sleep(seconds(1) / 4).await;
                disks.serve_claims().await?;
            }
        })
    }

    pub fn are_real(&self) -> Result<()> {
        match self.lack.get() {
            Some(Some(lack)) => {
                bail!("claims are plain folders here, since this engine gives no disks ({lack})")
            }
            _ => Ok(()),
        }
    }

    /// Starts whatever of the driver does not run yet. A node that is down gets it at a later call.
    pub async fn serve_claims(&self) -> Result<()> {
        self.lack.get_or_try_init(|| self.start_controller()).await.context("starting the storage driver")?;
        let mut nodes = self.machines.shape.nodes();
        nodes.retain(|node| !self.equipped().contains(node));
        try_join_all(nodes.into_iter().map(|node| self.equip(node))).await.map(drop)
    }

    async fn start_controller(&self) -> Result<Option<String>> {
        let lack = until(seconds(60), "a node", || async {
            let node = self.machines.shape.nodes().into_iter().find(|node| self.is_on(node));
            self.machines.get(node.context("none is up")?).lack_for_disks().await
        });
        let lack = lack.await?;
        if !self.machines.has_disks() {
            let server = Standing { daemon: Some(Task::ServeDisks), ..Standing::default() };
            self.machines.get(Hostname::Client).install(DISK_SERVER, server).await?;
            self.machines.note_disks();
        }
        let backing = if lack.is_some() { Backing::Folder } else { Backing::Device };
        let zones = self.machines.shape.zones.clone();
        self.ask(DiskRequest::Provision(Provisioning { zones, backing, kubeconfig: KUBECONFIG.into() }))
            .await?;
        Ok(lack)
    }

    async fn equip(&self, node: Hostname) -> Result<()> {
        until(seconds(60), &format!("the storage driver on {node}"), || async {
            if self.is_on(&node) {
                let daemon =
                    Some(Task::DiskPlugin { node, zone: self.machines.shape.zone_of(node).cloned() });
                self.machines
                    .get(node)
                    .install(DISK_PLUGIN, Standing { daemon, ..Standing::default() })
                    .await?;
                self.equipped().insert(node);
            }
            Ok(())
        })
        .await
    }

    /// This node is a new machine.
    pub fn forget(&self, node: Hostname) {
        self.equipped().remove(&node);
    }

    pub async fn ask(&self, request: DiskRequest) -> Result<DiskStatus> {
        self.machines.get(Hostname::Client).ask_disks(request).await
    }

    /// The running machine that has it mounted.
    pub async fn user_of(&self, disk: &DiskName) -> Result<Option<Machine>> {
        let holder = self.ask(DiskRequest::Status(disk.clone())).await?.holder;
        let Some(machine) = holder.filter(|host| self.is_on(host)).map(|host| self.machines.get(host)) else {
            return Ok(None);
        };
        Ok(machine.has(disk.link()).await?.then_some(machine))
    }
}
