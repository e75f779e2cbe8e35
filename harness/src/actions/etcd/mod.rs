//! Faults of etcd, on stacked and external members alike.

pub mod data;
pub mod membership;
pub mod snapshot;
pub mod space;
pub mod victim;
