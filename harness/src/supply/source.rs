//! Which versions each source offers.

use std::fmt;

use anyhow::{Context, Result, bail};
use semver::Version;
use unkind_core::vocabulary::{Build, Component, Release, Shape, VersionRequest, listed};

use crate::engine::Endpoint;
use crate::local::apt::Suite;

const DEFAULT_KUBERNETES: VersionRequest = VersionRequest { major: 1, minor: 34, patch: Some(3) };
const DEFAULT_ETCD: VersionRequest = VersionRequest { major: 3, minor: 5, patch: Some(16) };

/// Minor and patch numbers, ascending.
type Offer = &'static [(u64, u64)];

#[rustfmt::skip]
const PACKAGED_KUBERNETES: Offer = &[
    (24, 3), (25, 3), (29, 4), (30, 3), (31, 4), (32, 2), (32, 3), (33, 2), (33, 4), (34, 0), (34, 3),
];
/// For each minor version, the newest patch that has a node image which our kind can run.
#[rustfmt::skip]
const UPSTREAM_KUBERNETES: Offer = &[
    (24, 17), (25, 16), (26, 15), (27, 16), (28, 15), (29, 14), (30, 13), (31, 14), (32, 11), (33, 7),
    (34, 3), (35, 0),
];
const UPSTREAM_ETCD: Offer = &[(4, 23), (5, 16), (5, 30), (6, 5)];
pub const PACKAGED_ETCD: [(Version, Suite); 3] = [
    (Version::new(3, 4, 23), Suite::Bookworm),
    (Version::new(3, 5, 16), Suite::Trixie),
    (Version::new(3, 5, 30), Suite::Sid),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Source {
    /// Built here from Debian and conda-forge packages, with no container registry.
    Packages,
    /// The projects' own releases and images.
    Upstream,
}

impl Source {
    pub fn default_for(endpoint: &Endpoint) -> Self {
        if endpoint.is_private() { Self::Packages } else { Self::Upstream }
    }

    pub fn kubernetes_versions(self) -> Vec<Version> {
        match self {
            Self::Packages => versions(1, PACKAGED_KUBERNETES),
            Self::Upstream => versions(1, UPSTREAM_KUBERNETES),
        }
    }

    pub fn etcd_versions(self) -> Vec<Version> {
        match self {
            Self::Packages => PACKAGED_ETCD.map(|(version, _)| version).into(),
            Self::Upstream => versions(3, UPSTREAM_ETCD),
        }
    }

    pub fn kubernetes(self, wanted: VersionRequest) -> Result<Version> {
        self.pick("Kubernetes", wanted, &self.kubernetes_versions())
    }

    pub fn etcd(self, wanted: VersionRequest) -> Result<Version> {
        self.pick("etcd", wanted, &self.etcd_versions())
    }

    pub fn release(self, shape: &Shape) -> Result<Release> {
        for (component, build) in &shape.components {
            if let Build::Version(wanted) = build {
                self.version_of(*component, *wanted).with_context(|| format!("for {component}"))?;
            }
        }
        Ok(Release {
            kubernetes: self.kubernetes(shape.kubernetes.unwrap_or(DEFAULT_KUBERNETES))?,
            etcd: self.etcd(shape.etcd.unwrap_or(DEFAULT_ETCD))?,
        })
    }

    pub fn version_of(self, component: Component, wanted: VersionRequest) -> Result<Version> {
        match component {
            Component::Etcd => self.etcd(wanted),
            Component::Containerd => bail!("containerd has no other version; give a `binary`"),
            _ => self.kubernetes(wanted),
        }
    }

    fn pick(self, what: &str, wanted: VersionRequest, offered: &[Version]) -> Result<Version> {
        if let Some(version) = offered.iter().rfind(|version| wanted.covers(version)) {
            return Ok(version.clone());
        }
        let exact = wanted.earliest();
        let supported = |oldest: &Version| wanted.major == oldest.major && wanted.minor >= oldest.minor;
        // Upstream has more patches than we list; only a download can tell which.
        if self == Self::Upstream && wanted.patch.is_some() && offered.first().is_some_and(supported) {
            return Ok(exact);
        }
        let below = offered.iter().rfind(|version| **version < exact);
        let above = offered.iter().find(|version| **version > exact);
        let nearest = listed(below.into_iter().chain(above).collect::<Vec<_>>());
        bail!("the `{self}` source has no {what} {wanted}; the nearest that it has: {nearest}")
    }
}

fn versions(major: u64, offer: Offer) -> Vec<Version> {
    offer.iter().map(|&(minor, patch)| Version::new(major, minor, patch)).collect()
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Packages => "packages",
            Self::Upstream => "upstream",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kubernetes(source: Source, text: &str) -> Result<String> {
        Ok(source.kubernetes(text.parse().unwrap())?.to_string())
    }

    #[test]
    fn a_minor_version_means_its_newest_patch() {
        assert_eq!(kubernetes(Source::Packages, "1.32").unwrap(), "1.32.3");
    }

    #[test]
    fn a_refusal_names_the_neighbours() {
        let refusal = kubernetes(Source::Packages, "1.27").unwrap_err().to_string();
        assert!(refusal.contains("1.25.3") && refusal.contains("1.29.4"), "{refusal}");
    }

    #[test]
    fn upstream_takes_any_exact_patch_that_is_not_too_old() {
        assert_eq!(kubernetes(Source::Upstream, "1.24.1").unwrap(), "1.24.1");
        assert!(kubernetes(Source::Upstream, "1.23.9").is_err());
    }

    #[test]
    fn offers_ascend_and_hold_the_defaults() {
        for source in [Source::Packages, Source::Upstream] {
            assert!(source.kubernetes_versions().is_sorted() && source.etcd_versions().is_sorted());
            assert!(source.release(&Shape::default()).is_ok());
        }
    }
}
