//! What happened in a run: typed events on one clock, and the file that holds them.

mod event;
mod file;
mod redact;
mod sample;

pub use event::{Begin, ContainerChange, Event, Stamped};
pub use file::{FILE, FORMAT, Writer, read};
pub use redact::Secrets;
pub use sample::{Cadence, Outcome, Reply, Sample, Value};
