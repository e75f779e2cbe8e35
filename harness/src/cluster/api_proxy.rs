//! The proxies between some clients and the API server. A cluster has them only if its scenario names a client.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use futures::future::try_join_all;
use ipnet::Ipv4Net;
use unkind_agent::protocol::api_proxy::{
    ApiFault, CLOSED_PORT, DIVERTED, PROXY_PORT, PROXY_QUEUE, ProxyFile, ProxySetting, REFUSED,
};
use unkind_agent::protocol::filter::{ACK, Clause, End, Hook, Kind, Protocol, SYN, Table};
use unkind_agent::protocol::{Standing, Task};
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Client, Hostname};

use super::machine::Machine;
use super::machines::Machines;
use super::network::PODS;
use super::pki::{self, Identity, Pki};

pub const API_SERVICE: SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::new(10, 96, 0, 1), 443);
const SERVICE_NAMES: [&str; 4] =
    ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"];

const HOOKS: [Hook; 2] = [Hook::Prerouting, Hook::Output];
const GATE: &str = "unkind_api_gate";
const DIVERSION: &str = "unkind_api_diversion";

#[derive(Clone)]
pub struct ApiProxy {
    machines: Machines,
    pki: Arc<Pki>,
    is_installed: Arc<OnceLock<()>>,
}

/// How many calls a fault has met.
pub struct Meetings {
    pub matched: usize,
    pub hit: usize,
}

impl ApiProxy {
    pub fn new(machines: Machines, pki: Arc<Pki>) -> Self {
        Self { machines, pki, is_installed: Arc::default() }
    }

    /// It has the shared folder, and never loses power.
    fn keeper(&self) -> Machine {
        self.machines.get(Hostname::Client)
    }

    fn server_hosts(&self) -> Vec<Hostname> {
        let shape = &self.machines.shape;
        shape
            .control_plane_hosts()
            .into_iter()
            .chain(shape.has_load_balancer().then_some(Hostname::LoadBalancer))
            .collect()
    }

    fn servers(&self) -> Vec<SocketAddrV4> {
        let machines = self.server_hosts().into_iter().map(|host| self.machines.slot.address(host));
        machines.map(|address| SocketAddrV4::new(address, 6443)).chain([API_SERVICE]).collect()
    }

    async fn setting(&self, clients: Vec<Client>) -> Result<ProxySetting> {
        let control_plane = self.machines.get(Hostname::ControlPlane(1));
        let read = async |extension| {
            control_plane.read_text(&format!("{}/front-proxy-client.{extension}", pki::FOLDER)).await
        };
        let (certificate, key) = tokio::try_join!(read("crt"), read("key"))?;
        let servers = self.servers();
        let machines = self
            .server_hosts()
            .into_iter()
            .flat_map(|host| [host.to_string(), self.machines.slot.container(host)]);
        let addresses = servers.iter().map(|server| server.ip().to_string());
        let names = machines.chain(addresses).chain(SERVICE_NAMES.map(String::from));
        Ok(ProxySetting {
            clients,
            authority: self.pki.kubernetes.certificate.clone(),
            serving: self.pki.kubernetes.sign(&Identity::new("kube-apiserver", names.collect()))?.bundle(),
            front_proxy: pki::Pair { certificate, key }.bundle(),
            servers,
        })
    }

    pub async fn install(&self, clients: Vec<Client>) -> Result<()> {
        if clients.is_empty() {
            return Ok(());
        }
        let setting = serde_json::to_string(&self.setting(clients).await?)?;
        self.keeper().write_text(&ProxyFile::Setting.path(), &setting).await?;
        self.is_installed.get_or_init(|| ());
        try_join_all(self.machines.shape.nodes().into_iter().map(|node| self.equip(node))).await.map(drop)
    }

    /// Gives a node its proxy, if the cluster has them. A client that has connected already must do so again.
    pub async fn equip(&self, node: Hostname) -> Result<()> {
        if self.is_installed.get().is_none() {
            return Ok(());
        }
        let machine = self.machines.get(node);
        let divert = |(mark, port)| {
            let to = SocketAddrV4::new(machine.address, port);
            vec![Clause::Protocol(Protocol::Tcp), Clause::MarkHas(mark), Clause::Redirect(to)]
        };
        let rules = [(DIVERTED, PROXY_PORT), (REFUSED, CLOSED_PORT)].map(divert).into();
        // Before kube-proxy's rules.
        let filter = Some(Table::new(DIVERSION, Kind::Nat, &HOOKS, -195, rules));
        machine.install(DIVERSION, Standing { filter, ..Standing::default() }).await?;

        let hold = |server: SocketAddrV4| {
            [PODS, Ipv4Net::from(machine.address)].map(|source| {
                vec![
                    Clause::Address(End::Destination, (*server.ip()).into()),
                    Clause::Address(End::Source, source),
                    Clause::Protocol(Protocol::Tcp),
                    Clause::Port(End::Destination, server.port()),
                    Clause::TcpFlags { among: SYN | ACK, set: SYN },
                    Clause::Queue(PROXY_QUEUE),
                ]
            })
        };
        let rules = self.servers().into_iter().flat_map(hold).collect();
        // Before any translation.
        let filter = Some(Table::new(GATE, Kind::Filter, &HOOKS, -150, rules));
        let daemon = Some(Task::ProxyApi(machine.address));
        machine.install(GATE, Standing { daemon, filter, ..Standing::default() }).await?;
        machine.cut_api_connections().await
    }

    /// Fails if one has died, since then calls were neither passed nor counted.
    pub async fn verify(&self) -> Result<()> {
        let is_due = |node: &Hostname| self.is_installed.get().is_some() && self.machines.is_on(*node);
        let verify = async |node| {
            let machine = self.machines.get(node);
            until(seconds(10), &format!("the API's proxy on {node}"), || machine.verify(GATE)).await
        };
        try_join_all(self.machines.shape.nodes().into_iter().filter(is_due).map(verify)).await.map(drop)
    }

    /// Every call that a proxy takes from now on meets it.
    pub async fn arm(&self, fault: &ApiFault) -> Result<()> {
        self.is_installed.get().context("this cluster has no proxy before its API server")?;
        self.keeper().write_text(&ProxyFile::Fault(fault.id).path(), &serde_json::to_string(fault)?).await
    }

    pub async fn disarm(&self, id: u16) -> Result<()> {
        self.keeper().discard(&ProxyFile::Fault(id).path()).await
    }

    pub async fn meetings(&self, id: u16) -> Result<Meetings> {
        let paths = [ProxyFile::Matched(id), ProxyFile::Hit(id)].map(ProxyFile::path);
        let files = self.keeper().read(&paths.each_ref().map(String::as_str)).await?;
        let [matched, hit] = paths.map(|path| files.text(&path).map_or(0, str::len));
        Ok(Meetings { matched, hit })
    }
}
