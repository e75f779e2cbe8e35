//! Faults of the network. Their rules stand across a restart of their machine.

mod between_pods;
mod effect;
mod ends;
mod keeper;
pub mod loss;
pub mod partition;
mod peer;
pub mod shaping;
pub mod table;
mod traffic;
