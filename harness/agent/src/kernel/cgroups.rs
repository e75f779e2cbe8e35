//! Which version of cgroups this machine has.

use std::path::Path;

use serde::{Deserialize, Serialize};

pub const ROOT: &str = "/sys/fs/cgroup";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cgroups {
    V1,
    V2,
}

impl Cgroups {
    pub fn mounted() -> Option<Self> {
        Some(Self::here()).filter(|version| *version == Self::V2 || Path::new(ROOT).join("memory").exists())
    }

    pub fn here() -> Self {
        if Path::new(ROOT).join("cgroup.controllers").exists() { Self::V2 } else { Self::V1 }
    }
}
