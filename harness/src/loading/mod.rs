//! From a scenario file to a validated plan. No other module reads scenario YAML.

pub mod catalogue;
mod decode;
mod drive;
mod examples;
mod exploration;
mod fault_menu;
mod file;
mod include;
mod load;
mod params;
mod plan;
pub mod reference;
pub mod schema;
mod shapes;
mod sources;
mod surroundings;
#[cfg(test)]
pub mod tests;
mod tree;
mod validate;
mod variants;
mod warnings;
mod writing;

pub use drive::{ADDED, Drive, Scene};
pub use exploration::Exploration;
pub use fault_menu::{FaultMenu, Move};
pub use load::Scenario;
pub use plan::Plan;
pub use sources::Included;
pub use variants::Overrides;
pub use writing::as_yaml;
