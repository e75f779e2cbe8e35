//! Moving, filling and removing files.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::fcntl::{FallocateFlags, fallocate};
use nix::sys::stat::major;
use nix::sys::statfs::{TMPFS_MAGIC, statfs};

/// A place beside `path` that the kubelet passes over, since its name starts with a dot.
fn draft_of(path: &Path) -> io::Result<PathBuf> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    Ok(folder.join(format!(".{}", fastrand::u64(..))))
}

/// What takes the place of a program is one too.
pub fn receive(path: &Path, mut contents: impl Read, is_program: bool) -> Result<()> {
    let draft = draft_of(path)?;
    io::copy(&mut contents, &mut File::create(&draft)?)?;
    let is_program = is_program || path.metadata().is_ok_and(|old| old.mode() & 0o100 != 0);
    fs::set_permissions(&draft, Permissions::from_mode(if is_program { 0o755 } else { 0o644 }))?;
    fs::rename(draft, path).with_context(|| format!("writing {}", path.display()))
}

/// Says whether there was a file to move. No reader sees half of it.
pub fn relocate(from: &Path, to: &Path) -> Result<bool> {
    if !from.exists() {
        return Ok(false);
    }
    let draft = draft_of(to)?;
    let moved = match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            fs::copy(from, &draft).and_then(|_| fs::rename(draft, to)).and_then(|()| fs::remove_file(from))
        }
        renamed => renamed,
    };
    moved.map(|()| true).with_context(|| format!("moving {} to {}", from.display(), to.display()))
}

pub fn discard(path: &Path) -> Result<()> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("removing {}", path.display())),
    }
}

fn is_on_loop_device(found: &fs::Metadata) -> bool {
    const LOOP: u64 = 7;
    major(found.dev()) == LOOP
}

pub fn room(path: &Path) -> Result<Option<u64>> {
    let found = statfs(path).with_context(|| path.display().to_string())?;
    let bytes = found.blocks_available() * u64::try_from(found.block_size())?;
    Ok((found.filesystem_type() == TMPFS_MAGIC || is_on_loop_device(&path.metadata()?)).then_some(bytes))
}

pub fn grow(path: &Path, bytes: u64) -> Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    let before = file.metadata()?;
    let grown = match is_on_loop_device(&before) && bytes > 0 {
        // Blocks that are only reserved take no room on the engine's own disk.
        true => fallocate(&file, FallocateFlags::empty(), before.len().try_into()?, bytes.try_into()?)
            .map_err(io::Error::from),
        false => io::copy(&mut File::open("/dev/zero")?.take(bytes), &mut file).map(drop),
    };
    match grown {
        Err(error) if error.kind() != ErrorKind::StorageFull => Err(error.into()),
        _ => Ok(file.sync_all()?),
    }
}

/// A restart of the machine may have emptied the volume.
pub fn shrink(path: &Path, bytes: u64) -> Result<()> {
    match File::options().write(true).open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        opened => {
            let file = opened?;
            file.set_len(file.metadata()?.len().saturating_sub(bytes))?;
            Ok(file.sync_all()?)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_moves_between_file_systems_and_still_runs() {
        let (memory, disk) = (tempfile::tempdir_in("/dev/shm").unwrap(), tempfile::tempdir().unwrap());
        let (from, to) = (memory.path().join("kubelet"), disk.path().join("bin/kubelet"));
        receive(&from, &b"program"[..], true).unwrap();
        assert!(relocate(&from, &to).unwrap());
        assert!(!relocate(&from, &to).unwrap());
        assert_eq!(fs::read(&to).unwrap(), b"program");
        assert_eq!(fs::metadata(&to).unwrap().permissions().mode() & 0o777, 0o755);
    }

    #[test]
    fn ballast_grows_and_shrinks_and_may_have_gone() {
        let folder = tempfile::tempdir().unwrap();
        let ballast = folder.path().join("ballast");
        grow(&ballast, 700).and_then(|()| grow(&ballast, 300)).and_then(|()| shrink(&ballast, 100)).unwrap();
        assert_eq!(fs::metadata(&ballast).unwrap().len(), 900);
        discard(&ballast).and_then(|()| discard(&ballast)).and_then(|()| shrink(&ballast, 1)).unwrap();
        assert!(!ballast.exists());
    }
}
