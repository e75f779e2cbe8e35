//! The container engine: which one to use, and the one interface to it.

mod brand;
pub mod bundle;
mod client;
mod docker;
mod endpoint;
mod identity;
mod interface;
mod owned;
mod places;
#[cfg(test)]
mod scripted;
mod socket;
mod volumes;

pub use brand::{Brand, registry_of};
pub use client::client;
pub use docker::private::CONTAINERD;
pub use docker::{container, open_engine};
pub use endpoint::Endpoint;
pub use interface::{Attached, ContainerState, Engine, Input, NewContainer, NewNetwork, Printed, Switch};
pub use owned::{HOME_LABEL, IMAGE_LABEL, Owned, OwnedKind, SLOT_LABEL};
pub use volumes::{EMPTY_IMAGE, volume_of};

#[cfg(test)]
pub use scripted::ScriptedEngine;
