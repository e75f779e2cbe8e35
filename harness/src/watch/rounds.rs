//! The output folder of `watch`, with a numbered folder for each round.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::report::{Report, RunReport, Terminal};
use crate::run::suite;

/// A link to the last round, so that a browser need only reload.
const LATEST: &str = "latest";

pub struct Rounds {
    out: PathBuf,
    last: u64,
}

impl Rounds {
    /// The numbers go on from those that are there.
    pub fn open(out: &Path) -> Result<Self> {
        let numbers =
            fs::read_dir(out)?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok());
        Ok(Self { out: out.to_owned(), last: numbers.max().unwrap_or_default().into() })
    }

    pub fn next(&self) -> u64 {
        self.last + 1
    }

    pub fn folder(&self, number: u64) -> PathBuf {
        self.out.join(number.to_string())
    }

    /// For a run that may never become a round.
    pub fn scratch(&self) -> Result<TempDir> {
        let made = tempfile::Builder::new()
            .prefix(".next-")
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(&self.out);
        made.with_context(|| format!("cannot write to {}", self.out.display()))
    }

    /// Makes it the next round, with a report, and gives its number.
    pub fn publish(&mut self, scratch: TempDir, run: RunReport, terminal: &Terminal) -> Result<u64> {
        self.last = self.next();
        let (folder, latest) = (self.folder(self.last), self.out.join(LATEST));
        let recorded = scratch.keep();
        fs::rename(&recorded, &folder)
            .with_context(|| format!("moving {} to {}", recorded.display(), folder.display()))?;
        suite::publish(&Report::new(vec![run], None, 1), &folder, terminal)?;
        if latest.is_symlink() {
            fs::remove_file(&latest)?;
        }
        // A file of the user's own may have that name, and some disks have no links.
        symlink(self.last.to_string(), latest).ok();
        Ok(self.last)
    }
}
