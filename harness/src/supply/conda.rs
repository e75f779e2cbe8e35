//! Programs from conda-forge, through micromamba.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use unkind_agent::wait::seconds;

use crate::local::{Cache, Draft, Program, keep, open_to_all, resources};

/// Programs that come as packages of one version.
pub struct Conda<'a> {
    pub name: &'a str,
    pub version: &'a str,
    pub packages: &'a [&'a str],
    pub programs: &'a [&'a str],
    /// The usual time to fetch them, in seconds.
    pub about: u64,
}

impl Conda<'_> {
    /// A folder that holds the programs.
    pub async fn fetch(&self, cache: Cache<'_>) -> Result<PathBuf> {
        let Self { name, version, .. } = self;
        let (folder, what) = (format!("{name}-{version}"), format!("{name} {version}"));
        cache.part(&folder, &what, self.about, |draft| async move { self.unpack(cache, &draft).await }).await
    }

    /// Like `fetch`, for programs that go into an image and are not needed afterwards. The folder is below `work`.
    pub async fn borrow(&self, cache: Cache<'_>, work: &Path) -> Result<PathBuf> {
        let draft = Draft::below(&work.join(self.name))?;
        let task = cache.progress.task(&format!("{} {}", self.name, self.version), self.about);
        task.end(self.unpack(cache, &draft).await)?;
        open_to_all(&draft.out).map(|()| draft.out)
    }

    async fn unpack(&self, cache: Cache<'_>, draft: &Draft) -> Result<()> {
        let micromamba = resources::on_path("micromamba")
            .context("there is no `micromamba` on PATH; install it, or use `--source upstream`")?;
        let _lock = cache.home.lock("conda").await?;
        let downloads = cache.home.folder("conda")?;
        // A cancelled download may have left half a package.
        keep_only_index(&downloads)?;
        let prefix = draft.work.join("prefix");
        let pins: Vec<_> = self.packages.iter().map(|name| format!("{name}={}", self.version)).collect();
        let create = Program::new(micromamba)
            .args(["create", "-q", "-y", "--no-deps", "-c", "conda-forge", "--override-channels"])
            .arg("-r")
            .arg(draft.work.join("root"))
            .arg("-p")
            .arg(&prefix)
            .args(pins)
            .env("CONDA_PKGS_DIRS", &downloads)
            // These two keep it from writing in the user's home.
            .env("MAMBA_REGISTER_ENVS", "false")
            .env("XDG_CACHE_HOME", &draft.work);
        create.limit(seconds(1200)).run().await?;
        keep(self.programs, &prefix.join("bin"), &draft.out)?;
        keep_only_index(&downloads)
    }
}

fn keep_only_index(downloads: &Path) -> Result<()> {
    for entry in fs::read_dir(downloads)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            fs::remove_file(entry.path())?;
        } else if entry.file_name() != "cache" {
            fs::remove_dir_all(entry.path())?;
        }
    }
    Ok(())
}
