//! From a claim to the volume that it should get. No I/O.

use anyhow::{Context, Result, ensure};
use k8s_openapi::api::core::v1::{Node, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::ResourceExt;
use serde_json::{Value, json};

use crate::protocol::{Backing, DRIVER, DiskName, Provisioning, ZONE_LABEL};

/// A smaller ext4 has no room for its journal.
const LEAST_BYTES: u64 = 16 << 20;

#[derive(Debug)]
pub struct Order {
    pub disk: DiskName,
    pub bytes: u64,
    pub backing: Backing,
    /// The PersistentVolume.
    pub volume: Value,
}

/// The name of its volume, if the controller manager has asked us for one.
pub fn wanted_by(claim: &PersistentVolumeClaim) -> Option<String> {
    let is_ours = claim.annotations().get("volume.kubernetes.io/storage-provisioner")? == DRIVER;
    let is_open = claim.spec.as_ref()?.volume_name.is_none() && claim.metadata.deletion_timestamp.is_none();
    (is_ours && is_open).then_some(format!("pvc-{}", claim.uid()?))
}

/// Of a quantity as the API server writes it.
fn bytes_of(quantity: &str) -> Option<u64> {
    let units = [("Ki", 10), ("Mi", 20), ("Gi", 30), ("Ti", 40), ("Pi", 50)]
        .map(|(unit, bits)| (unit, 2f64.powi(bits)));
    let decimal = [("m", 1e-3), ("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("P", 1e15), ("", 1.0)];
    let sized =
        |(unit, factor): (&str, f64)| Some(quantity.strip_suffix(unit)?.parse::<f64>().ok()? * factor);
    units.into_iter().chain(decimal).find_map(sized).map(|bytes| bytes.ceil() as u64)
}

/// That of the node that the scheduler chose. With immediate binding, one that the class allows, whether or not
/// it has a node, and else one that has.
fn zone(
    claim: &PersistentVolumeClaim,
    class: &StorageClass,
    nodes: &[Node],
    zones: &[&str],
) -> Result<Option<String>> {
    let zone_of =
        |node: &Node| node.labels().get(ZONE_LABEL).filter(|zone| zones.contains(&zone.as_str())).cloned();
    if let Some(chosen) = claim.annotations().get("volume.kubernetes.io/selected-node") {
        return Ok(zone_of(
            nodes.iter().find(|node| node.name_any() == *chosen).context("its node has gone")?,
        ));
    }
    let terms = class
        .allowed_topologies
        .iter()
        .flatten()
        .flat_map(|term| term.match_label_expressions.iter().flatten());
    let mut allowed: Vec<_> =
        terms.filter(|term| term.key == ZONE_LABEL).flat_map(|term| term.values.clone()).collect();
    if allowed.is_empty() {
        allowed.extend(nodes.iter().filter_map(zone_of));
    } else {
        allowed.retain(|zone| zones.contains(&zone.as_str()));
        ensure!(!allowed.is_empty(), "its class allows none of the cluster's `zones`");
    }
    allowed.sort();
    allowed.dedup();
    // The claims of a StatefulSet differ in their last digit, so they are dealt over the zones.
    let turn: usize = claim.name_any().bytes().map(usize::from).sum();
    Ok(turn.checked_rem(allowed.len()).and_then(|index| allowed.get(index)).cloned())
}

pub fn order(
    claim: &PersistentVolumeClaim,
    class: &StorageClass,
    nodes: &[Node],
    settings: &Provisioning,
) -> Result<Order> {
    let (name, spec) = wanted_by(claim).zip(claim.spec.as_ref()).context("it needs no volume")?;
    ensure!(spec.volume_mode.as_deref() != Some("Block"), "this driver serves only file systems");
    ensure!(spec.data_source.is_none(), "this driver has no snapshots or clones");
    let asked = spec.resources.as_ref().and_then(|resources| resources.requests.as_ref()?.get("storage"));
    let bytes = asked.and_then(|asked| bytes_of(&asked.0)).context("its size cannot be read")?;
    let bytes = bytes.max(LEAST_BYTES).checked_next_multiple_of(1 << 20).context("it is too large")?;
    let is_shared = spec.access_modes.iter().flatten().any(|mode| mode.ends_with("Many"));
    let zones: Vec<_> = settings.zones.iter().map(|zone| &**zone).collect();
    let affinity = zone(claim, class, nodes, &zones)?.filter(|_| !is_shared).map(|zone| {
        let within = json!({"key": ZONE_LABEL, "operator": "In", "values": [zone]});
        json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [within]}]}})
    });
    let volume = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name, "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER}},
        "spec": {
            "accessModes": spec.access_modes,
            "capacity": {"storage": format!("{}Mi", bytes >> 20)},
            "claimRef": {"kind": "PersistentVolumeClaim", "namespace": claim.namespace(), "name": claim.name_any(), "uid": claim.uid()},
            "csi": {"driver": DRIVER, "volumeHandle": name, "fsType": "ext4"},
            "nodeAffinity": affinity,
            "persistentVolumeReclaimPolicy": class.reclaim_policy,
            "storageClassName": class.name_any(),
        },
    });
    let backing = if is_shared { Backing::Folder } else { settings.backing };
    Ok(Order { disk: DiskName::parse(&name)?, bytes, backing, volume })
}

