//! Starting a cluster, with kind or from a checkpoint.

pub mod builder;
pub mod casualty;
pub mod checkpoint;
pub mod kind;
pub mod kind_config;
pub mod kind_docker;
pub mod likeness;
pub mod networking;
pub mod phase;
pub mod replacement;
pub mod restore;
pub mod spares;
pub mod working;
