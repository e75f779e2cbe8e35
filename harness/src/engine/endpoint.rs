//! Which engine to use: the user's own, or the private one.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use unkind_agent::kernel::survey::Survey;
use unkind_agent::protocol::{AGENT_FOLDER, Task};
use unkind_agent::wait::seconds;

use super::brand::Brand;
use super::bundle;
use super::client::client;
use super::identity::Identity;
use super::owned::HOME_LABEL;
use super::places::{private_data, private_socket};
use super::volumes::{EMPTY_IMAGE, Volumes, volume_of};
use crate::local::{Home, Platform, Program, System, resources};

const PRIVATE: Identity = Identity { brand: Brand::Docker, platform: Platform::HOST };

#[derive(Clone, Debug)]
pub struct Endpoint {
    socket: PathBuf,
    /// `None` for the private engine, which brings its own.
    pub users_cli: Option<PathBuf>,
    identity: Identity,
}

impl Endpoint {
    pub async fn make(home: &Home) -> Result<Self> {
        let users = async {
            let endpoint = Self::users(home).await?;
            bundle::prepare(home, endpoint.platform()).await?;
            endpoint.survey(home).await.context("it cannot run a privileged container")?;
            anyhow::Ok(endpoint)
        };
        users.await.or_else(|first| {
            Self::private(home).map_err(|second| {
                anyhow!(
                    "there is no engine to run clusters on\n\
                     your own: {first:#}\n\
                     a private engine: {second:#}\n\
                     Mend either: start Docker and join the `docker` group, or run unkind as root on Debian."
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

    /// The user's Docker if it answers, or else their Podman.
    pub async fn users(home: &Home) -> Result<Self> {
        let first = match async { Self::at(dockers_socket(home).await?).await }.await {
            Err(error) if resources::on_path(Brand::Podman.client_name()).is_some() => error,
            outcome => return outcome,
        };
        let podman = async { Self::at(podmans_socket()?).await };
        podman.await.map_err(|second| anyhow!("Docker: {first:#}; Podman: {second:#}"))
    }

    /// Whichever client named the socket, the engine behind it is driven with its own.
    async fn at(socket: PathBuf) -> Result<Self> {
        ensure!(socket.exists(), "nothing listens at {}", socket.display());
        let identity = Identity::ask(&socket).await?;
        Ok(Self { socket, users_cli: Some(client_on_path(identity.brand)?), identity })
    }

    /// The private engine, if this user could start it.
    pub fn private(home: &Home) -> Result<Self> {
        ensure!(Platform::HOST.system == System::Linux, "it needs Linux");
        ensure!(nix::unistd::geteuid().is_root(), "only root can start one");
        let socket = private_socket(home);
        ensure!(
            socket.as_os_str().len() <= 107,
            "{} is longer than the 107 bytes that a socket's path may have; set UNKIND_HOME to a shorter path",
            socket.display()
        );
        Ok(Self { socket, users_cli: None, identity: PRIVATE })
    }

    #[cfg(test)]
    pub fn nowhere() -> Self {
        Self { socket: "/nowhere".into(), users_cli: None, identity: PRIVATE }
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    pub fn brand(&self) -> Brand {
        self.identity.brand
    }

    /// What the programs inside machines must be built for.
    pub fn platform(&self) -> Platform {
        self.identity.platform
    }

    /// Whether those programs also run on this machine.
    pub fn is_native(&self) -> bool {
        self.platform() == Platform::HOST
    }

    pub fn is_private(&self) -> bool {
        self.users_cli.is_none()
    }

    /// On the user's engine the agent takes it, privileged, in an empty image, which needs no registry.
    pub async fn survey(&self, home: &Home) -> Result<Survey> {
        let Some(cli) = &self.users_cli else {
            return Survey::here(home.path());
        };
        let (agent, volumes) =
            (bundle::prepare(home, self.platform()).await?, Volumes { home, cli, socket: &self.socket });
        volumes.ensure_empty_image().await?;
        volumes.share(&agent).await?;
        let run = client(cli, &self.socket)
            .args(["run", "--rm", "--privileged", "--userns", "host", "--pid", "host"])
            .args(["--network", "none", "--pull", "never", "--label", &format!("{HOME_LABEL}={}", home.id())])
            .args([&format!("--volume={}:{AGENT_FOLDER}:ro", volume_of(&agent)), EMPTY_IMAGE])
            .args(Task::Survey.command()?);
        Ok(serde_json::from_str(&run.run().await?)?)
    }

    /// The user's client, aimed at this engine.
    pub fn users_client(&self) -> Result<Program> {
        let cli = self.users_cli.as_ref().context("this is not your own engine")?;
        Ok(client(cli, &self.socket))
    }
}

fn client_on_path(brand: Brand) -> Result<PathBuf> {
    let name = brand.client_name();
    resources::on_path(name).with_context(|| format!("there is no `{name}` on PATH"))
}

async fn dockers_socket(home: &Home) -> Result<PathBuf> {
    let mut docker = Program::new(client_on_path(Brand::Docker)?);
    // After `--keep`, a user may have pointed DOCKER_HOST at the private engine. Their context names theirs.
    let ours = format!("unix://{}", private_socket(home).display());
    if std::env::var("DOCKER_HOST").is_ok_and(|host| host == ours) {
        docker = docker.without_env("DOCKER_HOST");
    }
    let inspect = ["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"];
    local_socket(docker.args(inspect).limit(seconds(10)).run().await?.trim())
}

/// On a Mac, Podman's virtual machine answers in Docker's usual place.
fn podmans_socket() -> Result<PathBuf> {
    let named = [Brand::Podman, Brand::Docker].map(|brand| std::env::var(brand.host_variable()));
    match (named.into_iter().flatten().find(|address| !address.is_empty()), Platform::HOST.system) {
        (Some(address), _) => local_socket(&address),
        (None, System::MacOs) => Ok("/var/run/docker.sock".into()),
        (None, System::Linux) => {
            let socket = PathBuf::from("/run/podman/podman.sock");
            ensure!(
                socket.exists(),
                "root's is needed, and is not to be seen at {}; run `sudo systemctl start podman.socket`, and unkind as root",
                socket.display()
            );
            Ok(socket)
        }
    }
}

fn local_socket(address: &str) -> Result<PathBuf> {
    let socket = address.strip_prefix("unix://").map(PathBuf::from);
    socket.with_context(|| format!("{address} is not a local socket"))
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_private() {
            f.write_str("private Docker engine")
        } else {
            write!(f, "your {}", self.brand())
        }
    }
}
