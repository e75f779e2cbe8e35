//! Who serves a page of metrics, and where each instance of them is now.

use std::net::{Ipv4Addr, SocketAddrV4};

use anyhow::{Result, bail, ensure};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use unkind_agent::protocol::{ClientKey, Endpoint, Sandbox, Tls};
use unkind_core::vocabulary::values::Name;
use unkind_core::vocabulary::{Component, Hostname, Pods, Target};

use crate::cluster::{Cluster, Described, KnownService};

#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    pub servers: Servers,
    pub port: Option<u16>,
    pub path: String,
    pub tls: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Servers {
    /// On those machines, or with none wherever it runs.
    Component(Component, Vec<Target>),
    Pods(Pods),
    /// With its namespace.
    Service(Name, Option<Name>),
}

#[derive(Clone)]
pub struct Instance {
    /// A machine's name or a pod's uid.
    pub id: String,
    pub title: String,
    /// The machine from which it is scraped.
    pub host: Hostname,
    pub endpoint: Endpoint,
}

fn endpoint(address: Ipv4Addr, port: u16, tls: Option<Tls>) -> Endpoint {
    Endpoint { address: SocketAddrV4::new(address, port), host: address.to_string(), tls }
}

/// Most components listen only on their machine's loopback.
fn endpoint_of(component: Component, cluster: &Cluster) -> Result<Endpoint> {
    let (port, key) = match component {
        Component::KubeApiserver => (6443, Some(&cluster.pki.admin)),
        Component::KubeControllerManager => (10257, Some(&cluster.pki.admin)),
        Component::KubeScheduler => (10259, Some(&cluster.pki.admin)),
        Component::Kubelet => (10250, Some(&cluster.pki.admin)),
        Component::KubeProxy => (10249, None),
        Component::Etcd => (2379, Some(&cluster.pki.etcd_client)),
        Component::Containerd => bail!("containerd serves no metrics"),
    };
    Ok(endpoint(
        Ipv4Addr::LOCALHOST,
        port,
        key.map(|key| Tls { client: Some(ClientKey::Text(key.bundle())) }),
    ))
}

fn usual<T>(ports: &[T], name: impl Fn(&T) -> &Option<String>) -> Option<&T> {
    ports
        .iter()
        .find(|port| name(port).as_ref().is_some_and(|name| name.contains("metrics")))
        .or(ports.first())
}

/// A port that the Service does not have is taken to be the pod's.
fn port_in(pod: &Described, service: Option<&KnownService>, asked: Option<u16>) -> Option<u16> {
    let offered = service.map_or(&[][..], |service| &service.ports);
    let chosen = match asked {
        Some(asked) => offered.iter().find(|port| port.port == i32::from(asked)),
        None => usual(offered, |port| &port.name),
    };
    let number = match chosen.and_then(|port| port.target_port.as_ref()) {
        Some(IntOrString::Int(number)) => *number,
        Some(IntOrString::String(name)) => {
            pod.ports.iter().find(|port| port.name.as_ref() == Some(name))?.container_port
        }
        None => {
            asked.map(i32::from).or(usual(&pod.ports, |port| &port.name).map(|port| port.container_port))?
        }
    };
    number.try_into().ok()
}

impl Source {
    /// A role such as `leader` is resolved here, once.
    pub async fn settled(&self, cluster: &Cluster) -> Result<Self> {
        let servers = match &self.servers {
            Servers::Component(component, node) if !node.is_empty() => {
                let hosts = cluster.resolve_for(*component, node).await?;
                Servers::Component(*component, hosts.into_iter().map(Target::Hostname).collect())
            }
            Servers::Service(name, namespace) => {
                let service = cluster.directory.await_service(name, namespace.as_deref()).await?;
                ensure!(service.pods.is_some(), "the Service {name} selects no pods");
                self.servers.clone()
            }
            others => others.clone(),
        };
        Ok(Self { servers, ..self.clone() })
    }

    /// Those that run, on a machine that is on.
    pub fn instances(&self, cluster: &Cluster) -> Result<Vec<Instance>> {
        let mut all = match &self.servers {
            Servers::Component(component, node) => {
                let endpoint = endpoint_of(*component, cluster)?;
                let hosts = match component {
                    Component::Etcd => cluster.etcd.members().iter().map(|member| member.host).collect(),
                    _ => component.hosts(&cluster.shape),
                };
                let hosts = hosts
                    .into_iter()
                    .filter(|host| node.is_empty() || node.contains(&Target::Hostname(*host)));
                let title = |host| format!("{component} on {host}");
                hosts
                    .map(|host| Instance {
                        id: host.to_string(),
                        title: title(host),
                        host,
                        endpoint: endpoint.clone(),
                    })
                    .collect()
            }
            Servers::Pods(pods) => self.pods(cluster, Some(pods), None)?,
            Servers::Service(name, namespace) => {
                let service = cluster.directory.service(name, namespace.as_deref())?;
                self.pods(cluster, service.pods.as_ref(), Some(&service))?
            }
        };
        all.retain(|instance| cluster.machines.is_on(instance.host));
        Ok(all)
    }

    fn pods(
        &self,
        cluster: &Cluster,
        pods: Option<&Pods>,
        service: Option<&KnownService>,
    ) -> Result<Vec<Instance>> {
        let states = cluster.pods.states();
        let instance = |(host, pod): (Hostname, &Sandbox)| {
            let port = states.described(pod).and_then(|pod| port_in(pod, service, self.port)).or(self.port);
            let Some(port) = port else { bail!("{} declares no such port; give `port`", pod.title()) };
            let address = pod.address.unwrap_or(cluster.machines.slot.address(host));
            let endpoint = endpoint(address, port, self.tls.then(Tls::default));
            Ok(Instance { id: pod.uid.clone(), title: pod.title(), host, endpoint })
        };
        let is_wanted = |pod: &Sandbox| pod.is_running() && pods.is_some_and(|pods| pod.is_in(pods));
        states.pods().filter(|(_, pod)| is_wanted(pod)).map(instance).collect()
    }
}
