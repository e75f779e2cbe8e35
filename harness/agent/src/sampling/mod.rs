//! Sampling on a fixed schedule, in the agent and in the harness alike.

mod failure;
mod produced;
pub mod schedule;

pub use failure::classify;
pub use produced::produced;
