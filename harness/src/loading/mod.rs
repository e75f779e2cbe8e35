//! From a scenario file to a validated plan. No other module knows scenario YAML.

pub mod catalogue;
mod decode;
mod exploration;
mod file;
mod load;
mod params;
mod plan;
pub mod reference;
pub mod schema;
#[cfg(test)]
pub mod tests;
mod tree;
mod validate;
mod variants;
mod warnings;

pub use exploration::{Exploration, Move};
pub use load::Scenario;
pub use plan::Plan;
pub use variants::Overrides;
