//! What each machine is given: its first files, its mounts and its ports.

use std::net::{Ipv4Addr, SocketAddrV4};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use unkind_agent::files::{Files, write_private};
use unkind_agent::protocol::{
    AGENT_FOLDER, Call, DISK_SERVER, DISKS_FOLDER, ETCD_PROGRAMS, IMAGE_SERVER, Lie, Relay, Standing, Task,
    standing_file,
};
use unkind_core::vocabulary::{Hostname, Shape};

use super::machine::IMPORT;
use super::network;
use super::pki::{self, Identity, Pki};
use super::slot::Slot;
use crate::engine::{Brand, volume_of};
use crate::supply::Parts;

pub const KUBECONFIG: &str = "/etc/unkind/kubeconfig";
pub const AUDIT_POLICY: &str = "/etc/kubernetes/audit/policy.yaml";
/// Where containerd looks up which server stands for a registry.
pub const REGISTRIES: &str = "/etc/containerd/certs.d";
pub const HAPROXY_CONFIG: &str = "/usr/local/etc/haproxy/haproxy.cfg";

/// Where the archives of images that a node needs from the start are mounted.
pub const IMAGES: &str = "/opt/unkind-images";

macro_rules! built_in {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../clusters/first-boot/", $name))
    };
}

/// HAProxy in the foreground, with few enough connections for a low limit on open files.
pub const HAPROXY: [&str; 7] = ["haproxy", "-W", "-db", "-n", "2000", "-f", HAPROXY_CONFIG];

pub struct Outfit {
    pub slot: Arc<Slot>,
    pub shape: Arc<Shape>,
    pub parts: Arc<Parts>,
    pub pki: Arc<Pki>,
    /// The agent's folder on this machine.
    pub agent: PathBuf,
    pub egress: bool,
    /// Whether the engine's machine has a `/lib/modules`.
    pub has_modules: bool,
    pub brand: Brand,
    pub shuts_down: bool,
}

impl Outfit {
    /// Where names outside the cluster are looked up. Sealed, it is a port on which nothing listens.
    pub fn resolver(&self, host: Hostname) -> Option<Ipv4Addr> {
        (!self.egress || self.resolves_for_itself(host)).then_some(Ipv4Addr::LOCALHOST)
    }

    /// kind has HAProxy look its servers up in DNS, and never in `/etc/hosts`.
    fn resolves_for_itself(&self, host: Hostname) -> bool {
        host == Hostname::LoadBalancer && !self.brand.has_resolver()
    }

    /// Lines for `/etc/hosts`, as `NAME:ADDRESS`.
    pub fn host_entries(&self) -> Vec<String> {
        let companions =
            self.shape.external_etcd_hosts().into_iter().chain([Hostname::Client, Hostname::Edge]);
        let hosts =
            self.shape.kind_hosts().into_iter().chain(companions).filter(|_| !self.brand.has_resolver());
        hosts.map(|host| format!("{}:{}", self.slot.container(host), self.slot.address(host))).collect()
    }

    fn name_server(&self, host: Hostname) -> Option<Relay> {
        let (mark, port_53) = (None, |address| SocketAddrV4::new(address, 53));
        if self.resolves_for_itself(host) {
            let known = |server| (vec![self.slot.container(server)], Lie::Address(self.slot.address(server)));
            let lies = self.shape.control_plane_hosts().into_iter().map(known).collect();
            let nobody = SocketAddrV4::new(Ipv4Addr::LOCALHOST, 9);
            return Some(Relay { listen: port_53(Ipv4Addr::LOCALHOST), upstream: Some(nobody), mark, lies });
        }
        // Pods cannot reach Docker's resolver, which listens on each machine's loopback.
        let for_pods =
            Relay { listen: port_53(Ipv4Addr::UNSPECIFIED), upstream: None, mark, lies: Vec::new() };
        (host == Hostname::Client && self.egress).then_some(for_pods)
    }

