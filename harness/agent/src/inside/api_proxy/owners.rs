//! Which of the watched clients a socket belongs to.

use std::collections::BTreeMap;
use std::fs;
use std::net::{IpAddr, SocketAddr, SocketAddrV4, TcpStream};

use anyhow::Result;
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use tokio::net::TcpSocket;
use tokio::sync::Mutex;
use unkind_core::vocabulary::{Client, Component};

use crate::inside::containers::{container_of, inventory, relabelled, signal_container, task_ids};
use crate::inside::processes::{all_pids, children, in_network, send_unless_gone};
use crate::protocol::{Inventory, Sandbox, Signal};

/// A process of some clients.
#[derive(Clone)]
pub struct Owner {
    pid: i32,
    pub clients: Vec<Client>,
}

pub struct Owners {
    clients: Vec<Client>,
    known: Mutex<Inventory>,
}

/// A socket for IPv6 can speak IPv4 too.
pub fn as_v4(address: SocketAddr) -> Option<SocketAddrV4> {
    let IpAddr::V4(ip) = address.ip().to_canonical() else { return None };
    Some(SocketAddrV4::new(ip, address.port()))
}

impl Owner {
    /// Copies of its sockets, of which only those for TCP have the addresses of a stream.
    pub fn sockets(&self) -> impl Iterator<Item = TcpStream> {
        let process = Pid::from_raw(self.pid).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
        let files = fs::read_dir(format!("/proc/{}/fd", self.pid)).into_iter().flatten().flatten();
        files.filter_map(move |file| {
            fs::read_link(file.path()).ok()?.to_str()?.strip_prefix("socket:")?;
            let number = file.file_name().to_str()?.parse().ok()?;
            Some(pidfd_getfd(process.as_ref()?, number, PidfdGetfdFlags::empty()).ok()?.into())
        })
    }

    pub fn has_socket_at(&self, address: SocketAddrV4) -> bool {
        self.sockets().any(|socket| socket.local_addr().ok().and_then(as_v4) == Some(address))
    }

    /// A socket in its network, whose packets meet the same faults and policies as its own.
    pub fn new_socket(&self) -> Result<TcpSocket> {
        in_network(self.pid, || Ok(TcpSocket::new_v4()?))
    }

    pub fn kill(&self) -> Result<()> {
        // The process that waits for the answer goes first, while the rest are still being looked for.
        let container = container_of(self.pid);
        send_unless_gone(self.pid, Signal::Kill)?;
        container.into_iter().try_for_each(|container| signal_container(&container, Signal::Kill).map(drop))
    }
}

impl Owners {
    pub fn new(clients: Vec<Client>) -> Self {
        Self { clients, known: Mutex::default() }
    }

    /// The runtime is asked only if it has started something, so one that hangs holds up nobody.
    async fn pods(&self) -> Result<Inventory> {
        let mut known = self.known.lock().await;
        let has = |pod: &Sandbox, id: &str| {
            pod.id == id || pod.containers.iter().any(|container| container.id == id)
        };
        let is_known = |id: &str| known.0.iter().any(|pod| has(pod, id));
        if !task_ids().iter().filter_map(|id| id.to_str()).all(is_known)
            && let Ok(now) = inventory().await
        {
            *known = now;
        }
        relabelled(known.clone())
    }

    /// Processes go by their pod's control group, since a container may connect before the runtime lists it.
    pub async fn all(&self) -> Result<Vec<Owner>> {
        let (Inventory(pods), mut owners) = (self.pods().await?, BTreeMap::<i32, Vec<Client>>::new());
        for client in &self.clients {
            let pids = match client.pods() {
                None => children(Component::Kubelet.name())?,
                Some(wanted) => processes_of(&Vec::from_iter(
                    pods.iter().filter(|pod| pod.is_in(&wanted)).map(|pod| &*pod.uid),
                ))?,
            };
            pids.into_iter().for_each(|pid| owners.entry(pid).or_default().push(client.clone()));
        }
        Ok(owners.into_iter().map(|(pid, clients)| Owner { pid, clients }).collect())
    }
}

fn processes_of(uids: &[&str]) -> Result<Vec<i32>> {
    // systemd writes `_` for `-`.
    let groups =
        |pid: &i32| fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default().replace('_', "-");
    let is_inside = |groups: String| uids.iter().any(|uid| groups.contains(&format!("pod{uid}")));
    Ok(all_pids()?.filter(|pid| !uids.is_empty() && is_inside(groups(pid))).collect())
}
