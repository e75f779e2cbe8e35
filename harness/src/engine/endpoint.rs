//! Which engine to use: the user's own, or the private one.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use unkind_agent::kernel::inotify::Instances;
use unkind_agent::wait::seconds;

use super::bundle;
use super::owned::{HOME_LABEL, IMAGE_LABEL};
use super::places::{private_data, private_socket};
use crate::local::{Home, Program, Scratch, resources};

const EMPTY_IMAGE: &str = "unkind.local/empty:1";

#[derive(Clone, Debug)]
pub struct Endpoint {
    socket: PathBuf,
    /// `None` for the private engine, which brings its own.
    pub users_cli: Option<PathBuf>,
}

impl Endpoint {
    /// Starts no thread, so that the caller may still change the environment afterwards.
    pub async fn make(home: &Home) -> Result<Self> {
        let users = async {
            let endpoint = Self::users(home).await?;
            endpoint
                .run_ourselves(home, &[], &["--version"])
                .await
                .context("it cannot run a privileged container")?;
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
        // Once DOCKER_HOST names the private engine, only the user's context still names theirs.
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

    /// The user's `docker`, aimed at this engine.
    pub fn users_client(&self) -> Result<Program> {
        let cli = self.users_cli.as_ref().context("this is not your Docker")?;
        Ok(client(cli, &self.socket))
    }

    /// Only root may look into root's processes, so on the user's Docker a container counts.
    pub async fn inotify(&self, home: &Home) -> Result<Instances> {
        if self.is_private() {
            return Instances::count();
        }
        let counted = self.run_ourselves(home, &["--pid", "host"], &bundle::COUNT_INOTIFY).await?;
        Ok(serde_json::from_str(&counted)?)
    }

    /// Runs our own binary, privileged, in an empty image, which needs no registry.
    async fn run_ourselves(&self, home: &Home, options: &[&str], arguments: &[&str]) -> Result<String> {
        let agent = bundle::prepare(home).await?;
        if self.users_client()?.args(["image", "inspect", EMPTY_IMAGE]).run().await.is_err() {
            let scratch = Scratch::claim(home, "empty-image").await?;
            let archive = scratch.path.join("empty.tar");
            std::fs::write(&archive, [0; 1024])?;
            let label = format!("LABEL {IMAGE_LABEL}=1");
            let import = self.users_client()?.args(["import", "--change", &label]);
            import.arg(archive).arg(EMPTY_IMAGE).run().await?;
        }
        let run = self
            .users_client()?
            .args(["run", "--rm", "--privileged", "--userns", "host", "--network", "none", "--pull", "never"])
            .args(options)
            .args(["--label", &format!("{HOME_LABEL}={}", home.id())])
            .args([read_only(&agent, bundle::MOUNT).as_str(), EMPTY_IMAGE])
            .args(bundle::COMMAND)
            .args(arguments);
        run.run().await
    }
}

/// A `docker` that talks to this socket, whatever the environment says.
pub fn client(cli: &Path, socket: &Path) -> Program {
    Program::new(cli)
        .env("DOCKER_HOST", format!("unix://{}", socket.display()))
        .without_env("DOCKER_CONTEXT")
        .without_env("DOCKER_TLS_VERIFY")
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_private() { "private Docker engine" } else { "your Docker" })
    }
}

/// The `docker` flag that mounts a folder. The value is CSV, so a path with a comma needs quotes.
pub fn read_only(folder: &Path, at: &str) -> String {
    let source = folder.to_string_lossy().replace('"', "\"\"");
    format!("--mount=type=bind,\"src={source}\",dst={at},readonly")
}
