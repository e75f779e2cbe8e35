//! From a history and expectations to a verdict.

mod before;
mod examining;
mod finding;
mod measure;
mod record;
mod rises;
mod search;
mod seen;
mod slider;
mod spread;
mod starvation;
mod store;
mod stretches;
mod summary;
#[cfg(test)]
mod tests;
mod verdict;
mod warnings;
mod weighing;

pub use finding::{Finding, NEVER_RECORDED, STARVED, Status, Window};
pub use measure::total;
pub use record::{LEAST_SAMPLES, Record, Series, in_force};
pub use search::WindowSearch;
pub use store::{Proof, Timed};
pub use verdict::{Judged, Judgement, StepVerdict, Verdict};
pub use warnings::missing_ingress;
pub use weighing::{conclude, judge};
