//! Settings of a shape that the cluster did not take, by the account of the programs that read them.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use regex::Regex;
use semver::Version;

use super::Cluster;
use crate::scenario::Host;
use crate::wait::seconds;

impl Cluster {
    /// The Kubernetes version in the shape's `node-image`, if it has one.
    pub async fn own_images_version(&self) -> Result<Option<Version>> {
        if self.shape.node_image.is_none() {
            return Ok(None);
        }
        let text = self.machine(Host::ControlPlane(1)).read_text("/kind/version").await?;
        let found =
            Version::parse(text.trim().trim_start_matches('v')).context("the node image's version")?;
        Ok(Some(Version::new(found.major, found.minor, found.patch)))
    }

    /// A warning for each.
    pub async fn ignored_settings(&self, image: Option<&Version>, asked: &Version) -> Result<Vec<String>> {
        let (node, kind) = (self.machine(Host::ControlPlane(1)), &self.shape.kind);
        let mut warnings = Vec::new();
        if let Some(image) =
            image.filter(|image| self.shape.kubernetes.is_some_and(|wanted| !wanted.covers(image)))
        {
            warnings.push(format!(
                "`node-image` holds Kubernetes {image}, so the run is of that and not of {asked}"
            ));
        }
        if !kind.kubeadm_config_patches.is_empty() {
            let read = ["kubeadm", "config", "images", "list", "--config", "/kind/kubeadm.conf"];
            let said = node.execute(&read, tokio::io::empty(), seconds(60)).await?.stderr;
            let fields = unknown_fields(&said, &kind.kubeadm_config_patches.concat())?.into_iter();
            warnings
                .extend(fields.map(|field| format!("kubeadm ignores `{field}` in `kubeadmConfigPatches`")));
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
}
