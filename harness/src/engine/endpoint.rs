//! Which engine to use: the user's own, or the private one.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use unkind_agent::kernel::survey::Survey;
use unkind_agent::protocol::{AGENT_FOLDER, Task};
use unkind_agent::wait::seconds;

use super::bundle;
use super::client::client;
use super::owned::HOME_LABEL;
use super::places::{private_data, private_socket};
use super::volumes::{EMPTY_IMAGE, Volumes, volume_of};
use crate::local::{Home, Program, resources};

#[derive(Clone, Debug)]
pub struct Endpoint {
    socket: PathBuf,
    /// `None` for the private engine, which brings its own.
    pub users_cli: Option<PathBuf>,
}

impl Endpoint {
    pub async fn make(home: &Home) -> Result<Self> {
        let users = async {
            let endpoint = Self::users(home).await?;
            endpoint.survey(home).await.context("it cannot run a privileged container")?;
            anyhow::Ok(endpoint)
        };
        users.await.or_else(|first| {
            Self::private(home).map_err(|second| {
                anyhow!(
                    "there is no engine to run clusters on\n\
                     your Docker: {first:#}\n\
                     a private engine: {second:#}\n\
                     Mend either: start Docker and join the `docker` group, or run unkind as root."
                )
            })
        })
    }

    /// The engines that may hold something of ours.
    pub async fn existing(home: &Home) -> Vec<Self> {
        let users = Self::users(home).await.ok();
        let used = Self::private(home).ok().filter(|_| private_data(home).exists());
        users.into_iter().chain(used).collect()
    }

    /// The user's Docker, if it answers.
    pub async fn users(home: &Home) -> Result<Self> {
        let cli = resources::on_path("docker").context("there is no `docker` on PATH")?;
        let mut docker = Program::new(&cli);
        // After `--keep`, a user may have pointed DOCKER_HOST at the private engine. Their context names theirs.
        let ours = format!("unix://{}", private_socket(home).display());
        if std::env::var("DOCKER_HOST").is_ok_and(|host| host == ours) {
            docker = docker.without_env("DOCKER_HOST");
        }
        let inspect = ["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"];
        let address = docker.args(inspect).limit(seconds(10)).run().await?;
        let socket = address.trim().strip_prefix("unix://").map(PathBuf::from);
        let socket = socket.with_context(|| format!("{} is not a local socket", address.trim()))?;
        ensure!(socket.exists(), "nothing listens at {}", socket.display());
        client(&cli, &socket).arg("version").limit(seconds(10)).run().await.map_err(|error| {
            let text = error.to_string();
            anyhow!("it does not answer: {}", text.lines().last().unwrap_or_default().trim())
        })?;
        Ok(Self { socket, users_cli: Some(cli) })
    }

    /// The private engine, if this user could start it.
    pub fn private(home: &Home) -> Result<Self> {
        ensure!(nix::unistd::geteuid().is_root(), "only root can start one");
        let socket = private_socket(home);
        ensure!(
            socket.as_os_str().len() <= 107,
            "{} is longer than the 107 bytes that a socket's path may have; set UNKIND_HOME to a shorter path",
            socket.display()
        );
        Ok(Self { socket, users_cli: None })
    }

    #[cfg(test)]
    pub fn nowhere() -> Self {
        Self { socket: "/nowhere".into(), users_cli: None }
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    pub fn is_private(&self) -> bool {
        self.users_cli.is_none()
    }

    /// On the user's engine the agent takes it, privileged, in an empty image, which needs no registry.
    pub async fn survey(&self, home: &Home) -> Result<Survey> {
        let Some(cli) = &self.users_cli else {
            return Survey::here(home.path());
        };
        let (agent, volumes) = (bundle::prepare(home).await?, Volumes { home, cli, socket: &self.socket });
        volumes.ensure_empty_image().await?;
        volumes.share(&agent).await?;
        let run = client(cli, &self.socket)
            .args(["run", "--rm", "--privileged", "--userns", "host", "--pid", "host"])
            .args(["--network", "none", "--pull", "never", "--label", &format!("{HOME_LABEL}={}", home.id())])
            .args([&format!("--volume={}:{AGENT_FOLDER}:ro", volume_of(&agent)), EMPTY_IMAGE])
            .args(Task::Survey.command()?);
        Ok(serde_json::from_str(&run.run().await?)?)
    }

    /// The user's `docker`, aimed at this engine.
    pub fn users_client(&self) -> Result<Program> {
        let cli = self.users_cli.as_ref().context("this is not your Docker")?;
        Ok(client(cli, &self.socket))
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_private() { "private Docker engine" } else { "your Docker" })
    }
}
