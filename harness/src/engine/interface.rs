//! All that the harness asks of a container engine.

use std::collections::HashMap;
use std::fmt;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::pin::Pin;

use anyhow::Result;
use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWrite;
use unkind_agent::kernel::survey::Survey;

use super::client::client;
use super::endpoint::Endpoint;
use super::owned::Owned;
use crate::local::{Program, Progress};

#[async_trait]
pub trait Engine: Send + Sync {
    fn endpoint(&self) -> &Endpoint;
    /// Its command-line client, which kind needs, and which builds and moves images.
    fn cli_path(&self) -> &Path;
    fn cli(&self) -> Program {
        client(self.cli_path(), self.endpoint().socket())
    }

    async fn ping(&self) -> Result<()>;
    /// Starts the private engine again if it has died, so that only the runs then under way are lost.
    async fn revive(&self, progress: &Progress) -> Result<()>;
    /// The last user of the private engine empties and stops it, unless it is to `stay_up`.
    async fn close(&self, stay_up: bool) -> Result<()>;
    /// What its machine has to give just now.
    async fn survey(&self) -> Result<Survey>;
    /// Copies a folder that never changes to its `volume_of`, unless it is there.
    async fn share(&self, folder: &Path) -> Result<()>;

    /// `None` if it has no such image.
    async fn image(&self, name: &str) -> Result<Option<ImageFacts>>;
    async fn image_id(&self, name: &str) -> Result<Option<String>> {
        Ok(self.image(name).await?.map(|image| image.id))
    }
    /// Removes the images that we have built, and the copies of our folders.
    async fn remove_caches(&self) -> Result<()>;

    /// Gives `false` if its name or its subnet is in use.
    async fn create_network(&self, network: NewNetwork) -> Result<bool>;
    async fn create_volume(&self, name: String, labels: HashMap<String, String>) -> Result<()>;

    async fn start(&self, container: NewContainer) -> Result<()>;
    async fn switch(&self, container: &str, switch: Switch) -> Result<()>;
    async fn state(&self, container: &str) -> Result<ContainerState>;
    async fn set_cpu_shares(&self, container: &str, shares: u16) -> Result<()>;
    /// The end of what its first process has printed.
    async fn console(&self, container: &str, stamped: bool) -> Result<String>;
    /// Starts a command in a container.
    async fn attach(&self, container: &str, words: Vec<String>) -> Result<Attached>;
    /// `None` while that command runs.
    async fn exit_status(&self, id: &str) -> Result<Option<i64>>;

    /// The containers, networks and volumes that carry our label.
    async fn owned(&self) -> Result<Vec<Owned>>;
    /// Removes all that it can, and then reports the first failure.
    async fn remove(&self, things: &[Owned]) -> Result<()>;
}

pub struct ImageFacts {
    pub id: String,
    pub entrypoint: Option<Vec<String>>,
}

pub struct NewNetwork {
    pub name: String,
    pub labels: HashMap<String, String>,
    pub subnet: Ipv4Net,
    /// The addresses that the engine may hand out by itself.
    pub free_range: Ipv4Net,
    pub bridge: Ipv4Addr,
    /// The default gateway of a sealed network, which nothing holds. Any other network has a way out.
    pub dead_end: Option<Ipv4Addr>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct NewContainer {
    pub name: String,
    pub hostname: String,
    pub image: String,
    pub command: Vec<String>,
    pub labels: HashMap<String, String>,
    pub network: String,
    pub address: Ipv4Addr,
    pub resolver: Option<Ipv4Addr>,
    /// Lines for its `/etc/hosts`, as `NAME:ADDRESS`.
    pub host_entries: Vec<String>,
    /// Loopback ports, each with the container's port behind it.
    pub ports: Vec<(u16, u16)>,
    /// Files of ours that it has from its start, each with its path there.
    pub files: Vec<(PathBuf, String)>,
    /// Each as `VOLUME:PATH:MODE`.
    pub binds: Vec<String>,
    /// Paths with tmpfs options.
    pub volumes: Vec<(String, String)>,
    pub cpu_shares: u16,
    pub is_privileged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Switch {
    Kill,
    Start,
    Pause,
    Unpause,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ContainerState {
    Running,
    Paused,
    Exited(i64),
    /// It has not started yet, or is being removed.
    Idle,
}

impl fmt::Display for ContainerState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Exited(_) => "exited",
            Self::Idle => "not running",
        })
    }
}

pub type Input = Pin<Box<dyn AsyncWrite + Send>>;

/// A command that has started in a container.
pub struct Attached {
    pub id: String,
    pub input: Input,
    pub output: BoxStream<'static, Result<Printed>>,
}

pub enum Printed {
    Stdout(Bytes),
    Stderr(Bytes),
}
