//! What happened in a run: typed events on one clock, and the file that holds them.

mod event;
mod file;
mod redact;
mod sample;

pub use event::{Begin, ContainerChange, Event, Stamped};
pub use file::{FILE, FORMAT, Writer, read};
pub use redact::Secrets;
pub use sample::{Cadence, Outcome, Reply, Sample, Value};

/// The name under which the pulse is recorded among the probes, whose own names hold no dot.
pub const PULSE: &str = ".pulse";
