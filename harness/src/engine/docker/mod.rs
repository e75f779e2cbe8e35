//! An engine that speaks Docker's API, as Podman does too. Nothing outside `engine` knows that API.

pub mod container;
mod network;
pub mod private;
mod removal;

mod thaw;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use testcontainers::bollard::Docker;
use testcontainers::bollard::container::LogOutput;
use testcontainers::bollard::exec::{CreateExecOptions, StartExecResults};
use testcontainers::bollard::models::{ContainerStateStatusEnum, ContainerUpdateBody, VolumeCreateRequest};
use testcontainers::bollard::query_parameters::{InspectImageOptions, LogsOptionsBuilder};
use tokio::sync::Mutex;
use unkind_agent::kernel::survey::Survey;
use unkind_core::vocabulary::listed;

use super::brand::Brand;
use super::endpoint::Endpoint;
use super::interface::{
    Attached, ContainerState, Engine, ImageFacts, NewContainer, NewNetwork, Printed, Switch,
};
use super::owned::Owned;
use super::socket;
use super::volumes::Volumes;
use crate::local::{Cache, Home, Lock, Progress, traced};

struct Connection {
    docker: Docker,
    endpoint: Endpoint,
    home: Home,
    cli: PathBuf,
    /// Our share in the private engine.
    share: Mutex<Option<Lock>>,
}

/// `Engine::close` must follow.
pub async fn open_engine(home: &Home, endpoint: Endpoint, progress: &Progress) -> Result<Arc<dyn Engine>> {
    let (docker, cli, share) = match &endpoint.users_cli {
        Some(cli) => (socket::connect(endpoint.socket()).await?, cli.clone(), None),
        None => {
            let parts = private::parts(Cache { home, progress }).await?;
            let (docker, share) = private::join(home, &parts).await?;
            (docker, parts.join("usr/bin/docker"), Some(share))
        }
    };
    Ok(Arc::new(Connection { docker, endpoint, home: home.clone(), cli, share: Mutex::new(share) }))
}

#[async_trait]
impl Engine for Connection {
    fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    fn cli_path(&self) -> &Path {
        &self.cli
    }

    async fn ping(&self) -> Result<()> {
        Ok(self.docker.ping().await.map(drop)?)
    }

    async fn revive(&self, progress: &Progress) -> Result<()> {
        if self.endpoint.is_private() && self.ping().await.is_err() {
            progress.note("the private engine has died; starting it again");
            let parts = private::parts(Cache { home: &self.home, progress }).await?;
            private::join(&self.home, &parts).await?;
        }
        Ok(())
    }

    async fn close(&self, stay_up: bool) -> Result<()> {
        let Some(share) = self.share.lock().await.take() else { return Ok(()) };
        let Some(_door) = private::leave(&self.home, share).await?.filter(|_| !stay_up) else {
            return Ok(());
        };
        let emptied = async { self.remove(&self.owned().await?).await }.await;
        private::stop(&self.home).await.and(emptied)
    }

    async fn survey(&self) -> Result<Survey> {
        self.endpoint.survey(&self.home).await
    }

    async fn share(&self, folder: &Path) -> Result<()> {
        Volumes { home: &self.home, cli: &self.cli, socket: self.endpoint.socket() }.share(folder).await
    }

    async fn remove_caches(&self) -> Result<()> {
        traced("engine: remove our images", removal::remove_images(&self.docker)).await?;
        traced("engine: remove our files", removal::remove_files(&self.docker, self.home.id())).await
    }

    async fn image(&self, name: &str) -> Result<Option<ImageFacts>> {
        match self.docker.inspect_image(name, None::<InspectImageOptions>).await {
            Ok(image) => {
                let entrypoint = image.config.and_then(|config| config.entrypoint);
                Ok(image.id.map(|id| ImageFacts { id, entrypoint }))
            }
            Err(error) if socket::is_missing(&error) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot look up the image {name}")),
        }
    }

