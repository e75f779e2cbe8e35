//! Tests an application with no scenario written. `conduct.rs` is one audit from start to end. Only it, `source.rs`
//! and `output.rs` do I/O.

mod app;
mod calls;
mod checks;
mod conclusion;
mod conduct;
mod cure;
mod doors;
mod inquiry;
mod objects;
mod outages;
mod output;
mod remedies;
mod script;
mod setting;
mod source;
mod symptoms;
#[cfg(test)]
mod tests;
mod workload;

pub use app::App;
pub use conduct::{Request, audit};
pub use output::earlier_audit;
pub use source::Source;
