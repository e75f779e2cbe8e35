//! Who calls whom, by the names of Services in each workload's settings.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use k8s_openapi::api::core::v1::PodSpec;

use super::objects::namespace_of;
use super::workload::Workload;
use crate::input::manifest::Manifest;

/// The ConfigMaps and Secrets that a pod reads, by name.
fn sources(pod: &PodSpec) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    for container in pod.containers.iter().chain(pod.init_containers.iter().flatten()) {
        for from in container.env_from.iter().flatten() {
            names.extend(from.config_map_ref.iter().map(|map| map.name.as_str()));
            names.extend(from.secret_ref.iter().map(|secret| secret.name.as_str()));
        }
        for from in container.env.iter().flatten().flat_map(|variable| &variable.value_from) {
            names.extend(from.config_map_key_ref.iter().map(|map| map.name.as_str()));
            names.extend(from.secret_key_ref.iter().map(|secret| secret.name.as_str()));
        }
    }
    for volume in pod.volumes.iter().flatten() {
        names.extend(volume.config_map.iter().map(|map| map.name.as_str()));
        names.extend(volume.secret.iter().flat_map(|secret| secret.secret_name.as_deref()));
    }
    names
}

/// Its commands, its variables, and the contents of what it reads.
fn settings(workload: &Workload, manifests: &[Manifest]) -> Vec<String> {
    let (pod, mut texts) = (&workload.pod, Vec::new());
    for container in pod.containers.iter().chain(pod.init_containers.iter().flatten()) {
        texts.extend(container.command.iter().chain(&container.args).flatten().cloned());
        texts.extend(container.env.iter().flatten().flat_map(|variable| variable.value.clone()));
        let checks = container.liveness_probe.iter().chain(&container.readiness_probe);
        texts.extend(checks.flat_map(|check| &check.exec).flat_map(|exec| exec.command.clone()).flatten());
    }
    let read = sources(pod);
    for source in manifests
        .iter()
        .filter(|source| read.contains(&*source.name) && namespace_of(source) == workload.namespace)
    {
        let under = |key: &str| {
            source.value[key].as_object().into_iter().flatten().flat_map(|(_, text)| text.as_str())
        };
        match source.kind.as_str() {
            "ConfigMap" => texts.extend(under("data").map(str::to_owned)),
            "Secret" => {
                let decoded = under("data").flat_map(|text| BASE64_STANDARD.decode(text));
                texts.extend(
                    decoded.flat_map(String::from_utf8).chain(under("stringData").map(str::to_owned)),
                );
            }
            _ => {}
        }
    }
    texts
}

/// Whether a host is this Service, or one of its pods.
fn leads_to(host: &str, service: &str, namespace: &str, is_near: bool) -> bool {
    let parts: Vec<_> = host.trim_end_matches('.').split('.').collect();
    [0, 1].into_iter().any(|skipped| match parts.get(skipped..) {
        Some([name]) => *name == service && is_near,
        Some([name, place, ..]) => *name == service && *place == namespace,
        _ => false,
    })
}

/// The ids of the others whose Services a workload names.
pub fn named_by(caller: &Workload, all: &[Workload], manifests: &[Manifest]) -> BTreeSet<String> {
    let texts = settings(caller, manifests);
    let words =
        texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c)));
    let hosts = BTreeSet::from_iter(words);
    let is_named = |other: &&Workload| {
        let is_near = other.namespace == caller.namespace;
        // A Service that leads to both is how it finds itself.
        let mut services =
            other.services.iter().filter(|service| !is_near || !caller.services.contains(service));
        services.any(|service| hosts.iter().any(|host| leads_to(host, service, &other.namespace, is_near)))
    };
    all.iter().filter(is_named).map(|other| other.id.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_leads_to_a_service_as_a_pods_search_path_would_take_it() {
        for host in ["db", "db.shop", "db.shop.svc.cluster.local.", "db-0.db", "db-0.db.shop.svc"] {
            assert!(leads_to(host, "db", "shop", true), "{host}");
        }
        for host in ["mydb", "db-read", "db.conf", "db.other.svc", "db_name"] {
            assert!(!leads_to(host, "db", "shop", true), "{host}");
        }
        assert!(!leads_to("db", "db", "shop", false) && leads_to("db.shop", "db", "shop", false));
    }
}
