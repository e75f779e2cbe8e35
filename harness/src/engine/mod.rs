//! The container engine: which one to use, and the one interface to it.

pub mod bundle;
mod docker;
mod endpoint;
mod interface;
mod owned;
mod places;
#[cfg(test)]
mod scripted;

pub use docker::open_engine;
pub use docker::private::CONTAINERD;
pub use endpoint::{Endpoint, read_only};
pub use interface::{Attached, ContainerState, Engine, NewContainer, NewNetwork, Printed, Switch};
pub use owned::{HOME_LABEL, IMAGE_LABEL, Owned, OwnedKind, SLOT_LABEL};

#[cfg(test)]
pub use scripted::ScriptedEngine;
