//! Running scenarios: the cluster, the baseline, the steps, teardown and suites. `single.rs` is one run from
//! start to end.

mod allowance;
mod baseline;
mod deadline;
pub mod folders;
mod invocation;
pub mod leftovers;
mod load;
mod logbook;
#[cfg(test)]
mod model;
mod probing;
mod recorder;
mod runner;
pub mod schedule;
mod single;
mod site;
mod standby;
mod steps;
pub mod suite;
mod trouble;
mod wording;
mod world;

pub use invocation::{Invocation, Sourcing, fetch};
pub use runner::{Options, Runner};
pub use standby::Standby;
pub use trouble::caught;

#[cfg(test)]
pub use model::{MODEL_HEAD, ModelRunner};
