//! Whether a component's program can be had as a scenario names it.

use std::path::Path;

use anyhow::{Result, bail};
use unkind_core::vocabulary::{Build, Component};

pub fn check_build(build: &Build, component: Component, folder: &Path) -> Result<()> {
    match (build, component) {
        (Build::Version(_), Component::Containerd) => {
            bail!("containerd has no other version; give a `binary` or an `image`")
        }
        (Build::Binary(path), _) if !folder.join(path).is_file() => {
            bail!("there is no file {}", folder.join(path).display())
        }
        _ => Ok(()),
    }
}
