//! Keeping a node's root cgroup free of processes.
//!
//! On cgroup v2, a group that holds a process cannot hand controllers down, and the kubelet then never
//! starts. The engine puts each exec into the root group for as long as the kernel allows that. So
//! the first process makes the kernel refuse, and the engine puts every later exec beside it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::statvfs::{FsFlags, statvfs};

const ROOT: &str = "/sys/fs/cgroup";
/// Where systemd keeps itself.
const SCOPE: &str = "init.scope";
/// An exec may arrive between emptying the group and closing it.
const ATTEMPTS: usize = 100;

pub fn vacate_root() -> Result<()> {
    let root = Path::new(ROOT);
    // Only an inner group of version 2 has a type, and only a node may write to its own.
    if !root.join("cgroup.type").exists() || statvfs(root)?.flags().contains(FsFlags::ST_RDONLY) {
        return Ok(());
    }
    fs::create_dir_all(root.join(SCOPE))?;
    let mut outcome = move_out_and_close(root);
    for _ in 1..ATTEMPTS {
        if outcome.is_ok() {
            break;
        }
        std::thread::sleep(Duration::from_millis(20));
        outcome = move_out_and_close(root);
    }
    outcome.context("cannot hand down this machine's cgroup controllers")
}

fn move_out_and_close(root: &Path) -> std::io::Result<()> {
    // A process outside this machine, such as the engine's helper, is listed as 0 and leaves by itself.
    for pid in fs::read_to_string(root.join("cgroup.procs"))?.lines().filter(|pid| *pid != "0") {
        fs::write(root.join(SCOPE).join("cgroup.procs"), pid)?;
    }
    let controllers = fs::read_to_string(root.join("cgroup.controllers"))?;
    let enabled: String = controllers.split_whitespace().map(|name| format!("+{name} ")).collect();
    fs::write(root.join("cgroup.subtree_control"), enabled)
}
