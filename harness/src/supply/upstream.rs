//! The `upstream` source: where each project publishes its releases.

use std::path::PathBuf;

use anyhow::Result;
use semver::Version;

use super::download;
use super::handle::Supply;
use super::pins::{HELM_VERSION, KIND_VERSION, etcd_program_names};
use crate::local::resources::on_path;
use crate::local::{Cache, Platform, Program, archive, keep, make_executable};

/// The load balancer that our version of kind starts.
pub const HAPROXY: &str = "kindest/haproxy:v20251211-v0.29.0-alpha-100-g82a92c5d";
pub const TRAEFIK: &str = "traefik:v3.7.1";
pub const VALKEY: &str = "valkey/valkey:8.1";
pub const NGINX: &str = "nginx:1.26";
pub const BUSYBOX: &str = "busybox:1.37.0";

pub fn node_image(version: &Version) -> String {
    format!("kindest/node:v{version}")
}

/// etcd's own image, which unlike Kubernetes' has every release, and `etcdutl`.
pub fn etcd_image(version: &Version) -> String {
    format!("gcr.io/etcd-development/etcd:v{version}")
}

pub async fn kind(cache: Cache<'_>) -> Result<PathBuf> {
    // Another version would ask for another load balancer.
    if let Some(kind) = on_path("kind")
        && let Ok(version) = Program::new(&kind).arg("version").run().await
        && version.contains(KIND_VERSION)
    {
        return Ok(kind);
    }
    let releases = "https://github.com/kubernetes-sigs/kind/releases/download";
    let url = format!("{releases}/v{KIND_VERSION}/kind-{}", Platform::HOST);
    program(cache, "kind", KIND_VERSION, Platform::HOST, &url, ".sha256sum").await
}

pub async fn kubernetes(
    cache: Cache<'_>,
    name: &str,
    version: &Version,
    platform: Platform,
) -> Result<PathBuf> {
    let (system, cpu) = (platform.system.name(), platform.cpu.name());
    let url = format!("https://dl.k8s.io/release/v{version}/bin/{system}/{cpu}/{name}");
    program(cache, name, &version.to_string(), platform, &url, ".sha256").await
}

async fn program(
    cache: Cache<'_>,
    name: &str,
    version: &str,
    platform: Platform,
    url: &str,
    sum: &str,
) -> Result<PathBuf> {
    let foreign = if platform == Platform::HOST { String::new() } else { format!("-{platform}") };
    let (part, what) = (format!("upstream-{name}-{version}{foreign}"), format!("{name} {version}"));
    let made = cache.part(&part, &what, 10, |draft| async move {
        let file = draft.out.join(name);
        download::published(url, sum, &file).await?;
        make_executable(&file)
    });
    Ok(made.await?.join(name))
}

pub async fn helm(cache: Cache<'_>) -> Result<PathBuf> {
    if let Some(helm) = on_path("helm") {
        return Ok(helm);
    }
    let (part, what) = (format!("upstream-helm-{HELM_VERSION}"), format!("helm {HELM_VERSION}"));
    let made = cache.part(&part, &what, 10, |draft| async move {
        let (platform, archive) = (Platform::HOST.to_string(), draft.work.join("helm.tar.gz"));
        let url = format!("https://get.helm.sh/helm-v{HELM_VERSION}-{platform}.tar.gz");
        download::published(&url, ".sha256", &archive).await?;
        archive::unpack_gzip(&archive, &draft.work).await?;
        keep(&["helm"], &draft.work.join(platform), &draft.out)
    });
    Ok(made.await?.join("helm"))
}

pub async fn etcd(supply: &Supply, version: &Version) -> Result<PathBuf> {
    let (part, what) = (format!("upstream-etcd-{version}"), format!("etcd {version}"));
    let made = supply.cache().part(&part, &what, 10, |draft| async move {
        let image = supply.pulled(&etcd_image(version)).await?;
        supply.copy_out(&image, "/usr/local/bin", etcd_program_names(version), &draft.out).await
    });
    made.await
}
