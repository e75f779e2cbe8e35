//! From a scenario file to a validated plan. No other module knows scenario YAML.

pub mod catalogue;
mod decode;
mod examples;
mod exploration;
mod file;
mod include;
mod load;
mod params;
mod plan;
pub mod reference;
pub mod schema;
mod shapes;
mod sources;
#[cfg(test)]
pub mod tests;
mod tree;
mod validate;
mod variants;
mod warnings;

pub use exploration::{Exploration, Move};
pub use load::Scenario;
pub use plan::Plan;
pub use sources::Included;
pub use variants::Overrides;
