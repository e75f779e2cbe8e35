//! What an engine's machine has to give. It need not be the machine that the harness runs on.

use std::num::NonZeroUsize;
use std::path::Path;

use anyhow::{Result, ensure};
use nix::sys::statvfs::statvfs;
use serde::{Deserialize, Serialize};

use super::cgroups::Cgroups;
use super::inotify::{Instances, setting};
use super::memory::available_memory;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub cores: usize,
    /// In bytes.
    pub free_memory: Option<u64>,
    pub free_disk: Option<u64>,
    pub inotify: Instances,
    pub inotify_watches: Option<u32>,
    /// `None` if none are mounted.
    pub cgroups: Option<Cgroups>,
    /// Whether there is a `/lib/modules`, which kind mounts into its nodes.
    pub has_modules: bool,
    /// The text of `/proc/net/route`.
    pub routes: String,
}

#[allow(clippy::useless_conversion, reason = "a count of blocks is narrower on macOS")]
pub fn free_bytes(path: &Path) -> nix::Result<u64> {
    statvfs(path).map(|disk| u64::from(disk.blocks_available()).saturating_mul(disk.fragment_size()))
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

impl Survey {
    /// `process` is the folder in `/proc` of one that has the engine's files and network, and `disk` is on
    /// the engine's disk.
    pub fn take(process: &Path, disk: &Path) -> Result<Self> {
        Ok(Self {
            cores: cores(),
            free_memory: available_memory(),
            free_disk: free_bytes(disk).ok(),
            inotify: Instances::count()?,
            inotify_watches: setting("max_user_watches").ok(),
            cgroups: Cgroups::mounted(),
            has_modules: process.join("root/lib/modules").exists(),
            routes: std::fs::read_to_string(process.join("net/route")).unwrap_or_default(),
        })
    }

    /// Of the machine that this process runs on.
    pub fn here(disk: &Path) -> Result<Self> {
        Self::take("/proc/self".as_ref(), disk)
    }

    /// Holds nothing back.
    pub fn unknown() -> Self {
        let (free_memory, free_disk, inotify_watches, cgroups, has_modules, routes) = Default::default();
        let (cores, inotify) = (cores(), Instances::UNCOUNTED);
        Self { cores, free_memory, free_disk, inotify, inotify_watches, cgroups, has_modules, routes }
    }

    pub fn check_watches(&self) -> Result<()> {
        let Some(limit) = self.inotify_watches else { return Ok(()) };
        ensure!(
            limit >= 8192,
            "fs.inotify.max_user_watches is {limit}, too low for nodes; run `sudo sysctl fs.inotify.max_user_watches=524288`"
        );
        Ok(())
    }
}
