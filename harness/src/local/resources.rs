//! What this machine has, and whether it is enough.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use unkind_agent::kernel::survey::free_bytes;

use super::home::Home;

pub const GIB: u64 = 1 << 30;

/// The free bytes under the state folder, if they are enough. Without them a run would fail later, and less clearly.
pub fn check_disk(home: &Home) -> Result<u64> {
    let path = home.path().display();
    let free = free_bytes(home.path()).with_context(|| format!("cannot measure the disk of {path}"))?;
    ensure!(
        free >= GIB,
        "{path} has {} MiB free and a cluster needs 1 GiB; make room, or set UNKIND_HOME to another disk",
        free >> 20
    );
    Ok(free)
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    let runs = |file: &PathBuf| {
        fs::metadata(file).is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    let folders = std::env::var_os("PATH")?;
    let found = std::env::split_paths(&folders).map(|folder| folder.join(program)).find(runs)?;
    std::path::absolute(found).ok()
}

/// This program, even after a rebuild has replaced its file.
pub fn own_program() -> Result<PathBuf> {
    Ok(if cfg!(target_os = "linux") {
        format!("/proc/{}/exe", std::process::id()).into()
    } else {
        std::env::current_exe()?
    })
}
