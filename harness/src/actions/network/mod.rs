//! Faults of the network. Their rules stand across a restart of their machine.

pub mod loss;
pub mod partition;
pub mod shaping;
pub mod table;
pub mod traffic;
