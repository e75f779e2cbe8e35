//! The images of real applications that the catalogue tests. A scenario loads one as it would the user's own.

use std::path::PathBuf;

use anyhow::Result;

use super::handle::Supply;
use super::images::{ARCHIVE, save_as};
use super::pins::VALKEY_IMAGE;
use super::source::Source;
use super::upstream;
use crate::local::apt::Suite;

const VALKEY_PACKAGES: &str = "valkey-server valkey-tools coreutils dash";

impl Supply {
    /// An archive of one of those images, or else of a local one.
    pub async fn pod_image(&self, name: &str) -> Result<PathBuf> {
        match (name, self.source) {
            (VALKEY_IMAGE, Source::Upstream) => self.pulled_archive(upstream::VALKEY, name).await,
            (VALKEY_IMAGE, Source::Packages) => self.packaged_valkey().await,
            _ => self.export(name).await,
        }
    }

    async fn packaged_valkey(&self) -> Result<PathBuf> {
        let made = self.cache().part("valkey-8.1", "Valkey's image", 20, |draft| async move {
            let image = self.debian_root(Suite::Trixie, VALKEY_PACKAGES, &draft.work).await?;
            save_as(self.engine.cli(), &image, VALKEY_IMAGE, &draft).await
        });
        Ok(made.await?.join(ARCHIVE))
    }
}
