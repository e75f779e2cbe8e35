//! What a cluster that has started turns out to be: its versions, and the settings that it did not take.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use k8s_openapi::apimachinery::pkg::version::Info;
use regex::Regex;
use semver::Version;
use unkind_agent::wait::{seconds, until};
use unkind_core::vocabulary::{Hostname, Release};

use super::handles::Cluster;

/// The Kubernetes version in the shape's `node-image`, if it has one.
pub async fn own_images_version(cluster: &Cluster) -> Result<Option<Version>> {
    if cluster.shape.node_image.is_none() {
        return Ok(None);
    }
    let text = cluster.machines.get(Hostname::ControlPlane(1)).read_text("/kind/version").await?;
    let found = Version::parse(text.trim().trim_start_matches('v')).context("the node image's version")?;
    Ok(Some(Version::new(found.major, found.minor, found.patch)))
}

/// A warning for each.
pub async fn ignored_settings(
    cluster: &Cluster,
    image: Option<&Version>,
    asked: &Version,
) -> Result<Vec<String>> {
    let (node, kind) = (cluster.machines.get(Hostname::ControlPlane(1)), &cluster.shape.kind);
    let mut warnings = Vec::new();
    if let Some(image) =
        image.filter(|image| cluster.shape.kubernetes.is_some_and(|wanted| !wanted.covers(image)))
    {
        warnings
            .push(format!("`node-image` holds Kubernetes {image}, so the run is of that and not of {asked}"));
    }
    if !kind.kubeadm_config_patches.is_empty() {
        let read = ["kubeadm", "config", "images", "list", "--config", "/kind/kubeadm.conf"];
        let said = node.execute(&read).await?.stderr;
        let fields = unknown_fields(&said, &kind.kubeadm_config_patches.concat())?.into_iter();
        warnings.extend(fields.map(|field| format!("kubeadm ignores `{field}` in `kubeadmConfigPatches`")));
    }
    if !kind.containerd_config_patches.is_empty() {
        let dump = node.run(&["containerd", "config", "dump"]).await?;
        let keys = missing_keys(&dump, &kind.containerd_config_patches.join("\n"))?.into_iter();
        warnings.extend(
            keys.map(|key| format!("containerd has no setting `{key}`, as in `containerdConfigPatches`")),
        );
    }
    Ok(warnings)
}

/// What the first node's containerd says of itcluster. A build of the user's own may name no version.
pub async fn containerd_version(cluster: &Cluster) -> Result<Option<Version>> {
    let said = cluster.machines.get(Hostname::ControlPlane(1)).run(&["containerd", "--version"]).await?;
    Ok(version_in(&said))
}

/// The versions that the running API server and etcd report.
pub async fn versions(cluster: &Cluster) -> Result<Release> {
    let parse = |text: &str| {
        let version =
            Version::parse(text.trim_start_matches('v')).with_context(|| format!("the version `{text}`"))?;
        anyhow::Ok(Version::new(version.major, version.minor, version.patch))
    };
    let version = until(seconds(60), "the API server", || cluster.api.read::<Info>("/version")).await?;
    let kubernetes = parse(&version.git_version)?;
    Ok(Release { kubernetes, etcd: parse(cluster.etcd.leader().await?.await_healthy().await?.version())? })
}

fn version_in(text: &str) -> Option<Version> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| Version::parse(word).ok())
}

/// Those that kubeadm complains of, and that are the user's and not kind's own.
fn unknown_fields(complaints: &str, patches: &str) -> Result<BTreeSet<String>> {
    let pattern = Regex::new(r#"unknown field "([^"]+)""#)?;
    let fields = pattern.captures_iter(complaints).filter_map(|found| Some(found.get(1)?.as_str()));
    let is_users = |field: &&str| field.rsplit('.').next().is_some_and(|last| patches.contains(last));
    Ok(fields.filter(is_users).map(str::to_owned).collect())
}

/// By name alone, since containerd moves settings between tables as it reads an older format.
fn missing_keys(dump: &str, patches: &str) -> Result<BTreeSet<String>> {
    let pattern = Regex::new(r"(?m)^\s*(\w+)\s*=")?;
    let keys = |text| pattern.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str().to_owned()));
    let known: BTreeSet<_> = keys(dump).map(|key| key.to_lowercase()).collect();
    Ok(keys(patches).filter(|key| !known.contains(&key.to_lowercase())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_own_unknown_settings_are_named() {
        let said = r#"error: unknown field "apiServer.extraArg", unknown field "kinds" unknown field "apiServer.extraArg""#;
        assert_eq!(
            Vec::from_iter(unknown_fields(said, "apiServer: {extraArg: {}}").unwrap()),
            ["apiServer.extraArg"]
        );
        let patch = "[plugins.cri]\n  enable_cdi = true\n  enable_cid = true\n# note = 1";
        assert_eq!(Vec::from_iter(missing_keys("[a]\n  enable_cdi = true", patch).unwrap()), ["enable_cid"]);
    }

    #[test]
    fn containerds_version_is_found_in_debians_words_and_in_its_own() {
        let debians = "containerd example.test/containerd 1.7.24~ds1 1.7.24~ds1-6";
        assert_eq!(version_in(debians), Some(Version::new(1, 7, 24)));
        assert_eq!(
            version_in("containerd example.test/containerd/v2 v2.2.0 1c44"),
            Some(Version::new(2, 2, 0))
        );
        assert_eq!(version_in("containerd example.test/containerd/v2 1c44.m"), None);
    }
}
