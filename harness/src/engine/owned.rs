//! What carries our labels.

use std::collections::HashMap;
use std::fmt;

/// On every container, network and volume: the id of the state folder that made it.
pub const HOME_LABEL: &str = "dev.unkind.home";
/// On those that are part of a cluster: the cluster's slot.
pub const SLOT_LABEL: &str = "dev.unkind.slot";
/// On the volumes that hold copies of our folders, which outlast runs: the id of the state folder.
pub const FILES_LABEL: &str = "dev.unkind.files";
/// On the images that we build.
pub const IMAGE_LABEL: &str = "dev.unkind.image";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owned {
    pub kind: OwnedKind,
    pub name: String,
    pub slot: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OwnedKind {
    Container,
    Network,
    Volume,
}

impl fmt::Display for OwnedKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Container => "container",
            Self::Network => "network",
            Self::Volume => "volume",
        })
    }
}

impl Owned {
    pub fn new(kind: OwnedKind, name: &str, labels: &HashMap<String, String>) -> Self {
        let slot = labels.get(SLOT_LABEL).and_then(|slot| slot.parse().ok());
        Self { kind, name: name.trim_start_matches('/').to_owned(), slot }
    }
}
