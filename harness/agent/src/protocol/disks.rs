//! The disks behind claims and a durable etcd.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use unkind_core::vocabulary::Hostname;
use unkind_core::vocabulary::values::Name;

/// The CSI driver's name.
pub const DRIVER: &str = "disks.unkind.dev";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
/// A volume that all of a cluster's machines share. It holds the disks, and the socket of their server.
pub const DISKS_FOLDER: &str = "/opt/unkind-disks";
/// The names under which the server and a node's plugin stand.
pub const DISK_SERVER: &str = "0-disks";
pub const DISK_PLUGIN: &str = "0-disk-plugin";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DiskName(pub Name);

impl DiskName {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        text.parse().map(Self).map_err(anyhow::Error::msg)
    }

    pub fn of_member(host: Hostname) -> anyhow::Result<Self> {
        Self::parse(&format!("data-of-{host}"))
    }

    /// A link to where a machine has mounted it.
    pub fn link(&self) -> PathBuf {
        Path::new(Self::LINKS).join(&*self.0)
    }

    pub const LINKS: &str = "/run/unkind-disks";
}

impl fmt::Display for DiskName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Backing {
    Device,
    Folder,
}

/// Of several on one disk, the greatest shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Ailment {
    Delay(Duration),
    Fail,
    Stall,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provisioning {
    pub zones: Vec<Name>,
    pub backing: Backing,
    pub kubeconfig: PathBuf,
}

/// Each is answered with the `DiskStatus` of the disk that it names, or else with an empty one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum DiskRequest {
    /// Starts the driver's controller, which serves claims.
    Provision(Provisioning),
    /// Makes a disk, unless it is there, and attaches it.
    Provide {
        disk: DiskName,
        bytes: u64,
        host: Hostname,
    },
    /// Comes with a FUSE connection, on which the disk is then served.
    Open {
        disk: DiskName,
        host: Hostname,
    },
    /// Nothing that this machine writes from now on reaches a disk, until it opens that again.
    Cut(Hostname),
    Afflict {
        disk: DiskName,
        fault: u16,
        ailment: Ailment,
    },
    Cure {
        disk: DiskName,
        fault: u16,
    },
    Status(DiskName),
}

impl DiskRequest {
    pub fn disk(&self) -> Option<&DiskName> {
        match self {
            Self::Provision(_) | Self::Cut(_) => None,
            Self::Provide { disk, .. }
            | Self::Open { disk, .. }
            | Self::Afflict { disk, .. }
            | Self::Cure { disk, .. }
            | Self::Status(disk) => Some(disk),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct DiskStatus {
    pub holder: Option<Hostname>,
    pub ailment: Option<Ailment>,
}

/// A disk as a container has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MountedDisk {
    pub disk: DiskName,
    /// The path in the container.
    pub at: String,
    /// A process of that container.
    pub pid: i32,
}

impl MountedDisk {
    /// Leads through the container's own mounts.
    pub fn from_inside(&self) -> String {
        format!("/proc/{}/root{}", self.pid, self.at)
    }
}

/// The lines of `Task::TrySync`. On a stalled disk only the first comes.
#[derive(Debug, Serialize, Deserialize)]
pub enum SyncTrial {
    Begun,
    Took(Duration),
    Failed(String),
}
