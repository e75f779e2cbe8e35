//! What a cluster is made of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::component::Component;
use super::limits;
use super::target::{Group, Hostname, Target, listed};
use super::values::{ImageName, InnerPath, Name, Size, Text};
use super::version::VersionRequest;

/// A cluster's machines and settings.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
#[schemars(rename = "shape")]
pub struct Shape {
    /// A shape to start from, by name or path. The other keys replace its keys.
    #[serde(skip_serializing)]
    pub base: Option<String>,
    /// 1 by default. With several, kind puts a load balancer in front of them.
    pub control_planes: u8,
    /// 0 by default.
    pub workers: u8,
    /// The number of etcd members on machines of their own. With 0, the default, etcd is stacked.
    pub external_etcd: u8,
    /// Whether etcd syncs, to a disk like a claim's. By default it does not sync, and no power cut reaches its data.
    pub durable_etcd: bool,
    /// Workers are dealt over these in turn, and labelled `topology.kubernetes.io/zone`. A claim's disk lies in one.
    pub zones: Vec<Name>,
    /// The Kubernetes version. `--kubernetes` and a matrix replace it.
    pub kubernetes: Option<VersionRequest>,
    /// The etcd version.
    pub etcd: Option<VersionRequest>,
    /// A node image to use in place of the source's. Conditions go by the Kubernetes version that it holds.
    pub node_image: Option<ImageName>,
    /// Components that are another version than the rest, or a build of your own.
    pub components: BTreeMap<Component, Build>,
    /// The pod network: plain routes by default. With `none`, the scenario's `setup` installs its own.
    pub network: Network,
    /// kube-proxy's mode: `iptables` by default. With `none`, the pod network or `setup` must serve Services.
    pub kube_proxy: ProxyMode,
    /// The node on which the `ingress` add-on listens: `control-plane` by default.
    pub ingress_node: Hostname,
    /// Whether the API servers log who writes what, for the `audit` probe.
    pub audit: bool,
    /// Small volumes in memory, for `fill`. Stopping a machine empties its volumes.
    pub volumes: Vec<Volume>,
    /// Settings passed to kind. One that would be ignored gets a warning.
    pub kind: KindSettings,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            base: None,
            control_planes: 1,
            workers: 0,
            external_etcd: 0,
            durable_etcd: false,
            zones: Vec::new(),
            kubernetes: None,
            etcd: None,
            node_image: None,
            components: BTreeMap::new(),
            network: Network::Routed,
            kube_proxy: ProxyMode::Iptables,
            ingress_node: Hostname::ControlPlane(1),
            audit: false,
            volumes: Vec::new(),
            kind: KindSettings::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    Routed,
    Cilium,
    None,
}

impl Network {
    /// The add-on that a cluster with this network starts with.
    pub fn addon(self) -> Option<&'static str> {
        (self == Self::Cilium).then_some("cilium")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProxyMode {
    Iptables,
    Nftables,
    Ipvs,
    None,
}

/// Where a component's program comes from.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "build")]
pub enum Build {
    /// A release that the source offers.
    Version(VersionRequest),
    /// A program on this machine.
    Binary(PathBuf),
    /// An image in the engine, with the program in `/usr/local/bin`.
    Image(ImageName),
}

/// A volume of bounded size.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "volume")]
pub struct Volume {
    /// Where it is mounted, on every node and etcd machine.
    pub path: InnerPath,
    /// Its size.
    pub size: Size,
}

/// kind's own settings, under kind's own names.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
#[schemars(rename = "kind settings")]
pub struct KindSettings {
    /// Feature gates for every component.
    pub feature_gates: BTreeMap<String, bool>,
    /// The API server's `--runtime-config`.
    pub runtime_config: BTreeMap<String, Text>,
    /// Merge patches for kubeadm's configuration, as YAML text. Flags may be a map, or a list as in v1beta4.
    pub kubeadm_config_patches: Vec<String>,
    /// Patches for containerd's configuration, as TOML text.
    pub containerd_config_patches: Vec<String>,
}

impl Shape {
    pub fn control_plane_hosts(&self) -> Vec<Hostname> {
        (1..=self.control_planes).map(Hostname::ControlPlane).collect()
    }

    pub fn worker_hosts(&self) -> Vec<Hostname> {
        (1..=self.workers).map(Hostname::Worker).collect()
    }

    pub fn nodes(&self) -> Vec<Hostname> {
        [self.control_plane_hosts(), self.worker_hosts()].concat()
    }

    pub fn external_etcd_hosts(&self) -> Vec<Hostname> {
        (1..=self.external_etcd).map(Hostname::Etcd).collect()
    }

    pub fn etcd_hosts(&self) -> Vec<Hostname> {
        match self.external_etcd {
            0 => self.control_plane_hosts(),
            _ => self.external_etcd_hosts(),
        }
    }

    /// Members that are added later count too.
    pub fn has_etcd_disk(&self, host: Hostname) -> bool {
        self.durable_etcd && (matches!(host, Hostname::Etcd(_)) || self.etcd_hosts().contains(&host))
    }

    pub fn zone_of(&self, host: Hostname) -> Option<&Name> {
        let Hostname::Worker(number) = host else { return None };
        self.zones.iter().cycle().nth(usize::from(number).checked_sub(1)?)
    }

