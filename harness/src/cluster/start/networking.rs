//! Setting up the pod network and its DNS.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use k8s_openapi::api::core::v1::Node;
use serde_json::json;
use unkind_agent::protocol::Standing;
use unkind_agent::protocol::filter::{Clause, End, Hook, Kind, Table};
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Hostname, Network};

use crate::cluster::api::Patch;
use crate::cluster::handles::Cluster;
use crate::cluster::network::PODS;
use crate::cluster::objects::addon;
use crate::supply::Supply;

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
    /// Cilium takes the ranges that Kubernetes allots. They are noted now, since a fault must know
    /// them while the API is down.
    async fn learn_allotted_ranges(&self) -> Result<()> {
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

    /// Cilium is left for later, since it is installed through the API.
    pub async fn prepare_pod_network(&self) -> Result<()> {
        match self.cluster.shape.network {
            Network::Routed => self.write_cni_config(&self.cluster.shape.nodes()).await,
            Network::Cilium => Ok(()),
        }
    }

    /// Nodes become ready, and pods start, once this is done.
    pub async fn write_cni_config(&self, nodes: &[Hostname]) -> Result<()> {
        let write = |node| async move {
            let range = self.cluster.network.pod_range(node);
            let ipam = json!({
                "type": "host-local",
                "subnet": range,
                // The last few are left to the model of Cilium.
                "rangeEnd": range.hosts().nth_back(4),
                "routes": [{"dst": "0.0.0.0/0"}],
                "dataDir": "/run/cni-ipam",
            });
            let mtu = if self.cluster.shape.network == Network::Cilium { 1450 } else { 1500 };
            let config = json!({"cniVersion": "0.3.1", "name": "unkind", "plugins": [
                {"type": "ptp", "mtu": mtu, "ipam": ipam},
                {"type": "portmap", "capabilities": {"portMappings": true}},
            ]});
            let machine = self.cluster.machines.get(node);
            // Cilium masquerades too.
            if self.egress || self.cluster.shape.network == Network::Cilium {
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
        let deployment = "/apis/apps/v1/namespaces/kube-system/deployments/coredns";
        let strategy = json!({"type": "Recreate", "rollingUpdate": null});
        let patch =
            json!({"spec": {"strategy": strategy, "template": {"spec": {"containers": [container]}}}});
        self.cluster.api.patch(deployment, Patch::Strategic, &patch).await.map(drop)
    }

    /// Real Cilium where the source has it, and the model elsewhere.
    pub async fn install_cilium(&self, supply: &Supply) -> Result<()> {
        self.learn_allotted_ranges().await?;
        let Some(cilium) = supply.cilium().await? else {
            self.cluster.network.model.get_or_init(|| "cilium");
            self.write_cni_config(&self.cluster.shape.nodes()).await?;
            return self.cluster.objects.apply(&addon("cilium-model", &[])?, None).await.map(drop);
        };
        for archive in &cilium.images {
            self.cluster.machines.import_image(archive, &self.cluster.shape.nodes()).await?;
        }
        let values = cilium.values.iter().flat_map(|value| ["--set", value]);
        let helm = self.cluster.tools.helm(&supply.helm().await?).args([
            "install",
            "cilium",
            "--namespace=kube-system",
        ]);
        helm.arg(&cilium.chart).args(values).run().await.map(drop)
    }
}
