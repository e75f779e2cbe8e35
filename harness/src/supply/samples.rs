//! The images of real applications that the catalogue tests, and finding any image that a pod names.

use std::path::PathBuf;

use anyhow::Result;

use super::handle::Supply;
use super::images::{ARCHIVE, save_as};
use super::pins::{NGINX_IMAGE, VALKEY_IMAGE};
use super::source::Source;
use super::upstream;
use crate::engine::registry_of;
use crate::local::apt::Suite;

struct Sample {
    name: &'static str,
    /// The folder in the cache, where it is built from `packages`.
    part: &'static str,
    packages: &'static str,
    upstream: &'static str,
}

const SAMPLES: [Sample; 2] = [
    Sample {
        name: VALKEY_IMAGE,
        part: "valkey-8.1",
        packages: "valkey-server valkey-tools coreutils dash",
        upstream: upstream::VALKEY,
    },
    Sample { name: NGINX_IMAGE, part: "nginx-1.26", packages: "nginx coreutils", upstream: upstream::NGINX },
];

pub fn is_sample(image: &str) -> bool {
    SAMPLES.iter().any(|sample| sample.name == image)
}

impl Supply {
    /// An archive of one of those images, or else of a local one.
    pub async fn pod_image(&self, name: &str) -> Result<PathBuf> {
        match (SAMPLES.iter().find(|sample| sample.name == name), self.source) {
            (Some(sample), Source::Upstream) => self.pulled_archive(sample.upstream, name).await,
            (Some(sample), Source::Packages) => self.packaged(sample).await,
            (None, _) => self.export(name).await,
        }
    }

    /// Like `pod_image`, and where images come from registries, one that is not local is pulled.
    pub async fn any_image(&self, name: &str, may_pull: bool) -> Result<PathBuf> {
        let is_local = matches!(registry_of(name), Some("unkind.local" | "localhost"));
        match self.pod_image(name).await {
            Err(_) if may_pull && !is_local && self.source == Source::Upstream => {
                self.pulled_archive(name, name).await
            }
            found => found,
        }
    }

    async fn packaged(&self, sample: &Sample) -> Result<PathBuf> {
        let what = format!("the image {}", sample.name);
        let made = self.cache().part(sample.part, &what, 20, |draft| async move {
            let image = self.debian_root(Suite::Trixie, sample.packages, &draft.work).await?;
            save_as(self.engine.cli(), &image, sample.name, &draft).await
        });
        Ok(made.await?.join(ARCHIVE))
    }
}
