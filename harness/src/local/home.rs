//! The state folder, and the locks that let invocations share it.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use include_dir::Dir;
use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use unkind_agent::wait::{limited, seconds};

use super::built_in::{CLUSTERS, SCENARIOS, contents};
use super::digest::digest;
use super::permissions::open_to_all;

#[derive(Clone, Debug)]
pub struct Home {
    path: PathBuf,
    id: String,
}

/// Held until it is dropped or its process ends. Children do not inherit it.
pub struct Lock {
    _file: Flock<File>,
}

impl Home {
    pub fn locate() -> Result<Self> {
        let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = set("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let path = set("UNKIND_HOME").or(cache.map(|cache| cache.join("unkind")));
        Self::at(&path.context("there is no home folder; set UNKIND_HOME")?)
    }

    pub fn at(path: &Path) -> Result<Self> {
        create(path)?;
        let path = path.canonicalize()?;
        Ok(Self { id: digest(&[path.as_os_str().as_encoded_bytes()]), path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Tells this folder's containers from those of other state folders on the same engine.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn folder(&self, relative: &str) -> Result<PathBuf> {
        let path = self.path.join(relative);
        create(&path)?;
        Ok(path)
    }

    /// The built-in scenarios, as files.
    pub fn catalogue(&self) -> Result<PathBuf> {
        self.unpack("catalogue", &SCENARIOS)
    }

    /// The scripts that build images and run the private engine, as files.
    pub fn recipes(&self) -> Result<PathBuf> {
        Ok(self.unpack("clusters", &CLUSTERS)?.join("images"))
    }

    fn unpack(&self, name: &str, files: &Dir) -> Result<PathBuf> {
        let parent = self.folder("built-in")?;
        let path = parent.join(format!("{name}-{}", digest(&contents(files))));
        if !path.exists() {
            let draft = tempfile::tempdir_in(parent)?;
            files.extract(&draft).with_context(|| format!("cannot write {}", path.display()))?;
            open_to_all(draft.path())?;
            // To lose a race is fine: the winner wrote the same files.
            if let Err(error) = fs::rename(&draft, &path)
                && !path.exists()
            {
                return Err(error).with_context(|| format!("cannot create {}", path.display()));
            }
        }
        Ok(path)
    }

    pub async fn lock(&self, name: &str) -> Result<Lock> {
        limited(seconds(3600), &format!("waiting for another unkind to release `{name}`"), async {
            loop {
                if let Some(lock) = self.try_lock(name)? {
                    return Ok(lock);
                }
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        })
        .await
    }

    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        self.flock(name, FlockArg::LockExclusiveNonblock)
    }

    pub fn try_share(&self, name: &str) -> Result<Option<Lock>> {
        self.flock(name, FlockArg::LockSharedNonblock)
    }

    fn flock(&self, name: &str, how: FlockArg) -> Result<Option<Lock>> {
        let path = self.folder("locks")?.join(name);
        let failure = || format!("cannot lock {}; set UNKIND_HOME to a local folder", path.display());
        let file = File::options().create(true).append(true).read(true).open(&path);
        match Flock::lock(file.with_context(failure)?, how) {
            Ok(file) => Ok(Some(Lock { _file: file })),
            Err((_, Errno::EAGAIN)) => Ok(None),
            Err((_, error)) => Err(error).with_context(failure),
        }
    }
}

fn create(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).with_context(|| {
        format!("cannot create {}; set UNKIND_HOME to a folder that you can write", path.display())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_depends_on_where_its_parts_divide() {
        assert_eq!(digest(&[b"ab", b"c"]).len(), 12);
        assert_ne!(digest(&[b"ab", b"c"]), digest(&[b"a", b"bc"]));
    }

    #[test]
    fn sharers_keep_out_an_exclusive_lock_but_not_each_other() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        let shares = [home.try_share("x").unwrap().unwrap(), home.try_share("x").unwrap().unwrap()];
        assert!(home.try_lock("x").unwrap().is_none());
        drop(shares);
        assert!(home.try_lock("x").unwrap().is_some());
    }
}
