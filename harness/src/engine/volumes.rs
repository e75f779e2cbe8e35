//! Folders of ours as volumes, since an engine need not see our files. Such a folder never changes, so it is
//! copied once, and every machine mounts that copy.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use unkind_agent::files::write_private;
use unkind_agent::wait::seconds;

use super::client::client;
use super::owned::{FILES_LABEL, HOME_LABEL, IMAGE_LABEL};
use crate::local::{Home, Program, Scratch, digest};

/// An image with no files, which needs no registry.
pub const EMPTY_IMAGE: &str = "unkind.local/empty:1";

/// The name of the volume that holds a folder.
pub fn volume_of(folder: &Path) -> String {
    format!("unkind-files-{}", digest(&[folder.as_os_str().as_encoded_bytes()]))
}

pub struct Volumes<'a> {
    pub home: &'a Home,
    pub cli: &'a Path,
    pub socket: &'a Path,
}

/// Written once a copy is whole. A volume that was removed and made again has another date.
#[derive(PartialEq, Serialize, Deserialize)]
struct Receipt {
    folder: PathBuf,
    created: String,
}

fn read(receipt: &Path) -> Option<Receipt> {
    serde_json::from_slice(&fs::read(receipt).ok()?).ok()
}

impl Volumes<'_> {
    fn docker(&self) -> Program {
        client(self.cli, self.socket)
    }

    fn receipts(&self) -> Result<PathBuf> {
        self.home.folder(&format!("volumes/{}", digest(&[self.socket.as_os_str().as_encoded_bytes()])))
    }

    /// What the receipt must say, if the engine has the folder's volume.
    async fn due(&self, folder: &Path) -> Result<Receipt> {
        let inspect =
            self.docker().args(["volume", "inspect", "--format={{.CreatedAt}}", &volume_of(folder)]);
        Ok(Receipt { folder: folder.to_owned(), created: inspect.run().await? })
    }

    pub async fn share(&self, folder: &Path) -> Result<()> {
        let volume = volume_of(folder);
        let (_lock, receipt) = (self.home.lock(&volume).await?, self.receipts()?.join(&volume));
        if self.due(folder).await.is_ok_and(|due| read(&receipt) == Some(due)) {
            return Ok(());
        }
        self.prune().await?;
        fs::remove_file(&receipt).ok();
        self.copy(folder, &volume)
            .await
            .with_context(|| format!("cannot copy {} to the engine", folder.display()))?;
        write_private(&receipt, &serde_json::to_vec(&self.due(folder).await?)?)
    }

    /// Through a container that is never started.
    async fn copy(&self, folder: &Path, volume: &str) -> Result<()> {
        let (container, owner) = (format!("{volume}-copy"), self.home.id());
        self.ensure_empty_image().await?;
        // A cancelled copy leaves its container behind.
        let remove = || self.docker().args(["rm", "--force", &container]).run();
        remove().await.ok();
        self.docker()
            .args(["volume", "create", "--label", &format!("{FILES_LABEL}={owner}"), volume])
            .run()
            .await?;
        let create =
            self.docker().args(["create", "--name", &container, "--label", &format!("{HOME_LABEL}={owner}")]);
        let create = create.args([
            "--network=none",
            "--userns=host",
            "--pull=never",
            &format!("--volume={volume}:/files"),
        ]);
        create.args([EMPTY_IMAGE, "never-run"]).run().await?;
        let copy = self.docker().arg("cp").arg(folder.join(".")).arg(format!("{container}:/files"));
        copy.limit(seconds(600)).run().await.and(remove().await).map(drop)
    }

    /// Removes the volumes of folders that have gone, such as the agents of earlier builds.
    async fn prune(&self) -> Result<()> {
        for path in fs::read_dir(self.receipts()?)?.flatten().map(|entry| entry.path()) {
            if let Some(Receipt { folder, .. }) = read(&path).filter(|receipt| !receipt.folder.exists())
                && self.docker().args(["volume", "rm", "--force", &volume_of(&folder)]).run().await.is_ok()
            {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }

    pub async fn ensure_empty_image(&self) -> Result<()> {
        let scratch = Scratch::claim(self.home, "empty-image").await?;
        if self.docker().args(["image", "inspect", EMPTY_IMAGE]).run().await.is_err() {
            let archive = scratch.path.join("empty.tar");
            fs::write(&archive, [0; 1024])?;
            let import = self.docker().args(["import", "--change", &format!("LABEL {IMAGE_LABEL}=1")]);
            import.arg(archive).arg(EMPTY_IMAGE).run().await?;
        }
        Ok(())
    }
}
