//! Disks as containers see them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use nix::fcntl::OFlag;
use nix::sys::stat::{major, minor};

use crate::inside::output::print;
use crate::protocol::{Containers, DiskName, Inventory, MountedDisk, SyncTrial};

/// Where a `mountinfo` has the device with these numbers mounted for writing.
fn writable_mounts<'a>(mounts: &'a str, device: &'a str) -> impl Iterator<Item = String> {
    mounts.lines().filter_map(move |line| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, _, numbers, _, point, options, ..] if numbers == device && options.starts_with("rw") => {
            Some(point.replace(r"\040", " "))
        }
        _ => None,
    })
}

pub fn find(containers: &Containers, inventory: &Inventory) -> Result<Vec<MountedDisk>> {
    let mut found = BTreeMap::new();
    for link in fs::read_dir(DiskName::LINKS).into_iter().flatten().flatten() {
        let Ok(root) = link.path().metadata() else { continue };
        let disk = DiskName::parse(&link.file_name().to_string_lossy())?;
        let device = format!("{}:{}", major(root.dev()), minor(root.dev()));
        for pid in containers.running(inventory).filter_map(|container| container.pid) {
            let mounts = fs::read_to_string(format!("/proc/{pid}/mountinfo")).unwrap_or_default();
            let mut seen =
                writable_mounts(&mounts, &device).map(|at| MountedDisk { disk: disk.clone(), at, pid });
            found.extend(
                seen.find(|seen| Path::new(&seen.from_inside()).is_dir()).map(|seen| (disk.clone(), seen)),
            );
        }
    }
    Ok(found.into_values().collect())
}

/// An empty file needs no free block, so this works on a full disk too.
pub fn try_sync(folder: &Path) -> Result<()> {
    print(&SyncTrial::Begun)?;
    let began = Instant::now();
    let file = File::options().write(true).custom_flags(OFlag::O_TMPFILE.bits()).open(folder);
    print(&match file.and_then(|file| file.sync_all().map(|()| began.elapsed())) {
        Ok(took) => SyncTrial::Took(took),
        Err(error) => SyncTrial::Failed(error.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_writable_mounts_of_the_device_count() {
        let mounts = "1 0 7:1 / /ro ro,relatime - ext4 /dev/loop1 rw\n\
                      2 0 7:10 / /other rw - ext4 /dev/loop10 rw\n\
                      3 0 7:1 /sub /my\\040data rw,relatime - ext4 /dev/loop1 rw\n";
        assert_eq!(writable_mounts(mounts, "7:1").collect::<Vec<_>>(), ["/my data"]);
    }
}
