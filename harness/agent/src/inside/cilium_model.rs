//! A model of Cilium's node-to-node tunnels, for where Cilium itself cannot be had.
//!
//! Like Cilium's agent it publishes its node's CiliumNode, watches the others, and sends each
//! node's pod range and CiliumInternalIP through VXLAN to that node's InternalIP. Cilium keeps every
//! claim on a prefix and uses the first by node name (`pkg/ipcache/types.go`); so does the model.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, WatchParams};
use serde::Deserialize;
use serde_json::json;

use crate::protocol::Call;
use crate::wait::{limited, seconds};

pub const DEVICE: &str = "cilium_vxlan";

/// The hardware address of a node's device. VXLAN drops a frame that has the receiver's as its source.
fn hardware_address(node: Ipv4Addr) -> String {
    node.octets().iter().fold("02:00".to_owned(), |address, octet| format!("{address}:{octet:02x}"))
}

#[derive(Clone, Debug, PartialEq)]
struct Claim {
    name: String,
    node: Ipv4Addr,
    prefixes: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    addresses: Vec<Address>,
    ipam: Ipam,
}

#[derive(Deserialize)]
struct Address {
    r#type: String,
    ip: Ipv4Addr,
}

#[derive(Default, Deserialize)]
struct Ipam {
    #[serde(default, rename = "podCIDRs")]
    pod_cidrs: Vec<String>,
}

impl Claim {
    fn of(object: DynamicObject) -> Option<Self> {
        let spec = Spec::deserialize(&object.data["spec"]).ok()?;
        let address = |kind| spec.addresses.iter().find(|a| a.r#type == kind).map(|a| a.ip);
        let router = address("CiliumInternalIP").map(|ip| format!("{ip}/32"));
        let node = address("InternalIP")?;
        Some(Self {
            name: object.metadata.name?,
            node,
            prefixes: spec.ipam.pod_cidrs.into_iter().chain(router).collect(),
        })
    }
}

/// The tunnel's far end for each prefix. A node's own prefixes stay local, whoever else claims them.
fn tunnels(mut claims: Vec<Claim>, own_name: &str) -> BTreeMap<String, Ipv4Addr> {
    claims.sort_by_key(|claim| (claim.name != own_name, claim.name.clone()));
    let mut owners = BTreeMap::new();
    for claim in &claims {
        for prefix in &claim.prefixes {
            owners.entry(prefix.clone()).or_insert(claim);
        }
    }
    owners.into_iter().filter(|(_, claim)| claim.name != own_name).map(|(p, claim)| (p, claim.node)).collect()
}

fn ip(words: &[&str]) -> Result<String> {
    Call::new(["/usr/bin/ip"].iter().chain(words)).run()
}

fn program(tunnels: &BTreeMap<String, Ipv4Addr>, router: &str) -> Result<()> {
    for (prefix, peer) in tunnels {
        let (hardware, peer) = (hardware_address(*peer), peer.to_string());
        ip(&["neighbour", "replace", &peer, "lladdr", &hardware, "dev", DEVICE, "nud", "permanent"])?;
        let tunnel = ["encap", "ip", "id", "2", "dst", &peer];
        let via = ["via", &peer, "dev", DEVICE, "onlink", "src", router, "mtu", "1450"];
        ip(&[&["route", "replace", prefix.as_str()], &tunnel[..], &via[..]].concat())?;
    }
    for route in ip(&["route", "show", "dev", DEVICE])?.lines().filter_map(|line| line.split(' ').next()) {
        if !tunnels.contains_key(route) && !tunnels.contains_key(&format!("{route}/32")) {
            ip(&["route", "del", route, "dev", DEVICE])?;
        }
    }
    Ok(())
}

async fn follow(nodes: &Api<DynamicObject>, name: &str, router: &str) -> Result<()> {
    let list = nodes.list(&Default::default()).await?;
    let version = list.metadata.resource_version.clone().unwrap_or_default();
    program(&tunnels(list.into_iter().filter_map(Claim::of).collect(), name), router)?;
    std::fs::write("/tmp/ready", "")?;
    nodes.watch(&WatchParams::default().timeout(30), &version).await?.boxed().try_next().await?;
    Ok(())
}

pub async fn run() -> Result<()> {
    let (name, address) = (std::env::var("NODE_NAME")?, std::env::var("NODE_IP")?);
    let network: serde_json::Value = serde_json::from_slice(&std::fs::read("/cni/10-unkind.conflist")?)?;
    let range = network["plugins"][0]["ipam"]["subnet"].as_str().context("no pod range")?;
    // The pods' gateway is the first address of the range; the router takes the last.
    let router = range.replace(".0/24", ".254");

    if ip(&["link", "show", DEVICE]).is_err() {
        let hardware = hardware_address(address.parse()?);
        ip(&["link", "add", DEVICE, "address", &hardware, "type", "vxlan", "external", "dstport", "8472"])?;
    }
    ip(&["link", "set", DEVICE, "up"])?;
    ip(&["address", "replace", &format!("{router}/32"), "dev", DEVICE])?;

    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("cilium.io", "v2", "CiliumNode"));
    let nodes = Api::all_with(kube::Client::try_from(kube::Config::incluster()?)?, &kind);
    let own = json!({
        "apiVersion": kind.api_version,
        "kind": kind.kind,
        "metadata": {"name": name},
        "spec": {
            "addresses": [{"type": "InternalIP", "ip": address}, {"type": "CiliumInternalIP", "ip": router}],
            "ipam": {"podCIDRs": [range]},
        },
    });
    let mut published = false;
    loop {
        let round = async {
            if !published {
                nodes.patch(&name, &PatchParams::apply("cilium-model").force(), &Patch::Apply(&own)).await?;
                published = true;
            }
            follow(&nodes, &name, &router).await
        };
        let limit = if std::path::Path::new("/tmp/ready").exists() { seconds(40) } else { seconds(3) };
        if let Err(error) = limited(limit, "a round", round).await {
            eprintln!("{error:#}");
            tokio::time::sleep(seconds(1) / 4).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(name: &str, node: u8) -> Claim {
        Claim { name: name.into(), node: Ipv4Addr::new(10, 0, 0, node), prefixes: vec!["10.1.0.1/32".into()] }
    }

    #[test]
    fn the_first_name_wins_except_on_the_node_that_owns_the_address() {
        let peer = |stale, on| {
            tunnels(vec![claim("m2", 1), claim(stale, 9)], on).get("10.1.0.1/32").map(|ip| ip.octets()[3])
        };
        assert_eq!(peer("m10", "worker"), Some(9));
        assert_eq!(peer("m3", "worker"), Some(1));
        assert_eq!(peer("m10", "m2"), None);
    }
}