    /// The key, if any, by which the cluster works only once `setup` has brought what it lacks.
    pub fn left_to_setup(&self) -> Option<&'static str> {
        match (self.network, self.kube_proxy) {
            (Network::None, _) => Some("`network: none` leaves the pod network"),
            (Network::Routed, ProxyMode::None) => Some("`kube-proxy: none` leaves Services"),
            _ => None,
        }
    }

    pub fn has_load_balancer(&self) -> bool {
        self.control_planes > 1
    }

    /// The machines that kind creates.
    pub fn kind_hosts(&self) -> Vec<Hostname> {
        let balancer = self.has_load_balancer().then_some(Hostname::LoadBalancer);
        self.nodes().into_iter().chain(balancer).collect()
    }

    /// The machine at which clients reach the API.
    pub fn api_host(&self) -> Hostname {
        if self.has_load_balancer() { Hostname::LoadBalancer } else { Hostname::ControlPlane(1) }
    }

    /// Every machine that exists from the start.
    pub fn hosts(&self) -> Vec<Hostname> {
        let balancer = self.has_load_balancer().then_some(Hostname::LoadBalancer);
        let beside = self.external_etcd_hosts().into_iter().chain(balancer).chain([Hostname::Client]);
        self.nodes().into_iter().chain(beside).collect()
    }

    /// The machines of a target, or `None` for a role, which only a running cluster can tell.
    pub fn fixed_hosts(&self, target: &Target) -> Option<Vec<Hostname>> {
        Some(match *target {
            Target::Hostname(Hostname::Etcd(n)) if self.external_etcd == 0 => vec![Hostname::ControlPlane(n)],
            Target::Hostname(host) => vec![host],
            Target::Group(Group::Workers) => self.worker_hosts(),
            Target::Group(Group::ControlPlanes) => self.control_plane_hosts(),
            Target::Group(Group::Etcd) => self.etcd_hosts(),
            Target::Group(Group::All) => self.nodes(),
            Target::Leader | Target::Follower | Target::Hosting(_) | Target::Labelled(_) => return None,
        })
    }

    /// Checks that every target exists in this shape.
    pub fn has(&self, targets: &[Target]) -> Result<()> {
        ensure!(!targets.is_empty(), "the list of targets is empty");
        let known = self.hosts();
        for hosts in targets.iter().filter_map(|target| self.fixed_hosts(target)) {
            ensure!(!hosts.is_empty(), "this cluster has no workers");
            if let Some(host) = hosts.iter().find(|&h| !known.contains(h) && *h != Hostname::Edge) {
                bail!("this cluster has no `{host}`; it has {}", listed(known));
            }
        }
        Ok(())
    }

    /// Checks that every target exists and runs the component. `all` means wherever it runs.
    pub fn runs(&self, component: Component, targets: &[Target]) -> Result<()> {
        self.has(targets)?;
        let able = component.hosts(self);
        ensure!(!able.is_empty(), "this cluster has no {component}");
        let named = targets.iter().filter(|target| **target != Target::Group(Group::All));
        for host in named.filter_map(|target| self.fixed_hosts(target)).flatten() {
            ensure!(able.contains(&host), "{component} runs on {}, not on {host}", listed(able));
        }
        Ok(())
    }

    pub fn validate(&self) -> Result<()> {
        for (key, count, range) in [
            ("control-planes", self.control_planes, 1..=limits::CONTROL_PLANES),
            ("workers", self.workers, 0..=limits::WORKERS),
            ("external-etcd", self.external_etcd, 0..=limits::ETCD_MEMBERS),
        ] {
            let (least, most) = (range.start(), range.end());
            ensure!(range.contains(&count), "`{key}` is {count}; the limit is {least} to {most}");
        }
        if let Some(absent) = self.components.keys().find(|component| component.hosts(self).is_empty()) {
            bail!("`components`: this cluster has no {absent}");
        }
        let ingress = self.ingress_node;
        ensure!(self.nodes().contains(&ingress), "`ingress-node`: there is no node `{ingress}`");
        // A tmpfs of size 0 has no bound at all.
        ensure!(self.volumes.iter().all(|volume| volume.size.0 > 0), "a volume's size is 0");
        let holds_etcd = |volume: &Volume| Path::new("/var/lib/etcd").starts_with(&*volume.path);
        ensure!(
            !self.durable_etcd || !self.volumes.iter().any(holds_etcd),
            "etcd's data cannot be both on a disk, by `durable-etcd`, and in one of the `volumes`"
        );
        let is_label =
            |zone: &&Name| zone.len() <= 63 && !zone.contains(':') && zone.ends_with(char::is_alphanumeric);
        if let Some(zone) = self.zones.iter().find(|zone| !is_label(zone)) {
            bail!("the zone `{zone}` cannot be a label's value");
        }
        Ok(())
    }
}

impl Component {
    pub fn hosts(self, shape: &Shape) -> Vec<Hostname> {
        match self {
            Self::KubeProxy if shape.kube_proxy == ProxyMode::None => Vec::new(),
            Self::Kubelet | Self::Containerd | Self::KubeProxy => shape.nodes(),
            Self::Etcd => shape.etcd_hosts(),
            _ => shape.control_plane_hosts(),
        }
    }
}

/// What an action or a probe is checked against.
pub struct Scope<'a> {
    pub shape: &'a Shape,
    /// What paths are relative to.
    pub folder: &'a Path,
    /// The titles of the earlier steps that take a snapshot of etcd.
    pub snapshots: &'a [String],
}
