//! A user's machine: a user who is not root, and an engine with default networking. As under Docker
//! Desktop, the engine has files and a monotonic clock of its own.

use std::fs;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::files::{copy, entries, fixture};
use super::network::{Network, TEST_HOST};
use super::process::{GRACE, Launch, Running, poll};
use super::unkind::{BINARY, engine_parts, prepared_home};

/// How many seconds the engine's monotonic clock is ahead of ours.
pub const CLOCK_AHEAD: &str = "36000";
const USER: &str = "65534";
const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";
/// The downloads that the user is spared, of those that a state folder keeps. Every image is built anew, without root.
const SEEDS: [&str; 2] = ["kind-", "etcd-3.5."];

const PODMAN: &str = "podman=5.8";

#[derive(Clone, Copy, PartialEq)]
pub enum Brand {
    Docker,
    Podman,
}

impl Brand {
    fn client(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }
}

pub struct Lab {
    brand: Brand,
    engine: Running,
    pub network: Network,
    folder: TempDir,
}

impl Lab {
    pub fn open(brand: Brand) -> Self {
        let source = prepared_home();
        let folder = tempfile::Builder::new().prefix("unkind-test-").tempdir_in("/var/tmp").unwrap();
        furnish(folder.path(), &source, brand);
        let network = Network::lay();
        let own = folder.path().join("engine");
        fs::create_dir(&own).unwrap();
        if brand == Brand::Podman {
            install_podman(&own.join("podman"));
        }
        let engine = network
            .lab
            .enter("unshare")
            .args(["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"])
            .args(["--time", "--monotonic", CLOCK_AHEAD, "sh"])
            .arg(fixture(&format!("lab/{}.sh", brand.client())))
            .args([&engine_parts(&source), &own])
            .args([USER, TEST_HOST])
            .start();
        let mut lab = Self { brand, engine, network, folder };
        lab.engine.await_text("API listen on");
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The user's program on this machine's own network, where package mirrors answer.
    pub fn online(&self, program: &str) -> Command {
        self.as_user(Command::new("setpriv"), program)
    }

    /// The engine's own client.
    pub fn client(&self) -> Command {
        self.inside(self.brand.client())
    }

    /// The user's program inside the lab.
    pub fn inside(&self, program: &str) -> Command {
        let mut command = self.as_user(self.network.lab.enter("setpriv"), program);
        for name in ["http_proxy", "https_proxy", "all_proxy"] {
            command.env_remove(name).env_remove(name.to_uppercase());
        }
        command
    }

    fn as_user(&self, mut setpriv: Command, program: &str) -> Command {
        setpriv.args(["--reuid", USER, "--regid", USER, "--clear-groups", program]);
        let settings = std::env::vars_os().map(|(name, _)| name).filter(|name| {
            let name = name.to_string_lossy();
            ["DOCKER_", "CONTAINER", "UNKIND_", "XDG_", "TMPDIR"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
        });
        for name in settings {
            setpriv.env_remove(name);
        }
        let variable = if self.brand == Brand::Podman { "CONTAINER_HOST" } else { "DOCKER_HOST" };
        setpriv
            .current_dir(self.folder.path())
            .env("PATH", format!("{}:{SYSTEM_PATH}", self.path("bin").display()))
            .env("HOME", self.folder.path())
            .env("UNKIND_HOME", self.path("state"))
            .env(variable, format!("unix://{}", self.path("engine/engine.sock").display()))
            .env("NO_COLOR", "1");
        setpriv
    }
}

/// Copies in what the user needs, since neither the checkout nor root's state may be readable to them.
fn furnish(folder: &Path, source: &Path, brand: Brand) {
    let (bin, parts) = (folder.join("bin"), folder.join("state/parts"));
    fs::create_dir(&bin).unwrap();
    fs::create_dir_all(&parts).unwrap();
    fs::copy(BINARY, bin.join("unkind")).unwrap();
    let micromamba = Command::new("sh").args(["-c", "command -v micromamba"]).exits(0).stdout;
    fs::copy(micromamba.trim(), bin.join("micromamba")).unwrap();
    match brand {
        Brand::Docker => copy(&engine_parts(source).join("usr/bin/docker"), &bin),
        Brand::Podman => symlink("../engine/podman/bin/podman", bin.join("podman")).unwrap(),
    }
    copy(&fixture("lab/."), folder);
    copy(&fixture("pods/own-network.yaml"), folder);
    for part in SEEDS.iter().flat_map(|prefix| entries(&source.join("parts"), prefix)) {
        copy(&part, &parts);
    }
    Command::new("chown").args(["-R", &format!("{USER}:{USER}")]).arg(folder).exits(0);
}

fn install_podman(prefix: &Path) {
    let create =
        ["create", "--quiet", "--yes", "--channel", "conda-forge", "--override-channels", "--prefix"];
    Command::new("micromamba")
        .args(create)
        .arg(prefix)
        .arg(PODMAN)
        .env("MAMBA_REGISTER_ENVS", "false")
        .exits(0);
}

impl Drop for Lab {
    fn drop(&mut self) {
        // Its process namespace takes every container with it. Only then can the folder go.
        self.engine.kill();
        poll(GRACE, || UnixStream::connect(self.path("engine/engine.sock")).err());
    }
}
