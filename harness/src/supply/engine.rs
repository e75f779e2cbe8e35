//! A connection to the chosen engine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use testcontainers::bollard::errors::Error;
use testcontainers::bollard::{API_DEFAULT_VERSION, Docker};
use tokio::sync::Mutex;

use super::cache::Cache;
use super::{Choice, Home, Lock, Program, Progress, choice, private};
use crate::wait::{limited, seconds};

/// How long the engine may take to begin any answer.
const REQUEST_SECONDS: u64 = 300;

pub struct Engine {
    pub docker: Docker,
    pub choice: Choice,
    pub(super) home: Home,
    cli: PathBuf,
    /// Our share in the private engine.
    share: Mutex<Option<Lock>>,
}

impl Engine {
    pub async fn open(home: &Home, choice: Choice, progress: &Progress) -> Result<Self> {
        let (docker, cli, share) = match &choice.users_cli {
            Some(cli) => (connect(choice.socket()).await?, cli.clone(), None),
            None => {
                let parts = private::parts(Cache { home, progress }).await?;
                let (docker, share) = private::join(home, &parts).await?;
                (docker, parts.join("usr/bin/docker"), Some(share))
            }
        };
        Ok(Self { docker, choice, home: home.clone(), cli, share: Mutex::new(share) })
    }

    pub fn cli_path(&self) -> &Path {
        &self.cli
    }

    pub fn cli(&self) -> Program {
        choice::client(&self.cli, self.choice.socket())
    }

    /// Starts the private engine again if it has died, so that only the runs then under way are lost.
    pub async fn revive(&self, progress: &Progress) -> Result<()> {
        if self.choice.is_private() && self.docker.ping().await.is_err() {
            progress.note("the private engine has died; starting it again");
            let parts = private::parts(Cache { home: &self.home, progress }).await?;
            private::join(&self.home, &parts).await?;
        }
        Ok(())
    }

    /// The last user of the private engine empties and stops it, unless it is to `stay_up`.
    pub async fn close(&self, stay_up: bool) -> Result<()> {
        let Some(share) = self.share.lock().await.take() else { return Ok(()) };
        let Some(_door) = private::leave(&self.home, share).await?.filter(|_| !stay_up) else {
            return Ok(());
        };
        let emptied = async { self.remove(&self.owned().await?).await }.await;
        private::stop(&self.home).await.and(emptied)
    }

    /// `None` if the engine has no such image.
    pub(super) async fn image_id(&self, name: &str) -> Result<Option<String>> {
        match self.docker.inspect_image(name).await {
            Ok(image) => Ok(image.id),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot look up the image {name}")),
        }
    }
}

pub(super) async fn connect(socket: &Path) -> Result<Docker> {
    let path = socket.to_string_lossy();
    let connected = limited(seconds(30), "the engine's answer", async {
        let docker = Docker::connect_with_unix(&path, REQUEST_SECONDS, API_DEFAULT_VERSION)?;
        Ok(docker.negotiate_version().await?)
    });
    connected.await.with_context(|| format!("cannot reach the engine at {path}"))
}

pub(super) fn is_missing(error: &Error) -> bool {
    matches!(error, Error::DockerResponseServerError { status_code: 404, .. })
}
