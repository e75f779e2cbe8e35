//! kind's configuration for a cluster. No I/O.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unkind_agent::protocol::{AUDIT_LOG, ZONE_LABEL};
use unkind_core::vocabulary::Hostname;

use crate::cluster::member::NO_FSYNC;
use crate::cluster::outfit::{AUDIT_POLICY, Outfit, REGISTRIES};
use crate::cluster::{network, pki};
use crate::input::kind_patches::as_kind_takes;
use crate::supply::Image;

/// Lets a cluster run where the engine may not lower OOM scores.
const KEEP_OOM_SCORES: &str = "[plugins.\"io.containerd.grpc.v1.cri\"]\nrestrict_oom_score_adj = true\n";

/// kubeadm appends the component's name to the repository.
fn kubeadm_image(image: &Image) -> Result<Value> {
    let (repository, tag) = image.name.rsplit_once(':').context("an image without a tag")?;
    let (repository, _) = repository.rsplit_once('/').context("an image without a repository")?;
    Ok(json!({"imageRepository": repository, "imageTag": tag}))
}

fn kubeadm_cluster_patch(outfit: &Outfit) -> Result<Value> {
    let mut patch = json!({"kind": "ClusterConfiguration"});
    if outfit.shape.external_etcd > 0 {
        let hosts = outfit.shape.etcd_hosts().into_iter();
        patch["etcd"]["external"] = json!({
            "endpoints": hosts.map(|host| format!("https://{}:2379", outfit.slot.address(host))).collect::<Vec<_>>(),
            "caFile": format!("{}/etcd/ca.crt", pki::FOLDER),
            "certFile": format!("{}/apiserver-etcd-client.crt", pki::FOLDER),
            "keyFile": format!("{}/apiserver-etcd-client.key", pki::FOLDER),
        });
    } else {
        patch["etcd"]["local"] = kubeadm_image(&outfit.parts.etcd_image)?;
        if !outfit.shape.durable_etcd {
            patch["etcd"]["local"]["extraArgs"] = json!({NO_FSYNC: "true"});
        }
    }
    if let Some(coredns) = &outfit.parts.coredns {
        patch["dns"] = kubeadm_image(coredns)?;
    }
    if outfit.shape.audit {
        let volume = |name, file| {
            let folder = Path::new(file).parent();
            json!({"name": name, "hostPath": folder, "mountPath": folder, "pathType": "DirectoryOrCreate"})
        };
        patch["apiServer"] = json!({
            "extraArgs": {"audit-policy-file": AUDIT_POLICY, "audit-log-path": AUDIT_LOG},
            "extraVolumes": [volume("audit-policy", AUDIT_POLICY), volume("audit-log", AUDIT_LOG)],
        });
    }
    Ok(patch)
}

fn kubelet_patch(outfit: &Outfit) -> Value {
    let mut patch = json!({"kind": "KubeletConfiguration", "oomScoreAdj": 0});
    if outfit.shuts_down {
        patch["shutdownGracePeriod"] = "30s".into();
        patch["shutdownGracePeriodCriticalPods"] = "10s".into();
    }
    patch
}

pub fn kind_config(outfit: &Outfit) -> Result<String> {
    let node = |host: Hostname| {
        // Nodes get the names of their targets, which are the same in every slot.
        let named = |kind| json!({"kind": kind, "nodeRegistration": {"name": host}}).to_string();
        json!({
            "role": if matches!(host, Hostname::Worker(_)) { "worker" } else { "control-plane" },
            "image": outfit.parts.node_image,
            "labels": BTreeMap::from_iter(outfit.shape.zone_of(host).map(|zone| (ZONE_LABEL, zone))),
            "kubeadmConfigPatches": [named("InitConfiguration"), named("JoinConfiguration")],
        })
    };
    let mut settings = outfit.shape.kind.clone();
    let ours = [
        kubeadm_cluster_patch(outfit)?,
        kubelet_patch(outfit),
        json!({"kind": "KubeProxyConfiguration", "oomScoreAdj": 0}),
    ];
    let own = outfit.shape.kind.kubeadm_config_patches.iter().flat_map(|patch| as_kind_takes(patch));
    settings.kubeadm_config_patches = ours.iter().map(Value::to_string).chain(own).collect();
    // containerd refuses this way to configure registries beside its older one, which a patch may use.
    if !outfit.egress && !settings.containerd_config_patches.iter().any(|patch| patch.contains("registry")) {
        let patch =
            format!("[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"{REGISTRIES}\"\n");
        settings.containerd_config_patches.insert(0, patch);
    }
    settings.containerd_config_patches.insert(0, KEEP_OOM_SCORES.to_owned());
    let mut config = serde_json::to_value(settings)?;
    config["kind"] = "Cluster".into();
    config["apiVersion"] = "kind.x-k8s.io/v1alpha4".into();
    config["nodes"] = outfit.shape.nodes().into_iter().map(node).collect();
    config["networking"] = json!({
        "disableDefaultCNI": true,
        "podSubnet": network::PODS,
        "serviceSubnet": network::SERVICES,
        "kubeProxyMode": outfit.shape.kube_proxy,
    });
    Ok(serde_yaml::to_string(&config)?)
}