    fn files(&self, host: Hostname) -> Result<Files> {
        let mut files = Files::default();
        let mut stand = |name, standing: Standing| -> Result<()> {
            files.add(standing_file(name), serde_json::to_string(&standing)?);
            Ok(())
        };
        if host.is_node() {
            stand("0-routes", network::routes(&self.slot, &self.shape, host, self.brand))?;
        } else if let Some(relay) = self.name_server(host) {
            stand("0-resolver", Standing { daemon: Some(Task::Dns(relay)), ..Standing::default() })?;
        }
        let serves_images = host.is_node() && !self.egress;
        if serves_images {
            stand("0-images", Standing { daemon: Some(Task::ServeImages), ..Standing::default() })?;
        }
        if host == Hostname::Client && self.shape.durable_etcd {
            stand(DISK_SERVER, Standing { daemon: Some(Task::ServeDisks), ..Standing::default() })?;
        }
        if self.shape.has_etcd_disk(host) {
            let apply = vec![Call::new(Task::MountEtcdDisk(host).command()?)];
            stand("0-etcd-disk", Standing { apply, ..Standing::default() })?;
        }
        if host.is_node() {
            files.add(IMPORT, built_in!("import-image.sh"));
        }
        if serves_images {
            files.add(
                format!("{REGISTRIES}/_default/hosts.toml"),
                // containerd 1.7 refuses a file with no `host`.
                format!("server = \"http://{IMAGE_SERVER}\"\n[host.\"http://{IMAGE_SERVER}\"]\n"),
            );
        }
        if host.is_node() && self.shuts_down {
            files.add("/etc/systemd/system/unkind-logind.service", built_in!("unkind-logind.service"));
            files.add("/etc/systemd/logind.conf.d/unkind.conf", built_in!("logind.conf"));
            let after = "[Unit]\nWants=unkind-logind.service\nAfter=unkind-logind.service\n";
            files.add("/etc/systemd/system/kubelet.service.d/unkind-logind.conf", after);
        }
        if !self.boot_images(host).is_empty() {
            files.add("/etc/systemd/system/unkind-images.service", built_in!("unkind-images.service"));
            files.add(
                "/etc/systemd/system/multi-user.target.d/unkind.conf",
                "[Unit]\nWants=unkind-images.service\n",
            );
        }
        match host {
            Hostname::ControlPlane(_) => {
                self.pki.kubernetes.add_to(&mut files, "ca");
                self.pki.etcd.add_to(&mut files, "etcd/ca");
                if self.shape.external_etcd > 0 {
                    let identity = Identity::new("kube-apiserver-etcd-client", Vec::new());
                    self.pki.etcd.sign(&identity)?.add_to(&mut files, "apiserver-etcd-client");
                }
                files.add(AUDIT_POLICY, built_in!("audit-policy.yaml"));
            }
            Hostname::Etcd(_) => {
                files.add(format!("{}/etcd/ca.crt", pki::FOLDER), &self.pki.etcd.certificate);
                let hosts =
                    vec![self.slot.address(host).to_string(), "127.0.0.1".into(), self.slot.container(host)];
                let identity = Identity::new(&host.to_string(), hosts);
                for stem in ["etcd/server", "etcd/peer"] {
                    self.pki.etcd.sign(&identity)?.add_to(&mut files, stem);
                }
            }
            Hostname::Client => {
                let server = format!("{}:6443", self.slot.container(self.shape.api_host()));
                files.add(KUBECONFIG, self.pki.kubeconfig(&server));
            }
            Hostname::Edge => {
                let ingress = self.slot.address(self.shape.ingress_node).to_string();
                files.add(HAPROXY_CONFIG, built_in!("edge.cfg").replace("INGRESS", &ingress));
            }
            Hostname::Worker(_) | Hostname::LoadBalancer => {}
        }
        if matches!(host, Hostname::Etcd(_) | Hostname::ControlPlane(_)) {
            self.pki.etcd_client.add_to(&mut files, "etcd/unkind");
        }
        Ok(files)
    }

    /// Writes the files that a machine finds at its first boot, with `restored` on top of it.
    pub fn write_files(&self, host: Hostname, restored: Files) -> Result<()> {
        let mut files = self.files(host)?;
        files.0.extend(restored.0);
        write_private(&self.slot.first_boot_files(host), &serde_json::to_vec(&files)?)
    }

    fn boot_images(&self, host: Hostname) -> Vec<&std::path::PathBuf> {
        let has_etcd = self.shape.etcd_hosts().contains(&host);
        let images = [Some(&self.parts.tools), has_etcd.then_some(&self.parts.etcd_image)];
        images.into_iter().flatten().filter(|_| host.is_node()).flat_map(|image| &image.archive).collect()
    }

    /// What is mounted into a machine, as `VOLUME:PATH:MODE`.
    pub fn binds(&self, host: Hostname) -> Vec<String> {
        let images = self.boot_images(host).into_iter().filter_map(|archive| archive.parent()).enumerate();
        let images = images.map(|(index, folder)| (folder, format!("{IMAGES}/{index}")));
        let always =
            [(&*self.agent, AGENT_FOLDER.to_owned()), (&*self.parts.etcd_programs, ETCD_PROGRAMS.to_owned())];
        let has_disks = !matches!(host, Hostname::LoadBalancer | Hostname::Edge);
        always
            .into_iter()
            .chain(images)
            .map(|(folder, to)| format!("{}:{to}:ro", volume_of(folder)))
            .chain(has_disks.then(|| format!("{}:{DISKS_FOLDER}:rw", self.slot.disks_volume())))
            .collect()
    }

    /// The shape's volumes on a machine, as paths with tmpfs options.
    pub fn volumes(&self, host: Hostname) -> Vec<(String, String)> {
        let volumes =
            self.shape.volumes.iter().filter(|_| host.is_node() || matches!(host, Hostname::Etcd(_)));
        volumes.map(|volume| (volume.path.to_string(), format!("size={},mode=700", volume.size.0))).collect()
    }

    /// Loopback ports, each with the machine's port behind it.
    pub fn ports(&self, host: Hostname) -> Vec<(u16, u16)> {
        let api = self.slot.api_port(host).map(|port| (port, 6443));
        api.into_iter().chain(self.slot.etcd_port(host).map(|port| (port, 2379))).collect()
    }
}
