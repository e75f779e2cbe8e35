//! The `packages` source: which package holds each program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use semver::Version;

use super::conda::Conda;
use super::pins::{HELM_VERSION, KIND_VERSION, etcd_program_names};
use super::source::PACKAGED_ETCD;
use crate::local::{Cache, apt, keep};

pub static KIND: Conda = Conda {
    name: "kind",
    version: KIND_VERSION,
    packages: &["kubernetes-kind"],
    programs: &["kind"],
    about: 15,
};

pub static HELM: Conda = Conda {
    name: "helm",
    version: HELM_VERSION,
    packages: &["kubernetes-helm"],
    programs: &["helm"],
    about: 10,
};

pub static COREDNS: Conda =
    Conda { name: "coredns", version: "1.8.4", packages: &["coredns"], programs: &["coredns"], about: 10 };

pub static TRAEFIK: Conda =
    Conda { name: "traefik", version: "3.7.1", packages: &["traefik"], programs: &["traefik"], about: 20 };

/// A folder below `work` with every program of one Kubernetes release.
pub async fn kubernetes(cache: Cache<'_>, version: &Version, work: &Path) -> Result<PathBuf> {
    let version = version.to_string();
    let conda = Conda {
        name: "kubernetes",
        version: &version,
        packages: &["kubernetes-server", "kubernetes-node", "kubernetes-client"],
        programs: &[
            "kubeadm",
            "kubelet",
            "kubectl",
            "kube-apiserver",
            "kube-controller-manager",
            "kube-scheduler",
            "kube-proxy",
        ],
        about: 30,
    };
    conda.borrow(cache, work).await
}

pub async fn etcd(cache: Cache<'_>, version: &Version) -> Result<PathBuf> {
    let (name, what) = (format!("etcd-{version}"), format!("etcd {version}"));
    let part = cache.part(&name, &what, 10, |draft| async move {
        let suite = PACKAGED_ETCD.into_iter().find_map(|(has, suite)| (has == *version).then_some(suite));
        let suite = suite.context("Debian has no such version")?;
        let (server, client) = (format!("etcd-server={version}*"), format!("etcd-client={version}*"));
        let fetched = apt::download(cache.home, suite, &[&server, &client], &draft.work).await;
        fetched.context("if Debian has moved on from this version, choose another")?;
        let root = draft.work.join("root");
        std::fs::create_dir(&root)?;
        apt::unpack(&draft.work, &root).await?;
        keep(etcd_program_names(version), &root.join("usr/bin"), &draft.out)
    });
    part.await
}