    async fn create_network(&self, network: NewNetwork) -> Result<bool> {
        let what = format!("engine: create the network {}", network.name);
        match self.endpoint.brand() {
            Brand::Docker => traced(what, network::create(&self.docker, network)).await,
            Brand::Podman => traced(what, network::create_on_podman(self.cli(), network)).await,
        }
    }

    async fn create_volume(&self, name: String, labels: HashMap<String, String>) -> Result<()> {
        let what = format!("engine: create the volume {name}");
        let wanted = VolumeCreateRequest { name: Some(name), labels: Some(labels), ..Default::default() };
        traced(what, self.docker.create_volume(wanted).err_into()).await.map(drop)
    }

    async fn start(&self, container: NewContainer) -> Result<()> {
        container::start(&self.docker, self.endpoint.socket(), container).await
    }

    async fn switch(&self, container: &str, switch: Switch) -> Result<()> {
        let docker = &self.docker;
        let call = async {
            match switch {
                Switch::Kill => {
                    thaw::thawing(docker, container, docker.kill_container(container, None)).await
                }
                Switch::Start => docker.start_container(container, None).await.map(drop),
                Switch::Pause => docker.pause_container(container).await,
                Switch::Unpause => docker.unpause_container(container).await,
            }
        };
        traced(format!("engine: {switch:?} {container}"), call.err_into()).await
    }

    async fn state(&self, container: &str) -> Result<ContainerState> {
        let state = self.docker.inspect_container(container, None).await?.state.unwrap_or_default();
        Ok(match (state.running, state.paused, state.status) {
            (_, Some(true), _) => ContainerState::Paused,
            (Some(true), ..) => ContainerState::Running,
            (.., Some(ContainerStateStatusEnum::EXITED)) => {
                ContainerState::Exited(state.exit_code.unwrap_or_default())
            }
            _ => ContainerState::Idle,
        })
    }

    async fn set_cpu_shares(&self, container: &str, shares: u16) -> Result<()> {
        let update = ContainerUpdateBody { cpu_shares: Some(shares.into()), ..Default::default() };
        Ok(self.docker.update_container(container, update).await?)
    }

    async fn console(&self, container: &str, stamped: bool) -> Result<String> {
        let options = LogsOptionsBuilder::new().stdout(true).stderr(true).timestamps(stamped).tail("2000");
        let chunks = self.docker.logs(container, Some(options.build()));
        Ok(chunks.map_ok(|chunk| chunk.to_string()).try_collect().await?)
    }

    async fn attach(&self, container: &str, words: Vec<String>) -> Result<Attached> {
        let (attach_stdin, attach_stdout, attach_stderr) = (Some(true), Some(true), Some(true));
        let options = CreateExecOptions {
            cmd: Some(words),
            attach_stdin,
            attach_stdout,
            attach_stderr,
            ..Default::default()
        };
        let id = self.docker.create_exec(container, options).await?.id;
        let StartExecResults::Attached { output, input } = self.docker.start_exec(&id, None).await? else {
            bail!("the engine did not attach");
        };
        let printed = |chunk| match chunk {
            LogOutput::StdErr { message } => Printed::Stderr(message),
            other => Printed::Stdout(other.into_bytes()),
        };
        Ok(Attached { id, input, output: output.map_ok(printed).err_into().boxed() })
    }

    async fn exit_status(&self, id: &str) -> Result<Option<i64>> {
        let state = self.docker.inspect_exec(id).await?;
        Ok(state.exit_code.filter(|_| state.running != Some(true)))
    }

    async fn owned(&self) -> Result<Vec<Owned>> {
        removal::owned(&self.docker, self.home.id()).await
    }

    async fn remove(&self, things: &[Owned]) -> Result<()> {
        if things.is_empty() {
            return Ok(());
        }
        let names = listed(things.iter().map(|thing| &thing.name));
        traced(format!("engine: remove {names}"), removal::remove(&self.docker, things)).await
    }
}
