//! From a file to a validated plan. No other module knows scenario YAML.

mod bound;
pub mod catalogue;
mod component;
mod decode;
mod exploration;
mod file;
pub mod kind_patches;
pub mod limits;
mod load;
pub mod manifest;
pub mod metric;
mod nesting;
mod params;
mod plan;
mod problem;
pub mod reference;
pub mod schema;
mod selector;
mod shape;
mod target;
#[cfg(test)]
pub mod tests;
mod tree;
mod validate;
pub mod values;
mod variants;
mod version;
mod warnings;

pub use bound::{Bound, Fit, Unit};
pub use component::Component;
pub use decode::AS_TYPED;
pub use exploration::{Exploration, Move};
pub use load::Scenario;
pub use plan::{Condition, Expectation, Plan, Release, Remark, Settings, Step};
pub use problem::{Mistake, Problem, Problems};
pub use selector::{Pods, Selector};
pub use shape::{Build, Network, Shape};
pub use target::{Group, Host, Target, listed};
pub use validate::Scope;
pub use variants::Overrides;
pub use version::Wanted;
