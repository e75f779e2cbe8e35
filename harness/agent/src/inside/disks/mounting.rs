//! Mounting a disk on this machine. Its loop device and its FUSE connection last just as long as its mounts,
//! which end with the machine, so nothing is left on the host.

use std::fs::{self, File, Permissions};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result};
use nix::errno::Errno;
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::{Mode, SFlag, makedev, mknod};
use unkind_core::vocabulary::Hostname;

use super::line;
use super::store::FORMATTER;
use crate::inside::processes::program;
use crate::protocol::{Call, DiskName, DiskRequest, ETCD_DATA};

const NONE: Option<&str> = None;
const ETCD_BYTES: u64 = 8 << 30;
/// Another cluster may take a free loop device first.
const ATTEMPTS: usize = 5;

fn open_device(path: &str) -> Result<File> {
    File::options().read(true).write(true).open(path).with_context(|| format!("cannot open {path}"))
}

/// Why this machine cannot have disks.
pub fn lack() -> Option<String> {
    let found = open_device("/dev/loop-control").and(open_device("/dev/fuse")).and(program(FORMATTER));
    found.err().map(|error| format!("{error:#}"))
}

pub fn is_mount_point(path: &Path) -> Result<bool> {
    let mounts = fs::read_to_string("/proc/self/mountinfo")?;
    Ok(mounts.lines().any(|line| line.split(' ').nth(4).is_some_and(|point| Path::new(point) == path)))
}

/// A container's `/dev` holds only the devices that the host had when it started.
fn reveal_loop_devices() -> Result<()> {
    // Asking for a free one makes one if there is none.
    Call { may_fail: true, ..Call::new(["losetup", "--find"]) }.run()?;
    for device in fs::read_dir("/sys/block")?.flatten() {
        let numbers = fs::read_to_string(device.path().join("dev")).unwrap_or_default();
        if let Some(minor) = numbers.trim().strip_prefix("7:") {
            let node = Path::new("/dev").join(device.file_name());
            match mknod(&node, SFlag::S_IFBLK, Mode::S_IRUSR | Mode::S_IWUSR, makedev(7, minor.parse()?)) {
                Ok(()) | Err(Errno::EEXIST) => {}
                Err(error) => return Err(error).context(node.display().to_string()),
            }
        }
    }
    Ok(())
}

fn mount_through_loop(file: &Path, at: &Path) -> Result<()> {
    reveal_loop_devices()?;
    let (file, at) = (file.display().to_string(), at.display().to_string());
    Call::new(["mount", "-n", "-text4", "-oloop,noinit_itable,errors=remount-ro", &file, &at]).run().map(drop)
}

/// A new disk is empty, and its root gets `mode`.
pub fn mount_disk(disk: &DiskName, host: Hostname, at: &Path, mode: u32) -> Result<()> {
    fs::create_dir_all(DiskName::LINKS)?;
    fs::create_dir_all(at)?;
    let file = Path::new("/run").join(format!("unkind-disk-{:x}", fastrand::u64(..)));
    File::create(&file)?;
    let connection = open_device("/dev/fuse")?;
    let options = format!("fd={},rootmode=100000,user_id=0,group_id=0,allow_other", connection.as_raw_fd());
    mount(Some("unkind"), &file, Some("fuse"), MsFlags::empty(), Some(&*options)).context("mounting FUSE")?;
    let opened = line::ask(&DiskRequest::Open { disk: disk.clone(), host }, Some(connection.as_fd()));
    // Only the server may hold it, or its death would go unnoticed.
    drop(connection);
    let retry = |outcome: Result<()>, _| outcome.or_else(|_| mount_through_loop(&file, at));
    let mounted = opened.and_then(|_| (1..ATTEMPTS).fold(mount_through_loop(&file, at), retry));
    umount2(&file, MntFlags::MNT_DETACH)?;
    fs::remove_file(file)?;
    mounted?;
    if fs::remove_dir(at.join("lost+found")).is_ok() {
        fs::set_permissions(at, Permissions::from_mode(mode))?;
        File::open(at)?.sync_all()?;
    }
    forget(disk)?;
    Ok(symlink(at, disk.link())?)
}

pub fn forget(disk: &DiskName) -> Result<()> {
    if disk.link().is_symlink() { Ok(fs::remove_file(disk.link())?) } else { Ok(()) }
}

pub fn mount_for_etcd(host: Hostname) -> Result<()> {
    if let Some(lack) = lack() {
        anyhow::bail!("`durable-etcd` needs a disk, and this engine gives none: {lack}");
    }
    let disk = DiskName::of_member(host)?;
    line::ask(&DiskRequest::Provide { disk: disk.clone(), bytes: ETCD_BYTES, host }, None)?;
    mount_disk(&disk, host, ETCD_DATA.as_ref(), 0o700)
}

pub fn bind(from: &Path, to: &Path, is_read_only: bool) -> Result<()> {
    fs::create_dir_all(to)?;
    mount(Some(from), to, NONE, MsFlags::MS_BIND, NONE)?;
    if is_read_only {
        mount(NONE, to, NONE, MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY, NONE)?;
    }
    Ok(())
}

pub fn unmount(path: &Path) -> Result<()> {
    if is_mount_point(path)? {
        umount2(path, MntFlags::empty()).with_context(|| format!("unmounting {}", path.display()))?;
    }
    Ok(())
}
