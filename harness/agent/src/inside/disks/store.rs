//! The disks of a cluster, as sparse files, and the folders that stand in for some.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use unkind_core::vocabulary::Hostname;

use super::gate::Gate;
use crate::inside::filing::discard;
use crate::protocol::{Backing, Call, DISKS_FOLDER, DiskName};

pub const FORMATTER: &str = "mkfs.ext4";

pub fn folder_of(name: &DiskName) -> PathBuf {
    Path::new(DISKS_FOLDER).join(format!("{name}.folder"))
}

fn image_of(name: &DiskName) -> PathBuf {
    Path::new(DISKS_FOLDER).join(format!("{name}.image"))
}

pub struct Disk {
    pub file: File,
    pub bytes: u64,
    gate: Mutex<Gate>,
}

impl Disk {
    pub fn gate(&self) -> MutexGuard<'_, Gate> {
        self.gate.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn format(image: &Path, bytes: u64) -> Result<Self> {
        let file = File::options().read(true).write(true).create(true).truncate(true).open(image)?;
        file.set_len(bytes)?;
        // A sparse file reads as zeros, so nothing needs to be cleared.
        let lazily = "-Elazy_itable_init=1,lazy_journal_init=1,nodiscard";
        Call::new([FORMATTER, "-q", "-F", "-b4096", "-m0", lazily, &image.display().to_string()]).run()?;
        Ok(Self { file, bytes, gate: Mutex::default() })
    }
}

#[derive(Clone, Default)]
pub struct Store(Arc<Mutex<BTreeMap<DiskName, Arc<Disk>>>>);

impl Store {
    fn disks(&self) -> MutexGuard<'_, BTreeMap<DiskName, Arc<Disk>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, name: &DiskName) -> Result<Arc<Disk>> {
        self.disks().get(name).cloned().with_context(|| format!("there is no disk {name}"))
    }

    /// Keeps one that is there.
    pub fn create(&self, name: &DiskName, bytes: u64, backing: Backing) -> Result<()> {
        let mut disks = self.disks();
        if backing == Backing::Folder {
            fs::create_dir_all(folder_of(name))?;
            fs::set_permissions(folder_of(name), Permissions::from_mode(0o777))?;
        } else if !disks.contains_key(name) {
            disks.insert(name.clone(), Disk::format(&image_of(name), bytes)?.into());
        }
        Ok(())
    }

    pub fn delete(&self, name: &DiskName) -> Result<()> {
        self.disks().remove(name);
        discard(&image_of(name)).and(discard(&folder_of(name)))
    }

    /// Any number of machines may have a folder.
    pub fn attach(&self, name: &DiskName, host: Hostname) -> Result<()> {
        if folder_of(name).exists() { Ok(()) } else { self.get(name)?.gate().attach(host) }
    }

    pub fn detach(&self, name: &DiskName, host: Hostname) {
        self.get(name).iter().for_each(|disk| disk.gate().detach(host));
    }

    pub fn cut(&self, host: Hostname) {
        self.disks().values().for_each(|disk| disk.gate().cut(host));
    }
}
