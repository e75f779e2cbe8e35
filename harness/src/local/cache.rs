//! Folders that are made once, and that appear whole or not at all.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::home::{Home, Lock};
use super::permissions::open_to_all;
use super::progress::Progress;

/// Where a folder is being made.
pub struct Draft {
    /// Becomes the folder.
    pub out: PathBuf,
    /// Is thrown away.
    pub work: PathBuf,
}

impl Draft {
    pub fn below(folder: &Path) -> Result<Self> {
        let (out, work) = (folder.join("out"), folder.join("work"));
        fs::create_dir_all(&out)?;
        fs::create_dir(&work)?;
        Ok(Self { out, work })
    }
}

/// A temporary folder that only the holder of its name uses.
pub struct Scratch {
    pub path: PathBuf,
    _lock: Lock,
}

impl Scratch {
    pub async fn claim(home: &Home, name: &str) -> Result<Self> {
        let parent = home.folder("scratch")?;
        let lock = home.lock(&format!("scratch-{name}")).await?;
        // A folder whose lock is free, or has just become ours, was left by a killed invocation.
        for entry in fs::read_dir(&parent)?.flatten() {
            let other = entry.file_name().to_string_lossy().into_owned();
            let free = home.try_lock(&format!("scratch-{other}"))?;
            if other == name || free.is_some() {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let path = parent.join(name);
        fs::create_dir(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // What stays is swept by the next claim.
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// The world-readable folder `parent/name` of the state folder, which `fill` makes if it is missing.
pub async fn once<F>(home: &Home, parent: &str, name: &str, fill: impl FnOnce(Draft) -> F) -> Result<PathBuf>
where
    F: Future<Output = Result<()>>,
{
    let path = home.folder(parent)?.join(name);
    if path.exists() {
        return Ok(path);
    }
    let scratch = Scratch::claim(home, name).await?;
    if !path.exists() {
        let draft = Draft::below(&scratch.path)?;
        let out = draft.out.clone();
        Box::pin(fill(draft)).await?;
        open_to_all(&out)?;
        fs::rename(out, &path).with_context(|| format!("cannot create {}", path.display()))?;
    }
    Ok(path)
}

/// The fetched and built parts.
#[derive(Clone, Copy)]
pub struct Cache<'a> {
    pub home: &'a Home,
    pub progress: &'a Progress,
}

impl Cache<'_> {
    /// The folder `parts/name`. Making it is shown as preparing `what`, for `about` seconds.
    pub async fn part<F>(
        self,
        name: &str,
        what: &str,
        about: u64,
        fill: impl FnOnce(Draft) -> F,
    ) -> Result<PathBuf>
    where
        F: Future<Output = Result<()>>,
    {
        let path = self.home.path().join("parts").join(name);
        if path.exists() {
            return Ok(path);
        }
        let task = self.progress.task(what, about);
        task.end(once(self.home, "parts", name, fill).await)
    }
}

/// Moves the named programs out of an unpacked package.
pub fn keep(programs: &[&str], from: &Path, to: &Path) -> Result<()> {
    for name in programs {
        let real = from.join(name).canonicalize();
        fs::rename(real.with_context(|| format!("the package holds no `{name}`"))?, to.join(name))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    #[tokio::test]
    async fn a_failure_leaves_nothing_and_a_success_is_not_repeated() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path()).unwrap();
        let failing = |draft: Draft| async move {
            fs::write(draft.out.join("half"), "")?;
            bail!("no network")
        };
        assert!(once(&home, "parts", "x", failing).await.is_err());
        for name in ["parts", "scratch"] {
            assert_eq!(fs::read_dir(home.path().join(name)).unwrap().count(), 0);
        }
        let made = once(&home, "parts", "x", |_| async { Ok(()) }).await.unwrap();
        assert_eq!(once(&home, "parts", "x", failing).await.unwrap(), made);
    }
}
