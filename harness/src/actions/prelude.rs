//! The imports that nearly every action needs.

pub use anyhow::{Context, Result, ensure};
pub use async_trait::async_trait;
pub use schemars::JsonSchema;
pub use serde::Deserialize;
pub use unkind_agent::wait::{seconds, until};
pub use unkind_core::vocabulary::values::*;
pub use unkind_core::vocabulary::{Component, Hostname, Scope, Target, listed};

pub use super::act::{Act, Done, Stage, goes_with_pods};
pub use super::overlaps::Overlaps;
pub use super::proof::Proof;