#[cfg(test)]
mod tests {
    use serde_json::from_value;

    use super::*;

    /// In a cluster with the zones a, b and c, of which c has no node.
    fn place(name: &str, node: Option<&str>, allowed: &[&str], mode: &str) -> Result<Order> {
        let mut annotations = json!({"volume.kubernetes.io/storage-provisioner": DRIVER});
        node.iter().for_each(|node| annotations["volume.kubernetes.io/selected-node"] = json!(node));
        let spec = json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Mi"}}});
        let claim = json!({"metadata": {"name": name, "uid": "1", "annotations": annotations}, "spec": spec});
        let terms = json!([{"matchLabelExpressions": [{"key": ZONE_LABEL, "values": allowed}]}]);
        let class = json!({"metadata": {}, "provisioner": DRIVER, "allowedTopologies": terms});
        let node = |zone| {
            from_value(json!({"metadata": {"name": format!("in-{zone}"), "labels": {ZONE_LABEL: zone}}}))
        };
        let zones = ["a", "b", "c"].map(|zone| zone.parse().unwrap()).to_vec();
        let settings = Provisioning { zones, backing: Backing::Device, kubeconfig: "".into() };
        order(&from_value(claim)?, &from_value(class)?, &[node("a")?, node("b")?], &settings)
    }

    fn zone_of(order: &Order) -> Option<&str> {
        order
            .volume
            .pointer("/spec/nodeAffinity/required/nodeSelectorTerms/0/matchExpressions/0/values/0")?
            .as_str()
    }

    #[test]
    fn a_volume_lies_in_its_nodes_zone_or_in_one_that_its_class_allows() {
        let zone = |name, node, allowed| {
            zone_of(&place(name, node, allowed, "ReadWriteOnce").unwrap()).unwrap().to_owned()
        };
        assert_eq!(zone("data-0", Some("in-b"), &[]), "b");
        assert_eq!(zone("data-0", None, &["c", "x"]), "c");
        let mut dealt = [zone("data-0", None, &[]), zone("data-1", None, &[])];
        dealt.sort();
        assert_eq!(dealt, ["a", "b"]);
        let refusal = place("data-0", None, &["x"], "ReadWriteOnce").unwrap_err();
        assert_eq!(refusal.to_string(), "its class allows none of the cluster's `zones`");
    }

    #[test]
    fn a_small_claim_is_rounded_up_and_a_shared_one_is_a_folder_in_no_zone() {
        let own = place("data", Some("in-a"), &[], "ReadWriteOnce").unwrap();
        assert_eq!((own.bytes, own.backing), (16 << 20, Backing::Device));
        let shared = place("data", Some("in-a"), &[], "ReadWriteMany").unwrap();
        assert_eq!((zone_of(&shared), shared.backing), (None, Backing::Folder));
    }

    #[test]
    fn quantities_are_read_in_all_their_forms() {
        let read = ["8Gi", "1536Mi", "500M", "1e9", "1100m", "7", "lots"].map(bytes_of);
        assert_eq!(
            read,
            [Some(8 << 30), Some(1536 << 20), Some(500_000_000), Some(1_000_000_000), Some(2), Some(7), None]
        );
    }
}
