//! Small text files, carried into and out of a machine.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum File {
    Text(String),
    Link(PathBuf),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Files(pub BTreeMap<PathBuf, File>);

/// Writes a file that only its owner can read, so that no reader sees half of it.
pub fn write_private(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        // The kubelet passes over manifests whose name starts with a dot.
        let draft = folder.join(format!(".{}", fastrand::u64(..)));
        fs::OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?.write_all(contents)?;
        fs::rename(draft, path)
    };
    write().with_context(|| format!("writing {}", path.display()))
}

impl Files {
    pub fn add(&mut self, path: impl Into<PathBuf>, text: impl Into<String>) -> &mut Self {
        self.0.insert(path.into(), File::Text(text.into()));
        self
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        match self.0.get(Path::new(path))? {
            File::Text(text) => Some(text),
            File::Link(_) => None,
        }
    }

    /// Reads these files and all under these folders. What does not exist is left out.
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Self::default();
        for path in paths {
            if path.is_symlink() {
                files.0.insert(path.clone(), File::Link(fs::read_link(path)?));
            } else if path.is_dir() {
                let inside = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
                files.0.extend(Self::read(&inside.collect::<Result<Vec<_>>>()?)?.0);
            } else if path.exists() {
                files.add(path, fs::read_to_string(path).with_context(|| path.display().to_string())?);
            }
        }
        Ok(files)
    }

    pub fn write(&self) -> Result<()> {
        for (path, file) in &self.0 {
            match file {
                File::Text(text) => write_private(path, text.as_bytes())?,
                File::Link(target) => {
                    fs::create_dir_all(path.parent().unwrap_or(path))?;
                    symlink(target, path)?;
                }
            }
        }
        Ok(())
    }
}
