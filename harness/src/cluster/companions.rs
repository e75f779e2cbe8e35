//! The machines beside the nodes: etcd members, the client and the edge proxy.

use std::sync::Arc;

use anyhow::Result;
use futures::future::try_join_all;
use unkind_agent::files::Files;
use unkind_agent::protocol::{FIRST_BOOT_FILES, Task};
use unkind_core::vocabulary::Hostname;

use super::machine::Machine;
use super::machines::Machines;
use super::outfit::{HAPROXY, Outfit};
use crate::engine::NewContainer;

pub struct Companions {
    machines: Machines,
    outfit: Arc<Outfit>,
}

impl Companions {
    pub fn new(machines: Machines, outfit: Arc<Outfit>) -> Self {
        Self { machines, outfit }
    }

    /// It runs the node image, with the agent in place of systemd.
    pub async fn start(&self, host: Hostname) -> Result<Machine> {
        self.boot(host, None, Task::Supervise.command()?).await
    }

    pub async fn ensure_client(&self) -> Result<()> {
        if !self.machines.hosts().contains(&Hostname::Client) {
            self.start(Hostname::Client).await?;
        }
        Ok(())
    }

    pub async fn start_external_etcd(&self) -> Result<()> {
        let hosts = self.outfit.shape.external_etcd_hosts().into_iter();
        try_join_all(hosts.map(|host| self.start(host))).await.map(drop)
    }

    /// With no image, the node image must have HAProxy.
    pub async fn start_edge(&self, image: Option<String>) -> Result<Machine> {
        self.boot(Hostname::Edge, image, HAPROXY.map(str::to_owned).to_vec()).await
    }

    async fn boot(&self, host: Hostname, image: Option<String>, program: Vec<String>) -> Result<Machine> {
        let (outfit, slot) = (&self.outfit, &self.outfit.slot);
        outfit.write_files(host, Files::default())?;
        let container = NewContainer {
            name: slot.container(host),
            hostname: host.to_string(),
            image: image.unwrap_or_else(|| outfit.parts.node_image.clone()),
            command: Task::Boot(program).command()?,
            labels: slot.labels(),
            network: slot.name(),
            address: slot.address(host),
            resolver: outfit.resolver(host),
            host_entries: outfit.host_entries(),
            ports: outfit.ports(host),
            files: vec![(slot.first_boot_files(host), FIRST_BOOT_FILES.to_owned())],
            binds: outfit.binds(host),
            volumes: outfit.volumes(host),
            cpu_shares: self.machines.cpu_shares(host),
            is_privileged: outfit.shape.has_etcd_disk(host),
        };
        self.machines.add(host, container).await
    }
}
