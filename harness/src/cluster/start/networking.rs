//! Setting up the pod network and its DNS.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Node;
use serde_json::json;
use unkind_agent::protocol::Standing;
use unkind_agent::protocol::filter::{Clause, End, Hook, Kind, Table};
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Hostname, Network, ProxyMode};

use crate::cluster::addons::COREDNS;
use crate::cluster::api::Patch;
use crate::cluster::handles::Cluster;
use crate::cluster::network::PODS;
use crate::supply::Fetched;

fn masquerade() -> Standing {
    let leaving = [Clause::Address(End::Source, PODS), Clause::NotAddress(End::Destination, PODS)];
    let table = Table {
        name: "unkind_masquerade".to_owned(),
        kind: Kind::Nat,
        hooks: vec![Hook::Postrouting],
        // After kube-proxy's rules.
        priority: 101,
        rules: vec![[leaving, [Clause::LeavesMachine, Clause::Masquerade]].concat()],
        selected: Vec::new(),
        groups: Vec::new(),
    };
    Standing { filter: Some(table), ..Standing::default() }
}

pub struct Networking<'a> {
    pub cluster: &'a Cluster,
    pub egress: bool,
}

impl Networking<'_> {
    /// Many networks take the ranges that Kubernetes allots. They are noted now, since a fault must know
    /// them while the API is down.
    pub async fn learn_allotted_ranges(&self) -> Result<()> {
        let mut ranges = BTreeMap::new();
        for node in self.cluster.shape.nodes() {
            let what = format!("the pod range of {node}");
            let range = until(seconds(120), &what, || async {
                let object: Node = self.cluster.api.read(&format!("/api/v1/nodes/{node}")).await?;
                Ok(object.spec.and_then(|spec| spec.pod_cidr).context("it has none")?.parse()?)
            });
            ranges.insert(node, range.await?);
        }
        self.cluster.network.allotted.get_or_init(|| ranges);
        Ok(())
    }

    /// Any other than the routed one is left for later, since it is installed through the API.
    pub async fn prepare_pod_network(&self) -> Result<()> {
        match self.cluster.shape.network {
            Network::Routed => self.write_cni_config(&self.cluster.shape.nodes()).await,
            _ => Ok(()),
        }
    }

    /// Nodes become ready, and pods start, once this is done.
    pub async fn write_cni_config(&self, nodes: &[Hostname]) -> Result<()> {
        let write = |node| async move {
            let range = self.cluster.network.pod_range(node);
            let ipam = json!({
                "type": "host-local",
                "subnet": range,
                // The last few are left to a model.
                "rangeEnd": range.hosts().nth_back(4),
                "routes": [{"dst": "0.0.0.0/0"}],
                "dataDir": "/run/cni-ipam",
            });
            let model = self.cluster.network.model.get();
            let mtu = model.map_or(1500, |model| model.mtu);
            let config = json!({"cniVersion": "0.3.1", "name": "unkind", "plugins": [
                {"type": "ptp", "mtu": mtu, "ipam": ipam},
                {"type": "portmap", "capabilities": {"portMappings": true}},
            ]});
            let machine = self.cluster.machines.get(node);
            // So does what a model stands for.
            if self.egress || model.is_some() {
                machine.install("0-masquerade", masquerade()).await?;
            }
            machine.write_text("/etc/cni/net.d/10-unkind.conflist", &config.to_string()).await
        };
        try_join_all(nodes.iter().copied().map(write)).await.map(drop)
    }

    /// kubeadm's Corefile forwards to the node's resolver, which for a pod is CoreDNS itself.
    pub async fn configure_dns(&self) -> Result<()> {
        let forward =
            self.egress.then(|| format!("forward . {}", self.cluster.machines.get(Hostname::Client).address));
        let corefile = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../clusters/first-boot/Corefile"));
        let corefile = corefile.replace(
            "FORWARD",
            forward.as_deref().unwrap_or("template ANY ANY {\n        rcode NXDOMAIN\n    }"),
        );
        let map = "/api/v1/namespaces/kube-system/configmaps/coredns";
        self.cluster.api.patch(map, Patch::Merge, &json!({"data": {"Corefile": corefile}})).await?;
        // With the stock period, one early miss would add ten seconds to every start.
        let container = json!({"name": "coredns", "readinessProbe": {"periodSeconds": 1}});
        let strategy = json!({"type": "Recreate", "rollingUpdate": null});
        let patch =
            json!({"spec": {"strategy": strategy, "template": {"spec": {"containers": [container]}}}});
        self.cluster.api.patch(COREDNS, Patch::Strategic, &patch).await.map(drop)
    }

    pub async fn install(&self, network: &Fetched) -> Result<()> {
        if let Some(model) = &network.addon.model {
            let has_proxy = self.cluster.shape.kube_proxy != ProxyMode::None;
            ensure!(has_proxy, "{} cannot serve Services in kube-proxy's place", network.addon.title);
            self.cluster.network.model.get_or_init(|| model.clone());
            self.write_cni_config(&self.cluster.shape.nodes()).await?;
        }
        self.cluster.objects.await_ready(&self.cluster.install(network).await?).await
    }
}
