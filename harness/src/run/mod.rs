//! Running scenarios: the cluster, the baseline, the steps, teardown and suites. `single.rs` is one run from
//! start to end.

mod allowance;
mod baseline;
pub mod folders;
mod invocation;
pub mod leftovers;
#[cfg(test)]
mod model;
mod recorder;
mod runner;
pub mod schedule;
mod single;
mod site;
mod steps;
pub mod suite;
mod trouble;
mod wording;
mod world;

pub use invocation::{Invocation, Sourcing, fetch};
pub use runner::{Options, Runner};
pub use trouble::caught;

#[cfg(test)]
pub use model::{MODEL_HEAD, ModelRunner};
